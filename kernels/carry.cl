// The carry pass. A work-group takes one column: it transforms back along both lines, unweights,
// rounds and carries, then weights and transforms forward again.
//
// A thread holds INNER_RADIX chains, and each chain's carry belongs to the next column. `carry`
// hands them over inside the launch. `leave` stops half way, in a register, and `enter` goes on
// from there; the two together do the same with no group ever waiting for another.

#define HELD (INNER_RADIX * CHAIN)

// What the host reads back.
typedef struct { uint worst, next_ticket, stalled, unused; } Status;

// `places` has each unit's first word, then the distance to each column. `steps` has the distances
// from a thread's first word to all it holds.
typedef struct {
  Table roots;
  global const Place *restrict places;
  constant Place *steps;
  Widths widths;
} Tables;

// Subtracting 2^bit from one word makes a squaring a Lucas step. `word` is NO_WORD otherwise.
typedef struct { uint word, bit; } Subtrahend;
#define NO_WORD 0xffffffffu

// ---- Moving points

// Point i of a thread's outermost butterfly is the frequency `low` + i * OUTER_STEP.
#define OUTER_STEP (WIDTH / RADIX_0)

FN uint low_frequency(uint thread, int i) { return (i / RADIX_0 * THREADS + thread) / 2; }

FN bool is_negative(uint thread, int i) {
  const uint start = i % RADIX_0 * OUTER_STEP;
  return start >= WIDTH / 2 || (start + OUTER_STEP > WIDTH / 2 && start + low_frequency(thread, i) >= WIDTH / 2);
}

FN uint outer_cell(uint column, uint thread, int i) {
  const uint low = low_frequency(thread, i), distance = i % RADIX_0 * OUTER_STEP * ROW_STEP;
  return is_negative(thread, i) ? cell(WIDTH - low, column, 2 + thread % 2) - distance : cell(low, column, thread % 2) + distance;
}

FN void load_points(Number *v, uint column, uint thread, global const Cell *data) {
  FOR(i, POINTS) if (is_busy(0, i / RADIX_0, thread)) v[i] = load(data, outer_cell(column, thread, i));
  FOR(i, POINTS) if (is_busy(0, i / RADIX_0, thread) && is_negative(thread, i)) v[i] = conjugate(v[i]);
}

FN void store_points(Number *v, uint column, uint thread, global Cell *data) {
  FOR(i, POINTS) if (is_busy(0, i / RADIX_0, thread)) {
    const uint at = outer_cell(column, thread, i), start = i % RADIX_0 * OUTER_STEP;
    const Number value = is_negative(thread, i) ? conjugate(v[i]) : v[i];
    store(data, at, value);
    const bool first_row = i == 0 && thread < 2;
    const bool last_row = start <= WIDTH / 2 && start + OUTER_STEP > WIDTH / 2 && start + low_frequency(thread, i) == WIDTH / 2;
    if (first_row || last_row) store(data, at ^ 2, conjugate(value));
  }
}

// ---- Words

FN uint chain_index(uint column, uint thread, int chain) { return (unit_frequency(thread) + chain * UNITS) * COLUMNS + column; }

FN Place first_place(Tables tables, uint column, uint thread) {
  return place_sum(tables.places[thread], tables.places[UNITS + column]);
}

FN uint held_width(Tables tables, Place first, int i) {
  return width_at(tables.widths, phase_sum(first.phase, tables.steps[i].phase));
}

// Returns the worst round-off.
FN uint round_words(Number *v, Word *words, long *carries, Tables tables, Place first) {
  uint worst = 0;
  FOR(chain, INNER_RADIX) {
    long carry = 0;
    FOR(j, CHAIN) {
      const int i = chain * CHAIN + j;
      const uint width = held_width(tables, first, i);
      const Coefficient c = unweigh(v[i / 2], i % 2, place_sum(first, tables.steps[i]).down, &worst);
      carry = split(low_part(c) + carry, width, words + i) + high_part(c, width);
    }
    carries[chain] = carry;
  }
  return worst;
}

FN void subtract(Word *words, uint column, uint thread, Subtrahend minus) {
  if (minus.word == NO_WORD || minus.word / CHAIN % COLUMNS != column) return;
  FOR(i, HELD) if (chain_index(column, thread, i / CHAIN) * CHAIN + i % CHAIN == minus.word) words[i] -= (Word) 1 << minus.bit;
}

