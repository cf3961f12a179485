//! Stage 2, after Montgomery and Kruppa: F(X), the product of X - x^s over a grid's offsets, is
//! evaluated at x^(mD) for many points m by one convolution.
//!
//! With d = 2n the degree and c the centre of the offsets, the taps are F's coefficients times
//! x^(cj + Dj(d - j)/2), which read the same backwards. The ring holds g(k) = x^(Dk²/2 - ck), up to
//! a fixed unit. Their convolution gives g(m - n) * F(x^(mD)), and g is a unit.

use std::time::Instant;

use super::grid::Grid;
use crate::engine::slots::{Convolution, Op, Reservation, Slot};
use crate::engine::{Engine, MAIN, Reg};
use crate::primality::Attempt;
use crate::random::Random;
use crate::residue::Residue;

/// The product of all values is kept twice, since one error in it would lose every earlier block.
const PRODUCTS: [Reg; 2] = [MAIN, Reg(1)];
/// It holds -x. Offsets are odd and steps even, so its powers are the very terms of F, and elsewhere
/// the signs cancel.
const BASE: Reg = Reg(2);
const TERM: Reg = Reg(3);
/// g(m - n), and the value that the convolution gave, at the latest point.
const SAMPLE: [Reg; 2] = [Reg(4), Reg(5)];
const POINT: Reg = Reg(6);
const STEP: Reg = Reg(7);

/// Slots besides the ring and the taps.
const SPARE_SLOTS: u32 = 3;

/// Operations between two calls of a [`Rest`].
const BATCH: usize = 64;

/// Called every few dozen products, to wait for them. Trouble from it ends the work.
pub type Rest<'a> = &'a mut dyn FnMut(&mut dyn Engine) -> Attempt<()>;

pub fn reservation(degree: u32, ring: u32) -> Reservation {
    Reservation { ring, others: SPARE_SLOTS + degree / 2 + 1 }
}

pub struct Stage2Sweep<'a> {
    grid: &'a Grid,
    x: Residue,
    ring: u32,
    /// The next point.
    pub point: u64,
    /// The place in the ring of g(point - n), and how many from there are known.
    first: u32,
    known: u32,
}

