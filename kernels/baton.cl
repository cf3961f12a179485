// How the tasks of a relay or a sweep wait for one another's cells: by stamps, or by counting.

// What a task of a relay must know of the others. Where cells are STAMPED: the stamp on those that
// it reads, and the one that it gives them. In a COUNTING relay: how many `late_rows` must be done
// before it may load its last slice, or 0 if they are.
typedef struct { uint before, after, late_rows; } Baton;

// The parts of an iteration whose finished tasks a counting relay counts: the rows of all slices
// but the last, the rows of the last, a column's first slice, and all its slices.
enum { EARLY_ROWS, LATE_ROWS, FIRST_STORES, ALL_STORES };

FN uint count_of(uint4 counts, uint leg) {
  return leg < 2 ? (leg == 0 ? counts.s0 : counts.s1) : leg == 2 ? counts.s2 : counts.s3;
}

// One thread waits until a leg has this count. It returns the counts of all.
FN uint4 await_leg(uint leg, uint count, uint4 counts, global Status *status) {
  for (uint tries = 1; count_of(counts, leg) < count && !gives_up(tries, status); ++tries) {
    nap();
    counts = acquire(status->legs);
  }
  return counts;
}

FN void finish_leg(uint leg, global Status *status) {
  sync_memory();
  if (afresh(get_local_id(0)) == 0) release(status->legs + leg);
}

FN void store_point(global Cell *data, size_t at, Number a, uint stamp, Stay stay) {
#if STAMPED
  a = stamped(a, stamp);
#endif
  store(data, at, a, stay);
}

#if STAMPED
// What the cell `at` holds once it has the stamp. `a` is what it held when last read.
FN Number awaited(Number a, global const Cell *data, size_t at, uint stamp, global Status *status) {
  for (uint tries = 1; stamp_difference(a, stamp) & STAMP_BITS; ++tries) {
    if (gives_up(tries, status)) break;
    a = load(data, at, BRIEF);
  }
  return unstamped(a);
}
#endif

// Follows the name of an array that idle threads leave unset. In a loop over tasks, the compiler
// would keep the registers of such an array for the next round.
#if RESIDENT
#define FRESH = {0}
#else
#define FRESH
#endif
