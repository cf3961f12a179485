//! The planner is pure, so these need no device.

use lltest::plan::{
    self, ARITHMETICS, Arithmetic, FOUR_PRIMES, FP64, Limits, MERSENNE, PRIMES, Plan, Profile,
    Relay, Reported, Unit,
};
use lltest::residue::Exponent;

const UNIT: Unit =
    Unit { registers: 65536, local_bytes: 228 << 10, is_tight: false, is_hungry: false, warp: 32 };
const H100: Limits = Limits {
    threads: 1024,
    local_bytes: 160 << 10,
    buffer_bytes: 20 << 30,
    compute_units: 132,
    unit: UNIT,
    relays: true,
};
const AMD: Limits = Limits {
    threads: 256,
    local_bytes: 64 << 10,
    buffer_bytes: 8 << 30,
    compute_units: 60,
    unit: Unit { local_bytes: 64 << 10, warp: 64, is_hungry: true, ..UNIT },
    relays: false,
};
const MODEST: Limits =
    Limits { local_bytes: 32 << 10, buffer_bytes: 2 << 30, compute_units: 8, ..AMD };
const NARROW: Limits = Limits { threads: 64, ..MODEST };
pub const DEVICES: [Limits; 4] = [H100, AMD, MODEST, NARROW];

fn best(arithmetic: Arithmetic, limits: &Limits, p: u64) -> Option<Plan> {
    let lengths = plan::lengths_for(arithmetic, Exponent::new(p).unwrap(), 0);
    lengths
        .chunks(1)
        .find_map(|length| plan::candidates(arithmetic, limits, length).into_iter().next())
}

#[test]
fn the_ranges_cover_every_exponent() {
    for arithmetic in ARITHMETICS {
        // Four primes only fill gaps.
        let (mut covered_to, top) = match arithmetic {
            a if a == FOUR_PRIMES => (10_000_000, 500_000_000),
            a if a == PRIMES => (999, 800_000_000),
            a if a == MERSENNE => (800_000_000, Exponent::MAX.into()),
            _ => (999, Exponent::MAX.into()),
        };
        for words in plan::lengths(arithmetic) {
            let range = plan::exponents(arithmetic, words);
            assert!(*range.start() <= covered_to + 1 && *range.end() > covered_to, "{words}");
            assert!(
                arithmetic
                    .can_hold(Exponent::new(*range.end().min(&1_200_000_000)).unwrap(), words)
            );
            covered_to = *range.end();
        }
        assert!(covered_to >= top);
    }
}

#[test]
fn lengths_are_close_together_from_256k_words() {
    for (arithmetic, most) in [(FP64, 1.125), (MERSENNE, 1.34), (PRIMES, 1.2)] {
        for pair in plan::lengths(arithmetic).windows(2).filter(|pair| pair[0] >= 256 << 10) {
            // Beyond this some lengths have too few primes, and the other exact numbers step in.
            if arithmetic == PRIMES && pair[0] >= 12 << 20 {
                continue;
            }
            assert!(f64::from(pair[1]) <= most * f64::from(pair[0]), "{pair:?}");
        }
    }
}

#[test]
fn every_length_has_a_plan_on_a_real_card_and_two_passes_up_to_8m_words() {
    for limits in [H100, AMD] {
        for arithmetic in ARITHMETICS {
            for words in plan::lengths(arithmetic) {
                let plan = plan::candidates(arithmetic, &limits, &[words]).into_iter().next();
                let plan = plan.unwrap_or_else(|| panic!("{arithmetic:?} {words} {limits:?}"));
                assert!(plan.words() == words && plan.fits(&limits));
                assert!(arithmetic != FP64 || words > 8 << 20 || plan.middle == 1, "{plan}");
                assert_eq!(plan.to_string().parse(), Ok(plan));
            }
        }
    }
}

#[test]
fn small_devices_get_plans_within_their_limits_or_none() {
    for arithmetic in ARITHMETICS {
        let usual = [(MODEST, 136_279_841), (MODEST, 332_192_831), (NARROW, 57_885_161)];
        let largest = [(MODEST, 999_999_937)];
        for &(limits, p) in if arithmetic == MERSENNE { &largest[..] } else { &usual } {
            let plan = best(arithmetic, &limits, p).unwrap();
            for (shape, pass) in
                [(&plan.carry, &arithmetic.carry), (&plan.square, &arithmetic.square)]
            {
                assert!(shape.threads <= limits.threads && shape.local_bytes(pass) <= 32 << 10);
            }
        }
        assert_eq!(best(arithmetic, &Limits { buffer_bytes: 1 << 20, ..H100 }, 136_279_841), None);
    }
}

#[test]
fn the_wavefront_takes_7_5m_words_with_narrow_carries() {
    let plan = best(FP64, &H100, 136_279_841).unwrap();
    assert_eq!(plan.words(), 15 << 19);
    assert!(!plan.needs_wide_carry(Exponent::new(136_279_841).unwrap()));
    let full = Exponent::new(153_800_011).unwrap();
    assert!(best(FP64, &H100, full.into()).unwrap().needs_wide_carry(full));
}

