//! The check for a forged proof that hides a prime.
//!
//! Modulo a prime N there is a root of unity of each order that divides N - 1. A forger multiplies
//! the final residue by one, and tries middles until the challenges cancel it, which takes about as
//! many tries as the order's largest prime. The proof then holds, and calls N composite.

use rug::Integer;

use super::file::{Header, invalid};
use crate::device::Lease;
use crate::device::calculator::FIRST_FREE;
use crate::engine::Reg;
use crate::engine::checksum::power_of_two;
use crate::error::Watched;
use crate::factoring::factors::primes;
use crate::residue::Residue;

/// Orders are looked for whose primes, apart from p, are at most this large.
const LARGEST_PRIME: u64 = 1 << 24;

/// A number of up to this many bits is simply tested again. Its whole group may have a small order.
const SMALL_BITS: u32 = 1000;

/// Refuses a final residue that is a prime's residue times a small root of unity other than 1.
pub fn refuse_disguised_prime(header: &Header, last: &Residue, lease: &mut Lease) -> Watched<()> {
    let (p, base) = (header.exponent, Integer::from(header.base));
    let known: Integer = header.factors.iter().product();
    let cofactor = p.mersenne() / &known;
    let agree = |a: &Residue, b: &Residue| a.value().is_congruent(b.value(), &cofactor);
    let forgery = || invalid("its final residue has been multiplied by a root of unity").into();
    if cofactor.significant_bits() <= SMALL_BITS {
        let right = base.pow_mod(&(Integer::from(1) << p.get()), &cofactor).unwrap_or_default();
        return if agree(last, &Residue::new(p, right)) { Ok(()) } else { Err(forgery()) };
    }
    // If the cofactor C = (2^p - 1) / F is prime, then base^(2^p) = base^(CF + 1) = base^(F + 1).
    let of_prime = Residue::new(p, base).power(&(known.clone() + 1_u32));
    if agree(last, &of_prime) {
        return Ok(());
    }
    let orders = small_orders(p.get(), &known);
    let mut raised = |value: &Residue| {
        lease.persist(|calculator| {
            let reg = Reg(FIRST_FREE);
            calculator.engine.write(reg, value)?;
            orders.iter().try_for_each(|&order| calculator.power(reg, order))?;
            calculator.read_nonzero(reg)
        })
    };
    if agree(&raised(last)?, &raised(&of_prime)?) { Err(forgery()) } else { Ok(()) }
}

/// The small primes of C - 1, each as often as it divides that, where C = (2^p - 1) / `known`.
fn small_orders(p: u32, known: &Integer) -> Vec<u64> {
    // F (C - 1) = 2^p - 1 - F, so an order that divides C - 1 makes 2^p = F + 1.
    let (exponent, sum) = (Integer::from(p), known.clone() + 1_u32);
    let divides = |order: &Integer| {
        Integer::from(2)
            .pow_mod(&exponent, order)
            .is_ok_and(|power| power.is_congruent(&sum, order))
    };
    // The same test in machine words, which is far quicker, rules out nearly every prime.
    let may_divide = |&q: &u64| power_of_two(p.into(), q) == u64::from(sum.mod_u(q as u32));
    let mut orders = Vec::new();
    for prime in primes(2, LARGEST_PRIME).filter(may_divide).chain([p.into()]) {
        let powers =
            std::iter::successors(Some(prime.into()), |n: &Integer| Some(n.clone() * prime));
        orders.extend(powers.take_while(divides).map(|_| prime));
    }
    orders
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Request;
    use crate::engine::EngineKind;
    use crate::residue::Exponent;

    #[test]
    fn a_primes_residue_times_a_root_of_unity_is_refused() {
        let refusal = |p: u64, factors: &[u64], last: &dyn Fn(Exponent) -> Residue| {
            let p = Exponent::new(p).unwrap();
            let factors: Vec<_> = factors.iter().map(|&factor| factor.into()).collect();
            let request = Request { engine: Some(EngineKind::Gmp), ..Request::new(p) };
            let lease = &mut Lease::new(request, &|_| ());
            refuse_disguised_prime(&Header::new(p, &factors, 1), &last(p), lease).is_err()
        };
        let honest = |p: Exponent| (0..p.get()).fold(Residue::new(p, 3), |x, _| x.squared());
        let root = |p: Exponent, order: u64| {
            let mut powers = (3..).map(|base: u32| {
                let exponent = (p.mersenne() - 1) / order;
                Residue::new(p, Integer::from(base).pow_mod(&exponent, &p.mersenne()).unwrap())
            });
            powers.find(|root| *root.value() != 1).unwrap()
        };
        let minus_one = |p| Residue::new(p, -1);
        for order in [2 * 9 * 25 * 11, 2281 * 524_287] {
            assert!(refusal(2281, &[], &|p| honest(p).times(&root(p, order))), "{order}");
        }
        // The factors of M1063 and M37 leave primes.
        for (p, factors) in [(127, &[][..]), (37, &[223]), (1063, &[1_485_761_479])] {
            assert!(refusal(p, factors, &|p| honest(p).times(&minus_one(p))), "{p}");
            assert!(!refusal(p, factors, &honest), "{p}");
        }
        assert!([11, 1277, 2281].into_iter().all(|p| !refusal(p, &[], &honest)));
    }
}
