//! From the residue of a stage to the prime factors that it has found.

use rug::Integer;
use rug::integer::IsPrime;

use super::Bounds;
use crate::residue::Exponent;

/// These keep the splitting of one GCD to seconds: the largest prime that is tried, and the
/// multiplications of Pollard's rho.
const FURTHEST: u64 = 1_000_000_000;
const RHO_WORK: u32 = 1 << 24;

/// The factors that `value` shares with 2^p - 1, other than the `known` ones, in rising order.
/// Each is verified, and is a probable prime unless it would not split.
pub fn find(p: Exponent, known: &[Integer], value: &Integer, bounds: Bounds) -> Vec<Integer> {
    let cofactor = p.mersenne() / known.iter().product::<Integer>();
    let (mut left, mut found) = (vec![Integer::from(value.gcd_ref(&cofactor))], Vec::new());
    while let Some(number) = left.pop() {
        let is_composite = number > 1 && number.is_probably_prime(25) == IsPrime::No;
        match is_composite.then(|| retrace(p, &number, bounds).or_else(|| rho(p, &number))) {
            Some(Some(part)) => left.extend([number / &part, part]),
            _ => found.push(number),
        }
    }
    found.retain(|factor| *factor != cofactor && divides(factor, p));
    found.sort_unstable();
    found.dedup();
    found
}

/// Whether `factor` is a divisor of 2^p - 1 other than 1 and itself.
pub fn divides(factor: &Integer, p: Exponent) -> bool {
    factor.significant_bits() < p.get() && p.has_divisor(factor)
}

fn power(base: Integer, exponent: u64, modulus: &Integer) -> Integer {
    base.pow_mod(&exponent.into(), modulus).expect("the exponent is not negative")
}

/// Both stages again, modulo `number`, up to the first prime that finds anything.
fn retrace(p: Exponent, number: &Integer, Bounds { b1, b2 }: Bounds) -> Option<Integer> {
    let shared = |x: &Integer| Some(Integer::from(x - 1).gcd(number)).filter(|gcd| *gcd > 1);
    let proper = |gcd| Some(gcd).filter(|gcd| gcd != number);
    let mut x = Integer::from(3);
    let powers = primes(2, b1).flat_map(|q| (0..b1.ilog(q)).map(move |_| q));
    for q in [2, p.get().into()].into_iter().chain(powers) {
        x = power(x, q, number);
        if let Some(gcd) = shared(&x) {
            return proper(gcd);
        }
    }
    // No gap between primes this small is wider.
    let gaps: Vec<_> = (0..300).map(|gap| power(x.clone(), gap, number)).collect();
    let (mut y, mut last) = (power(x, b1, number), b1);
    primes(b1 + 1, b2.min(FURTHEST))
        .find_map(|q| {
            y *= &gaps[(q - std::mem::replace(&mut last, q)) as usize];
            y %= number;
            shared(&y)
        })
        .and_then(proper)
}

/// Pollard's rho. Every factor is 1 modulo 2p, so a 2p-th power closes its cycle sooner.
fn rho(p: Exponent, number: &Integer) -> Option<Integer> {
    let steps = RHO_WORK / (p.get().ilog2() + 1) / number.significant_digits::<u64>() as u32;
    (1..4_u32).find_map(|increment| {
        let (mut x, mut mark) = (Integer::from(3), Integer::new());
        let gcd = (1..steps).find_map(|step| {
            x = power(std::mem::take(&mut x), 2 * u64::from(p), number) + increment;
            let gcd = Integer::from(&x - &mark).gcd(number);
            if step.is_power_of_two() {
                mark.clone_from(&x);
            }
            (gcd > 1).then_some(gcd)
        });
        gcd.filter(|gcd| gcd != number)
    })
}

/// The primes from `least` to `most`.
pub fn primes(least: u64, most: u64) -> impl Iterator<Item = u64> {
    let all = primal_sieve::Primes::all().map(|q| q as u64);
    all.skip_while(move |&q| q < least).take_while(move |&q| q <= most)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(p: u64, known: &[u64], value: u128, b1: u64, b2: u64) -> Vec<Integer> {
        let known: Vec<Integer> = known.iter().map(|&factor| factor.into()).collect();
        find(Exponent::new(p).unwrap(), &known, &value.into(), Bounds { b1, b2 })
    }

    #[test]
    fn a_composite_gcd_is_split_whichever_way_it_takes() {
        for (b1, b2) in [(10_000, 10_000), (3000, 10_000), (100, 3000), (3, 3)] {
            assert_eq!(found(67, &[], 0, b1, b2), [193_707_721_u64, 761_838_257_287]);
        }
        assert_eq!(found(29, &[], 0, 100, 100), [233, 1103, 2089]);
    }

    #[test]
    fn known_factors_the_whole_number_and_a_prime_cofactor_are_left_out() {
        assert_eq!(found(29, &[233], 233 * 1103 * 7, 100, 100), [1103]);
        assert_eq!(found(29, &[233, 1103], 0, 100, 100), [0; 0]);
        assert_eq!(found(31, &[], 0, 400, 400), [0; 0]);
        assert_eq!(found(29, &[], 7, 100, 100), [0; 0]);
    }

    #[test]
    fn the_sieve_counts_right() {
        assert_eq!(primes(2, 1_000_000).count(), 78498);
        assert_eq!(primes(4, 13).collect::<Vec<_>>(), [5, 7, 11, 13]);
    }
}