#[test]
fn only_a_device_that_relays_gets_a_relay() {
    let relay = |limits, p| best(FP64, limits, p).unwrap().relay(limits);
    assert_eq!(relay(&H100, 1_257_787), Some(Relay::Resident(129)));
    assert_eq!(relay(&H100, 136_279_841), Some(Relay::OneTaskEach));
    assert_eq!(relay(&H100, 999_999_937), Some(Relay::Sweep([3, 8])));
    assert_eq!(relay(&H100, 77_232_917), Some(Relay::OneTaskEach));
    assert_eq!(best(FP64, &H100, 77_232_917).unwrap().abreast(), 2);
    assert_eq!(relay(&AMD, 136_279_841), None);
    assert_eq!(best(MERSENNE, &H100, 999_999_937).unwrap().relay(&H100), None);
}

#[test]
fn the_primes_relay_by_counting_where_their_groups_are_alike() {
    let relay = |limits: &Limits, p| best(PRIMES, limits, p).unwrap().relay(limits);
    let counting = |part_bytes| Some(Relay::Counting { part_bytes });
    assert_eq!(relay(&H100, 136_279_841), counting(8));
    // Two rows abreast have room for whole numbers only in more than 48 KiB.
    assert_eq!(relay(&H100, 70_000_001), counting(8));
    assert_eq!(relay(&Limits { local_bytes: 48 << 10, ..H100 }, 70_000_001), counting(4));
    // A column has 128 threads here, and a row 192.
    assert_eq!(relay(&H100, 82_589_933), None);
    // This one has a middle pass.
    assert_eq!(relay(&H100, 600_000_001), None);
    assert_eq!(relay(&AMD, 136_279_841), None);
}

#[test]
fn a_relay_never_counts_on_more_groups_than_fit_nor_runs_a_whole_iteration_at_once() {
    let relay = |compute_units| {
        // 257 rows and 257 tickets. A unit surely holds 4 groups, and at the very most 8.
        let plan: Plan = "fp64:16x8x4/128/8/128:1:16x8x4/128/8/128".parse().unwrap();
        plan.relay(&Limits { compute_units, ..H100 })
    };
    assert_eq!(relay(65), Some(Relay::Resident(257)));
    assert_eq!(relay(64), Some(Relay::OneTaskEach));
    // This has 193 rows and some 300 tickets, and 63 units might hold them all.
    let lopsided: Plan = "fp64:12x8x4/128/8/128:1:16x8x4/128/8/128".parse().unwrap();
    assert_eq!(lopsided.relay(&Limits { compute_units: 63, ..H100 }), None);
}

#[test]
fn a_plan_runs_with_the_relay_that_it_was_ranked_for() {
    let reported = Reported {
        driver: "580.178.04".into(),
        capability: Some(90),
        threads: H100.threads,
        local_bytes: 48 << 10,
        buffer_bytes: H100.buffer_bytes,
        compute_units: H100.compute_units,
        ..Reported::default()
    };
    let profile = Profile::new(reported, None);
    assert_eq!(profile.limits(profile.usual()), H100);
    let relay = |plan: &Plan| plan.relay(&profile.limits(profile.suited(plan, profile.usual())));
    for plan in plan::candidates(FP64, &H100, &plan::lengths(FP64)) {
        assert_eq!(relay(&plan), plan.relay(&H100), "{plan}");
    }
    assert_eq!(relay(&best(FP64, &H100, 20_996_011).unwrap()), Some(Relay::Resident(385)));

    // A counting relay is used only where it pays, which it does not within one wave of groups.
    let counts = |p| relay(&best(PRIMES, &H100, p).unwrap()).is_some();
    assert_eq!([6_972_593, 70_000_001, 136_279_841].map(counts), [false, true, true]);
}

#[test]
fn segments_divide_the_columns() {
    for plan in plan::candidates(FP64, &H100, &plan::lengths(FP64)) {
        assert!(plan.columns().is_multiple_of(plan.segments(&H100)), "{plan}");
    }
    assert_eq!(best(FP64, &H100, 136_279_841).unwrap().segments(&H100), 16);
}

/// The figures are from PRPLL's own table.
#[test]
fn a_word_holds_as_many_bits_as_in_prpll() {
    for (words, bits) in
        [(1 << 18, 19.6), (1 << 20, 19.1), (4 << 20, 18.44), (15 << 19, 18.23), (18 << 20, 17.7)]
    {
        assert!(plan::bits_per_word(FP64, words) >= bits, "{words}");
    }
}

#[test]
fn malformed_plans_are_refused_without_a_panic() {
    let fits = |text: &str| text.parse::<Plan>().is_ok_and(|plan| plan.fits(&H100));
    assert!(fits("fp64:2x2/4/8/96:1:2x2/4/8/96"));
    for shape in [
        "",
        "2/4/8/96",
        "0x2/4/8/96",
        "17x2/32/8/96",
        "2x2/0/8/96",
        "2x2/4/0/96",
        "2x2/4/8/0",
        "32x32x32x32/4/8/96",
    ] {
        assert!(!fits(&format!("fp64:{shape}:1:2x2/4/8/96")), "{shape}");
    }
    assert!(!fits("fp64:2x2/4/8/96:0:2x2/4/8/96") && !fits("ntt:3x2/4/8/96:1:2x2/4/8/96"));
}
