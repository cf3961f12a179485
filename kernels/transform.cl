// One work-group transforms two sequences at once, in two to four stages.
//
// Element 2 * x + s is point x of sequence s. The stage of radix R transforms over one digit of x,
// from the most significant inward, and leaves a digit of the frequency in its place. After the
// innermost stage each thread holds a unit: v[2 * i + s], for frequency unit_frequency + UNITS * i.
// `outward` is the adjoint of `inward` and undoes its order, so nothing is ever sorted.
//
// Each stage twiddles on its outer side. A TWISTED transform, of points x times t^x, therefore
// differs only in its twiddles: each is a root, shared by all groups, times a power of t.

#define INNER (STAGES - 1)
#define LENGTH (RADIX_0 * RADIX_1 * RADIX_2 * RADIX_3)
#define UNIT (2 * INNER_RADIX)
#define UNITS (LENGTH / INNER_RADIX)

FN int radix(int stage) { return stage == 0 ? RADIX_0 : stage == 1 ? RADIX_1 : stage == 2 ? RADIX_2 : RADIX_3; }

// The independent blocks that the earlier stages have made.
FN int blocks(int stage) { return (stage > 0 ? RADIX_0 : 1) * (stage > 1 ? RADIX_1 : 1) * (stage > 2 ? RADIX_2 : 1); }

// Elements from one point of a butterfly to the next.
FN int stride(int stage) { return 2 * LENGTH / (blocks(stage) * radix(stage)); }

// A stage's butterflies are dealt to the threads in rounds. v[round * radix + i] is point i.
FN int butterflies(int stage) { return stage == INNER ? UNITS : 2 * LENGTH / radix(stage); }
FN int rounds(int stage) { return (butterflies(stage) + THREADS - 1) / THREADS; }
FN int points(int stage) { return stage == INNER ? UNIT : radix(stage); }

FN bool is_busy(int stage, int round, uint thread) {
  if (round >= rounds(stage)) return false;
  return (round + 1) * THREADS <= butterflies(stage) || round * THREADS + thread < butterflies(stage);
}

FN void butterfly(Number *v, int stage, int sign) {
  if (stage == 0) JOIN(dft, RADIX_0)(v, sign);
  else if (stage == 1) JOIN(dft, RADIX_1)(v, sign);
  else JOIN(dft, RADIX_2)(v, sign);
}

// A unit's number has the earlier stages' digits in the opposite order to its frequency.
FN uint unit_frequency(uint unit) {
  uint frequency = 0;
  FOR(stage, INNER) frequency += unit / (UNITS / blocks(stage + 1)) % radix(stage) * blocks(stage);
  return frequency;
}

FN uint unit_of(uint frequency) {
  uint unit = 0;
  FOR(stage, INNER) unit += frequency / blocks(stage) % radix(stage) * (UNITS / blocks(stage + 1));
  return unit;
}

// ---- Twiddles
//
// `roots` has [block][i] for each outer stage in turn, then [i][unit] for the inner one. A twist
// has [i] for each stage in turn.

#define OUTER_ROOTS (RADIX_0 + (STAGES > 2 ? RADIX_0 * RADIX_1 : 0) + (STAGES > 3 ? UNITS : 0))
#define ROOTS (OUTER_ROOTS + LENGTH)
#define TWISTS (RADIX_0 + RADIX_1 + (STAGES > 2 ? RADIX_2 : 0) + (STAGES > 3 ? RADIX_3 : 0))

// Many threads share an outer twiddle, so those are worked out once, in local memory. The inner
// stage's twist follows them.
#define TWIDDLES (OUTER_ROOTS + (TWISTED ? INNER_RADIX : 0))

FN int first_root(int stage) { return (stage > 0 ? blocks(1) : 0) + (stage > 1 ? blocks(2) : 0); }

// Numbers cross local memory one part at a time, so that it need not hold them whole.
#define PARTS ((int) (sizeof(Number) / sizeof(Part)))
typedef union { Number whole; Part part[PARTS]; } Parts;

typedef struct {
  Part parts[2 * LENGTH + UNITS];
  Factor twiddles[TWIDDLES];
  uint zero;
} Shared;

typedef global const Number *restrict Table;

// A barrier must follow.
FN void share_twiddles(local Shared *shared, uint thread, Table roots, Table twist) {
  if (thread == 0) shared->zero = 0;
  FOR(round, (TWIDDLES + THREADS - 1) / THREADS) {
    const uint wanted = round * THREADS + thread, at = min(wanted, (uint) TWIDDLES - 1);
    Number w = roots[at];
    if (TWISTED) {
      uint power = at;
      if (STAGES > 2 && at >= first_root(1)) power = RADIX_0 + (at - first_root(1)) % RADIX_1;
      if (STAGES > 3 && at >= first_root(2)) power = RADIX_0 + RADIX_1 + (at - first_root(2)) % RADIX_2;
      if (at >= OUTER_ROOTS) power = at - OUTER_ROOTS + TWISTS - INNER_RADIX;
      const Number t = twist[power], product = twist_by(w, factor(t));
      w = at < RADIX_0 || at >= OUTER_ROOTS ? t : product;
    }
    if (wanted < TWIDDLES) shared->twiddles[wanted] = factor(w);
  }
}