impl<'a> Stage2Sweep<'a> {
    /// The engine has the [`reservation`] for this `ring`. `product` is that of the values before
    /// `point`.
    pub fn load(
        engine: &mut dyn Engine,
        (grid, ring): (&'a Grid, u32),
        x: &Residue,
        (point, product): (u64, &Residue),
        rest: Rest,
    ) -> Attempt<Self> {
        let sweep = Self { grid, x: x.clone(), ring, point, first: 0, known: 1 };
        let [one, _, ratio] = sweep.spare_slots();
        engine.write(TERM, &Residue::new(x.exponent(), 1))?;
        engine.operate(&[Op::Put { to: one, from: TERM }])?;
        sweep.write_base(engine)?;
        sweep.build_polynomial(engine, rest)?;
        sweep.make_taps(engine, rest)?;
        let k = point - u64::from(grid.degree() / 2);
        put_power(engine, ratio, grid.spacing * k + grid.spacing / 2 - grid.centre())?;
        engine.operate(&[Op::Multiply { to: 0, a: one, b: one }])?;
        PRODUCTS.iter().try_for_each(|&reg| engine.write(reg, product))?;
        Ok(sweep)
    }

    /// They hold 1, a fixed step, and a ratio that the step keeps multiplying.
    fn spare_slots(&self) -> [Slot; SPARE_SLOTS as usize] {
        [self.ring, self.ring + 1, self.ring + 2]
    }

    fn tap(&self, index: u32) -> Slot {
        self.ring + SPARE_SLOTS + index
    }

    fn write_base(&self, engine: &mut dyn Engine) -> Attempt<()> {
        Ok(engine.write(BASE, &Residue::new(self.x.exponent(), -self.x.value().clone()))?)
    }

    /// Leaves F in the ring. Each step multiplies it by copies of itself with their roots moved on.
    fn build_polynomial(&self, engine: &mut dyn Engine, rest: Rest) -> Attempt<()> {
        let ([one, step, ratio], mut degree) = (self.spare_slots(), 1);
        put_power(engine, 0, self.grid.low)?;
        engine.operate(&[Op::Multiply { to: 1, a: one, b: one }])?;
        for &(distance, count) in &self.grid.steps {
            put_power(engine, step, distance)?;
            let (part, first_tap) = (degree, self.tap(0));
            let mut ops: Vec<_> =
                (0..=part).map(|j| Op::Multiply { to: self.tap(j), a: j, b: one }).collect();
            for _ in 1..count {
                for j in (0..part).rev() {
                    let before = if j == part - 1 { one } else { ratio };
                    ops.push(Op::Multiply { to: ratio, a: before, b: step });
                    ops.push(Op::Multiply { to: self.tap(j), a: self.tap(j), b: ratio });
                }
                ops.push(Op::Convolve(Convolution {
                    first: 0,
                    inputs: degree + 1,
                    first_tap,
                    taps: part + 1,
                    mirrored: false,
                    skip: 0,
                    outputs: degree + part + 1,
                }));
                degree += part;
                ops.extend((0..=degree).map(Op::Round));
            }
            operate(engine, &ops, rest)?;
        }
        Ok(())
    }

    /// Leaves x^D as the step.
    fn make_taps(&self, engine: &mut dyn Engine, rest: Rest) -> Attempt<()> {
        let ([one, step, ratio], half) = (self.spare_slots(), self.grid.degree() / 2);
        put_power(engine, step, self.grid.spacing)?;
        put_power(engine, self.tap(half), self.grid.centre() + self.grid.spacing / 2)?;
        let from_next = |j| Op::Multiply { to: self.tap(j), a: self.tap(j + 1), b: step };
        let mut ops: Vec<_> = (1..half).rev().map(from_next).collect();
        ops.push(Op::Multiply { to: self.tap(0), a: 0, b: one });
        for j in 1..=half {
            ops.push(Op::Multiply {
                to: ratio,
                a: if j == 1 { one } else { ratio },
                b: self.tap(j),
            });
            ops.push(Op::Multiply { to: self.tap(j), a: j, b: ratio });
        }
        operate(engine, &ops, rest)
    }

    /// Does as many points as the ring has room for, but none from `end`.
    pub fn advance(&mut self, engine: &mut dyn Engine, end: u64, rest: Rest) -> Attempt<()> {
        let ([one, step, ratio], degree) = (self.spare_slots(), self.grid.degree());
        let count = u64::from(self.ring - degree).min(end - self.point) as u32;
        let slot = |place: u32| (self.first + place) % self.ring;
        let mut ops = Vec::new();
        for place in self.known..count + degree {
            ops.push(Op::Multiply { to: slot(place), a: slot(place - 1), b: ratio });
            ops.push(Op::Multiply { to: ratio, a: ratio, b: step });
        }
        // The last point rests on the newest terms, and so vouches for the most.
        let last = slot(count - 1);
        ops.extend([
            Op::Fetch { to: SAMPLE[0], a: last, b: one },
            Op::Convolve(block(self.first, self.tap(0), degree, count)),
            Op::Round(last),
            Op::Fetch { to: SAMPLE[1], a: last, b: one },
        ]);
        ops.extend((0..count - 1).map(|place| Op::Absorb { to: last, sum: slot(place) }));
        ops.push(Op::Fetch { to: TERM, a: last, b: one });
        operate(engine, &ops, rest)?;
        PRODUCTS.iter().try_for_each(|&reg| engine.multiply(reg, TERM))?;
        (self.first, self.known, self.point) = (slot(count), degree, self.point + u64::from(count));
        Ok(())
    }

    /// The product of all values, if its copies agree and the latest value is what plain
    /// multiplications make it. That shows the taps, the sequence g and the kernels to be right.
    pub fn check(&self, engine: &mut dyn Engine, rest: Rest) -> Attempt<Option<Residue>> {
        let (mut steps, [expected, given]) = (self.grid.steps.clone(), SAMPLE);
        steps.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let ((distance, count), given_value) = (steps[0], engine.read(given)?);
        let root = given;
        self.write_base(engine)?;
        engine.power(POINT, BASE, (self.point - 1) * self.grid.spacing)?;
        engine.power(STEP, BASE, distance)?;
        for offset in self.grid.offsets(&steps[1..]) {
            engine.power(root, BASE, offset)?;
            for done in 0..count {
                if done > 0 {
                    engine.multiply(root, STEP)?;
                }
                engine.copy(TERM, POINT)?;
                engine.add(TERM, root)?;
                engine.multiply(expected, TERM)?;
            }
            rest(engine)?;
        }
        let product = engine.read(PRODUCTS[0])?;
        let holds = engine.read(expected)? == given_value && engine.read(PRODUCTS[1])? == product;
        Ok(holds.then_some(product))
    }
}

/// The seconds for one point's products and for one convolution, on an engine that has the
/// [`reservation`].
pub fn time(engine: &mut dyn Engine, degree: u32, ring: u32, rest: Rest) -> Attempt<[f64; 2]> {
    let (p, slots) = (engine.info().exponent, ring + reservation(degree, ring).others);
    engine.write(TERM, &Random::new(1).residue(p))?;
    let mut each = |ops: &[Op]| -> Attempt<f64> {
        let began = Instant::now();
        operate(engine, ops, rest)?;
        Ok(began.elapsed().as_secs_f64() / ops.len() as f64)
    };
    let convolve = |count| [Op::Convolve(block(0, ring + SPARE_SLOTS, degree, count))];
    let fill = |to| Op::Multiply { to, a: to - 1, b: 0 };
    // Some drivers compile a kernel at its first launch.
    each(&[Op::Put { to: 0, from: TERM }, fill(1)])?;
    let product = each(&(1..slots).map(fill).collect::<Vec<_>>())?;
    let convolution = each(&convolve(ring - degree))?;
    let absorb = |sum| Op::Absorb { to: ring, sum };
    let absorbing = each(&(0..ring - degree).map(absorb).collect::<Vec<_>>())?;
    Ok([2.0 * product + absorbing, convolution.min(each(&convolve(ring - degree))?)])
}

/// The convolution that gives `count` values.
fn block(first: u32, first_tap: Slot, degree: u32, count: u32) -> Convolution {
    let (inputs, taps) = (count + degree, degree + 1);
    Convolution { first, inputs, first_tap, taps, mirrored: true, skip: degree, outputs: count }
}

fn operate(engine: &mut dyn Engine, ops: &[Op], rest: Rest) -> Attempt<()> {
    ops.chunks(BATCH).try_for_each(|batch| {
        engine.operate(batch)?;
        rest(engine)
    })
}

fn put_power(engine: &mut dyn Engine, to: Slot, exponent: u64) -> Attempt<()> {
    engine.power(TERM, BASE, exponent)?;
    Ok(engine.operate(&[Op::Put { to, from: TERM }])?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::gmp::Gmp;
    use crate::factoring::Bounds;
    use crate::residue::Exponent;

    #[test]
    fn a_check_passes_every_grid_and_no_lasting_error() {
        let (p, random) = (Exponent::new(521).unwrap(), &mut Random::new(1));
        let (x, one) = (random.residue(p), Residue::new(p, 1));
        for grid in [6, 12, 30, 90, 210, 330].map(Grid::new) {
            let (ring, rest): (_, Rest) = (grid.degree() + 5, &mut |_| Ok(()));
            let first = grid.points(Bounds { b1: 20_000, b2: 30_000 }).unwrap().start;
            // The step, the ratio, a tap, the product, and nothing.
            for spoilt in [Some(ring + 1), Some(ring + 2), Some(ring + 3), Some(0), None] {
                let engine = &mut Gmp::new(p);
                engine.reserve(reservation(grid.degree(), ring)).unwrap();
                let mut sweep =
                    Stage2Sweep::load(engine, (&grid, ring), &x, (first, &one), rest).unwrap();
                sweep.advance(engine, u64::MAX, rest).unwrap();
                engine.write(TERM, &random.residue(p)).unwrap();
                match spoilt {
                    Some(0) => engine.copy(MAIN, TERM).unwrap(),
                    Some(to) => engine.operate(&[Op::Put { to, from: TERM }]).unwrap(),
                    None => (),
                }
                sweep.advance(engine, first + 8, rest).unwrap();
                let passed = sweep.check(engine, rest).unwrap().is_some();
                assert_eq!(passed, spoilt.is_none(), "{grid:?} {spoilt:?}");
            }
        }
    }
}
