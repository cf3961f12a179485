//! The fields after a line's keyword. Each is read by its place, and none may be left over.

use std::collections::VecDeque;

use rug::Integer;

use super::job::Task;
use crate::factoring::Wish;
use crate::factoring::factors::divides;
use crate::gimps::human_text::quoted;
use crate::gimps::numbers::{self, BOUND, MAX_BITS};
use crate::residue::Exponent;
use crate::trial::Span;

/// The tests that a factor saves of an exponent that has had none, as PrimeNet counts them.
const FIRST_TEST: f64 = 1.3;

/// A line that claims to save more tests than this is taken to save this many.
const MOST_SAVED: f64 = 100.0;

/// What people write in the place of an assignment's ID, or in that of a field that they lack.
const STAND_INS: [&str; 4] = ["", "N/A", "NA", "AID"];

const GROUPED: &str = "its numbers must be written without commas";

/// An error is the reason why we cannot run the line.
type Read<T> = Result<T, String>;

pub struct Fields<'a> {
    /// The fields that the keyword takes, for messages.
    form: &'static str,
    aid: Option<&'a str>,
    /// The fields that have not been read yet.
    rest: VecDeque<&'a str>,
    /// The known factors, which stand in quotes, until they are read.
    factors: Vec<&'a str>,
    /// The exponent, once it is read.
    exponent: Option<Exponent>,
}

