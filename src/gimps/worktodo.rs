//! The lines of a work file.

use rug::Integer;
use serde::{Deserialize, Serialize};

use crate::residue::Exponent;

/// Room for thousands of digits of known factors.
pub const MAX_LINE_BYTES: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", rename_all_fields = "kebab-case")]
pub enum Task {
    Ll {
        double_check: bool,
    },
    /// `factors` are decimal, as on the line.
    Prp {
        residue_type: u8,
        factors: Vec<String>,
    },
    Cert {
        squarings: u64,
    },
}

/// What a line asks for. The rest of the line may change while the job runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assignment {
    pub exponent: Exponent,
    pub task: Task,
    /// PrimeNet's key.
    pub aid: Option<String>,
}

impl Assignment {
    /// Whether one result answers both.
    pub fn is_same_work(&self, other: &Self) -> bool {
        let both_ll = matches!((&self.task, &other.task), (Task::Ll { .. }, Task::Ll { .. }));
        self.exponent == other.exponent && (both_ll || self.task == other.task)
    }
}

/// `None` for a line that holds no work. An error is the reason why we cannot run the line.
pub fn parse(line: &str) -> Result<Option<Assignment>, String> {
    if line.len() > MAX_LINE_BYTES {
        return Err(format!("it is longer than the limit of {MAX_LINE_BYTES} bytes"));
    }
    let line = without_comment(line).trim();
    if line.is_empty() || (line.starts_with('[') && line.ends_with(']')) {
        return Ok(None);
    }
    // gpuowl's P-1 bounds, which mean nothing to the test itself.
    let bounds = line.get(..3).is_some_and(|s| ["B1=", "B2="].contains(&&*s.to_ascii_uppercase()));
    let line = line.split_once(';').filter(|_| bounds).map_or(line, |(_, rest)| rest);
    let Some((keyword, fields)) = line.split_once('=') else {
        return Err("it names no kind of work, as PRP=86249 or Test=86243 do".into());
    };
    let read = match keyword.trim().to_ascii_lowercase().as_str() {
        "test" => |fields: &Fields| fields.ll(false),
        "doublecheck" => |fields: &Fields| fields.ll(true),
        "prp" | "prpdc" => |fields: &Fields| fields.prp(),
        "cert" => |fields: &Fields| fields.cert(),
        "pfactor" | "pminus1" => return Err("lltest does no P-1 factoring".into()),
        "factor" => return Err("lltest does no trial factoring".into()),
        "ecm" | "ecm2" | "ecmstage2" | "pplus1" => {
            return Err("lltest does no ECM or P+1 factoring".into());
        }
        _ => {
            let known = "Test, DoubleCheck, PRP, PRPDC or Cert";
            return Err(format!("{} is not {known}", quoted(keyword.trim())));
        }
    };
    let fields = Fields::new(fields)?;
    let (exponent, task) = read(&fields)?;
    if let Some(factor) = exponent.factor() {
        return Err(format!(
            "exponent {exponent} is divisible by {factor}, so 2^{exponent} - 1 is composite"
        ));
    }
    Ok(Some(Assignment { exponent, task, aid: fields.aid }))
}

fn without_comment(line: &str) -> &str {
    let starts_comment = |at: usize| {
        let rest = &line[at..];
        rest.starts_with(['#', ';']) || rest.starts_with("//")
    };
    let mut word_starts = line.match_indices([' ', '\t']).map(|(at, _)| at + 1);
    match line {
        _ if starts_comment(0) => "",
        _ if line.starts_with('[') => line,
        _ => word_starts.find(|&at| starts_comment(at)).map_or(line, |at| &line[..at]),
    }
}

/// A user's text for a message: escaped, and cut short.
fn quoted(text: &str) -> String {
    let cut = text.char_indices().nth(40).map(|(at, _)| at);
    cut.map_or_else(|| format!("{text:?}"), |at| format!("{:?}...", &text[..at]))
}

/// What follows the keyword.
struct Fields<'a> {
    aid: Option<String>,
    numbers: Vec<&'a str>,
    factors: Vec<&'a str>,
}