// A carry has all but died out after three words, so the fourth takes what is left.
FN void take_carries(Word *words, const long *carries, Tables tables, Place first) {
  FOR(chain, INNER_RADIX) {
    long carry = carries[chain];
    FOR(j, CHAIN - 1) {
      const int i = chain * CHAIN + j;
      const uint width = held_width(tables, first, i);
      if (sizeof(Word) == 4 && (j > 0 || !WIDE_CARRY)) {
        const int sum = words[i] + (int) carry;
        words[i] = low_word(sum, width);
        carry = (sum - (int) words[i]) >> width;
      } else {
        carry = split(words[i] + carry, width, words + i);
      }
    }
    words[chain * CHAIN + CHAIN - 1] += (Word) carry;
  }
}

FN void weigh_words(Number *v, const Word *words, Tables tables, Place first) {
  FOR(i, UNIT)
    v[i] = weigh(words[2 * i], place_sum(first, tables.steps[2 * i]).up, words[2 * i + 1], place_sum(first, tables.steps[2 * i + 1]).up);
}

// A carry too large for an int, with room to add a word, counts as the worst possible round-off.
#define NARROW_LIMIT 0x7e000000L

FN uint check_carries(const long *carries, uint worst) {
  if (!WIDE_CARRY) FOR(chain, INNER_RADIX) if ((ulong) (carries[chain] + NARROW_LIMIT) > 2UL * NARROW_LIMIT) worst = UINT_MAX;
  return worst;
}

// ---- The hand-over
//
// Groups take their columns in the order that they start, so none waits for one that has not.
// The ring closes with one group more, which does column 0 again.

#define SLOTS (1 + WIDE_CARRY)

// Looks at the mailbox before a group gives up: seconds, where a hand-over takes microseconds.
#define PATIENCE (1u << 24)

FN global int *slot(global int *mailbox, uint column, uint index, int part) { return mailbox + (column * SLOTS + part) * WIDTH + index; }

FN void send(global int *mailbox, uint column, uint thread, const long *carries) {
  FOR(chain, INNER_RADIX) FOR(part, SLOTS) {
    const long carry = carries[chain];
    const int value = !WIDE_CARRY ? (int) carry : part == 0 ? (int) carry & INT_MAX : (int) (carry >> 31);
    post(slot(mailbox, column, chain * UNITS + thread, part), max(value, EMPTY + 1));
  }
}

FN void receive(global int *mailbox, uint ticket, uint thread, long *carries, global Status *status) {
  // Column 0 follows the last column of the point before.
  const uint before = (unit_frequency(thread) + WIDTH - 1) % WIDTH;
  const uint first = ticket < COLUMNS ? thread : before / UNITS * UNITS + unit_of(before % UNITS);
  int got[INNER_RADIX][SLOTS];
  for (uint tries = 0;; ++tries) {
    int least = 0;
    FOR(chain, INNER_RADIX) FOR(part, SLOTS) {
      got[chain][part] = peek(slot(mailbox, ticket - 1, chain == 0 ? first : (first + chain * UNITS) % WIDTH, part));
      least = min(least, got[chain][part]);
    }
    if (least != EMPTY) break;
    if (tries == PATIENCE) post((global int *) &status->stalled, 1);
    if (tries % 1024 == 1023 && peek((global int *) &status->stalled)) break;
  }
  FOR(chain, INNER_RADIX) {
    FOR(part, SLOTS) post(slot(mailbox, ticket - 1, chain == 0 ? first : (first + chain * UNITS) % WIDTH, part), EMPTY);
    carries[chain] = WIDE_CARRY ? got[chain][0] + got[chain][SLOTS - 1] * (1L << 31) : got[chain][0];
  }
}

// ---- Kernels

FN void report(uint worst, local uint *group_worst, uint thread, global Status *status) {
  atomic_max(group_worst, worst);
  sync_group();
  if (thread == 0) atomic_max(&status->worst, *group_worst);
}

#define TABLES Table roots, global const Place *restrict places, constant Place *steps, uint bits, uint wide_phases

