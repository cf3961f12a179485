// Gaussian integers modulo 2^61 - 1.
//
// A component is any long of the right class. Sums are not reduced: a settled component is at most
// one unit, 2^60, and a hair; a long holds the sum of seven. Products accept any long, and settle.

#define M61 0x1fffffffffffffffL

typedef struct { long re, im; } Gauss61;

// low + high * 2^31, with |low| <= 2^30 and |high| <= 2^29.
typedef struct { int low, high; } Limbs61;
typedef struct { Limbs61 re, im; } Factor61;

FN Gauss61 gauss61(long re, long im) { const Gauss61 a = {re, im}; return a; }

// The low 61 bits of x as a signed number, plus `above` and what the sign has taken from it.
FN long fold61(long x, long above) {
  const int kept = sign_extended((int) (x >> 32), 29);
  return upsample(kept, (uint) x) + above + ((uint) kept >> 31);
}

FN long settle61(long x) {
  const int high = (int) (x >> 32), kept = sign_extended(high, 29);
  return upsample(kept, (uint) x) + ((high >> 29) + (int) ((uint) kept >> 31));
}

// x * 2^bits, for bits below 61. The result is within two units of x / 2.
FN long rotate61(long x, uint bits) {
  return (long) (((ulong) x << bits) & M61) + (x >> (61 - bits));
}

// Takes a settled x.
FN Limbs61 limbs61(long x) {
  const int low = sign_extended((int) x, 31);
  const Limbs61 limbs = {low, (int) (x >> 31) + (int) ((uint) low >> 31)};
  return limbs;
}

FN Limbs61 negated61(Limbs61 w) { const Limbs61 minus = {-w.low, -w.high}; return minus; }

// x = low + high * 2^30. Against Limbs61 that puts the top product at 2^61, which is 1.
typedef struct { int low, high; } Operand61;

FN Operand61 operand61(long x) {
  const Operand61 a = {((int) x & 0x3fffffff) + (int) (x >> 61), (int) (x >> 30) & 0x7fffffff};
  return a;
}

// The terms of a * w at 2^30, and those at 1. Two products' worth of either fit a long.
FN long middle61(Operand61 a, Limbs61 w, long sum) {
  return wide_mad(a.high, w.low, wide_mad(a.low, 2 * w.high, sum));
}
FN long ends61(Operand61 a, Limbs61 w, long sum) {
  return wide_mad(a.low, w.low, wide_mad(a.high, w.high, sum));
}

// `middle` starts at 2^30, which adds a unit to the product; taking it off after the last fold
// centres the result at no cost.
FN long first_middle61(Operand61 a, Limbs61 w) { return middle61(a, w, opaque(1 << 30)); }

// middle * 2^30 + c, where the first part is at most two units.
FN long raise61(long middle, long c) {
  return wide_mad((int) middle & 0x7fffffff, 1 << 30, (middle >> 31) + c);
}

FN long centre61(long sum) { return (sum & M61) + (sum >> 61) - (1L << 60); }

// a * w + c and a * w + b * z + c, where c is at most 1.5 units.
FN long product61(Operand61 a, Limbs61 w, long c) {
  return centre61(ends61(a, w, raise61(first_middle61(a, w), c)));
}
FN long dot61(Operand61 a, Limbs61 w, Operand61 b, Limbs61 z, long c) {
  return centre61(ends61(a, w, ends61(b, z, raise61(middle61(a, w, first_middle61(b, z)), c))));
}

FN Gauss61 turn61(Gauss61 a, Factor61 w, int sign) {
  const Operand61 re = operand61(a.re), im = operand61(a.im);
  const Limbs61 plus = sign > 0 ? w.im : negated61(w.im), minus = sign > 0 ? negated61(w.im) : w.im;
  return gauss61(dot61(re, w.re, im, minus, 0), dot61(re, plus, im, w.re, 0));
}

// a^2 - c, for a settled a.
FN Gauss61 square_less61(Gauss61 a, Gauss61 c) {
  const Limbs61 re = limbs61(a.re), im = limbs61(a.im);
  const Operand61 x = operand61(a.re), y = operand61(a.im);
  return gauss61(dot61(x, re, y, negated61(im), -c.re), product61(operand61(2 * a.re), im, -c.im));
}

// x / 4, which is at most a unit from what it is for real numbers.
FN long quartered61(long x) {
  const int low = sign_extended((int) x, 2);
  return ((x - low) >> 2) + upsample(low * (1 << 27), 0u);
}

// x / sqrt 2, which is x * 2^30, settled.
FN long over_root_two61(long x) {
  const int low = sign_extended((int) x, 31);
  return wide_mad(low, 1 << 30, (x >> 31) + ((uint) low >> 31));
}
