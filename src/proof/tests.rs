use std::cell::{Cell, RefCell};
use std::fs;
use std::io::Cursor;

use super::file::{Header, Reader};
use super::points::Powers;
use super::*;
use crate::device::{Lease, Request};
use crate::engine::gmp::Gmp;
use crate::engine::{Answer, Call, Engine, EngineInfo, EngineKind, Reg};
use crate::error::{Error, Halt, Result, Watched};
use crate::event::{Event, Observer, Shortage};
use crate::primality::Trouble;
use crate::residue::{Exponent, Residue};
use crate::run::Hooks;

#[derive(Default)]
struct Notes(RefCell<Vec<Event>>);

impl Observer for Notes {
    fn tell(&self, event: Event) {
        self.0.borrow_mut().push(event);
    }
}

/// A finished test with its residues on disk.
struct Finished {
    _dir: tempfile::TempDir,
    residues: Residues,
    last: Residue,
    power: u32,
    notes: Notes,
}

impl Finished {
    fn new(p: u64, power: u32) -> Self {
        let (dir, exponent) = (tempfile::tempdir().unwrap(), Exponent::new(p).unwrap());
        let (residues, notes) = (Residues::new(exponent, dir.path(), &[]), Notes::default());
        let mut collector =
            Collector::new(residues.clone(), Powers::new(power, false), None, 0, &notes);
        let mut last = Residue::new(exponent, 3);
        for k in 1..=p {
            last = last.squared();
            if collector.next_point(k - 1) == Some(k) {
                collector.point(k, last.clone());
            }
        }
        assert_eq!(collector.power(), Ok(power));
        drop(collector);
        Self { _dir: dir, residues, last, power, notes }
    }

    fn lease(&self) -> Lease<'_> {
        let request = Request::new(self.last.exponent());
        let request = Request { engine: Some(EngineKind::Gmp), ..request };
        Lease::new(request, &self.notes)
    }

    fn build_on(&self, engine: impl Engine + 'static) -> Watched<Option<Built>> {
        let header = Header::new(self.last.exponent(), &[], self.power);
        let path = self.residues.proof_path();
        let (first, p) = (Cell::new(Some(Box::new(engine) as Box<dyn Engine>)), header.exponent);
        let opener =
            |_: &Request, _, _: &dyn Observer| Ok(first.take().unwrap_or(Box::new(Gmp::new(p))));
        let mut lease = self.lease();
        lease.opener = &opener;
        let built = build(
            &header,
            Powers::new(self.power, false).least,
            &self.last,
            &self.residues,
            &mut lease,
        );
        assert_eq!(path.exists(), matches!(built, Ok(Some(_))));
        built
    }

    fn build(&self) -> Option<Built> {
        self.build_on(Gmp::new(self.last.exponent())).unwrap()
    }

    fn verify(&self, bytes: &[u8]) -> Watched<Residue> {
        let mut proof = Reader::new(Cursor::new(bytes))?;
        if proof.header.exponent != self.last.exponent() {
            return Err(Error::Failed("another exponent".into()).into());
        }
        verify(&mut proof, &mut self.lease())
    }

    fn point(&self, level: u32) -> u64 {
        points::of_level(self.last.exponent(), level)[0]
    }
}

#[test]
fn a_proof_has_the_known_digest() {
    let md5 = "0855fb05e8cd23471f199dbe92b11c44".into();
    assert_eq!(Finished::new(9941, 3).build(), Some(Built { power: 3, md5 }));
}

#[test]
fn no_changed_bit_and_no_zero_middle_passes() {
    let test = Finished::new(127, 3);
    test.build().unwrap();
    let proof = fs::read(test.residues.proof_path()).unwrap();
    assert_eq!(test.verify(&proof), Ok(test.last.clone()));
    for bit in 0..proof.len() * 8 {
        let mut bytes = proof.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        assert!(test.verify(&bytes).is_err(), "{bit}");
    }
    let zeroed = [&proof[..proof.len() - 16], &[0; 16]].concat();
    assert!(matches!(test.verify(&zeroed), Err(Halt::Error(Error::Failed(_)))));
}

