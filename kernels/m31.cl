// Gaussian integers modulo 2^31 - 1. A component is from 0 to the modulus, both included.

#define M31 0x7fffffffu

typedef struct { uint re, im; } Gauss31;

FN Gauss31 gauss31(uint re, uint im) { const Gauss31 a = {re, im}; return a; }

// Takes at most twice the modulus.
FN uint reduce31(uint x) { return min(x, x - M31); }

FN uint add31(uint a, uint b) { return reduce31(a + b); }
FN uint sub31(uint a, uint b) { return min(a - b, a - b + M31); }
FN uint rotate31(uint x, uint bits) { return ((x << bits) & M31) | (x >> (31 - bits)); }

// Any long, as three digits to the base 2^31.
FN uint from_long31(long x) {
  return add31(add31((uint) x & M31, (uint) (x >> 31) & M31), reduce31(M31 + (uint) (x >> 62)));
}

// Multipliers come doubled, so that the halves of a product are its digits to the base 2^31.
FN uint product31(uint a, uint twice_w) {
  const ulong twice = (ulong) a * twice_w;
  return add31((uint) (twice >> 32), (uint) twice >> 1);
}

// a * w + b * z
FN uint dot31(uint a, uint twice_w, uint b, uint twice_z) {
  const ulong twice = (ulong) a * twice_w + (ulong) b * twice_z;
  return add31(reduce31((uint) (twice >> 32)), (uint) twice >> 1);
}

FN Gauss31 turn31(Gauss31 a, Gauss31 twice_w, int sign) {
  const uint negated = 2 * M31 - twice_w.im;
  const uint plus = sign > 0 ? twice_w.im : negated, minus = sign > 0 ? negated : twice_w.im;
  return gauss31(dot31(a.re, twice_w.re, a.im, minus), dot31(a.re, plus, a.im, twice_w.re));
}

FN Gauss31 squared31(Gauss31 a) {
  return gauss31(product31(add31(a.re, a.im), 2 * sub31(a.re, a.im)),
                 dot31(a.re, 2 * a.im, a.re, 2 * a.im));
}
