// The relay for numbers that fall into slices. It counts the tasks that have finished. Each group
// does one task, in the order of starting, and waits only for tasks that started before it. Groups
// that stayed for further tasks would be slower: a compute unit favours its oldest group, and the
// others would finish each pass late.
//
// A pass needs all of the pass before, but only slice by slice, and so the two overlap. Columns
// start while the last slice's rows are being squared, and the first slice's rows start while
// columns are still storing their other slices. baton.cl has the legs that are counted.

#define EARLY_TASKS (ROW_TASKS - SLICE_TASKS)

typedef struct { uint ticket, late_rows; } Start;

// One thread takes a ticket, and waits until its task can begin.
FN Start await_start(global Status *status) {
  const uint ticket = atomic_inc(&status->next_ticket);
  uint4 counts = acquire(status->legs);
  const uint iteration = ticket / TASKS, task = ticket % TASKS;
  const uint leg = task >= ROW_TASKS ? EARLY_ROWS : task < SLICE_TASKS ? FIRST_STORES : ALL_STORES;
  const uint count = leg == EARLY_ROWS ? (iteration + 1) * EARLY_TASKS : iteration * COLUMNS;
  counts = await_leg(leg, count, counts, status);
  const uint late_rows = (iteration + 1) * SLICE_TASKS;
  const Start start = {ticket, count_of(counts, LATE_ROWS) < late_rows ? late_rows : 0};
  return start;
}

// The last group leaves the counters as the next launch needs them.
FN void clear_counters(uint iterations, global Status *status) {
  await_leg(ALL_STORES, iterations * COLUMNS, 0, status);
  atomic_xchg(&status->next_ticket, 0);
  FOR(leg, 4) atomic_xchg(status->legs + leg, 0);
}

KERNEL void relay(global Cell *data, uint iterations, Subtrahends subtrahends, uint first_entry,
                  Table restrict square_table, Table restrict carry_table,
                  UNIFORM_ARGUMENT(Steps) steps, uint bits, uint fraction, global Status *status) {
  local Either shared;
  local Gathered gathered;
  local Start start;
  keep_one_copy();
  const uint thread = get_local_id(0);
  if (afresh(thread) == 0) clear_gathered(&gathered), start = await_start(status);
  sync_memory();
  const uint ticket = uniform(start.ticket), iteration = ticket / TASKS, task = ticket % TASKS;
  const Baton baton = {0, 0, start.late_rows};
  if (task < ROW_TASKS) {
    row_task(data, square_table, &shared, task, thread, baton, status);
    finish_leg(task < EARLY_TASKS ? EARLY_ROWS : LATE_ROWS, status);
  } else {
    const uint minus = subtrahends.of[iteration];
    carry_column(data, 0, THROUGH, minus_word(minus), minus_bit(minus),
                 first_entry + iteration, carry_table, UNIFORM_ADDRESS(steps), bits, fraction,
                 &shared.carry, &gathered, task - ROW_TASKS, thread, baton, status);
  }
#if !NVIDIA
  // PoCL miscompiles the kernel unless both branches meet at a barrier.
  sync_group();
#endif
  if (afresh(thread) != 0) return;
  if (gathered.worst > 0) atomic_max(&status->worst, gathered.worst);
  if (start.ticket == iterations * TASKS - 1) clear_counters(iterations, status);
}
