// A number as WORDS signed words, after Crandall and Fagin.
//
// Word j starts at bit ceil(j * p / WORDS). Its phase, the fraction that this rounds up by, says
// all else about it: its weight is 2^phase, and it is one bit wider than p / WORDS if its phase is
// below the fraction of p / WORDS. Phases are in units of 2^-32, so that they wrap by themselves.

// Consecutive words that one thread carries through: two lines' worth of one complex point.
#define CHAIN 4

// How a register is stored: a chain, and its carry that the next chain has not yet taken in.
typedef struct { Word words[CHAIN]; long carry; } Chain;

FN long carry_into(global const Chain *chains, uint index) {
  return chains[(index == 0 ? WORDS / CHAIN : index) - 1].carry;
}

// A long word is split off in two steps of under 32 bits each: its `low` bits, and then its signed
// `top`. A short word is all top.
typedef struct { uint low, top; } Width;

FN uint low_bits(uint width) { return sizeof(Word) == 4 ? 0 : min(width - 1, (uint) LOW_BITS); }

// top * 2^low, plus the bits of `bottom` below that. Joining two halves takes fewer instructions,
// but 30 registers more from a compiler that is given no limit.
FN long joined(int top, int bottom, uint low) {
  if (NVIDIA) return as_long((int2)(bitselect(bottom, top << low, -1 << low), top >> (32 - low)));
  return (long) top * (1L << low) + (bottom & ~(-1 << low));
}

// Splits a signed word off sum + middle * 2^width.low, and returns the carry.
FN long split(long sum, long middle, Width width, Word *word) {
  const long rest = (sum >> width.low) + middle;
  const int top = sign_extended(low_half(rest), width.top);
  *word = sizeof(Word) == 4 ? top : joined(top, low_half(sum), width.low);
  return (rest >> width.top) + (top < 0);
}

// The weight of a word, or the change in it over some distance. `down` is 1 / `up`, less scaling.
typedef struct { Weight up, down; uint phase, unused; } Place;

// The same for a short distance, in the form that words are weighed with. `factor` is the weight's
// counterpart in checksum.cl: a power of two from 2 up, and negated, so that it fits an int.
typedef struct __attribute__((aligned(8))) { StepWeight up, down; uint phase; int factor; } Step;

FN Place place_sum(Place a, Place b) {
  const uint phase = a.phase + b.phase;
  const bool wraps = phase < a.phase;
  const Place sum = {weight_product(a.up, b.up, wraps, -1),
                     weight_product(a.down, b.down, wraps, 1), phase, 0};
  return sum;
}

FN Step step_from(Place a, Step b) {
  const uint phase = a.phase + b.phase;
  const bool wraps = phase < a.phase;
  const Step sum = {word_weight(a.up, b.up, wraps, -1), word_weight(a.down, b.down, wraps, 1),
                    phase, halved_if_below(b.factor, phase, a.phase)};
  return sum;
}

FN ulong first_bit(uint word, uint p) { return ((ulong) word * p + WORDS - 1) / WORDS; }

#if !FUSED
// One thread a chain. `sum` is neither `a` nor `b`.
KERNEL void add_registers(global Chain *sum, global const Chain *a, global const Chain *b, uint p) {
  const uint index = get_global_id(0);
  if (index >= WORDS / CHAIN) return;
  long carry = carry_into(a, index) + carry_into(b, index);
  FOR(j, CHAIN) {
    const uint width = first_bit(index * CHAIN + j + 1, p) - first_bit(index * CHAIN + j, p);
    const Width steps = {low_bits(width), width - low_bits(width)};
    Word word;
    carry = split(carry + a[index].words[j] + b[index].words[j], 0, steps, &word);
    sum[index].words[j] = word;
  }
  sum[index].carry = carry;
}
#endif
