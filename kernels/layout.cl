// Where a number lies in memory between passes.
//
// Its WORDS / 2 complex points form LINES lines of WIDTH points. The carry pass transforms along
// each line. A row holds frequency +k of every line and the conjugate of frequency -k, for k from
// 0 to WIDTH / 2; the first and last rows hold their own conjugates.
//
// A column is two adjacent lines. Where a row crosses it lie four cells, and TILE rows are
// interleaved so that both passes move whole cache lines.

#define COLUMNS (LINES / 2)

// The carry pass reads column 0 twice, so it must not overwrite it, and writes it here instead.
#define SPARE_COLUMN COLUMNS

#define COLUMN_STEP (4 * TILE)
#define ROW_STEP ((COLUMNS + 1) * 4)

// `corner` is 2 for the conjugate, plus 1 for the column's second line.
FN uint cell(uint row, uint column, uint corner) {
  return row / TILE * (TILE * ROW_STEP) + column * COLUMN_STEP + row % TILE * 4 + corner;
}

// Where the carry pass left the cell `at`, which is in `column`.
FN uint after_carry(uint at, uint column) {
  return column == 0 ? at + SPARE_COLUMN * COLUMN_STEP : at;
}
