//! The one reader of result lines, whichever of GIMPS's programs wrote them.

use serde_json::{Map, Value, json};

use super::numbers::is_digits;
use super::result::{ResultLine, Status};
use crate::residue::Exponent;

/// The fields that hold whole numbers, which gpuowl puts in quotes.
const NUMBERS: &str = "exponent b1 b2 bitlo bithi squarings residue-type fft-length shift-count";

/// The fields that are understood in a line that calls a number prime. Any other, such as
/// Prime95's `k` or `c`, may mean that the number is not the one that we take it for.
const FIELDS_OF_A_PRIME: &str = "status exponent worktype known-factors res64 res2048 residue-type \
    fft-length fft-type shift-count error-code errors proof program os script security-code \
    checksum user computer uid aid timestamp";

impl ResultLine {
    /// `None` unless each field that we know has a value that we understand.
    pub fn parse(line: &str) -> Option<Self> {
        let fields = serde_json::from_str(line).ok().or_else(|| cudalucas(line))?;
        let fields: Map<_, _> = Map::into_iter(fields).map(in_our_spelling).collect();
        let has_number = fields.contains_key("exponent") && fields.contains_key("worktype");
        let is_plain = fields.keys().all(|name| is_among(name, FIELDS_OF_A_PRIME));
        let result: Self = serde_json::from_value(fields.into()).ok()?;
        let mut factors = result.factors.iter().chain(&result.known_factors);
        let are_numbers = factors.all(|f| is_digits(f));
        let is_believed = result.status != Some(Status::Prime) || is_plain && result.may_be_prime();
        (has_number && are_numbers && is_believed).then_some(result)
    }

    /// Whether the kind of work, the exponent and the residue agree with the verdict "prime".
    fn may_be_prime(&self) -> bool {
        let res64 = self.res64.as_ref().map(|digits| u64::from_str_radix(digits, 16));
        let is_one_of = |residues: &[u64]| {
            res64.is_none_or(|res64| res64.is_ok_and(|res64| residues.contains(&res64)))
        };
        let is_prime = Exponent::new(self.exponent.into()).is_ok_and(|p| p.factor().is_none());
        match &*self.worktype {
            "LL" => is_prime && is_one_of(&[0]),
            kind if !kind.starts_with("PRP") => false,
            _ if !self.known_factors.is_empty() => true,
            // Residue types above 1 give a prime other residues than 1.
            _ => is_prime && (self.residue_type > Some(1) || is_one_of(&[0, 1])),
        }
    }
}

fn is_among(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|other| other == name)
}

/// A field as lltest would write it.
fn in_our_spelling((name, value): (String, Value)) -> (String, Value) {
    let number = |value: Value| match value.as_str().map(str::parse::<u64>) {
        Some(Ok(number)) => number.into(),
        _ => value,
    };
    let name = name.to_ascii_lowercase();
    let value = match (&*name, value) {
        (name, value) if is_among(name, NUMBERS) => number(value),
        ("errors" | "proof", Value::Object(fields)) => {
            let field =
                |(name, value)| if name == "md5" { (name, value) } else { (name, number(value)) };
            fields.into_iter().map(field).collect()
        }
        // Prime95 29 wrote the list as one string.
        ("factors" | "known-factors", Value::String(list)) => {
            list.split(',').map(str::trim).collect()
        }
        ("factors" | "known-factors", Value::Array(list)) => {
            list.into_iter().map(|f| f.as_u64().map_or(f, |f| f.to_string().into())).collect()
        }
        ("worktype", kind) if kind == "PM1" => "P-1".into(),
        ("worktype", kind) if kind == "CERT" => "Cert".into(),
        ("timestamp", Value::String(time)) => time.trim_end_matches(" UTC").into(),
        (_, value) => value,
    };
    (name, value)
}

/// The fields of a line such as `M( 1277 )C, 0x5613a480590e78ba, n = 4K, CUDALucas v2.06, AID: …`.
fn cudalucas(line: &str) -> Option<Map<String, Value>> {
    let (exponent, rest) = line.strip_prefix("M(")?.split_once(')')?;
    let field = |start: &str| rest.split(',').find_map(|field| field.trim().strip_prefix(start));
    let program = json!({"name": "CUDALucas", "version": field("CUDALucas v")?});
    let fields = json!({
        "exponent": exponent.trim(), "worktype": "LL", "status": rest.split(',').next(),
        "res64": field("0x"), "aid": field("AID: "), "program": program,
    });
    fields.as_object().cloned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prp(rest: &str) -> Option<ResultLine> {
        ResultLine::parse(&format!(r#"{{"status":"P","exponent":3259,"worktype":"PRP-3"{rest}}}"#))
    }

    #[test]
    fn known_factors_make_a_cofactor_however_they_are_written() {
        for list in [r#""7,11""#, r#""7, 11""#, r#"["7","11"]"#, "[7,11]"] {
            let result = prp(&format!(r#","Known-Factors":{list}"#)).unwrap();
            assert!(result.known_factors == ["7", "11"] && !result.is_discovery(), "{list}");
        }
    }

    #[test]
    fn no_prime_comes_from_a_line_that_is_not_understood_whole() {
        assert!(prp(r#","res64":"0000000000000001","security-code":"AB""#).unwrap().is_discovery());
        for rest in [
            r#","known-factors":"""#,
            r#","known-factors":null"#,
            r#","known-factors":{"7":1}"#,
            r#","known-factors":[1e30]"#,
            r#","known_factors":["7"]"#,
            r#","factors":["7"]"#,
            r#","c":1"#,
            r#","res64":"52500f9a3dd786fc""#,
            r#","exponent":3261"#,
            r#","worktype":"P-1""#,
            r#","status":"Prime""#,
        ] {
            assert_eq!(prp(rest), None, "{rest}");
        }
    }

    #[test]
    fn the_spellings_of_other_programs_give_the_same_values() {
        let gpuowl = r#"{"status":"NF", "exponent":"1277", "worktype":"PM1", "B1":"100", "B2":900,
            "errors":{"gerbicz":"2"}, "proof":{"power":"8", "md5":"12"}, "fft-length":"4096",
            "timestamp":"2020-01-01 00:00:00 UTC"}"#;
        let ours = r#"{"status":"NF", "exponent":1277, "worktype":"P-1", "b1":100, "b2":900,
            "errors":{"gerbicz":2}, "proof":{"power":8, "md5":"12"}, "fft-length":4096,
            "timestamp":"2020-01-01 00:00:00"}"#;
        assert_eq!(ResultLine::parse(gpuowl), Some(serde_json::from_str(ours).unwrap()));

        let text = "M( 1277 )C, 0x5613a480590e78ba, offset = 6, n = 4K, CUDALucas v2.06, AID: AB";
        let ours = r#"{"status":"C", "exponent":1277, "worktype":"LL", "res64":"5613a480590e78ba",
            "aid":"AB", "program":{"name":"CUDALucas", "version":"2.06"}}"#;
        assert_eq!(ResultLine::parse(text), Some(serde_json::from_str(ours).unwrap()));
    }
}
