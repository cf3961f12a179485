// Numbers as complex doubles, for cards with fast FP64. README.md lists the operations.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
// Every rounding is the one written here, so round-off is the same on every device.
#pragma OPENCL FP_CONTRACT OFF

typedef double2 Number;
typedef double2 Factor;  // a Number made ready to multiply by
typedef double Scalar;

FN Number number(double re, double im) { return (double2)(re, im); }

// Only exact numbers grow as they are added, and need settling.
#define MOST_UNITS 1000
#define SLANTS_UNITS 1000
FN Number settle(Slice slice, Number a) { return a; }
FN Factor factor(Slice slice, Number a) { return a; }

FN Number add(Number a, Number b) { return number(a.x + b.x, a.y + b.y); }
FN Number sub(Number a, Number b) { return number(a.x - b.x, a.y - b.y); }
FN Number conjugate(Number a) { return number(a.x, -a.y); }

// a + sign * i * b
FN Number add_turned(Number a, Number b, int sign) {
  return sign > 0 ? number(a.x - b.y, a.y + b.x) : number(a.x + b.y, a.y - b.x);
}

// a * exp(sign * 2 pi i / 8)
FN Number eighth_turn(Slice slice, Number a, int sign) {
  const Number sum = add_turned(a, a, sign);
  return number(M_SQRT1_2 * sum.x, M_SQRT1_2 * sum.y);
}

// An eighth turn in two halves, so that its scaling joins the sum that follows: `slanted` begins
// it, and sums of such numbers are finished as they are added to a, with sign * i or with sign.
FN Number slanted(Number a, int sign) { return add_turned(a, a, sign); }

FN Number add_slanted(Slice slice, Number a, Number b, bool turned, int sign) {
  const double k = sign * M_SQRT1_2;
  return turned ? number(fma(-k, b.y, a.x), fma(k, b.x, a.y))
                : number(fma(k, b.x, a.x), fma(k, b.y, a.y));
}

// a * w, or for a negative sign a * conjugate(w).
FN Number turn(Slice slice, Number a, Factor w, int sign) {
  const double im = sign > 0 ? w.y : -w.y;
  return number(fma(a.x, w.x, -a.y * im), fma(a.x, im, a.y * w.x));
}

FN Number mul_add(Number a, Factor w, Number c) {
  return number(fma(a.x, w.x, fma(-a.y, w.y, c.x)), fma(a.x, w.y, fma(a.y, w.x, c.y)));
}

// Twists lie near 1, and are stored as their distance from it to keep their rounding error out.
FN Number twist_by(Slice slice, Number root, Factor twist) { return mul_add(root, twist, root); }

// The same for an entry that is either a root, or a twist and to remain one.
FN Number twist_entry(Slice slice, Number entry, bool is_twist, Number twist) {
  return mul_add(entry, twist, is_twist ? add(entry, twist) : entry);
}

FN Number squared(Slice slice, Number a) {
  return number(fma(a.x, a.x, -a.y * a.y), (a.x + a.x) * a.y);
}

// a^2 - c and a * b - c
FN Number square_less(Slice slice, Number a, Number c) {
  return number(fma(a.x, a.x, -fma(a.y, a.y, c.x)), fma(a.x + a.x, a.y, -c.y));
}
FN Number product_less(Slice slice, Number a, Number b, Number c) {
  return mul_add(a, b, number(-c.x, -c.y));
}

FN Number scaled(Slice slice, Scalar k, Number a) { return number(k * a.x, k * a.y); }
FN Number add_scaled(Slice slice, Number a, Scalar k, Number b) {
  return number(fma(k, b.x, a.x), fma(k, b.y, a.y));
}
FN Number quartered(Number a) { return scaled(0, 0.25, a); }

// a + sign * b, where b is a sum of multiples of sines. Here those lack a factor of i.
FN Number add_sines(Number a, Number b, int sign) { return add_turned(a, b, sign); }

// What a number is cut into parts as. clang would cut a double in two by way of memory.
#if !NVIDIA
#define Bits uint4
#define AS(Type, a) JOIN(as_, Type)(a)
#define as_Number as_double2
#endif

typedef long2 Cell;

FN Number load(global const Cell *data, size_t at, Stay stay) {
  return as_double2(read16(data + at, stay));
}
FN void store(global Cell *data, size_t at, Number a, Stay stay) {
  write16(data + at, as_long2(a), stay);
}
FN void warm_cell(global const Cell *data, size_t at) { warm(data + at); }

// Between passes every double is below 2^-511, which leaves the top two bits of its exponent free.
// The weights see to that, and the square pass's outermost twists lift numbers enough to square.
#define LIFTS 1

// Those bits of a number's real part can hold a stamp, from 0 to 3.
#define STAMP_BITS 0x60000000u

FN ulong stamp_bits(uint stamp) { return upsample(stamp << 29 & STAMP_BITS, 0u); }

FN Number stamped(Number a, uint stamp) {
  return number(as_double(as_ulong(a.x) | stamp_bits(stamp)), a.y);
}

FN Number unstamped(Number a) { return number(as_double(as_ulong(a.x) & ~stamp_bits(3)), a.y); }

// Has none of STAMP_BITS if `a` has this stamp.
FN uint stamp_difference(Number a, uint stamp) { return as_uint2(a.x).y ^ stamp << 29; }

// ---- Words and weights

typedef int Word;
typedef double Weight;
typedef double StepWeight;

// All words' weights lie between the same two powers of two, and the host keeps them clear of both.
// So a weight takes its exponent from its step, and nothing need be done where a phase wraps.
FN Weight weight_product(Weight a, Weight b, bool wraps, int power) { return a * b; }

FN StepWeight word_weight(Weight first, StepWeight step, bool wraps, int power) {
  const int2 product = as_int2(first * step);
  return as_double((int2)(product.x, with_bits(product.y, as_int2(step).y, 0x7ff00000)));
}

FN Number weigh(Slice slice, Word re, Weight re_weight, Word im, Weight im_weight) {
  return number(re * re_weight, im * im_weight);
}

typedef long Coefficient;

// Unweights one half of `a` and rounds it. `worst` keeps the leading bits of the largest error,
// less its sign, which orders errors as their values do, with NaN on top.
FN Coefficient unweigh(const Number *a, int imaginary, Weight weight, uint *worst) {
  const double value = imaginary ? a->y : a->x, magic = 0x1.8p52;
  const double rounded = fma(value, weight, magic);
  const uint error = as_int2(fma(value, weight, magic - rounded)).y;
  *worst = max(*worst, error + error);
  // A constant's as_int2 would crash Mesa's translator to SPIR-V.
  const int magic_high = as_long(magic) >> 32;
  return upsample(as_int2(rounded).y - magic_high, (uint) as_int2(rounded).x);
}

// A coefficient is low_part + middle_part * 2^low + high_part * 2^width.
FN long low_part(Coefficient c) { return c; }
FN long middle_part(Coefficient c, uint low) { return 0; }
FN long high_part(Coefficient c, uint width) { return 0; }
