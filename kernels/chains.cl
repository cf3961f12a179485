// What a thread of the carry pass does with its INNER_RADIX chains of words: rounding, carrying and
// weighing them, and moving them to and from a register.

#define HELD (INNER_RADIX * CHAIN)

// From a thread's first word to each that it holds.
typedef struct { Step to[HELD]; } Steps;

// The weights and widths of a thread's words. Their tops are `narrow` or `wide`.
typedef struct {
  Place first;
  UNIFORM_POINTER(Steps) steps;
  uint low, narrow, wide, fraction;
} Held;

FN uint chain_index(uint column, uint thread, int chain) {
  return (unit_frequency(thread) + chain * UNITS) * COLUMNS + column;
}

FN Step place_of(Held held, int i) { return step_from(held.first, held.steps->to[i]); }
FN Width width_of(Held held, int i) {
  const Width width = {held.low, place_of(held, i).phase < held.fraction ? held.wide : held.narrow};
  return width;
}

// In this form, a width takes one instruction to choose and none to mask for a shift.
FN void set_widths(Held *held, uint bits, local const Shared *shared) {
  held->low = low_bits(bits) & 31;
  held->narrow = forget(bits - held->low, &shared->zero) & 63;
  held->wide = forget(bits - held->low + 1, &shared->zero) & 63;
}

// `sum` with a carry into word i taken off, for the checksum.
FN long counted(long sum, int carry, Held held, int i) {
  return CHECKS ? wide_mad(carry, place_of(held, i).factor, sum) : 0;
}

// A carry out of a coefficient, as `counted` takes it.
FN int countable(long carry) { return WIDE_CARRY ? shortened(carry) : (int) carry; }

// A carry too large for an int, with room to add a word, counts as the worst possible round-off.
#define NARROW_LIMIT 0x7e000000L

// Returns the worst round-off. Short words' coefficients have room to be multiplied by a `scale`.
FN uint round_words(Number v[SLICES][POINTS], Word *words, long *carries, long *checksum, Held held,
                    uint scale) {
  uint worst = 0;
  FOR(chain, INNER_RADIX) {
    long carry = 0;
    FOR(j, CHAIN) {
      const int i = chain * CHAIN + j;
      Number slices[SLICES];
      FOR(slice, SLICES) slices[slice] = v[slice][i / 2];
      const Coefficient c = unweigh(slices, i % 2, place_of(held, i).down, &worst);
      if (j > 0) *checksum = counted(*checksum, countable(carry), held, i);
      const Width width = width_of(held, i);
      carry = split(low_part(c) * scale + carry, middle_part(c, width.low), width, words + i) +
              high_part(c, width.low + width.top);
    }
    *checksum = folded(*checksum);
    if (WIDE_CARRY == 0 && (ulong) (carry + NARROW_LIMIT) > 2UL * NARROW_LIMIT) worst = UINT_MAX;
    carries[chain] = WIDE_CARRY ? carry : (int) carry;
  }
  return worst;
}

FN void triple(Word *words, long *carries, Held held) {
  FOR(chain, INNER_RADIX) {
    long carry = 0;
    FOR(j, CHAIN) {
      const int i = chain * CHAIN + j;
      carry = split(3 * words[i] + carry, 0, width_of(held, i), words + i);
    }
    carries[chain] = 3 * carries[chain] + carry;
  }
}

// Subtracting 2^bit from one word makes a squaring a Lucas step.
#define NO_WORD 0xffffffffu

FN void subtract(Word *words, uint column, uint thread, uint word, uint bit) {
  const uint point = word / CHAIN / COLUMNS;
  if (word == NO_WORD || word / CHAIN % COLUMNS != column ||
      point % UNITS != unit_frequency(thread))
    return;
  FOR(i, HELD) words[i] -= (Word) (i == point / UNITS * CHAIN + word % CHAIN) << bit;
}

// Adds `carry` to word i, which is the j-th of its chain, and returns what is left.
FN long take_carry(Word *words, int i, int j, long carry, Held held) {
  if (sizeof(Word) > 4 || j < WIDE_CARRY)
    return split(words[i] + carry, 0, width_of(held, i), words + i);
  const int sum = words[i] + (int) carry;
  words[i] = sign_extended(sum, width_of(held, i).top);
  return (sum - (int) words[i]) >> width_of(held, i).top;
}

// A carry leaves some sqrt(WORDS) / 4 after one word, which is lost in a word of this many bits.
// It has all but died out after three words of any width.
#define LONG_WORD 15

FN bool has_long_carries(Held held) { return held.low + held.narrow < LONG_WORD; }

// A carry between chains is counted here, as it has arrived, so the checksum covers its journey.
FN void take_carries(Word *words, long *carries, long *checksum, Held held) {
  FOR(chain, INNER_RADIX) {
    const int i = chain * CHAIN;
    *checksum = counted(*checksum, countable(carries[chain]), held, i);
    carries[chain] = take_carry(words, i, 0, carries[chain], held);
    *checksum = counted(*checksum, carries[chain], held, i + 1);
    if (chain % 3 == 2 || chain == INNER_RADIX - 1) *checksum = folded(*checksum);
  }
  if (has_long_carries(held)) FOR(chain, INNER_RADIX) {
    const int i = chain * CHAIN;
    const long left = take_carry(words, i + 1, 1, carries[chain], held);
    const long last = take_carry(words, i + 2, 2, left, held);
    words[i + 3] += (Word) last;
    *checksum = folded(counted(counted(*checksum, left, held, i + 2), last, held, i + 3));
    carries[chain] = 0;
  }
  FOR(chain, INNER_RADIX) words[chain * CHAIN + 1] += (Word) carries[chain];
}

// Weighs the words of one line of the column, or of both.
enum { FIRST_LINE = 1, SECOND_LINE = 2 };

FN void weigh_words(Slice slice, Number *v, const Word *words, Held held, int lines) {
  FOR(i, UNIT) if (lines >> i % 2 & 1)
    v[i] = weigh(slice, words[2 * i], place_of(held, 2 * i).up, words[2 * i + 1],
                 place_of(held, 2 * i + 1).up);
}

FN void store_chains(global Chain *chains, uint column, uint thread, const Word *words,
                     const long *carries) {
  FOR(chain, INNER_RADIX) {
    global Chain *out = chains + chain_index(column, thread, chain);
    FOR(j, CHAIN) out->words[j] = words[chain * CHAIN + j];
    out->carry = carries[chain];
  }
}

FN void load_chains(global const Chain *chains, uint column, uint thread, Word *words,
                    long *carries) {
  FOR(chain, INNER_RADIX) {
    const uint index = chain_index(column, thread, chain);
    FOR(j, CHAIN) words[chain * CHAIN + j] = chains[index].words[j];
    carries[chain] = carry_into(chains, index);
  }
}
