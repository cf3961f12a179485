// The device's share of the check on Lucas steps. src/opencl/checksum.rs has the identity.
//
// Modulo 2^31 - 1, word j has the factor 2^(ROOT_OF_TWO_BITS * phase), with its phase in units of
// 1 / WORDS. Each iteration adds up all that is carried into each word, times that word's factor,
// in an entry of the ledger.

#define MODULUS 0x7fffffff

// The same class in at most 34 bits. That leaves room for three products of a factor and a carry.
FN long folded(long sum) { return 2L * high_half(sum) + (uint) low_half(sum); }

// The same class in little over 31 bits with the sign. Only the longest words' carries pass 2^59.
FN int shortened(long x) {
  if (WORD_BITS > 46) x = folded(x);
  const int low = sign_extended(low_half(x), 31);
  return (uint) low + (uint) (x >> 31) + (low < 0);
}

// The same class in a uint, for x < 2^62.
FN uint unsigned_class(ulong x) { return ((uint) x & MODULUS) + (uint) (x >> 31); }

// A sum of at most 35 bits, times the factor of a word with this phase.
FN uint times_factor(long sum, uint phase) {
  const uint positive = unsigned_class(sum + 16L * MODULUS);
  return unsigned_class((ulong) positive << phase % 31 * ROOT_OF_TWO_BITS % 31);
}

// Atomics wrap at 2^32 and not at the modulus, so sums are kept in pieces that cannot overflow: a
// group's in halves of 16 bits, and an entry's in three of 11 bits.
typedef struct { uint low, high; } GroupSum;

FN void clear_sum(local GroupSum *sum) { sum->low = sum->high = 0; }

FN void add_to_group(local GroupSum *sum, uint value) {
  atomic_add(&sum->low, value & 0xffff);
  atomic_add(&sum->high, value >> 16);
}

// One thread does this, after a barrier.
FN void move_to_ledger(local GroupSum *sum, global Status *status, uint entry) {
  global uint *pieces = (global uint *) ((global char *) status + sizeof(Status)) + 4 * entry;
  const uint value = unsigned_class(sum->low + ((ulong) sum->high << 16));
  FOR(i, 3) atomic_add(pieces + i, value >> 11 * i & 0x7ff);
  clear_sum(sum);
}

#if CHECKS && !FUSED
FN uint phase_of(uint word, uint p) { return (ulong) word * (WORDS - p % WORDS) % WORDS; }

// A register's own checksum, with one thread a chain and no table. A chain's carry counts as part of
// its last word, which makes its factor the next word's with p more of phase.
KERNEL void sum_register(global const Chain *chains, uint p, uint entry, global Status *status) {
  local GroupSum sum;
  if (afresh(get_local_id(0)) == 0) clear_sum(&sum);
  sync_group();
  const uint index = get_global_id(0), first = index * CHAIN;
  if (index < WORDS / CHAIN) {
    ulong own = times_factor(folded(chains[index].carry), phase_of(first + CHAIN, p) + p);
    FOR(j, CHAIN) own += times_factor(folded(chains[index].words[j]), phase_of(first + j, p));
    add_to_group(&sum, unsigned_class(own));
  }
  sync_group();
  if (afresh(get_local_id(0)) == 0) move_to_ledger(&sum, status, entry);
}
#endif
