//! Amounts as people read them.

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The count of `errors` and their `fate`, to follow other facts. It is empty for none.
pub fn and_errors(errors: u64, fate: &str) -> String {
    if errors == 0 { String::new() } else { format!(", {}{fate}", counted(errors, "error")) }
}

/// A length of time in its two largest units.
pub fn span(seconds: f64) -> String {
    match seconds.round() as u64 {
        s @ ..60 => format!("{s}s"),
        s @ ..3600 => format!("{}m {:02}s", s / 60, s % 60),
        s @ ..86400 => format!("{}h {:02}m", s / 3600, s / 60 % 60),
        s => format!("{}d {:02}h", s / 86400, s / 3600 % 24),
    }
}

/// Rounded down, so that 100% means finished.
pub fn percent(done: u64, of: u64) -> String {
    format!("{:.2}%", (done as f64 / of.max(1) as f64 * 1e4).floor() / 100.0)
}

/// To two digits, or all those before the point.
pub fn rough(value: f64) -> String {
    match value {
        ..0.005 => "0".into(),
        ..1.0 => format!("{value:.2}"),
        ..10.0 => format!("{value:.1}"),
        _ => format!("{value:.0}"),
    }
}

fn timestamp(time: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_second(time).unwrap_or(jiff::Timestamp::MAX)
}

/// A Unix time in UTC, in a format of `strftime`.
pub fn date(time: i64, format: &str) -> String {
    timestamp(time).strftime(format).to_string()
}

/// The same in this computer's time zone.
pub fn local(time: i64, format: &str) -> String {
    timestamp(time).to_zoned_datetime(jiff::tz::TimeZone::system()).strftime(format).to_string()
}

pub fn moment(time: i64) -> String {
    local(time, "%Y-%m-%d %H:%M %Z")
}
