// The self-test's own kernels: they try the device itself, apart from any transform.

#if FP64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Replaces the first of each three numbers with their fused multiply-add.
kernel void probe_fma(global double *triples) {
  global double *mine = triples + 3 * get_global_id(0);
  mine[0] = fma(mine[0], mine[1], mine[2]);
}
#endif

// No two places share a value, so a faulty address line shows as well as a faulty cell. An odd
// `round` has the inverse of the pattern before it.
ulong pattern(uint buffer, uint index, uint round) {
  const ulong mixed = (upsample(buffer, index) + 1) * (0x9e3779b97f4a7c15ul + (round & ~1u));
  return round & 1 ? ~mixed : mixed;
}

kernel void write_pattern(global ulong *memory, uint buffer, uint round) {
  memory[get_global_id(0)] = pattern(buffer, get_global_id(0), round);
}

kernel void check_pattern(global uint *wrong, global const ulong *memory, uint buffer, uint round) {
  if (memory[get_global_id(0)] != pattern(buffer, get_global_id(0), round)) atomic_inc(wrong);
}
