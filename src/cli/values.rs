//! Parsers for the values of flags.

use std::time::Duration;

use lltest::engine::EngineKind;
use lltest::primality::Shift;
use lltest::residue::Exponent;
use rug::Integer;

type Parsed<T> = Result<T, String>;

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn exponent(text: &str) -> Parsed<Exponent> {
    let (min, max) = (Exponent::MIN, Exponent::MAX);
    let digits = text.strip_prefix('M').unwrap_or(text);
    if !is_digits(digits) {
        return Err(format!("an exponent is a whole number from {min} to {max}, in plain digits"));
    }
    let exponent = digits.parse().ok().and_then(|p| Exponent::new(p).ok());
    exponent.ok_or_else(|| format!("lltest tests exponents from {min} to {max}"))
}

pub fn engine(text: &str) -> Parsed<EngineKind> {
    let kinds = [EngineKind::Fp64, EngineKind::Ntt, EngineKind::Gmp];
    let named = kinds.into_iter().find(|kind| kind.to_string().eq_ignore_ascii_case(text));
    named.ok_or_else(|| "the engines are fp64, ntt and gmp".into())
}

/// A number of words, with K for 1024 and M for 1024K.
pub fn length(text: &str) -> Parsed<u32> {
    let (number, unit) = match text.char_indices().last() {
        Some((at, 'K' | 'k')) => (&text[..at], 1 << 10),
        Some((at, 'M' | 'm')) => (&text[..at], 1 << 20),
        _ => (text, 1),
    };
    let words = number.parse().map_or(0.0, |number: f64| number * f64::from(unit));
    if words.fract() == 0.0 && (1.0..=f64::from(u32::MAX)).contains(&words) {
        Ok(words as u32)
    } else {
        Err("a length is a whole number of words, such as 6.5M, 1152K or 4096".into())
    }
}

pub fn seconds(text: &str) -> Parsed<Duration> {
    let duration = text.parse().ok().and_then(|number| Duration::try_from_secs_f64(number).ok());
    duration.ok_or_else(|| "expected a number of seconds, 0 or more".into())
}

pub fn shift(text: &str) -> Parsed<Shift> {
    match text {
        "random" => Ok(Shift::Random),
        _ => text.parse().map(Shift::Exactly).map_err(|_| "expected a count or `random`".into()),
    }
}

pub fn factor(text: &str) -> Parsed<Integer> {
    let factor = Some(text.trim()).filter(|text| is_digits(text)).and_then(|t| t.parse().ok());
    factor.ok_or_else(|| "a factor is a whole number in plain digits".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_are_whole_numbers_of_words() {
        let lengths = ["6.5M", "1152K", "7.25m", "4096"].map(|text| length(text).unwrap());
        assert_eq!(lengths, [6_815_744, 1_179_648, 7_602_176, 4096]);
        for text in ["", "M", "0", "-4K", "0.3K", "4096M", "inf", "NaN", "4é"] {
            assert!(length(text).is_err(), "{text}");
        }
    }
}