#[test]
fn a_damaged_residue_lowers_the_power_or_is_recomputed() {
    for (level, power) in [(6, 6), (5, 5), (4, 7), (0, 7)] {
        let test = Finished::new(1279, 7);
        fs::write(test.residues.folder().join(test.point(level).to_string()), "damaged").unwrap();
        assert_eq!(test.build().unwrap().power, power, "{level}");
        let (iteration, notes) = (test.point(level), test.notes.0.borrow());
        let lowered = Event::ProofLowered { from: 7, to: power, cause: Shortage::Lost(iteration) };
        assert!(
            notes.contains(&lowered) || notes.contains(&Event::ResidueRecomputed { iteration })
        );
    }
}

#[test]
fn a_residue_that_was_read_as_zero_is_recomputed() {
    let test = Finished::new(1279, 5);
    test.residues.save(test.point(0), &Residue::new(test.last.exponent(), 0)).unwrap();
    assert_eq!(test.build().unwrap().power, 5);
}

#[test]
fn a_wrong_residue_with_a_right_checksum_is_never_published() {
    for (level, power) in
        [(4, Ok(4)), (2, Err(file::invalid("its final squarings do not match").into()))]
    {
        let test = Finished::new(1279, 6);
        test.residues.save(test.point(level), &Residue::new(test.last.exponent(), 5)).unwrap();
        let built = test.build_on(Gmp::new(test.last.exponent()));
        assert_eq!(built.map(|built| built.unwrap().power), power);
    }
}

/// GMP, but its multiplication is wrong or it reports this round-off.
struct Sick(Gmp, f64);

impl Engine for Sick {
    fn info(&self) -> &EngineInfo {
        self.0.info()
    }
    fn write(&mut self, dst: Reg, value: &Residue) -> Result<()> {
        self.0.write(dst, value)
    }
    fn read(&mut self, src: Reg) -> Result<Residue> {
        self.0.read(src)
    }
    fn call(&mut self, call: Call) -> Result<Answer> {
        match call {
            Call::Multiply(dst, src) if self.1 == 0.0 => self.0.call(Call::Add(dst, src)),
            Call::Finish => Ok(Answer::roundoff(self.1)),
            call => self.0.call(call),
        }
    }
}

#[test]
fn a_wrong_multiplication_or_round_off_costs_only_a_second_try() {
    let test = Finished::new(1279, 4);
    let not_valid =
        Event::ProofFailed { power: 4, cause: file::invalid("its final squarings do not match") };
    for (roundoff, told) in [(0.0, not_valid), (0.5, Event::Retrying(Trouble::Roundoff(0.5, 0)))] {
        assert_eq!(test.build_on(Sick(Gmp::new(test.last.exponent()), roundoff)), Ok(test.build()));
        assert!(test.notes.0.borrow().contains(&told));
    }
}

#[test]
fn the_power_fits_the_cap_and_the_residues_already_kept() {
    let test = Finished::new(1279, 5);
    let power = |wanted, cap, reached| {
        Collector::new(test.residues.clone(), Powers::new(wanted, false), cap, reached, &test.notes)
            .power()
            .unwrap()
    };
    assert_eq!([64, 63, 15].map(|count| power(7, Some(160 * count), 0)), [6, 5, 0]);
    assert_eq!([0, 600].map(|reached| power(7, None, reached)), [7, 5]);
    test.residues.clear();
    assert_eq!(power(7, None, 600), 0);
}

/// A volume with room for 100 files of 160 bytes, which holds only this folder.
fn small_volume(folder: &std::path::Path) -> u64 {
    160 * 100_u64.saturating_sub(fs::read_dir(folder).map_or(0, Iterator::count) as u64)
}

#[test]
fn the_power_follows_the_free_disk_at_the_start_and_later() {
    let test = Finished::new(1279, 1);
    test.residues.clear();
    let mut residues = test.residues.clone();
    residues.free_bytes = small_volume;
    let mut collector = Collector::new(residues, Powers::new(8, false), None, 0, &test.notes);
    assert_eq!(collector.power(), Ok(6));
    let mut k = 0;
    while let Some(point) = collector.next_point(k) {
        collector.point(point, test.last.clone());
        if (k..point).contains(&640) {
            // Another program fills much of the disk.
            let file = |name| test.residues.folder().join(format!("other{name}"));
            (0..40).for_each(|name| fs::write(file(name), "").unwrap());
        }
        k = point;
    }
    assert_eq!(collector.power(), Ok(5));
    assert!(points::of_power(test.last.exponent(), 5).iter().all(|&k| test.residues.has(k)));
    assert_eq!(small_volume(test.residues.folder()), 160 * (100 - 40 - 31));
}
