// The relay for numbers that have bits to spare. Each cell is stamped with its pass's number modulo
// 4, and a task waits until all its cells have the stamp of the pass before. The value is its own
// flag, so there are no fences, and a task loads most of its cells while the pass before is still
// finishing. A task must wait for every cell that it writes, even one whose value it does not need.
//
// If a pass's tasks all fit the device at once, there are RESIDENT groups, and each does the same
// tasks in every pass, so it never sees a cell older than one that it has already read.
//
// Otherwise each group does one task, in the order of starting. Fewer groups than TASKS run at
// once. So when a task of pass k starts, some task of pass k - 2 or later has ended, and every task
// of pass k - 3 has read its cells. None is older than k - 4, and four stamps are enough.

KERNEL void relay(global Cell *data, uint iterations, Subtrahends subtrahends, uint first_entry,
                  Table restrict square_table, Table restrict carry_table,
                  UNIFORM_ARGUMENT(Steps) steps, uint bits, uint fraction, global Status *status) {
  local Either shared;
  local Gathered gathered;
  local uint group_ticket;
  keep_one_copy();
  if (get_local_id(0) == 0) clear_gathered(&gathered);
  // Groups that all run at once need no order, and tickets would deal their tasks out by chance.
  const uint group = RESIDENT ? get_group_id(0) : take_ticket(&status->next_ticket, &group_ticket);
  const uint last = 2 * iterations;
  const bool starts_carry = !RESIDENT && group % TASKS >= ROW_TASKS;
  uint pass = RESIDENT ? 1 : group / TASKS * 2 + 1 + starts_carry;
  uint task = RESIDENT ? group : group % TASKS - (starts_carry ? ROW_TASKS : 0);
  do {
    // Adds a zero, or all that depends on the thread alone would be kept in registers.
    const uint thread = (uint) get_local_id(0) + (RESIDENT ? pass >> 31 : 0);
    if (pass % 2 == 1) {
      const Baton baton = {pass - 1, pass};
      if (task < ROW_TASKS) row_task(data, square_table, &shared, task, thread, baton, status);
    } else if (task < TICKETS) {
      // Other kernels know nothing of stamps, so the last pass leaves none.
      const Baton baton = {pass - 1, pass == last ? 0 : pass};
      const uint iteration = pass / 2 - 1, minus = subtrahends.of[iteration];
      carry_column(data, 0, THROUGH, minus_word(minus), minus_bit(minus),
                   first_entry + iteration, carry_table, UNIFORM_ADDRESS(steps), bits, fraction,
                   &shared.carry, &gathered, task, thread, baton, status);
    }
#if !NVIDIA
    // Standard OpenCL orders a group's own accesses only here. PoCL also miscompiles the kernel
    // unless both branches meet at a barrier.
    sync_memory();
#endif
    task += RESIDENT;
    if (task >= max(ROW_TASKS, TICKETS)) task = group, ++pass;
  } while (RESIDENT > 0 && pass <= last);
  if (get_local_id(0) == 0 && gathered.worst > 0) atomic_max(&status->worst, gathered.worst);
}