impl<'a> Fields<'a> {
    pub fn new(text: &'a str, form: &'static str) -> Read<Self> {
        let list = |text: &'a str| -> Vec<_> {
            let text = text.trim_end_matches([',', ' ']);
            text.split(',').map(str::trim).filter(|_| !text.is_empty()).collect()
        };
        let (fields, factors) = match text.split(['"', '\'']).collect::<Vec<_>>()[..] {
            [fields] => (list(fields), Vec::new()),
            [fields, factors, rest] if list(rest).is_empty() => (list(fields), list(factors)),
            _ => return Err("known factors must come last, in one pair of quotes".into()),
        };
        let mut rest: VecDeque<_> = fields.into_iter().filter(|f| !is_setting(f)).collect();
        let id = match rest.front().filter(|_| rest.len() > 1) {
            Some(first) if is_key(first) || is_stand_in(first) || *first == "0" => rest.pop_front(),
            Some(first) if first.len() > 20 => {
                return Err(format!("assignment ID {} is not 32 hex digits", quoted(first)));
            }
            _ => None,
        };
        Ok(Self { form, aid: id.filter(|id| is_key(id)), rest, factors, exponent: None })
    }

    /// Refuses whatever has not been read, and gives the assignment's ID.
    pub fn end(mut self) -> Read<Option<String>> {
        if !self.factors.is_empty() {
            return Err("only PRP and P-1 take known factors".into());
        }
        while !self.rest.is_empty() {
            if let Some(field) = self.optional()? {
                return Err(self.misplaced(field));
            }
        }
        Ok(self.aid.map(Into::into))
    }

    fn misplaced(&self, field: &str) -> String {
        format!("{} has no place among the fields {}", quoted(field), self.form)
    }

    fn incomplete(&self) -> String {
        format!("it does not have the fields {}", self.form)
    }

    fn required(&mut self) -> Read<&'a str> {
        let field = self.rest.pop_front().ok_or_else(|| self.incomplete())?;
        if is_group(field) && field.starts_with('0') { Err(GROUPED.into()) } else { Ok(field) }
    }

    /// The next field, unless it is missing or empty. A shell eats the quotes around known
    /// factors, and they then stand where such fields would.
    fn optional(&mut self) -> Read<Option<&'a str>> {
        let field = if self.rest.is_empty() { "" } else { self.required()? };
        let large = numbers::factor(field).filter(|number| *number > MAX_BITS);
        if large.zip(self.exponent).is_some_and(|(number, p)| divides(&number, p)) {
            return Err(format!(
                "the known factor {field} must be in quotes, which a shell may eat"
            ));
        }
        Ok(Some(field).filter(|field| !field.is_empty()))
    }

    /// An optional number that `fits` its place. Another may be a second exponent, or a bound.
    fn amount(&mut self, fits: fn(f64) -> bool) -> Read<Option<f64>> {
        let Some(field) = self.optional()? else { return Ok(None) };
        match numbers::amount(field) {
            Some(value) if fits(value) => Ok(Some(value)),
            Some(_) => Err(self.misplaced(field)),
            None => Err(format!("{} is not a number", quoted(field))),
        }
    }

    /// A count of bits, or of tests saved.
    fn small(&mut self) -> Read<Option<f64>> {
        self.amount(|value| value <= MAX_BITS)
    }

    fn flag(&mut self) -> Read<Option<bool>> {
        Ok(self.amount(|value| value == 0.0 || value == 1.0)?.map(|value| value == 1.0))
    }

    /// Whether the number is written as `k,b,n,c`, and not as its exponent alone.
    fn is_in_full(&self) -> bool {
        let is_c = |field: &str| field.starts_with(['-', '+']) || field == "1";
        let [k, b, n, c] = [0, 1, 2, 3].map(|at| self.rest.get(at).copied().unwrap_or_default());
        k == "1" || !c.is_empty() && (b == "2" || is_c(c) && numbers::factor(n) > Some(999.into()))
    }

    /// The exponent, from `p` or `k,b,n,c`.
    fn number(&mut self) -> Read<Exponent> {
        if self.rest.len() > 1 && self.rest[0].len() <= 3 && is_group(self.rest[1]) {
            return Err(GROUPED.into());
        }
        if self.is_in_full() {
            self.number_in_full()
        } else {
            self.required().and_then(|p| self.take_exponent(p))
        }
    }

    /// The exponent of k·b^n + c, if that is a Mersenne number.
    fn number_in_full(&mut self) -> Read<Exponent> {
        let [k, b, n, c] = [self.required()?, self.required()?, self.required()?, self.required()?];
        match (numbers::amount(k), whole(b, "base")?, c.parse::<i64>()) {
            (Some(1.0), 2, Ok(-1)) => self.take_exponent(n),
            (Some(_), _, Ok(c)) => {
                Err(format!("{k}*{b}^{}{c:+} is not a Mersenne number", whole(n, "exponent")?))
            }
            _ => Err(self.incomplete()),
        }
    }

    fn take_exponent(&mut self, field: &str) -> Read<Exponent> {
        if is_stand_in(field) {
            return Err(format!("its exponent is missing from the fields {}", self.form));
        }
        let p = Exponent::new(whole(numbers::exponent_in(field), "exponent")?);
        Ok(*self.exponent.insert(p.map_err(|error| error.to_string())?))
    }

    fn known_factors(&mut self, p: Exponent) -> Read<Vec<String>> {
        let factor = |text| {
            let factor = numbers::factor(text).filter(|factor| *factor > 1);
            factor.ok_or_else(|| format!("{} is not a factor", quoted(text)))
        };
        let factors = self.factors.drain(..).map(factor).collect::<Read<Vec<_>>>()?;
        if !factors.is_empty() && !divides(&factors.iter().product(), p) {
            return Err(format!("the known factors are no proper divisor of 2^{p} - 1"));
        }
        Ok(factors.iter().map(Integer::to_string).collect())
    }

    pub fn ll(&mut self, double_check: bool) -> Read<(Exponent, Task)> {
        // CUDALucas takes the ID and one transform length in any place. Its lengths are not ours.
        let key = self.rest.iter().position(|field| is_key(field) && self.aid.is_none());
        self.aid = key.and_then(|at| self.rest.remove(at)).or(self.aid);
        let length = self.rest.iter().position(|field| is_length(field));
        length.and_then(|at| self.rest.remove(at));
        let p = self.number()?;
        if length == Some(0) && f64::from(p.get()) <= MAX_BITS {
            return Err(format!("its exponent is missing from the fields {}", self.form));
        }
        let (factored, pm1_done) = (self.small()?, self.flag()?);
        let saved = (pm1_done == Some(false)).then_some(tests_left(double_check));
        Ok((p, after_pm1(Task::Ll { double_check }, factored, saved, Vec::new())))
    }

    pub fn prp(&mut self) -> Read<(Exponent, Task)> {
        let (p, factored, saved) = (self.number()?, self.small()?, self.small()?);
        let mut count = |name| self.optional()?.map_or(Ok(0), |field| whole(field, name));
        let (base, residue_type) = (count("base")?, count("residue type")?);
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
        let test = Task::Prp { residue_type, factors: factors.clone() };
        Ok((p, after_pm1(test, factored, saved, factors)))
    }

    pub fn pfactor(&mut self) -> Read<(Exponent, Task)> {
        let (in_full, p, factored) = (self.is_in_full(), self.number()?, self.small()?);
        let saved = match self.small()? {
            // After a bare exponent, Prime95 has a flag for a double check in this place.
            Some(flag) if !in_full => Some(tests_left(flag > 0.0)),
            saved => saved.filter(|&saved| saved > 0.0),
        };
        let wish = Wish { factored, saved, ..Wish::default() };
        Ok((p, Task::Pm1 { wish, factors: self.known_factors(p)?, test: None }))
    }

    pub fn pminus1(&mut self) -> Read<(Exponent, Task)> {
        let p = self.number_in_full()?;
        let b1 = bound(self.required()?, "B1")?.unwrap_or(0);
        let b2 = bound(self.required()?, "B2")?;
        if b2.is_some_and(|b2| b2 < b1.min(1000)) && self.rest.front().is_some_and(|f| is_group(f))
        {
            return Err(GROUPED.into());
        }
        let factored = self.small()?.filter(|&bits| bits > 0.0);
        // Where stage 2 is to start is passed over, which only repeats work.
        self.optional()?.map(|start| bound(start, "B2 start")).transpose()?;
        let wish = Wish { b1: Some(b1), b2: b2.map(|b2| b2.max(b1)), factored, ..Wish::default() };
        Ok((p, Task::Pm1 { wish, factors: self.known_factors(p)?, test: None }))
    }

    /// Its exponent may be larger than a test's.
    pub fn factor(&mut self) -> Read<(Exponent, Task)> {
        if self.rest.len() > 3 && is_group(self.rest[1]) {
            return Err(GROUPED.into());
        }
        let [p, from, to] = [self.required()?, self.required()?, self.required()?];
        let p = Exponent::wide(whole(numbers::exponent_in(p), "exponent")?);
        let bits = |field| {
            numbers::amount(field)
                .filter(|bits| bits.fract() == 0.0 && *bits <= f64::from(u32::MAX))
                .map(|bits| bits as u32)
                .ok_or_else(|| format!("the bound {} is not a whole number of bits", quoted(field)))
        };
        let span = Span::whole(bits(from)?, bits(to)?);
        let checked = p.and_then(|p| span.validate().map(|()| (p, Task::Trial(span))));
        checked.map_err(|error| error.to_string())
    }

    pub fn cert(&mut self) -> Read<(Exponent, Task)> {
        let p = self.number_in_full()?;
        let squarings = whole(self.required()?, "number of squarings")?;
        if !(1..=p.get().into()).contains(&squarings) {
            return Err(format!("a certification takes from 1 to {p} squarings"));
        }
        Ok((p, Task::Cert { squarings }))
    }
}