FN Number inner_twiddle(local const Shared *shared, uint thread, Table roots, int i) {
  const Number root = roots[OUTER_ROOTS + i * UNITS + thread];
  return TWISTED ? twist_by(root, shared->twiddles[OUTER_ROOTS + (TWISTED ? i : 0)]) : root;
}

// ---- Stages

// Where point k of a butterfly waits in local memory. One part of padding after each unit spreads
// the inner stage's threads over the banks.
FN uint waiting_place(int stage, uint butterfly, int k) {
  if (stage == INNER) return butterfly * (UNIT + 1) + k;
  const uint step = stride(stage) / UNIT * (UNIT + 1), low = butterfly % stride(stage);
  return (butterfly / stride(stage) * radix(stage) + k) * step + low + low / UNIT;
}

// Whether a stage and the next inward only trade numbers within each warp.
FN bool stays_in_warp(int stage) {
  return rounds(stage) == 1 && rounds(stage + 1) == 1 && points(stage) == points(stage + 1) && 32 % stride(stage) == 0;
}

// Passes all numbers between adjacent stages. A thread writes the very places that it read in the
// exchange before, so no barrier is needed between two exchanges.
FN void exchange(Number *v, local Shared *shared, uint thread, int from, int to) {
  const bool near = stays_in_warp(from < to ? from : to);
  Parts u[POINTS];
  FOR(i, POINTS) u[i].whole = v[i];
  FOR(part, PARTS) {
    if (part > 0) { if (near) sync_warp(); else sync_group(); }
    FOR(i, POINTS) {
      const int round = i / points(from);
      if (is_busy(from, round, thread))
        shared->parts[waiting_place(from, round * THREADS + thread, i % points(from))] = u[i].part[part];
    }
    if (near) sync_warp(); else sync_group();
    FOR(i, POINTS) {
      const int round = i / points(to);
      if (is_busy(to, round, thread))
        u[i].part[part] = shared->parts[waiting_place(to, round * THREADS + thread, i % points(to))];
    }
  }
  FOR(i, POINTS) v[i] = u[i].whole;
}

FN void twiddle(Number *v, local const Shared *shared, int stage, uint butterfly, int first, int sign) {
  const uint at = stage == 0 ? 0 : first_root(stage) + butterfly / stride(stage) * radix(stage);
  FOR(i, POINTS) {
    if (i < first) v[i] = settle(v[i]);
    else if (i < radix(stage)) v[i] = turn(v[i], shared->twiddles[at + i], sign);
  }
}

FN void outer_stage_inward(Number *v, local Shared *shared, uint thread, int stage, int sign) {
  FOR(round, ROUNDS) if (is_busy(stage, round, thread)) {
    Number *points = v + round * radix(stage);
    if (TWISTED || stage > 0) twiddle(points, shared, stage, round * THREADS + thread, 1, sign);
    butterfly(points, stage, sign);
  }
  exchange(v, shared, thread, stage, stage + 1);
}

FN void outer_stage_outward(Number *v, local Shared *shared, uint thread, int stage, int sign) {
  exchange(v, shared, thread, stage + 1, stage);
  FOR(round, ROUNDS) if (is_busy(stage, round, thread)) {
    Number *points = v + round * radix(stage);
    butterfly(points, stage, sign);
    // Weights cannot divide exact numbers by the length's odd part, so the last twiddles do.
    const int first = OWN_INVERSES && stage == 0 ? 0 : 1;
    if (TWISTED || stage > 0) twiddle(points, shared, stage, round * THREADS + thread, first, sign);
  }
}

FN void inner_twiddles(Number *v, local const Shared *shared, uint thread, Table roots, int sign) {
  FOR(s, 2) v[s] = settle(v[s]);
  FOR(i, INNER_RADIX) if (i > 0) {
    const Factor w = factor(inner_twiddle(shared, thread, roots, i));
    FOR(s, 2) v[2 * i + s] = turn(v[2 * i + s], w, sign);
  }
}

FN void inner_butterflies(Number *v, int sign) {
  FOR(s, 2) {
    Number points[INNER_RADIX];
    FOR(i, INNER_RADIX) points[i] = v[2 * i + s];
    JOIN(dft, INNER_RADIX)(points, sign);
    FOR(i, INNER_RADIX) v[2 * i + s] = points[i];
  }
}

FN bool holds_unit(uint thread) { return is_busy(INNER, 0, thread); }

FN void inward(Number *v, local Shared *shared, uint thread, Table roots, int sign) {
  outer_stage_inward(v, shared, thread, 0, sign);
  if (STAGES > 2) outer_stage_inward(v, shared, thread, 1, sign);
  if (STAGES > 3) outer_stage_inward(v, shared, thread, 2, sign);
  if (holds_unit(thread)) {
    inner_twiddles(v, shared, thread, roots, sign);
    inner_butterflies(v, sign);
  }
}

FN void outward(Number *v, local Shared *shared, uint thread, Table roots, int sign) {
  if (holds_unit(thread)) {
    inner_butterflies(v, sign);
    inner_twiddles(v, shared, thread, roots, sign);
  }
  if (STAGES > 3) outer_stage_outward(v, shared, thread, 2, sign);
  if (STAGES > 2) outer_stage_outward(v, shared, thread, 1, sign);
  outer_stage_outward(v, shared, thread, 0, sign);
}
