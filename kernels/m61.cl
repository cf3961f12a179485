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

FN long settle61(long x) {
  const int high = (int) (x >> 32), kept = (int) ((uint) high << 3) >> 3;
  return upsample(kept, (uint) x) + ((high >> 29) - (kept >> 31));
}

// x * 2^bits, for bits below 61. The result is within two units of x / 2.
FN long rotate61(long x, uint bits) { return (long) (((ulong) x << bits) & M61) + (x >> (61 - bits)); }

// Takes a settled x.
FN Limbs61 limbs61(long x) {
  const int low = (int) ((uint) x << 1) >> 1;
  const Limbs61 limbs = {low, (int) (x >> 31) - (low >> 31)};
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

// x * 2^30, as at most two units.
FN long raise61(long x) { return wide_mad((int) x & 0x7fffffff, 1 << 30, x >> 31); }

FN long product61(Operand61 a, Limbs61 w) { return settle61(ends61(a, w, raise61(middle61(a, w, 0)))); }

// a * w + b * z
FN long dot61(Operand61 a, Limbs61 w, Operand61 b, Limbs61 z) {
  return settle61(ends61(a, w, ends61(b, z, raise61(middle61(a, w, middle61(b, z, 0))))));
}

FN Gauss61 turn61(Gauss61 a, Factor61 w, int sign) {
  const Operand61 re = operand61(a.re), im = operand61(a.im);
  const Limbs61 plus = sign > 0 ? w.im : negated61(w.im), minus = sign > 0 ? negated61(w.im) : w.im;
  return gauss61(dot61(re, w.re, im, minus), dot61(re, plus, im, w.re));
}

// Takes at most three units.
FN Gauss61 squared61(Gauss61 a) {
  return gauss61(product61(operand61(a.re + a.im), limbs61(settle61(a.re - a.im))),
                 product61(operand61(2 * a.re), limbs61(settle61(a.im))));
}

// x / sqrt 2, which is x * 2^30, settled.
FN long over_root_two61(long x) {
  const long biased = x + (1 << 30);
  return wide_mad(((int) biased & 0x7fffffff) - (1 << 30), 1 << 30, biased >> 31);
}