/// A bound of P-1, or `None` for 0, which leaves the choice to us.
pub fn bound(text: &str, name: &str) -> Read<Option<u64>> {
    let value =
        numbers::bound(text).ok_or_else(|| format!("{name} {} is not {BOUND}", quoted(text)));
    Ok(Some(value?).filter(|&value| value > 0))
}

fn tests_left(double_check: bool) -> f64 {
    if double_check { 1.0 } else { FIRST_TEST }
}

/// `test`, after P-1 if a factor would save any tests.
fn after_pm1(test: Task, factored: Option<f64>, saved: Option<f64>, factors: Vec<String>) -> Task {
    let Some(saved) = saved.filter(|&saved| saved > 0.0) else { return test };
    let wish = Wish { factored, saved: Some(saved.min(MOST_SAVED)), ..Wish::default() };
    Task::Pm1 { wish, factors, test: Some(test.into()) }
}

fn is_key(field: &str) -> bool {
    field.len() == 32 && field.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_stand_in(field: &str) -> bool {
    STAND_INS.iter().any(|word| word.eq_ignore_ascii_case(field))
}

/// Whether `field` is one of Prime95's settings, which have names and so no place of their own.
fn is_setting(field: &str) -> bool {
    let name = field.split_once('=').map(|(name, _)| name.to_ascii_uppercase());
    name.is_some_and(|name| ["FFT", "FFT2", "EXT"].contains(&&*name))
}

fn is_length(field: &str) -> bool {
    field.ends_with(char::is_alphabetic) && numbers::length(field).is_some()
}

/// Whether `field` could be the digits after a comma within a number, as in 12,000.
fn is_group(field: &str) -> bool {
    field.len() == 3 && numbers::is_digits(field)
}

fn whole(text: &str, name: &str) -> Read<u64> {
    text.parse().map_err(|_| format!("{name} {} is not a whole number within range", quoted(text)))
}
