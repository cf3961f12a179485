//! One parser for each kind of number, which work lines and options share.

use rug::Integer;

/// Nobody has trial-factored a number this far, so a larger count of bits means something else.
pub const MAX_BITS: f64 = 128.0;

/// What [`bound`] reads, for messages.
pub const BOUND: &str = "a whole number, such as 750000, 1e6 or 210M";

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The digits of a whole number, which may be written in groups of three.
pub fn ungrouped(text: &str) -> Option<String> {
    let separator = text.chars().find(|&c| ",._' ".contains(c)).unwrap_or(',');
    let groups: Vec<_> = text.split(separator).collect();
    let in_threes = groups[0].len() <= 3 && groups[1..].iter().all(|group| group.len() == 3);
    let sound = groups.iter().all(|group| is_digits(group)) && (groups.len() == 1 || in_threes);
    sound.then(|| groups.concat())
}

/// A finite number that is not negative.
pub fn amount(text: &str) -> Option<f64> {
    text.parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0)
}

/// A bound of P-1, in which k, M and G stand for powers of 1000.
pub fn bound(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    let mut units = [("k", "e3"), ("m", "e6"), ("g", "e9")].into_iter();
    let scaled = units.find_map(|(unit, power)| Some(text.strip_suffix(unit)?.to_owned() + power));
    let value = amount(&scaled.or_else(|| ungrouped(&text)).unwrap_or(text))?;
    (value.fract() == 0.0 && value < u64::MAX as f64).then_some(value as u64)
}

/// A transform's length in words, in which K stands for 1024 and M for 1024K.
pub fn length(text: &str) -> Option<u32> {
    let scaled = |units, size: f64| Some(amount(text.strip_suffix::<[char; 2]>(units)?)? * size);
    let words = scaled(['K', 'k'], 1024.0).or(scaled(['M', 'm'], 1048576.0)).or(amount(text))?;
    (words.fract() == 0.0 && (1.0..=f64::from(u32::MAX)).contains(&words)).then_some(words as u32)
}

/// A factor, in plain digits.
pub fn factor(text: &str) -> Option<Integer> {
    Some(text.trim()).filter(|text| is_digits(text))?.parse().ok()
}

/// The P of `P`, `MP`, `M(P)`, `p=P`, `2^P-1` or `2**P - 1`, as it was written.
pub fn exponent_in(text: &str) -> &str {
    let power = || {
        let rest = text.strip_prefix('2')?.trim_start();
        let rest = rest.strip_prefix('^').or_else(|| rest.strip_prefix("**"))?;
        rest.strip_suffix('1')?.trim_end().strip_suffix('-')
    };
    let named = || text.strip_prefix(['p', 'P'])?.trim_start().strip_prefix('=');
    let inner = power().or_else(named).or_else(|| text.strip_prefix(['M', 'm']));
    let Some(inner) = inner.map(str::trim) else { return text };
    inner.strip_prefix(['(', '{']).and_then(|p| p.strip_suffix([')', '}'])).unwrap_or(inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_is_read_as_people_write_it() {
        for text in ["1500000", "1,500,000", "1.500.000", "1.5M", "1500k", "1.5e6", " 1_500_000"] {
            assert_eq!(bound(text), Some(1_500_000), "{text}");
        }
        assert_eq!(["", "-1", "1.5", "many", "1,50", "inf", "M"].map(bound), [None; 7]);
    }

    #[test]
    fn lengths_are_whole_numbers_of_words() {
        let lengths = ["6.5M", "1152K", "7.25m", "4096"].map(|text| length(text).unwrap());
        assert_eq!(lengths, [6_815_744, 1_179_648, 7_602_176, 4096]);
        for text in ["", "M", "0", "-4K", "0.3K", "4096M", "inf", "NaN", "4é"] {
            assert_eq!(length(text), None, "{text}");
        }
    }
}