impl<'a> Fields<'a> {
    fn new(text: &'a str) -> Result<Self, String> {
        let list = |text: &'a str| -> Vec<_> {
            let text = text.trim_end_matches(|c: char| c == ',' || c.is_whitespace());
            text.split(',').map(str::trim).filter(|_| !text.is_empty()).collect()
        };
        let (mut numbers, factors) = match text.split(['"', '“', '”']).collect::<Vec<_>>()[..] {
            [numbers] => (list(numbers), Vec::new()),
            [numbers, factors, rest] if list(rest).is_empty() => (list(numbers), list(factors)),
            _ => return Err("known factors must come last, in one pair of quotes".into()),
        };
        let first = numbers.first().copied().unwrap_or_default();
        let is_key = first.len() == 32 && first.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_key || first.eq_ignore_ascii_case("N/A") || (first == "0" && numbers.len() > 1) {
            numbers.remove(0);
        } else if first.len() > 20 {
            return Err(format!("assignment ID {} is not 32 hex digits", quoted(first)));
        }
        // Prime95's own settings. Its transform lengths are not ours.
        let setting = |field: &str| {
            let name = field.split_once('=').map(|(name, _)| name.to_ascii_uppercase());
            name.is_some_and(|name| ["FFT", "FFT2", "EXT"].contains(&name.as_str()))
        };
        numbers.retain(|field| !setting(field));
        Ok(Self { aid: is_key.then(|| first.to_owned()), numbers, factors })
    }

    fn ll(&self, double_check: bool) -> Result<(Exponent, Task), String> {
        let (p, depth, factored) = match self.numbers[..] {
            _ if !self.factors.is_empty() => return Err("only PRP can test a cofactor".into()),
            [p] => (p, "0", "0"),
            [p, depth] => (p, depth, "0"),
            [p, depth, factored] => (p, depth, factored),
            _ => return Err("it does not have the fields [ID,]exponent[,bits,P-1 done]".into()),
        };
        // These bounds tell the fields from the groups of digits in 136,279,841.
        let grouped =
            [depth, factored].iter().any(|field| whole(field, "").is_ok() && field.len() == 3);
        if grouped || amount(depth)? >= 100.0 || amount(factored)? > 2.0 {
            return Err("the exponent must be written without commas, and may be followed by \
                        the bits factored (below 100) and whether P-1 is done (0 or 1)"
                .into());
        }
        Ok((exponent(p)?, Task::Ll { double_check }))
    }

    fn prp(&self) -> Result<(Exponent, Task), String> {
        let (p, rest) = match self.numbers[..] {
            [p] => (exponent(p)?, &[][..]),
            [k, b, n, c, ref rest @ ..] if matches!(rest.len(), 0 | 2 | 4) => {
                (mersenne(k, b, n, c)?, rest)
            }
            _ => {
                let form = "[ID,]1,2,exponent,-1[,bits,tests saved[,base,type]][,\"factors\"]";
                return Err(format!("it does not have the fields {form}"));
            }
        };
        rest.iter().try_for_each(|field| amount(field).map(drop))?;
        let (base, residue_type) = match rest {
            [_, _, base, kind] => (whole(base, "base")?, whole(kind, "residue type")?),
            _ => (0, 0),
        };
        if base != 0 && base != 3 {
            return Err(format!("it asks for base {base}, and lltest tests in base 3 only"));
        }
        let factors = self.known_factors(p)?;
        let residue_type = match (residue_type, factors.is_empty()) {
            (0 | 5, true) => 1,
            (0 | 5, false) => 5,
            (kind @ 1..=4, true) => kind as u8,
            (kind @ 1..=4, false) => {
                return Err(format!("lltest gives cofactors residue type 5 only, not {kind}"));
            }
            (kind, _) => return Err(format!("residue type {kind} is not one of 1 to 5")),
        };
        Ok((p, Task::Prp { residue_type, factors }))
    }

    fn known_factors(&self, p: Exponent) -> Result<Vec<String>, String> {
        let factor = |text: &&str| {
            let digits = text.bytes().all(|byte| byte.is_ascii_digit());
            let factor = text.parse::<Integer>().ok().filter(|factor| digits && *factor > 1);
            factor.ok_or_else(|| format!("{} is not a factor", quoted(text)))
        };
        let factors = self.factors.iter().map(factor).collect::<Result<Vec<_>, _>>()?;
        if !factors.is_empty() && !is_proper_divisor(p, &factors) {
            return Err(format!("the known factors are no proper divisor of 2^{p} - 1"));
        }
        Ok(factors.iter().map(Integer::to_string).collect())
    }

    fn cert(&self) -> Result<(Exponent, Task), String> {
        let [k, b, n, c, squarings] = self.numbers[..] else {
            return Err("it does not have the fields ID,1,2,exponent,-1,squarings".into());
        };
        let (p, squarings) = (mersenne(k, b, n, c)?, whole(squarings, "number of squarings")?);
        if !(1..=p.get().into()).contains(&squarings) {
            return Err(format!("a certification takes from 1 to {p} squarings"));
        }
        Ok((p, Task::Cert { squarings }))
    }
}

/// Whether the product of `factors`, each above 1, divides 2^p - 1 and is less.
pub fn is_proper_divisor(p: Exponent, factors: &[Integer]) -> bool {
    let product: Integer = factors.iter().product();
    let divides = Integer::from(2).pow_mod(&p.get().into(), &product).is_ok_and(|r| r == 1);
    divides && product.significant_bits() < p.get()
}

