// The carry pass. A work-group takes one column: it transforms back along both lines, unweights,
// rounds and carries, then weights and transforms forward again.
//
// A thread holds INNER_RADIX chains, and each chain's carry belongs to the next column. They are
// handed over inside the launch. The pass can also LEAVE half way, into a register, and ENTER from
// one; the two in turn do the same work with no group ever waiting for another.

enum { THROUGH, ENTER, LEAVE };

// ---- Moving points

// Point i of a thread's outermost butterfly is the frequency `low` + i * OUTER_STEP. In a mirror
// image it is the conjugate of the opposite frequency, which has the other two corners of that row.
#define OUTER_STEP (WIDTH / RADIX_0)

FN uint low_frequency(uint thread, int i) {
  const uint butterfly = i / RADIX_0 * THREADS + thread;
  return MIRRORED ? mirrored_point(butterfly) : butterfly / 2;
}

FN bool is_negative(uint thread, int i) {
  const uint start = i % RADIX_0 * OUTER_STEP;
  return start >= WIDTH / 2 || (MIRRORED == 0 && start + OUTER_STEP > WIDTH / 2 &&
                                start + low_frequency(thread, i) >= WIDTH / 2);
}

FN size_t outer_cell(uint column, uint thread, int i) {
  const uint low = low_frequency(thread, i), distance = i % RADIX_0 * OUTER_STEP * ROW_STEP;
  const uint corner = thread % (MIRRORED ? 4 : 2);
  return is_negative(thread, i) ? (size_t) cell(WIDTH - low, column, corner ^ 2) - distance
                                : (size_t) cell(low, column, corner) + distance;
}

FN Stay outer_stay(uint column, int i, bool writes) {
  const int band = min(i % RADIX_0, RADIX_0 - 1 - i % RADIX_0);
  if (COUNTING) return BRIEF;
  return (STAMPED ? band * OUTER_STEP < PINNED_ROWS : writes && band == 0) ? PINNED : BRIEF;
}

FN void store_points(Slice slice, Number *v, global Cell *data, uint column, uint thread,
                     uint stamp) {
  data += slice_start(slice);
  FOR(i, POINTS) if (holds_point(thread, i)) {
    const size_t at = outer_cell(column, thread, i);
    const uint start = i % RADIX_0 * OUTER_STEP;
    const Number value = is_negative(thread, i) ? conjugate(v[i]) : v[i];
    store_point(data, at, value, stamp, outer_stay(column, i, true));
    const bool first_row = i == 0 && thread < 2;
    const bool last_row = start <= WIDTH / 2 && start + OUTER_STEP > WIDTH / 2 &&
                          start + low_frequency(thread, i) == WIDTH / 2;
    if (first_row || last_row) store_point(data, at ^ 2, conjugate(value), stamp, BRIEF);
  }
}

// The first and last rows have each point twice, and this pass reads only one. With stamps it must
// still wait for the other four cells, or the square pass might write them after it has.
FN void await_repeats(global const Cell *data, uint column, uint thread, uint stamp,
                      global Status *status) {
#if STAMPED
  const size_t at = cell(thread < 2 ? WIDTH / 2 : 0, column, thread);
  if (thread < 4) awaited(load(data, at, BRIEF), data, at, stamp, status);
#endif
}

// ---- The kernel

// What a group's threads gather in local memory.
typedef struct { uint worst; GroupSum checksum; } Gathered;

FN void clear_gathered(local Gathered *gathered) {
  gathered->worst = 0;
  if (CHECKS) clear_sum(&gathered->checksum);
}

FN void gather_checksum(local Gathered *gathered, long checksum, Held held) {
  const uint phase = (ulong) held.first.phase * WORDS >> 32;
  if (CHECKS) add_to_group(&gathered->checksum, times_factor(-checksum, phase));
}

// In a counting relay, a column begins on its other slices while the last one's rows are squared.
FN void load_late(Number *v, global const Cell *data, uint column, uint thread, Baton baton,
                  global Status *status) {
  if (afresh(thread) == 0) await_leg(LATE_ROWS, baton.late_rows, 0, status);
  sync_memory();
  load_points(SLICES - 1, v, data, column, thread);
}

FN void slice_inward(Slice slice, Number *v, Twiddles *twiddles, global const Cell *data,
                     local Shared *shared, uint column, uint thread, Held held, Baton baton,
                     global Status *status) {
  if (COUNTING == 1 && slice == SLICES - 1 && baton.late_rows > 0)
    load_late(v, data, column, forget(thread, &shared->zero), baton, status);
  await_points(v, data, column, thread, baton.before, status);
  FOR(i, POINTS) if (holds_point(thread, i) && is_negative(thread, i)) v[i] = conjugate(v[i]);
  twiddles->weight = held.first.down;
  inward(slice, v, twiddles, shared, thread, -1);
}

// A carry seldom reaches the second line, so weighing that gives it time to arrive.
#define EARLY_LINES (NVIDIA == 1 && sizeof(Word) > 4 ? SECOND_LINE : 0)

// A slice's other words are weighed only now, since words take fewer registers than all slices do.
FN void slice_outward(Slice slice, Number *w, const Word *words, Twiddles *twiddles,
                      global Cell *data, local Shared *shared, uint column, uint thread, Held held,
                      Baton baton, global Status *status) {
  if (holds_unit(thread))
    weigh_words(slice, w, words, held, FIRST_LINE + SECOND_LINE - EARLY_LINES);
  twiddles->weight = held.first.up;
  // Slices can share their addresses, but only a compiler with a cap on registers can afford to.
  const bool shares = NVIDIA == 1 && SLICES > 1;
  outward(slice, w, twiddles, shared, shares ? thread : forget(thread, &shared->zero), 1);
  store_points(slice, w, data, column, forget(thread, &shared->zero), baton.after);
  if (COUNTING == 1 && slice == 0) finish_leg(FIRST_STORES, status);
}

