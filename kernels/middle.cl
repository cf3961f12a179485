// The middle pass, for rows too long for one work-group: the outermost stage of the square pass's
// transform, done through memory. It cuts each row into MIDDLE pieces, and later joins them.

#define PIECE_COLUMNS (COLUMNS / MIDDLE)
#define PIECE_STEP (PIECE_COLUMNS * COLUMN_STEP)

// A butterfly starts in each cell of a row's first piece. They are numbered in the order of memory,
// and a tile has PIECE_STEP of them.
typedef struct { uint row, column, at; } Start;

FN Start start_of(uint butterfly) {
  const uint row = butterfly / PIECE_STEP * TILE + butterfly / 4 % TILE;
  const uint column = butterfly / COLUMN_STEP % PIECE_COLUMNS;
  const Start start = {row, column, cell(row, column, butterfly % 4)};
  return start;
}

FN size_t piece_cell(Start start, int i) { return (size_t) start.at + i * PIECE_STEP; }

FN void load_pieces(Number *v, global const Cell *data, Start start) {
  FOR(i, MIDDLE) v[i] = load(data, piece_cell(start, i), BRIEF);
}

// `twists` has [row][i][slice], each row's followed by their inverses if those are not their
// conjugates.
FN void twist_pieces(Slice slice, Number *v, global const Number *twists, uint row, int sign) {
  twists += (row * (1 + OWN_INVERSES) + (sign < 0) * OWN_INVERSES) * MIDDLE * SLICES;
  FOR(i, MIDDLE) v[i] = i == 0 ? settle(slice, v[i]) : times(slice, v[i], twists[i * SLICES], sign);
}

FN void cut_and_store(Slice slice, Number *v, global Cell *data, global const Number *twists,
                      Start start, uint stamp) {
  twist_pieces(slice, v, twists, start.row, 1);
  JOIN(dft, MIDDLE)(slice, v, 1);
  FOR(i, MIDDLE) store_point(data, piece_cell(start, i), v[i], stamp, BRIEF);
}

FN void join_and_store(Slice slice, Number *v, global Cell *data, global const Number *twists,
                       Start start) {
  JOIN(dft, MIDDLE)(slice, v, -1);
  twist_pieces(slice, v, twists, start.row, -1);
  FOR(i, MIDDLE) store(data, piece_cell(start, i), v[i], BRIEF);
  FOR(i, MIDDLE) copy_if_first(data, start.at, start.column, PIECE_COLUMNS, i, v[i]);
}

#if !FUSED
FN Start own_start(void) { return start_of(sliced_task() * GROUP_THREADS + get_local_id(0)); }

KERNEL void cut(global Cell *data, global const Number *restrict twists) {
  const Start start = own_start();
  if (start.row >= ROWS) return;
  const Slice slice = own_slice();
  data += slice_start(slice);
  Number v[MIDDLE];
  load_pieces(v, data, start);
  cut_and_store(slice, v, data, twists + slice, start, 0);
}

KERNEL void join(global Cell *data, global const Number *restrict twists) {
  const Start start = own_start();
  if (start.row >= ROWS) return;
  const Slice slice = own_slice();
  data += slice_start(slice);
  Number v[MIDDLE];
  load_pieces(v, data, start);
  join_and_store(slice, v, data, twists + slice, start);
}
#endif
