// Gives each operation of primes.cl the largest inputs that its bounds allow. An overflow would
// change a result's class, so each must agree with that of the smallest inputs of the same classes.

enum { SETTLE, PRODUCTS, SQUARES, WEIGHTS, BUTTERFLY };

FN uint next(uint *seed) { return (*seed = *seed * 1664525u + 1013904223u) >> 8; }

// All signs alike in some cases, at random in the others.
FN int extreme_part(Slice slice, uint *seed, int hundredths) {
  const int size = (long) PRIME * hundredths / 100 - next(seed) % 4096;
  const uint pattern = get_group_id(0) / (TILE * SLICES) % 8;
  return (pattern < 2 ? pattern : next(seed) >> 10 & 1) ? size : -size;
}

FN Number extreme(Slice slice, uint *seed, int hundredths) {
  const int x = extreme_part(slice, seed, hundredths);
  return gauss(x, extreme_part(slice, seed, hundredths));
}

FN int least_part(Slice slice, int x) {
  x %= PRIME;
  return x > PRIME / 2 ? x - PRIME : x < -PRIME / 2 ? x + PRIME : x;
}

FN Number least(Slice slice, Number a) {
  return gauss(least_part(slice, a.x), least_part(slice, a.y));
}

FN uint faults(Slice slice, Number a, Number b, int hundredths) {
  const long most = (long) PRIME * hundredths / 100;
  return (least_part(slice, a.x) != least_part(slice, b.x) || abs((int) a.x) > most) +
         (least_part(slice, a.y) != least_part(slice, b.y) || abs((int) a.y) > most);
}

#define UNIT 77
#define SMALL 54

// Left as loops, which compile far faster.
#define LOOP(i, n) _Pragma("nounroll") for (int i = 0; i < (n); ++i)

#define EXTREME(hundredths) extreme(slice, &seed, hundredths)
#define LEAST(a) least(slice, a)
#define EXPECT(kind, a, b, hundredths) atomic_add(wrong + kind, faults(slice, a, b, hundredths))

// Round 0 takes the largest inputs, and round 1 the smallest.
#define TRY(R) { \
    Number v[2][R]; \
    LOOP(i, R) v[0][i] = EXTREME(UNIT), v[1][i] = LEAST(v[0][i]); \
    LOOP(round, 2) dft##R(slice, v[round], 1); \
    LOOP(i, R) EXPECT(BUTTERFLY, v[0][i], v[1][i], 5 * UNIT); \
  }

FN void try_weights(uint seed, global uint *wrong) {
  StepWeight step = {.doubled = 1};
  const Word word = (1L << WORD_BITS) - next(&seed);
  Number fives[SLICES], least_fives[SLICES];
  FOR(slice, SLICES) {
    step.in[slice] = real(slice, EXTREME(SMALL).x);
    fives[slice] = EXTREME(5 * UNIT), least_fives[slice] = LEAST(fives[slice]);
    EXPECT(WEIGHTS, weigh(slice, word, step, -word, step),
           weigh(slice, word % PRIME, step, -word % PRIME, step), UNIT);
  }
  uint worst = 0;
  const Coefficient c = unweigh(fives, 0, step, &worst), d = unweigh(least_fives, 0, step, &worst);
  // Near half the modulus a coefficient has two forms, and the watch has long since refused it.
  const long middle = middle_part(d, LOW_BITS) - middle_part(c, LOW_BITS);
  const long high = high_part(d, 61) - high_part(c, 61);
  const bool differs = c.low - d.low != (long) (((ulong) middle << LOW_BITS) + ((ulong) high << 61));
  atomic_add(wrong + WEIGHTS, differs && worst < (PRIMES == 3 ? PRIME_2 : PRIME_3) / 100 * 49);
}

kernel void extremes(global uint *wrong) {
  keep_one_copy();
  const Slice slice = own_slice();
  uint seed = get_group_id(0) * 2654435761u;
  const Number ten = EXTREME(10 * UNIT), five = EXTREME(5 * UNIT);
  const Number a = EXTREME(SMALL), b = EXTREME(SMALL), w = EXTREME(SMALL);
  EXPECT(SETTLE, settle(slice, ten), ten, SMALL);
  EXPECT(SETTLE, halved(slice, ten), halved(slice, LEAST(ten)), UNIT);
  EXPECT(SETTLE, add(halved(slice, ten), halved(slice, ten)), ten, 2 * UNIT);

  LOOP(way, 2) {
    const int sign = 1 - 2 * way;
    const Number want = times(slice, LEAST(five), LEAST(w), sign);
    EXPECT(PRODUCTS, times(slice, five, w, sign), want, UNIT);
    EXPECT(PRODUCTS, turn(slice, five, factor(slice, w), sign), want, UNIT);
    EXPECT(PRODUCTS, times(slice, a, w, sign), times(slice, LEAST(a), w, sign), SMALL);
  }

  LOOP(quarters, 4) {
    const Correction c = correction(slice, squared(slice, sub(a, b)), w, quarters);
    const Correction small = correction(slice, squared(slice, LEAST(sub(a, b))), LEAST(w), quarters);
    EXPECT(SQUARES, square_less(slice, a, c), square_less(slice, LEAST(a), small), UNIT);
    EXPECT(SQUARES, product_less(slice, a, b, c), product_less(slice, LEAST(a), LEAST(b), small),
           UNIT);
  }

  try_weights(seed, wrong);
  EVERY_RADIX
}
