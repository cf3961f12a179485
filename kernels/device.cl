// What differs between devices. Each vendor instruction has a plain OpenCL C 1.2 twin.

#define FN static inline __attribute__((always_inline))

// Arrays stay in registers only if every index is a constant, so every loop is unrolled. Bounds
// must be constants even before inlining; a body that needs fewer rounds tests for that.
#define FOR(i, n) _Pragma("unroll") for (int i = 0; i < (n); ++i)

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

FN void sync_group(void) { barrier(CLK_LOCAL_MEM_FENCE); }

// A mailbox slot carries one int between work-groups. The value is its own flag, so nothing else
// needs ordering.
#define EMPTY INT_MIN

#if NVIDIA

// NVIDIA ignores -cl-nv-maxrregcount on a kernel that has reqd_work_group_size.
#define KERNEL kernel

FN void sync_warp(void) { __asm__ volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

#else

#define KERNEL kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))

FN void sync_warp(void) { sync_group(); }

#endif

#if NVIDIA && !X_ATOMIC
FN void post(global int *slot, int value) {
  __asm__ volatile("st.relaxed.gpu.global.s32 [%0], %1;" ::"l"(slot), "r"(value) : "memory");
}
FN int peek(global int *slot) {
  int value;
  __asm__ volatile("ld.relaxed.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(slot) : "memory");
  return value;
}
#else
FN void post(global int *slot, int value) { atomic_xchg(slot, value); }
FN int peek(global int *slot) { return atomic_or(slot, 0); }
#endif

// Adds a zero that the compiler cannot see. Otherwise it keeps the addresses and twiddles of a
// kernel's first half alive for its second, and spills registers.
FN uint forget(uint value, local const uint *zero) { return value + *(local const volatile uint *) zero; }

// a * b + c, in 64 bits.
FN long wide_mad(int a, int b, long c) {
#if NVIDIA && !X_PLAINMAD
  long sum;
  __asm__("mad.wide.s32 %0, %1, %2, %3;" : "=l"(sum) : "r"(a), "r"(b), "l"(c));
  return sum;
#else
  return (long) a * b + c;
#endif
}