fn whole(text: &str, name: &str) -> Result<u64, String> {
    text.parse().map_err(|_| format!("{name} {} is not a whole number within range", quoted(text)))
}

fn amount(text: &str) -> Result<f64, String> {
    let value = text.parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0);
    value.ok_or_else(|| format!("{} is not a number", quoted(text)))
}

fn exponent(text: &str) -> Result<Exponent, String> {
    let digits = text.strip_prefix(['M', 'm']).unwrap_or(text);
    Exponent::new(whole(digits, "exponent")?).map_err(|error| error.to_string())
}

/// The exponent of k·b^n + c, if that is a Mersenne number.
fn mersenne(k: &str, b: &str, n: &str, c: &str) -> Result<Exponent, String> {
    match (amount(k)?, whole(b, "base")?, c.replace('−', "-").parse::<i64>()) {
        (1.0, 2, Ok(-1)) => exponent(n),
        (.., Ok(c)) => {
            Err(format!("{k}*{b}^{}{c:+} is not a Mersenne number", whole(n, "exponent")?))
        }
        (.., Err(_)) => Err(format!("{} is not a whole number", quoted(c))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "01234567890123456789012345678901";

    fn job(line: &str) -> (u32, Task, Option<String>) {
        let job = parse(&line.replace("KEY", KEY)).unwrap().unwrap();
        (job.exponent.get(), job.task, job.aid)
    }

    fn prp(residue_type: u8, factors: &[&str]) -> Task {
        Task::Prp { residue_type, factors: factors.iter().map(|&f| f.into()).collect() }
    }

    #[test]
    fn every_form_of_a_line_gives_its_job() {
        let (ll, key) = (Task::Ll { double_check: false }, Some(KEY.to_owned()));
        for line in ["Test=37", "test = n/a, 37, 75", "Test=0,37,75.5,1,", "TEST=M37 # mine"] {
            assert_eq!(job(line), (37, ll.clone(), None), "{line}");
        }
        let double_check = (37, Task::Ll { double_check: true }, key.clone());
        assert_eq!(job("DoubleCheck=KEY,FFT2=5M,37,75,1"), double_check);
        for line in ["PRP=37", "PRP=0,1,2,37,-1,78,1.3", "B1=9,B2=99;PRP=1,2,37,-1,99,0,3,5"] {
            assert_eq!(job(line), (37, prp(1, &[]), None), "{line}");
        }
        assert_eq!(job("PRPDC=KEY,1,2,37,-1,76,0,3,4"), (37, prp(4, &[]), key.clone()));
        for fields in ["", "99,0,", "99,0,3,5,"] {
            let line = format!("PRP=N/A,1,2,37,-1,{fields}\"223\"");
            assert_eq!(job(&line), (37, prp(5, &["223"]), None), "{line}");
        }
        assert_eq!(job("PRP=1,2,29,-1,“233, 1103”").1, prp(5, &["233", "1103"]));
        assert_eq!(job("CERT=KEY,1,2,37,-1,20"), (37, Task::Cert { squarings: 20 }, key));
        for line in ["", "# PRP=37", "; note", "// note", "[Worker #1]"] {
            assert_eq!(parse(line), Ok(None), "{line}");
        }
    }

    #[test]
    fn no_other_job_is_put_in_the_place_of_one_we_cannot_run() {
        for (line, reason) in [
            ("Test=9975", "divisible by 3"),
            ("Test=136,279,841", "without commas"),
            ("Test=2,003", "without commas"),
            ("PRP=136,279,841", "does not have the fields"),
            ("Test=2147483659", "1200000000"),
            ("Test=0123456789ABCDEF0123456789ABCDE,37", "not 32 hex digits"),
            ("Test=37,\"223\"", "only PRP"),
            ("PRP=N/A,3,2,37,1", "3*2^37+1 is not a Mersenne number"),
            ("PRP=1,2,37,-1,99,0,5,1", "base 5"),
            ("PRP=1,2,37,-1,99,0,3,6", "type 6"),
            ("PRP=1,2,37,-1,99,0,3,1,\"223\"", "type 5 only"),
            ("PRP=1,2,37,-1,223", "does not have the fields"),
            ("PRP=1,2,37,-1,\"227\"", "no proper divisor"),
            ("PRP=1,2,37,-1,\"223,223\"", "no proper divisor"),
            ("PRP=1,2,11,-1,\"23,89\"", "no proper divisor"),
            ("PRP=1,2,37,-1,\"223", "pair of quotes"),
            ("Pfactor=1,2,37,-1,78,2", "P-1"),
            ("Factor=37,75,76", "trial factoring"),
            ("Cert=1,2,37,-1,0", "squarings"),
            ("77936867", "no kind of work"),
            ("Tset=37", "\"Tset\" is not"),
        ] {
            let error = parse(line).unwrap_err();
            assert!(error.contains(reason), "{line}: {error}");
        }
    }
}
