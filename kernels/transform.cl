// One work-group transforms two sequences at once, in two to four stages.
//
// Element 2 * x + s is point x of sequence s. The stage of radix R transforms over one digit of x,
// from the most significant inward, and leaves a digit of the frequency in its place. After the
// innermost stage each thread holds a unit: v[2 * i + s], for frequency unit_frequency + UNITS * i.
// `outward` is the adjoint of `inward` and undoes its order, so nothing is ever sorted.
//
// Each stage twiddles on its outer side. A TWISTED transform, of points x times t^x, therefore
// differs only in its twiddles: each is a root, shared by all groups, times a power of t.
//
// In a MIRRORED transform, the outermost butterflies come in pairs: that of the points k + i * step,
// and beside it that of the conjugates of the points -k - i * step. The next stage sees to this, by
// taking the upper half of its digit as negative and conjugating those points. Four adjacent threads
// then hold the four cells that lie together in memory, and store them at once.

#define INNER (STAGES - 1)
#define LENGTH (RADIX_0 * RADIX_1 * RADIX_2 * RADIX_3)
#define UNIT (2 * INNER_RADIX)
#define UNITS (LENGTH / INNER_RADIX)

FN int radix(int stage) {
  return stage == 0 ? RADIX_0 : stage == 1 ? RADIX_1 : stage == 2 ? RADIX_2 : RADIX_3;
}

// The independent blocks that the earlier stages have made.
FN int blocks(int stage) {
  return (stage > 0 ? RADIX_0 : 1) * (stage > 1 ? RADIX_1 : 1) * (stage > 2 ? RADIX_2 : 1);
}

// Elements from one point of a butterfly to the next.
FN int stride(int stage) { return 2 * LENGTH / (blocks(stage) * radix(stage)); }

// A stage's butterflies are dealt to the threads in rounds. v[round * radix + i] is point i.
FN int butterflies(int stage) { return stage == INNER ? UNITS : 2 * LENGTH / radix(stage); }
FN int rounds(int stage) { return (butterflies(stage) + THREADS - 1) / THREADS; }
FN int points(int stage) { return stage == INNER ? UNIT : radix(stage); }

// Where it can, a `team` of adjacent threads does all of a block's rounds. They then have the same
// twiddles in each, and may need no others' numbers for the next stage.
FN bool has_teams(int stage) {
  return rounds(stage) == 1 || (stage > 0 && stride(stage) % rounds(stage) == 0);
}

FN int team(int stage) { return stage == INNER ? 1 : (stride(stage) + rounds(stage) - 1) / rounds(stage); }

FN int busy_threads(int stage, int round) {
  return round >= rounds(stage) ? 0
         : has_teams(stage)     ? butterflies(stage) / rounds(stage)
                                : butterflies(stage) - round * THREADS;
}

FN bool is_busy(int stage, int round, uint thread) {
  const int busy = busy_threads(stage, round);
  return busy >= THREADS || (busy > 0 && afresh(thread) < busy);
}

// Idle threads of a busy warp cost nothing, and branching around them does. So they compute with
// whatever pads local memory, and their results are dropped.
FN bool computes(int stage, int round, uint thread) {
  const int busy = busy_threads(stage, round);
  return (busy > 0 && busy + 32 > THREADS) || is_busy(stage, round, thread);
}

FN uint butterfly_of(int stage, int round, uint thread) {
  const int busy = busy_threads(stage, round);
  if (busy < THREADS) thread = min(thread, (uint) busy - 1);
  if (rounds(stage) == 1 || !has_teams(stage)) return round * THREADS + thread;
  return thread / team(stage) * stride(stage) + round * team(stage) + thread % team(stage);
}

FN uint block_of(int stage, int round, uint thread) {
  return butterfly_of(stage, has_teams(stage) ? 0 : round, thread) / stride(stage);
}

