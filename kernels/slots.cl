// Where P-1's stage 2 keeps its hundreds of spectra, and how two of them multiply.
//
// A slot holds one spectrum. A position in it is a pair (a, b) of square.cl, with its root X. All
// slots' shares of one group of the square pass lie together in a strip, so that a convolution
// across the slots stays within a few pages of memory. Strips are dealt to several buffers, the
// banks, since a driver limits the size of one.

// A piece is RUN adjacent positions: their a's, which fill a sector of the cache, and then their b's.
#define LANES (2 * RUN)

FN uint slot_cell(uint position, int s) { return position / RUN * LANES + s * RUN + position % RUN; }

// `cells` are in a slot's share of a strip. A bank has the strips of `tasks` tasks. The last of the
// `slots` holds each position's root, in the place of a.
typedef struct { uint slots, cells, tasks, pieces; } Strips;

FN size_t strip_start(Slice slice, Strips strips, uint task) {
  return (size_t) (task * SLICES + slice) * strips.slots * strips.cells;
}

// The pair `v` times the pair `other`. All are straight from `settle`.
FN void multiply_pair(Slice slice, Number *v, const Number *other, Number root) {
  const Number d = times(slice, sub(v[0], v[1]), settle(slice, sub(other[0], other[1])), 1);
  const Correction q = correction(slice, d, root, 0);
  FOR(s, 2) v[s] = product_less(slice, v[s], other[s], q);
}
