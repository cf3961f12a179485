// The convolution of P-1's stage 2. A work-group takes one piece of every slot. It transforms the
// taps and the ring across the slots, multiplies them pair by pair, and transforms back.
//
// The length is POWER, a power of two, times THIRDS, which is 1 or 3. After Good and Thomas, the two
// are separate dimensions, so that any cube root of 1 serves. The way back is the transpose of the
// way there, with the same roots: it leaves the terms in reverse order, and needs no inverses.

#define LENGTH (THIRDS * POWER)

// A thread holds 8 points of one lane in the outermost stage, and 4 of a pair in the innermost.
#define OUTER_STRIDE (POWER / 8)

// `roots` has POWER roots, and then these.
enum { THIRD_TURN = POWER, RECIPROCAL, ROOTS };

typedef global const Number *Table;

// As Convolution in src/engine/slots.rs, with the length of the ring.
typedef struct { uint ring, first, inputs, first_tap, taps, mirrored, skip, outputs; } Convolution;

// The padding spreads the innermost stage's threads over the banks of local memory.
FN uint place(uint point, uint lane) { return point * LANES + point / 4 * RUN + lane; }

FN uint outer_point(uint thread, int i) {
  return thread / LANES / OUTER_STRIDE * POWER + thread / LANES % OUTER_STRIDE + i * OUTER_STRIDE;
}

FN uint term_of(uint point) { return (point / POWER * POWER + point % POWER * THIRDS) % LENGTH; }

FN uint ring_slot(Convolution job, uint term) {
  return min(job.first + term, job.first + term - job.ring);
}

FN void three(Slice slice, Number *v, Number third_turn) {
  const Number a = v[0], b = v[1], c = v[2], turned = times(slice, sub(b, c), third_turn, 1);
  v[0] = add(add(a, b), c);
  v[1] = add(sub(a, c), turned);
  v[2] = sub(sub(a, b), turned);
}

// Point i is turned by i * `angle` POWERths of a turn. All end up settled.
FN void twiddle(Slice slice, Number *v, Table roots, int radix, uint angle) {
  FOR(i, 8) if (i < radix)
    v[i] = i == 0 || radix == 3 ? settle(slice, v[i]) : times(slice, v[i], roots[i * angle], 1);
}

// One butterfly of a stage that works on blocks of `block` points.
FN void butterfly(Slice slice, Number *v, Table roots, int radix, int block, uint offset,
                  bool inward) {
  const uint angle = offset * (POWER / block);
  if (!inward) twiddle(slice, v, roots, radix, angle);
  if (radix == 2) dft2(slice, v, 1);
  if (radix == 3) three(slice, v, roots[THIRD_TURN]);
  if (radix == 4) dft4(slice, v, 1);
  if (radix == 8) dft8(slice, v, 1);
  if (inward) twiddle(slice, v, roots, radix, angle);
}

FN void stage(Slice slice, local Number *cells, Table roots, uint thread, int radix, int block,
              bool inward) {
  if (radix == 1) return;
  const int stride = block / radix, butterflies = LENGTH / radix * LANES;
  FOR(round, 4) if (round * THREADS < butterflies) {
    const uint id = round * THREADS + afresh(thread), offset = id / LANES % stride;
    const uint first = id / LANES / stride * block + offset;
    if ((round + 1) * THREADS <= butterflies || id < butterflies) {
      Number v[8];
      FOR(i, 8) if (i < radix) v[i] = cells[place(first + i * stride, id % LANES)];
      butterfly(slice, v, roots, radix, block, offset, inward);
      FOR(i, 8) if (i < radix) cells[place(first + i * stride, id % LANES)] = v[i];
    }
  }
  sync_group();
}

// The two stages between the outermost and the innermost, either of which may have radix 1.
#define RADIX_2 (POWER >= 512 ? 4 : 1)
#define RADIX_1 (POWER / 32 / RADIX_2)

FN uint inner_place(uint thread, int s, int i) {
  return place(thread / RUN * 4 + i, s * RUN + thread % RUN);
}

// From a thread's outermost points to its innermost: four a's, and then four b's.
FN void transform(Slice slice, Number *v, local Number *cells, Table roots, uint thread) {
  butterfly(slice, v, roots, 8, POWER, thread / LANES % OUTER_STRIDE, true);
  FOR(i, 8) cells[place(outer_point(thread, i), thread % LANES)] = v[i];
  sync_group();
  stage(slice, cells, roots, thread, THIRDS, LENGTH, true);
  stage(slice, cells, roots, thread, RADIX_1, OUTER_STRIDE, true);
  stage(slice, cells, roots, thread, RADIX_2, 4 * RADIX_2, true);
  FOR(i, 8) v[i] = cells[inner_place(thread, i / 4, i % 4)];
  FOR(s, 2) dft4(slice, v + 4 * s, 1);
  FOR(i, 8) v[i] = settle(slice, v[i]);
}

FN void transform_back(Slice slice, Number *v, local Number *cells, Table roots, uint thread) {
  FOR(s, 2) dft4(slice, v + 4 * s, 1);
  FOR(i, 8) cells[inner_place(thread, i / 4, i % 4)] = v[i];
  sync_group();
  stage(slice, cells, roots, thread, RADIX_2, 4 * RADIX_2, false);
  stage(slice, cells, roots, thread, RADIX_1, OUTER_STRIDE, false);
  stage(slice, cells, roots, thread, THIRDS, LENGTH, false);
  FOR(i, 8) v[i] = cells[place(outer_point(thread, i), thread % LANES)];
  butterfly(slice, v, roots, 8, POWER, thread / LANES % OUTER_STRIDE, false);
}

KERNEL void convolve(global Number *bank, Strips strips, Convolution job, Table restrict roots) {
  local Number cells[LENGTH * LANES + LENGTH / 4 * RUN];
  keep_one_copy();
  const Slice slice = own_slice();
  const uint thread = get_local_id(0), task = sliced_task();
  global Number *piece =
      bank + strip_start(slice, strips, task / strips.pieces) + task % strips.pieces * LANES;
  roots += slice * ROOTS;

  Number taps[8] = {0}, v[8] = {0};
  FOR(i, 8) {
    const uint term = term_of(outer_point(thread, i));
    const uint tap = job.first_tap + (job.mirrored ? min(term, job.taps - 1 - term) : term);
    if (term < job.taps) taps[i] = piece[tap * strips.cells + thread % LANES];
    if (term < job.inputs) v[i] = piece[ring_slot(job, term) * strips.cells + thread % LANES];
  }
  transform(slice, taps, cells, roots, thread);
  // Sums will replace cells that other threads have read.
  sync_memory();
  transform(slice, v, cells, roots, thread);

  const Number root = piece[(strips.slots - 1) * strips.cells + thread % RUN];
  FOR(i, 4) {
    Number pair[2] = {v[i], v[4 + i]};
    const Number other[2] = {taps[i], taps[4 + i]};
    multiply_pair(slice, pair, other, root);
    v[i] = pair[0], v[4 + i] = pair[1];
  }

  transform_back(slice, v, cells, roots, thread);
  FOR(i, 8) {
    const uint term = (LENGTH - term_of(outer_point(thread, i))) % LENGTH - job.skip;
    if (term < job.outputs)
      piece[ring_slot(job, term) * strips.cells + thread % LANES] =
          times(slice, v[i], roots[RECIPROCAL], 1);
  }
}