FN void butterfly(Slice slice, Number *v, int stage, int sign) {
  if (stage == 0) JOIN(dft, RADIX_0)(slice, v, sign);
  else if (stage == 1) JOIN(dft, RADIX_1)(slice, v, sign);
  else JOIN(dft, RADIX_2)(slice, v, sign);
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
// All are put in local memory at the start: a later read of global memory would queue behind
// other groups' points. The table has [block][i] for each outer stage in turn. Every unit has its
// own twiddles, too many to keep, so each of those is the product of a coarse root, [i][last digit
// of the unit], and a fine twist, [other digits][i].
//
// A pass's table has `roots` for each slice, in that layout. A group's `twist` has [i] for each
// stage in turn.

#define LAST_OUTER_RADIX (STAGES == 2 ? RADIX_0 : STAGES == 3 ? RADIX_1 : RADIX_2)
#define FIRST_FINE (RADIX_0 + (STAGES > 2 ? RADIX_0 * RADIX_1 : 0) + (STAGES > 3 ? UNITS : 0))
#define FIRST_COARSE (FIRST_FINE + LENGTH / LAST_OUTER_RADIX)
#define ROOTS (FIRST_COARSE + LAST_OUTER_RADIX * INNER_RADIX)
#define TWISTS (RADIX_0 + RADIX_1 + (STAGES > 2 ? RADIX_2 : 0) + (STAGES > 3 ? RADIX_3 : 0))

FN int first_root(int stage) { return (stage > 0 ? blocks(1) : 0) + (stage > 1 ? blocks(2) : 0); }

// Numbers cross local memory one part at a time, so that it need not hold them whole.
#define PARTS ((int) (sizeof(Number) / sizeof(Part)))
#ifndef Bits
#define Bits Number
#define AS(Type, a) a
#endif
typedef union { Bits whole; Part part[PARTS]; } Parts;

// One part of padding after each unit spreads the inner stage's threads over the banks, and a unit
// of it follows the last.
#define PLACES (UNITS * (UNIT + 1))

// A group of the square pass has one slice, and a group of the carry pass has them all in turn.
#define HELD_SLICES (TWISTED ? 1 : SLICES)

// One slice's twiddles are made ready to multiply by. Several slices' would crowd local memory, and
// take as long to read as they save.
#if HELD_SLICES == 1
typedef Factor Twiddle;
FN Twiddle as_twiddle(Slice slice, Number w) { return factor(slice, w); }
FN Number turned_by(Slice slice, Number a, Twiddle w, int sign) { return turn(slice, a, w, sign); }
FN Number twisted_by(Slice slice, Number root, Twiddle w) { return twist_by(slice, root, w); }
#else
typedef Number Twiddle;
FN Twiddle as_twiddle(Slice slice, Number w) { return w; }
FN Number turned_by(Slice slice, Number a, Twiddle w, int sign) { return times(slice, a, w, sign); }
FN Number twisted_by(Slice slice, Number root, Twiddle w) { return times(slice, root, w, 1); }
#endif

typedef struct {
  Part parts[PLACES + UNIT];
  Twiddle twiddles[HELD_SLICES][FIRST_COARSE] __attribute__((aligned(16)));
  Number coarse[HELD_SLICES][ROOTS - FIRST_COARSE];
  uint zero;
} Shared;

typedef global const Number *Table;

// Which entry of a group's twist goes with a root.
FN uint twist_index(uint root) {
  if (root >= FIRST_FINE) return TWISTS - INNER_RADIX + (root - FIRST_FINE) % INNER_RADIX;
  if (STAGES > 3 && root >= first_root(2))
    return RADIX_0 + RADIX_1 + (root - first_root(2)) % RADIX_2;
  return root >= RADIX_0 ? RADIX_0 + (root - RADIX_0) % RADIX_1 : root;
}

// For each slice that the group holds, from `slice` on. A barrier must follow.
FN void share_twiddles(Slice slice, local Shared *shared, uint thread, Table roots, Table twist) {
  enum { PER_THREAD = (ROOTS + THREADS - 1) / THREADS };
  Number w[HELD_SLICES][PER_THREAD], t[PER_THREAD];
  FOR(i, PER_THREAD) {
    const uint at = min(i * THREADS + thread, (uint) ROOTS - 1);
    FOR(held, HELD_SLICES) w[held][i] = roots[held * ROOTS + at];
    if (TWISTED) t[i] = twist[twist_index(at)];
  }
  FOR(i, PER_THREAD) FOR(held, HELD_SLICES) {
    const uint at = i * THREADS + thread;
    // Given `w[i] = ... ? t[i] : ...`, NVIDIA's driver 580 can zero a part of the next w.
    if (TWISTED && at < RADIX_0)
      shared->twiddles[held][at] = as_twiddle(slice, t[i]);
    else if (at < FIRST_COARSE)
      shared->twiddles[held][at] = as_twiddle(
          slice, TWISTED ? twist_entry(slice, w[held][i], at >= FIRST_FINE, t[i]) : w[held][i]);
    else if (at < ROOTS)
      shared->coarse[held][at - FIRST_COARSE] = w[held][i];
  }
  if (thread == 0) shared->zero = 0;
}

FN Number inner_twiddle(Slice slice, local const Shared *shared, uint thread, int i) {
  const uint unit = butterfly_of(INNER, 0, thread);
  const uint held = slice % HELD_SLICES;
  return twisted_by(slice, shared->coarse[held][i * LAST_OUTER_RADIX + unit % LAST_OUTER_RADIX],
                    shared->twiddles[held][FIRST_FINE + unit / LAST_OUTER_RADIX * INNER_RADIX + i]);
}

// ---- Stages

// Where the points of a butterfly wait in local memory.
FN int waiting_step(int stage) { return stage == INNER ? 1 : stride(stage) / UNIT * (UNIT + 1); }

// The k of an outermost butterfly, if MIRRORED. 0 is its own mirror image, as is half of a step, so
// those two make a pair.
FN bool is_mirror_image(uint butterfly) { return butterfly & 2; }
FN uint mirrored_point(uint butterfly) { return butterfly / 2 == 1 ? stride(0) / 4 : butterfly / 4; }

FN uint waiting_place(int stage, uint butterfly) {
  if (stage == INNER) return butterfly * (UNIT + 1);
  if (MIRRORED == 1 && stage == 0) {
    const uint k = mirrored_point(butterfly);
    butterfly = (is_mirror_image(butterfly) ? stride(0) - 2 * k : 2 * k) + butterfly % 2;
    return butterfly + butterfly / UNIT;
  }
  const uint low = butterfly % stride(stage);
  return butterfly / stride(stage) * radix(stage) * waiting_step(stage) + low + low / UNIT;
}

// Writes or reads one part of every number that a thread holds in a stage.
FN void move_part(Parts *u, local Shared *shared, uint thread, int stage, int part, bool write) {
  const int count = points(stage), step = waiting_step(stage);
  FOR(round, ROUNDS) if (write ? is_busy(stage, round, thread) : computes(stage, round, thread)) {
    const uint own = waiting_place(stage, butterfly_of(stage, round, thread));
    const uint padding = stage == INNER ? PLACES : UNIT;
    local Part *place = shared->parts + (write || is_busy(stage, round, thread) ? own : padding);
    FOR(i, MOST_POINTS) if (i < count) {
      if (write) place[i * step] = u[round * count + i].part[part];
      else u[round * count + i].part[part] = place[i * step];
    }
  }
}

// Waits for the threads with which a stage and the next inward trade numbers.
FN void sync_exchange(int stage) {
  const bool same_teams =
      has_teams(stage) && has_teams(stage + 1) && team(stage) == radix(stage) * team(stage + 1);
  // The first exchange also waits for the twiddles, which every warp shares out.
  const bool needs_all = THREADS > 32 ? stage == 0 : false;
  if (same_teams && 32 % team(stage) == 0 && !needs_all) sync_warp();
  else if (THREADS < GROUP_THREADS && THREADS % 32 == 0) sync_side(THREADS);
  else sync_group();
}

// Passes all numbers between adjacent stages. A thread writes the very places that it read in the
// exchange before, so no barrier is needed between two exchanges.
FN void exchange(Slice slice, Number *v, local Shared *shared, uint thread, int from, int to) {
  Parts u[POINTS];
  FOR(i, POINTS) u[i].whole = AS(Bits, v[i]);
  // Others may still be reading the slice before.
  if (slice % HELD_SLICES > 0 && (from == 0 || from == INNER)) sync_group();
#define PASS(part) \
  if (part < PARTS) { \
    if (part > 0) sync_exchange(from < to ? from : to); \
    move_part(u, shared, thread, from, part, true); \
    sync_exchange(from < to ? from : to); \
    move_part(u, shared, thread, to, part, false); \
  }
  // As a loop, this is more than compilers will unroll.
  PASS(0) PASS(1) PASS(2) PASS(3) PASS(4) PASS(5) PASS(6) PASS(7)
  FOR(i, POINTS) v[i] = AS(Number, u[i].whole);
}

FN void twiddle(Slice slice, Number *v, local const Shared *shared, int stage, uint block,
                int first, int sign) {
  const uint at = stage == 0 ? 0 : first_root(stage) + block * radix(stage);
  if (first > 0) v[0] = settle(slice, v[0]);
  FOR(i, MOST_POINTS) if (i >= first && i < radix(stage))
    v[i] = turned_by(slice, v[i], shared->twiddles[slice % HELD_SLICES][at + i], sign);
}

// Whether the twiddle of a butterfly's first point is other than 1.
FN bool lifts(int stage) { return LIFTS + TWISTED == 2 && stage == 0; }

FN void mirror(Number *v, int stage) {
  if (MIRRORED == 1 && stage == 1) FOR(i, RADIX_1 / 2) v[RADIX_1 / 2 + i] = conjugate(v[RADIX_1 / 2 + i]);
}

FN void round_inward(Slice slice, Number *v, local Shared *shared, uint thread, int stage,
                     int round, int sign) {
  if (!computes(stage, round, thread)) return;
  v += round * radix(stage);
  mirror(v, stage);
  if (TWISTED || stage > 0)
    twiddle(slice, v, shared, stage, block_of(stage, round, thread), !lifts(stage), sign);
  butterfly(slice, v, stage, sign);
}

FN void round_outward(Slice slice, Number *v, local Shared *shared, uint thread, int stage,
                      int round, int sign) {
  if (!computes(stage, round, thread)) return;
  v += round * radix(stage);
  butterfly(slice, v, stage, sign);
  // Weights cannot divide exact numbers by the length's odd part, so the last twiddles do.
  const int first = lifts(stage) || (OWN_INVERSES && stage == 0) ? 0 : 1;
  if (TWISTED || stage > 0)
    twiddle(slice, v, shared, stage, block_of(stage, round, thread), first, sign);
  mirror(v, stage);
}

// With the first round in it too, the loop can be more than clang will unroll.
FN void outer_stage_inward(Slice slice, Number *v, local Shared *shared, uint thread, int stage,
                           int sign) {
  round_inward(slice, v, shared, thread, stage, 0, sign);
  FOR(round, ROUNDS - 1) round_inward(slice, v, shared, thread, stage, round + 1, sign);
  exchange(slice, v, shared, thread, stage, stage + 1);
}

FN void outer_stage_outward(Slice slice, Number *v, local Shared *shared, uint thread, int stage,
                            int sign) {
  exchange(slice, v, shared, thread, stage + 1, stage);
  round_outward(slice, v, shared, thread, stage, 0, sign);
  FOR(round, ROUNDS - 1) round_outward(slice, v, shared, thread, stage, round + 1, sign);
}

// A unit's twiddles. Where products cost more than registers, a kernel KEEPS_TWIDDLES for its
// outward half; otherwise it finds them again.
#define KEEPS_TWIDDLES (MAY_KEEP_TWIDDLES > SAVES_REGISTERS)

typedef struct { Number of[INNER_RADIX]; Weight weight; } Twiddles;

FN void find_twiddles(Slice slice, Twiddles *twiddles, local const Shared *shared, uint thread) {
  FOR(i, INNER_RADIX) if (i > 0) twiddles->of[i] = inner_twiddle(slice, shared, thread, i);
}

// In the carry pass, a number type that FOLDS_WEIGHTS has the twiddles weight the unit as well.
FN void twiddle_unit(Slice slice, Number *v, const Twiddles *twiddles, int sign) {
  const bool weights = FOLDS_WEIGHTS > TWISTED;
  FOR(i, 2) v[i] = weights ? weighted(slice, v[i], twiddles->weight) : settle(slice, v[i]);
  FOR(i, UNIT) if (i >= 2) {
    const Number w = twiddles->of[i / 2];
    v[i] = times(slice, v[i], weights ? weighted(slice, w, twiddles->weight) : w, sign);
  }
}

FN void inner_butterflies(Slice slice, Number *v, int sign) {
  FOR(s, 2) {
    Number points[INNER_RADIX];
    FOR(i, INNER_RADIX) points[i] = v[2 * i + s];
    JOIN(dft, INNER_RADIX)(slice, points, sign);
    FOR(i, INNER_RADIX) v[2 * i + s] = points[i];
  }
}

FN bool holds_unit(uint thread) { return is_busy(INNER, 0, thread); }
FN bool computes_unit(uint thread) { return computes(INNER, 0, thread); }

FN void inward(Slice slice, Number *v, Twiddles *twiddles, local Shared *shared, uint thread,
               int sign) {
  outer_stage_inward(slice, v, shared, thread, 0, sign);
  if (STAGES > 2) outer_stage_inward(slice, v, shared, thread, 1, sign);
  if (STAGES > 3) outer_stage_inward(slice, v, shared, thread, 2, sign);
  if (computes_unit(thread)) {
    find_twiddles(slice, twiddles, shared, thread);
    twiddle_unit(slice, v, twiddles, sign);
    inner_butterflies(slice, v, sign);
  }
}

FN void outward(Slice slice, Number *v, Twiddles *twiddles, local Shared *shared, uint thread,
                int sign) {
  if (computes_unit(thread)) {
    inner_butterflies(slice, v, sign);
    if (!KEEPS_TWIDDLES) find_twiddles(slice, twiddles, shared, thread);
    twiddle_unit(slice, v, twiddles, sign);
  }
  if (STAGES > 3) outer_stage_outward(slice, v, shared, thread, 2, sign);
  if (STAGES > 2) outer_stage_outward(slice, v, shared, thread, 1, sign);
  outer_stage_outward(slice, v, shared, thread, 0, sign);
}

// ---- Moving points

// Each pass says where point i of a thread's outermost butterflies lies, and how long it should stay
// in the cache. Separate launches pin what the next will read first. A relay starts on the next pass
// early. With stamps it pins the first PINNED_ROWS throughout, so that those never go to memory. A
// counting relay gains nothing by pinning.
FN size_t outer_cell(uint task, uint thread, int i);
FN Stay outer_stay(uint task, int i, bool writes);

FN bool holds_point(uint thread, int i) { return is_busy(0, i / RADIX_0, thread); }

FN void load_points(Slice slice, Number *v, global const Cell *data, uint task, uint thread) {
  FOR(i, POINTS) if (holds_point(thread, i))
    v[i] = load(data + slice_start(slice), outer_cell(task, thread, i), outer_stay(task, i, false));
}

// Where cells are stamped, loads points again until all have the stamp, and then takes it off.
FN void await_points(Number *v, global const Cell *data, uint task, uint thread, uint stamp,
                     global Status *status) {
#if STAMPED
  for (uint tries = 1;; ++tries) {
    uint differences = 0;
    FOR(i, POINTS) if (holds_point(thread, i)) differences |= stamp_difference(v[i], stamp);
    if (!(opaque(differences) & STAMP_BITS) || gives_up(tries, status)) break;
    nap();
    // Adds a zero, or every point's address would be kept in registers.
    const uint same_thread = thread + (tries >> 31);
    FOR(i, POINTS) {
      // Inside the test, each point would repeat the work that all their addresses share.
      const size_t at = outer_cell(task, same_thread, i);
      if (holds_point(thread, i) && stamp_difference(v[i], stamp) & STAMP_BITS)
        v[i] = load(data, at, outer_stay(task, i, false));
    }
  }
  // Threads leave the loop apart. Rejoining them here is faster, except with rows abreast.
  if (NVIDIA == 1 && ABREAST == 1) sync_warp();
  FOR(i, POINTS) if (holds_point(thread, i)) v[i] = unstamped(v[i]);
#endif
}
