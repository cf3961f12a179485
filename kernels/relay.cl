// What the two relays, which run many iterations in one launch, have in common. A task is one slice
// of a row of a square pass, or one ticket of a carry pass.

// Where a row needs half of a column's threads, a task does two rows ABREAST.
#define ROW_THREADS (GROUP_THREADS / ABREAST)
#define SLICE_TASKS ((LIVE_ROWS + ABREAST - 1) / ABREAST)
#define ROW_TASKS (SLICES * SLICE_TASKS)
#define TASKS (ROW_TASKS + TICKETS)

// For each iteration, 64 * word + bit for `subtract`, or NO_WORD.
typedef struct { uint of[MOST_ITERATIONS]; } Subtrahends;

FN uint minus_word(uint subtrahend) { return subtrahend == NO_WORD ? NO_WORD : subtrahend / 64; }
FN uint minus_bit(uint subtrahend) { return subtrahend % 64; }

// The host gives the square pass's copy of transform.cl this prefix.
typedef union { square_Shared square[ABREAST]; Shared carry; } Either;

FN void row_task(global Cell *data, Table tables, local Either *shared, uint task, uint thread,
                 Baton baton, global Status *status) {
  const Slice slice = SLICES == 1 ? 0 : task / SLICE_TASKS;
  const uint side = ABREAST == 1 ? 0 : thread / ROW_THREADS;
  square_row(slice, data, data, SQUARE, slice_table(slice, tables), shared->square + side,
             (task - slice * SLICE_TASKS) * ABREAST + side, thread - side * ROW_THREADS, baton,
             status);
}
