//! The lines of a work file.

mod fields;
mod job;
#[cfg(test)]
mod tests;

use self::fields::{Fields, bound};
pub use self::job::{Assignment, Task};
use super::human_text::{plain, quoted};
use super::text::check_encoding;
use crate::factoring::Wish;
use crate::residue::Exponent;

/// Room for thousands of digits of known factors.
pub const MAX_LINE_BYTES: usize = 1 << 16;

type Reader = fn(&mut Fields) -> Result<(Exponent, Task), String>;

/// Each keyword, with the fields that follow it and their reader.
const KEYWORDS: [(&str, &str, Reader); 9] = [
    ("Test", LL, |fields| fields.ll(false)),
    ("AdvancedTest", LL, |fields| fields.ll(false)),
    ("DoubleCheck", LL, |fields| fields.ll(true)),
    ("PRP", PRP, |fields| fields.prp()),
    ("PRPDC", PRP, |fields| fields.prp()),
    ("Cert", "[ID,]1,2,exponent,-1,squarings", |fields| fields.cert()),
    ("Pfactor", r#"[ID,]1,2,exponent,-1,bits,tests saved[,"factors"]"#, |fields| fields.pfactor()),
    ("Pminus1", PMINUS1, |fields| fields.pminus1()),
    ("Factor", "[ID,]exponent,from bits,to bits", |fields| fields.factor()),
];
const LL: &str = "[ID,]exponent[,bits,P-1 done]";
const PRP: &str = r#"[ID,]1,2,exponent,-1[,bits,tests saved[,base,type]][,"factors"]"#;
const PMINUS1: &str = r#"[ID,]1,2,exponent,-1,B1,B2[,bits[,B2 start]][,"factors"]"#;

/// `None` for a line that holds no work. An error is the reason why we cannot run the line.
pub fn parse(line: &str) -> Result<Option<Assignment>, String> {
    let without_pm1 = |job: Assignment| match job.test_after_pm1() {
        Some(test) => Assignment { task: test.clone(), ..job },
        None => job,
    };
    Ok(parse_whole(line)?.map(without_pm1))
}

/// The P-1 that a test's line asks for.
pub fn pm1_before(line: &str) -> Option<Assignment> {
    parse_whole(line).ok()?.filter(|job| job.test_after_pm1().is_some())
}

/// The line of a test that asks for P-1, changed only in the field that asks for it.
pub fn with_pm1_done(line: &str) -> Option<String> {
    let is_done = matches!(pm1_before(line)?.test_after_pm1()?, Task::Ll { .. });
    let is_numeric = |c: char| c.is_ascii_digit() || ".+-eE".contains(c);
    // Each field is changed in turn, until the parser finds the same test with no P-1 before it.
    [line.into(), plain(line)].iter().find_map(|text: &String| {
        text.match_indices(',').find_map(|(comma, _)| {
            let start = comma + text[comma..].find(is_numeric)?;
            let length = text[start..].find(|c| !is_numeric(c)).unwrap_or(text.len() - start);
            let changed =
                format!("{}{}{}", &text[..start], u8::from(is_done), &text[start + length..]);
            (parse_whole(&changed) == parse(line)).then_some(changed)
        })
    })
}

fn parse_whole(line: &str) -> Result<Option<Assignment>, String> {
    if line.len() > MAX_LINE_BYTES {
        return Err(format!("it is longer than the limit of {MAX_LINE_BYTES} bytes"));
    }
    let plain = plain(line);
    let unquoted = unquoted(plain.trim());
    let (bounds, code) = split_bounds(&unquoted);
    let code = without_comment(code).trim();
    let heading = code.starts_with('[') && code.ends_with(']');
    check_encoding(line, if heading { "" } else { code })?;
    if heading || code.trim_matches(['\0', ',']).is_empty() {
        return Ok(None);
    }
    if let Some(odd) = code.chars().find(|c| !c.is_ascii()) {
        return Err(format!(
            "no job has the character {odd:?}; if the line was added in another encoding than \
             the file's, type it again and save the file as UTF-8"
        ));
    }
    let Some((keyword, fields)) = code.split_once('=') else {
        return Err("it names no kind of work, as PRP=86249 or Test=86243 do".into());
    };
    let keyword = keyword.trim();
    let known = KEYWORDS.iter().find(|(name, ..)| name.eq_ignore_ascii_case(keyword));
    let (_, form, read) = known.ok_or_else(|| refusal_of(keyword))?;
    let fields = self::unquoted(fields.trim());
    let mut fields = Fields::new(&fields, form)?;
    let (exponent, mut task) = read(&mut fields)?;
    let aid = fields.end()?;
    let (b1, b2) = prefixed_bounds(bounds)?;
    if let Task::Pm1 { wish: wish @ Wish { b1: None, .. }, .. } = &mut task {
        (wish.b1, wish.b2) = (b1, b2);
    }
    if let Some(factor) = exponent.factor() {
        return Err(format!(
            "exponent {exponent} is divisible by {factor}, so 2^{exponent} - 1 is composite"
        ));
    }
    Ok(Some(Assignment { exponent, task, aid }))
}

fn refusal_of(keyword: &str) -> String {
    match &*keyword.to_ascii_lowercase() {
        "ecm" | "ecm2" | "ecmstage2" | "pplus1" => "lltest does no ECM or P+1 factoring".into(),
        _ => format!("{} is not one of {}", quoted(keyword), KEYWORDS.map(|row| row.0).join(", ")),
    }
}

/// `line` without the quotes that cmd's `echo` and spreadsheets leave around it.
fn unquoted(line: &str) -> String {
    let inside = |quote| line.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or(inside('\'')).map_or(line.into(), |line| line.trim().replace("\"\"", "\""))
}

/// gpuowl's prefix of P-1 bounds, if there is one, and the job.
fn split_bounds(line: &str) -> (&str, &str) {
    let bounds = line.get(..3).is_some_and(|s| ["B1=", "B2="].contains(&&*s.to_ascii_uppercase()));
    line.split_once(';').filter(|(_, job)| bounds && job.contains('=')).unwrap_or(("", line))
}

/// B1 and B2 from a prefix such as `B1=9,B2=99`.
fn prefixed_bounds(prefix: &str) -> Result<(Option<u64>, Option<u64>), String> {
    let (prefix, mut b1, mut b2) = (prefix.to_ascii_uppercase(), None, None);
    for part in prefix.split(',').map(str::trim).filter(|part| !part.is_empty()) {
        match part.split_once('=').map(|(name, value)| (name.trim(), value)) {
            Some(("B1", value)) if b1.is_none() => b1 = bound(value, "B1")?,
            Some(("B2", value)) if b2.is_none() => b2 = bound(value, "B2")?,
            _ => return Err(format!("{} is not B1=n or B2=n, each once", quoted(part))),
        }
    }
    Ok((b1, b2.map(|b2| b2.max(b1.unwrap_or(0)))))
}

fn without_comment(line: &str) -> &str {
    let starts_comment = |&at: &usize| {
        let (before, rest) = line.split_at(at);
        // Between two digits a semicolon is someone's separator, and before a keyword another job.
        let semicolon = rest.strip_prefix(';').is_some_and(|rest| {
            before.is_empty()
                || before.ends_with(' ')
                || !(rest.starts_with(|c: char| c.is_ascii_digit()) || rest.contains('='))
        });
        semicolon || rest.starts_with('#') || rest.starts_with("//") || rest.starts_with(r"\\")
    };
    let heading = line.find(']').filter(|_| line.starts_with('[')).unwrap_or(0);
    let mut marks = line.match_indices(['#', ';', '/', '\\']).map(|(at, _)| at);
    marks.find(|at| *at >= heading && starts_comment(at)).map_or(line, |at| &line[..at])
}