// After the roots, the table has the place of each unit's first word, then the distance to each
// column. Only going THROUGH has segments; otherwise a ticket is its column. A barrier follows the
// updates of `gathered`. A head adds nothing to the ledger's `entry`, since its column is done again.
FN void carry_column(global Cell *data, global Chain *chains, uint mode, uint minus_word,
                     uint minus_bit, uint entry, Table roots, UNIFORM_POINTER(Steps) steps,
                     uint bits, uint fraction, local Shared *shared, local Gathered *gathered,
                     uint ticket, uint thread, Baton baton, global Status *status) {
  const bool hands_over = HAND_OVER == 1 && mode == THROUGH;
  const uint column = !hands_over ? ticket : ticket == TICKETS - 1 ? 0 : ring_place(ticket);
  const uint source = STAMPED == 0 && hands_over && is_head(ticket) ? COLUMNS + ticket : column;

  Number v[SLICES][POINTS] FRESH;
  global const Place *places = (global const Place *) (roots + SLICES * ROOTS);
  const Place unit_place = places[min(thread, (uint) UNITS - 1)],
              column_place = places[UNITS + column];
  if (mode != ENTER) FOR(slice, SLICES)
    if (slice < SLICES - 1 || baton.late_rows == 0)
      load_points(slice, v[slice], data, source, thread);
  // The group's last task may still be using local memory.
  if (RESIDENT) sync_group();
  share_twiddles(0, shared, thread, roots, roots);
  Held held = {place_sum(unit_place, column_place), steps, 0, 0, 0, fraction};

  Twiddles twiddles[SLICES];
  Word words[HELD] FRESH;
  long carries[INNER_RADIX] FRESH, checksum = 0;
  if (mode == ENTER) {
    if (holds_unit(thread)) load_chains(chains, column, thread, words, carries);
    sync_group();
    set_widths(&held, bits, shared);
    if (KEEPS_TWIDDLES) FOR(slice, SLICES) find_twiddles(slice, twiddles + slice, shared, thread);
  } else {
    EACH_SLICE(slice_inward(slice, v[slice], twiddles + slice, data, shared, source, thread, held,
                            baton, status))
    set_widths(&held, bits, shared);
    if (holds_unit(thread)) {
      // To subtract from the word after the last means to triple, for P-1.
      const bool triples = TRIPLES == 1 && minus_word == WORDS, is_short = sizeof(Word) == 4;
      const uint scale = triples && is_short ? 3 : 1;
      atomic_max(&gathered->worst, round_words(v, words, carries, &checksum, held, scale));
      if (triples && !is_short) triple(words, carries, held);
      if (hands_over && !is_tail(ticket)) send(ticket, thread, carries, status);
      subtract(words, column, thread, minus_word, minus_bit);
      if (mode == LEAVE) {
        store_chains(chains, column, thread, words, carries);
        gather_checksum(gathered, checksum, held);
      }
    }
  }

  if (mode == LEAVE || (hands_over && is_head(ticket))) {
    sync_group();
  } else {
    // A new array, or what idle threads left in `v` would be kept alive.
    Number w[SLICES][POINTS] FRESH;
    thread = forget(thread, &shared->zero);
    await_repeats(data, column, thread, baton.before, status);
    if (holds_unit(thread)) {
      held.first.phase = forget(held.first.phase, &shared->zero);
      // Without this, NVIDIA's compiler takes 170 registers for 120 where it is given no limit.
      if (NVIDIA == 0) status += forget(0, &shared->zero);
      Mail mail = no_mail(ticket);
      if (hands_over) mail = collect(ticket, thread, mail, status);
      FOR(slice, SLICES) weigh_words(slice, w[slice], words, held, EARLY_LINES);
      if (hands_over) receive(ticket, thread, mail, carries, status);
      take_carries(words, carries, &checksum, held);
      gather_checksum(gathered, checksum, held);
      if (has_long_carries(held))
        FOR(slice, SLICES) weigh_words(slice, w[slice], words, held, EARLY_LINES);
    }
    EACH_SLICE(slice_outward(slice, w[slice], words, twiddles + slice, data, shared, column, thread,
                             held, baton, status))
    if (COUNTING) finish_leg(ALL_STORES, status);
  }
  if (CHECKS == 1 && afresh(get_local_id(0)) == 0)
    move_to_ledger(&gathered->checksum, status, entry);
}

#if !FUSED
KERNEL void carry(global Cell *data, global Chain *chains, uint mode, uint minus_word,
                  uint minus_bit, uint entry, Table restrict table, UNIFORM_ARGUMENT(Steps) steps,
                  uint bits, uint fraction, global Status *status) {
  local Shared shared;
  local Gathered gathered;
  local uint group_ticket;
  keep_one_copy();
  const uint thread = get_local_id(0);
  const uint ticket =
      HAND_OVER ? take_ticket(&status->next_ticket, &group_ticket) : get_group_id(0);
  if (thread == 0) clear_gathered(&gathered);
  const Baton none = {0};
  carry_column(data, chains, mode, minus_word, minus_bit, entry, table, UNIFORM_ADDRESS(steps),
               bits, fraction, &shared, &gathered, ticket, thread, none, status);
  if (thread == 0) atomic_max(&status->worst, gathered.worst);
}
#endif
