// Where a number lies in memory between passes.
//
// Its WORDS / 2 complex points form LINES lines of WIDTH points. The carry pass transforms along
// each line. A row holds frequency +k of every line and the conjugate of frequency -k, for k from
// 0 to WIDTH / 2; the first and last rows hold their own conjugates.
//
// A column is two adjacent lines. Where a row crosses it lie four cells, and TILE rows are
// interleaved so that both passes move whole cache lines.

#define COLUMNS (LINES / 2)

// The other rows only pad the last tile, and no carry pass writes them.
#define LIVE_ROWS (WIDTH / 2 + 1)

#define COLUMN_STEP (4 * TILE)

// The carry pass cuts the columns into SEGMENTS. A spare column for each follows the last, and an
// odd count of those keeps the distance between rows from being a power of two.
#define SEGMENT (COLUMNS / SEGMENTS)
#define ROW_STEP ((COLUMNS + (SEGMENTS | 1)) * 4)

// `corner` is 2 for the conjugate, plus 1 for the column's second line.
FN uint cell(uint row, uint column, uint corner) {
  return row / TILE * (TILE * ROW_STEP) + column * COLUMN_STEP + row % TILE * 4 + corner;
}

// Two groups of the carry pass read a segment's first column, and one of them overwrites it. So the
// pass before copies it to the spare column, for the other to read.
//
// `a` belongs `i * step` columns after the cell `at`, whose `column` is below `step`.
FN void copy_if_first(global Cell *data, size_t at, uint column, uint step, int i, Number a) {
  const uint to_first = (COLUMNS - i * step) % SEGMENT;
  const size_t spare = at + (COLUMNS + column / SEGMENT - column) * COLUMN_STEP;
  if (to_first < step && column % SEGMENT == to_first)
    store(data, spare + (i * step + to_first) / SEGMENT * COLUMN_STEP, a, PINNED);
}

FN size_t slice_start(Slice slice) { return slice * (size_t) CELLS; }
