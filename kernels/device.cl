// What differs between devices. Each vendor instruction has a plain OpenCL C 1.2 twin.

#define FN static inline __attribute__((always_inline))

// Arrays stay in registers only if every index is a constant, so every loop is unrolled. Bounds
// must be constants even before inlining; a body that needs fewer rounds tests for that.
#define FOR(i, n) _Pragma("unroll") for (int i = 0; i < (n); ++i)

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

FN void sync_group(void) { barrier(CLK_LOCAL_MEM_FENCE); }

#if NVIDIA

// NVIDIA ignores -cl-nv-maxrregcount on a kernel that has reqd_work_group_size.
#define KERNEL kernel

FN void sync_warp(void) { __asm__ volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

// The low `bits` bits of x, as a signed number.
FN int sign_extended(int x, uint bits) {
  int extended;
  __asm__("szext.clamp.s32 %0, %1, %2;" : "=r"(extended) : "r"(x), "r"(bits));
  return extended;
}

// The group's place in the order of starting, which for NVIDIA is its number.
FN uint take_ticket(global uint *counter, local uint *ticket) { return get_group_id(0); }

#else

#define KERNEL kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))

FN void sync_warp(void) { sync_group(); }

FN int sign_extended(int x, uint bits) { return (int) ((uint) x << (32 - bits)) >> (32 - bits); }

// The last group sets `counter` back to zero.
FN uint take_ticket(global uint *counter, local uint *ticket) {
  if (get_local_id(0) == 0) {
    *ticket = atomic_inc(counter);
    if (*ticket == get_num_groups(0) - 1) atomic_xchg(counter, 0);
  }
  sync_group();
  return *ticket;
}

#endif

// Adds a zero that the compiler cannot see. Otherwise it keeps the addresses and twiddles of a
// kernel's first half alive for its second, and spills registers.
FN uint forget(uint value, local const uint *zero) { return value + *(local const volatile uint *) zero; }

// a * b + c, in 64 bits.
FN long wide_mad(int a, int b, long c) {
#if NVIDIA
  long sum;
  __asm__("mad.wide.s32 %0, %1, %2, %3;" : "=l"(sum) : "r"(a), "r"(b), "l"(c));
  return sum;
#else
  return (long) a * b + c;
#endif
}
