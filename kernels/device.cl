// What differs between devices. Each vendor instruction has a plain OpenCL C 1.2 twin.

#define FN static inline __attribute__((always_inline))

// Arrays stay in registers only if every index is a constant, so every loop is unrolled. Bounds
// must be constants even before inlining; a body that needs fewer rounds tests for that.
#define FOR(i, n) _Pragma("unroll") for (int i = 0; i < (n); ++i)

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

FN void sync_group(void) { barrier(CLK_LOCAL_MEM_FENCE); }
FN void sync_memory(void) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }

// A number falls into SLICES, each of which is transformed by itself: one for each of several
// primes, and else just one. Operations that need a slice's constants are told which it is.
typedef uint Slice;

// As a loop, a body that holds a whole transform is more than compilers will unroll.
#define IN_SLICE(index, body) if (index < SLICES) { const Slice slice = index % SLICES; body; }
#define EACH_SLICE(body) IN_SLICE(0, body) IN_SLICE(1, body) IN_SLICE(2, body) IN_SLICE(3, body)

// Where each task has a group for each slice, adjacent groups still take the rows of one tile.
FN Slice own_slice(void) { return (uint) get_group_id(0) / TILE % SLICES; }
FN uint sliced_task(void) {
  const uint group = get_group_id(0);
  return SLICES == 1 ? group : group / (TILE * SLICES) * TILE + group % TILE;
}

// AMD's compiler needs more registers than others for the same code. Forms that spend registers to
// save products would spill there.
#ifdef __AMDGCN__
#define SAVES_REGISTERS 1
#else
#define SAVES_REGISTERS 0
#endif

#if NVIDIA

// NVIDIA ignores -cl-nv-maxrregcount on a kernel that has reqd_work_group_size.
#define KERNEL kernel

// A small table that all threads read alike. NVIDIA keeps an argument in its constant cache, but
// reads a `constant` pointer's target as global memory.
#define UNIFORM_ARGUMENT(Type) Type
#define UNIFORM_POINTER(Type) const Type *
#define UNIFORM_ADDRESS(argument) &argument