#if HAND_OVER
KERNEL void carry(global Cell *data, TABLES, global Status *status, uint minus_word, uint minus_bit, global int *mailbox) {
  local Shared shared;
  local uint group_worst, group_ticket;
  const Tables tables = {roots, places, steps, {bits, wide_phases}};
  const Subtrahend minus = {minus_word, minus_bit};
  uint thread = get_local_id(0);
#if X_ORDERED
  if (thread == 0) group_worst = 0;
  const uint ticket = get_group_id(0), column = ticket == COLUMNS ? 0 : ticket;
  Number v[POINTS];
  load_points(v, column, thread, data);
  share_twiddles(&shared, thread, roots, roots);
#else
  if (thread == 0) {
    group_worst = 0;
    group_ticket = atomic_inc(&status->next_ticket);
    if (group_ticket == COLUMNS) atomic_xchg(&status->next_ticket, 0);
  }
  share_twiddles(&shared, thread, roots, roots);
  sync_group();
  const uint ticket = group_ticket, column = ticket == COLUMNS ? 0 : ticket;

  Number v[POINTS];
  load_points(v, column, thread, data);
#endif
  inward(v, &shared, thread, roots, -1);

  Word words[HELD];
  long carries[INNER_RADIX];
  Place first;
  uint worst = 0;
  if (holds_unit(thread)) {
    first = first_place(tables, column, thread);
    worst = check_carries(carries, round_words(v, words, carries, tables, first));
    if (ticket < COLUMNS) send(mailbox, column, thread, carries);
    subtract(words, column, thread, minus);
  }
  // The barrier in here also keeps a CPU device, which runs a group's threads one after another,
  // from waiting before it has sent everything.
  report(worst, &group_worst, thread, status);
  if (ticket == 0) return;

  thread = forget(thread, &shared.zero);
  if (holds_unit(thread)) {
    first.phase = forget(first.phase, &shared.zero);
    receive(mailbox, ticket, thread, carries, status);
    take_carries(words, carries, tables, first);
    weigh_words(v, words, tables, first);
  }
  thread = forget(thread, &shared.zero);
  outward(v, &shared, thread, roots, 1);
  store_points(v, ticket, forget(thread, &shared.zero), data);
}
#endif

KERNEL void leave(global const Cell *data, TABLES, global Status *status, uint minus_word, uint minus_bit, global Chain *chains) {
  local Shared shared;
  local uint group_worst;
  const Tables tables = {roots, places, steps, {bits, wide_phases}};
  const Subtrahend minus = {minus_word, minus_bit};
  const uint column = get_group_id(0), thread = get_local_id(0);
  if (thread == 0) group_worst = 0;
  Number v[POINTS];
  load_points(v, column, thread, data);
  share_twiddles(&shared, thread, roots, roots);
  inward(v, &shared, thread, roots, -1);

  uint worst = 0;
  if (holds_unit(thread)) {
    Word words[HELD];
    long carries[INNER_RADIX];
    worst = check_carries(carries, round_words(v, words, carries, tables, first_place(tables, column, thread)));
    subtract(words, column, thread, minus);
    FOR(chain, INNER_RADIX) {
      global Chain *out = chains + chain_index(column, thread, chain);
      FOR(j, CHAIN) out->words[j] = words[chain * CHAIN + j];
      out->carry = carries[chain];
    }
  }
  report(worst, &group_worst, thread, status);
}

FN long carry_into(global const Chain *chains, uint index) { return chains[(index == 0 ? WORDS / CHAIN : index) - 1].carry; }

KERNEL void enter(global Cell *data, TABLES, global const Chain *chains) {
  local Shared shared;
  const Tables tables = {roots, places, steps, {bits, wide_phases}};
  const uint column = get_group_id(0), thread = get_local_id(0);
  share_twiddles(&shared, thread, roots, roots);
  sync_group();

  Number v[POINTS];
  if (holds_unit(thread)) {
    Word words[HELD];
    long carries[INNER_RADIX];
    FOR(chain, INNER_RADIX) {
      const uint index = chain_index(column, thread, chain);
      FOR(j, CHAIN) words[chain * CHAIN + j] = chains[index].words[j];
      carries[chain] = carry_into(chains, index);
    }
    const Place first = first_place(tables, column, thread);
    take_carries(words, carries, tables, first);
    weigh_words(v, words, tables, first);
  }
  outward(v, &shared, thread, roots, 1);
  store_points(v, column == 0 ? SPARE_COLUMN : column, thread, data);
}

// One thread a chain. `sum` is neither `a` nor `b`.
KERNEL void add_registers(global Chain *sum, global const Chain *a, global const Chain *b, uint bits, uint wide_phases) {
  const Widths widths = {bits, wide_phases};
  const uint index = get_global_id(0);
  if (index >= WORDS / CHAIN) return;
  long carry = carry_into(a, index) + carry_into(b, index);
  FOR(j, CHAIN) {
    const uint phase = (ulong) (index * CHAIN + j) * (WORDS - wide_phases) % WORDS;
    Word word;
    carry = split(carry + a[index].words[j] + b[index].words[j], width_at(widths, phase), &word);
    sum[index].words[j] = word;
  }
  sum[index].carry = carry;
}
