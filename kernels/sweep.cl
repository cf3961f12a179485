// The sweep: a square pass with its middle pass, in one launch. A tile is squared soon after it is
// cut and joined soon after that, while it is still in the cache, which saves two trips through
// memory. As in a relay, a task waits for its cells' stamps, and only for tasks that started earlier.

enum { UNSTAMPED, CUT, SQUARED };

// Each step has the tasks that cut one tile, square the one SQUARE_LAG before it, and join the one
// JOIN_LAG before it. A thread takes MIDDLE_ROUNDS butterflies.
#define MIDDLE_TASKS ((PIECE_STEP + THREADS * MIDDLE_ROUNDS - 1) / (THREADS * MIDDLE_ROUNDS))
#define SQUARE_TASKS (MIDDLE * TILE)
#define STEP_TASKS (2 * MIDDLE_TASKS + SQUARE_TASKS)

FN void middle_task(global Cell *data, global const Number *twists, uint tile, uint task,
                    uint thread, bool joins, global Status *status) {
  const uint first = task * (THREADS * MIDDLE_ROUNDS) + thread;
  Number v[MIDDLE_ROUNDS][MIDDLE];
#define EACH_ROUND FOR(round, MIDDLE_ROUNDS) if (first + round * THREADS < PIECE_STEP)
#define START start_of(tile * PIECE_STEP + first + round * THREADS)
  EACH_ROUND load_pieces(v[round], data, START);
  EACH_ROUND {
    if (joins) {
      FOR(i, MIDDLE) v[round][i] = awaited(v[round][i], data, piece_cell(START, i), SQUARED, status);
      join_and_store(0, v[round], data, twists, START);
    } else {
      cut_and_store(0, v[round], data, twists, START, CUT);
    }
  }
}

KERNEL void sweep(global Cell *data, Table restrict table, Table restrict middle_twists,
                  global Status *status) {
  local Shared shared;
  local uint group_ticket;
  keep_one_copy();
  const uint thread = get_local_id(0), ticket = take_ticket(&status->next_ticket, &group_ticket);
  const uint task = ticket % STEP_TASKS;
  const bool squares = task < SQUARE_TASKS, joins = task >= SQUARE_TASKS + MIDDLE_TASKS;
  const uint tile = ticket / STEP_TASKS - (squares ? SQUARE_LAG : joins ? JOIN_LAG : 0);
  if (tile >= ROWS / TILE) return;
  if (squares) {
    const Baton baton = {CUT, SQUARED};
    square_row(0, data, data, SQUARE, table, &shared, tile * SQUARE_TASKS + task, thread, baton,
               status);
  } else {
    middle_task(data, middle_twists, tile, (task - SQUARE_TASKS) % MIDDLE_TASKS, thread, joins,
                status);
  }
}
