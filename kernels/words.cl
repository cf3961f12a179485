// A number as WORDS signed words, after Crandall and Fagin.
//
// Word j starts at bit ceil(j * p / WORDS). Its phase, -j * p modulo WORDS, says all else about it:
// its weight is 2^(phase / WORDS), and it is one bit wider if its phase is below p modulo WORDS.

// Consecutive words that one thread carries through: two lines' worth of one complex point.
#define CHAIN 4

// How a register is stored: a chain, and its carry that the next chain has not yet taken in.
typedef struct { Word words[CHAIN]; long carry; } Chain;

// p / WORDS and p % WORDS.
typedef struct { uint bits, wide_phases; } Widths;

FN uint phase_sum(uint a, uint b) { return min(a + b, a + b - WORDS); }
FN uint width_at(Widths widths, uint phase) { return widths.bits + (phase < widths.wide_phases); }

FN Word low_word(long x, uint width) {
  return sizeof(Word) == 4 ? (int) ((uint) x << (32 - width)) >> (32 - width) : (long) ((ulong) x << (64 - width)) >> (64 - width);
}

// Splits a signed word off `sum`, and returns the carry.
FN long split(long sum, uint width, Word *word) {
  *word = low_word(sum, width);
  return (sum >> width) + (*word < 0);
}

// The weight of a word, or the change in it over some distance. `down` is 1 / `up`, less scaling.
typedef struct { Weight up, down; uint phase, unused; } Place;

FN Place place_sum(Place a, Place b) {
  const bool wraps = a.phase >= WORDS - b.phase;
  const Place sum = {weight_product(wraps ? weight_halved(a.up) : a.up, b.up),
                     weight_product(wraps ? weight_doubled(a.down) : a.down, b.down), phase_sum(a.phase, b.phase), 0};
  return sum;
}