FN void sync_warp(void) { __asm__ volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

// Waits for this thread's half of the group, which has `threads` threads in whole warps.
FN void sync_side(uint threads) {
  if (get_local_id(0) < threads) __asm__ volatile("bar.sync 1, %0;" ::"r"(threads) : "memory");
  else __asm__ volatile("bar.sync 2, %0;" ::"r"(threads) : "memory");
}

#else

// Left to itself, AMD's compiler takes registers that cost a compute unit its second group.
#if defined(__AMDGCN__) && REGISTERS
#define REGISTER_CAP __attribute__((amdgpu_num_vgpr(REGISTERS)))
#else
#define REGISTER_CAP
#endif

#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP_THREADS, 1, 1))) REGISTER_CAP

#define UNIFORM_ARGUMENT(Type) constant Type *
#define UNIFORM_POINTER(Type) constant Type *
#define UNIFORM_ADDRESS(argument) argument

FN void sync_warp(void) { sync_group(); }
FN void sync_side(uint threads) { sync_group(); }

#endif

// PoCL inlines a kernel into two launchers, and so optimises and compiles it three times. LLVM never
// inlines a function that calls one which may return twice, so the call must be the kernel's own.
#if defined(POCL_DEVICE_ADDRESS_BITS) && defined(__x86_64__)
static __attribute__((noinline, returns_twice)) void keep_one_copy(void) { __asm__ volatile(""); }
#else
FN void keep_one_copy(void) {}
#endif

// The group's place in the order of starting. The last group sets `counter` back to zero.
FN uint take_ticket(global uint *counter, local uint *ticket) {
  if (get_local_id(0) == 0) {
    *ticket = atomic_inc(counter);
    if (*ticket == get_num_groups(0) - 1) atomic_xchg(counter, 0);
  }
  sync_group();
  return *ticket;
}

// ---- Memory
//
// When a number is larger than the cache, it is STREAMING: each access tells the cache how long the
// cell should stay. Where cells are STAMPED, groups read what others write in the same launch, 16
// indivisible bytes at a time. A mailbox slot passes one int between groups.

typedef enum { BRIEF, USUAL, PINNED } Stay;

#if STREAMING

FN ulong policy(Stay stay) {
  ulong brief, usual, pinned;
  __asm__("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(brief));
  __asm__("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(usual));
  __asm__("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(pinned));
  return stay == BRIEF ? brief : stay == USUAL ? usual : pinned;
}

#define HINT ".L2::cache_hint"
#define POLICY(operand) ", " operand

#else

FN ulong policy(Stay stay) { return 0; }

#define HINT ""
#define POLICY(operand) ""

#endif

#if STAMPED && NVIDIA

// Only as one 128-bit value are 16 bytes indivisible.
FN long2 read16(global const long2 *at, Stay stay) {
  long x, y;
  __asm__ volatile("{ .reg .b128 v; ld.relaxed.gpu.global" HINT ".b128 v, [%2]" POLICY("%3") ";"
                   "  mov.b128 {%0, %1}, v; }"
                   : "=l"(x), "=l"(y)
                   : "l"(at), "l"(policy(stay)));
  return (long2)(x, y);
}

FN void write16(global long2 *at, long2 x, Stay stay) {
  __asm__ volatile("{ .reg .b128 v; mov.b128 v, {%1, %2};"
                   "  st.relaxed.gpu.global" HINT ".b128 [%0], v" POLICY("%3") "; }" ::"l"(at),
                   "l"(x.x), "l"(x.y), "l"(policy(stay)));
}

#elif STREAMING

FN long read8(global const long *at, Stay stay) {
  long x;
  __asm__ volatile("ld.global.L2::cache_hint.b64 %0, [%1], %2;"
                   : "=l"(x)
                   : "l"(at), "l"(policy(stay)));
  return x;
}

FN long2 read16(global const long2 *at, Stay stay) {
  long x, y;
  __asm__ volatile("ld.global.L2::cache_hint.v2.b64 {%0, %1}, [%2], %3;"
                   : "=l"(x), "=l"(y)
                   : "l"(at), "l"(policy(stay)));
  return (long2)(x, y);
}

FN void write8(global long *at, long x, Stay stay) {
  __asm__ volatile("st.global.L2::cache_hint.b64 [%0], %1, %2;" ::"l"(at), "l"(x),
                   "l"(policy(stay)));
}

FN void write16(global long2 *at, long2 x, Stay stay) {
  __asm__ volatile("st.global.L2::cache_hint.v2.b64 [%0], {%1, %2}, %3;" ::"l"(at), "l"(x.x),
                   "l"(x.y), "l"(policy(stay)));
}

#elif STAMPED

// Atomics have only four bytes. The second four hold the stamp, and so vouch for the others.
FN long2 read16(global const long2 *at, Stay stay) {
  global int *parts = (global int *) at;
  const int stamped = atomic_or(parts + 1, 0);
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  return as_long2(
      (int4)(atomic_or(parts, 0), stamped, atomic_or(parts + 2, 0), atomic_or(parts + 3, 0)));
}

FN void write16(global long2 *at, long2 x, Stay stay) {
  global int *parts = (global int *) at;
  atomic_xchg(parts, as_int4(x).s0);
  atomic_xchg(parts + 2, as_int4(x).s2);
  atomic_xchg(parts + 3, as_int4(x).s3);
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  atomic_xchg(parts + 1, as_int4(x).s1);
}

#else

FN long read8(global const long *at, Stay stay) { return *at; }
FN long2 read16(global const long2 *at, Stay stay) { return *at; }
FN void write8(global long *at, long x, Stay stay) { *at = x; }
FN void write16(global long2 *at, long2 x, Stay stay) { *at = x; }

#endif

#if NVIDIA
FN void warm(global const void *at) { __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(at)); }
#else
FN void warm(global const void *at) {}
#endif

#if CAPABILITY >= 70
FN void post(global int *slot, int value) {
  __asm__ volatile("st.relaxed.gpu.global.b32 [%0], %1;" ::"l"(slot), "r"(value));
}
FN void nap(void) { __asm__ volatile("nanosleep.u32 150;"); }
#else
// The slot holds the least int. Unlike an exchange, a maximum need not bring anything back.
FN void post(global int *slot, int value) { atomic_max(slot, value); }
FN void nap(void) {}
#endif

// Four counters, by which groups order their other accesses. A group's accesses before a barrier
// and a `release` come before those of another group after its `acquire` and a barrier.
#if CAPABILITY >= 70
FN uint4 acquire(global uint *counters) {
  uint a, b, c, d;
  __asm__ volatile("ld.acquire.gpu.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                   : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                   : "l"(counters)
                   : "memory");
  return (uint4)(a, b, c, d);
}

FN void release(global uint *counter) {
  __asm__ volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(counter) : "memory");
}
#else
FN uint4 acquire(global uint *counters) {
  const uint4 counts = (uint4)(atomic_or(counters, 0), atomic_or(counters + 1, 0),
                               atomic_or(counters + 2, 0), atomic_or(counters + 3, 0));
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  return counts;
}

FN void release(global uint *counter) {
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  atomic_inc(counter);
}
#endif

// What the host reads back. It fills a cache line. Any ledger follows it, and then the mailbox.
typedef struct { uint worst, next_ticket, stalled, unused[25], legs[4]; } Status;

// Looks for another group's output before giving up: seconds, where it takes microseconds.
#define PATIENCE (1u << 24)

// Once one group has given up, all do.
FN bool gives_up(uint tries, global Status *status) {
  return tries % 256 == 0 && atomic_or(&status->stalled, tries > PATIENCE);
}

// ---- Arithmetic

// Adds a zero that the compiler cannot see. Otherwise it keeps the addresses and twiddles of a
// kernel's first half alive for its second, and spills registers.
FN uint forget(uint value, local const uint *zero) {
  return value + *(local const volatile uint *) zero;
}

// A value that all threads have alike. Told so, NVIDIA's compiler keeps it once for each warp.
FN uint uniform(uint value) {
#if CAPABILITY >= 70
  __asm__ volatile("shfl.sync.idx.b32 %0, %0, 0, 31, 0xffffffff;" : "+r"(value));
#endif
  return value;
}

// A thread's number, for a test of its own. Where one test of it serves on both sides of a barrier,
// PoCL can give every thread the first one's answer.
FN uint afresh(uint thread) {
#ifdef POCL_DEVICE_ADDRESS_BITS
  volatile uint copy = thread;
  return copy;
#else
  return thread;
#endif
}

// The low `bits` bits of x, as a signed number.
FN int sign_extended(int x, uint bits) {
#if CAPABILITY >= 70
  __asm__("szext.clamp.s32 %0, %0, %1;" : "+r"(x) : "r"(bits));
  return x;
#else
  return (int) ((uint) x << (32 - bits)) >> (32 - bits);
#endif
}

// a * b + c, in 64 bits. Left to itself, NVIDIA's compiler may multiply in 64 bits too.
FN long wide_mad(int a, int b, long c) {
#if NVIDIA
  long product;
  __asm__("mul.wide.s32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
  return product + c;
#else
  return (long) a * b + c;
#endif
}

// (x >> 16) * byte + c
FN int top_mad(int x, uint byte, int c) {
#if CAPABILITY >= 61
  __asm__("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(c) : "r"(x), "r"(byte << 8));
  return c;
#else
  return (x >> 16) * (int) byte + c;
#endif
}

// `a` with those bits of `b` that `mask` has. NVIDIA's compiler would take two instructions.
FN int with_bits(int a, int b, int mask) {
#if NVIDIA
  __asm__("lop3.b32 %0, %0, %1, %2, 0xd8;" : "+r"(a) : "r"(b), "r"(mask));
  return a;
#else
  return bitselect(a, b, mask);
#endif
}

// x, halved if a < b. NVIDIA's compiler would take three instructions for two.
FN int halved_if_below(int x, uint a, uint b) {
#if NVIDIA
  __asm__("{ .reg .pred p; setp.lt.u32 p, %1, %2; @p shr.s32 %0, %0, 1; }" : "+r"(x) : "r"(a), "r"(b));
  return x;
#else
  return x >> (a < b);
#endif
}

// Given a cast or a shift, NVIDIA's compiler would do the next product in 64 bits.
FN int low_half(long x) { return as_int2(x).x; }
FN int high_half(long x) { return as_int2(x).y; }

// A value that the compiler will use where it is written, rather than fold into other terms.
FN long opaque(long x) {
#if NVIDIA
  __asm__("" : "+l"(x));
#endif
  return x;
}

FN int opaque_int(int x) {
#if NVIDIA
  __asm__("" : "+r"(x));
#endif
  return x;
}
