// Exact numbers: Gaussian integers modulo 2^61 - 1 and 2^31 - 1, side by side. README.md lists the
// operations; m61.cl says what settling is. They serve the longest transforms, for which primes.cl
// has too few primes.

#define MOST_UNITS 7
#define SLANTS_UNITS 3

typedef struct { Gauss61 big; Gauss31 small; } Number;
typedef struct __attribute__((aligned(8))) { Factor61 big; Gauss31 twice_small; } Factor;
typedef struct { long big; uint small; } Scalar;

FN Number number(long big_re, long big_im, uint small_re, uint small_im) {
  const Number a = {{big_re, big_im}, {small_re, small_im}};
  return a;
}

FN Number both(Gauss61 big, Gauss31 small) { return number(big.re, big.im, small.re, small.im); }

FN Number settle(Slice slice, Number a) {
  return both(gauss61(settle61(a.big.re), settle61(a.big.im)), a.small);
}

// Takes a settled number.
FN Factor factor(Slice slice, Number a) {
  const Factor w = {{limbs61(a.big.re), limbs61(a.big.im)}, {2 * a.small.re, 2 * a.small.im}};
  return w;
}

FN Number add(Number a, Number b) {
  return number(a.big.re + b.big.re, a.big.im + b.big.im, add31(a.small.re, b.small.re),
                add31(a.small.im, b.small.im));
}

FN Number sub(Number a, Number b) {
  return number(a.big.re - b.big.re, a.big.im - b.big.im, sub31(a.small.re, b.small.re),
                sub31(a.small.im, b.small.im));
}

FN Number conjugate(Number a) { return number(a.big.re, -a.big.im, a.small.re, M31 - a.small.im); }

FN Number add_turned(Number a, Number b, int sign) {
  if (sign > 0)
    return number(a.big.re - b.big.im, a.big.im + b.big.re, sub31(a.small.re, b.small.im),
                  add31(a.small.im, b.small.re));
  return number(a.big.re + b.big.im, a.big.im - b.big.re, add31(a.small.re, b.small.im),
                sub31(a.small.im, b.small.re));
}

// Takes at most three units, and settles. In both fields 1 / sqrt 2 is a power of two.
FN Number eighth_turn(Slice slice, Number a, int sign) {
  const Number sum = add_turned(a, a, sign);
  return number(over_root_two61(sum.big.re), over_root_two61(sum.big.im),
                rotate31(sum.small.re, 15), rotate31(sum.small.im, 15));
}

FN Number slanted(Number a, int sign) { return eighth_turn(0, a, sign); }

FN Number add_slanted(Slice slice, Number a, Number b, bool turned, int sign) {
  return turned ? add_turned(a, b, sign) : sign > 0 ? add(a, b) : sub(a, b);
}

FN Number turn(Slice slice, Number a, Factor w, int sign) {
  return both(turn61(a.big, w.big, sign), turn31(a.small, w.twice_small, sign));
}

FN Number twist_by(Slice slice, Number root, Factor twist) { return turn(slice, root, twist, 1); }
FN Number twist_entry(Slice slice, Number entry, bool is_twist, Number twist) {
  return turn(slice, entry, factor(slice, twist), 1);
}

FN Number square_less(Slice slice, Number a, Number c) {
  const Gauss31 small = squared31(a.small);
  return both(square_less61(a.big, c.big),
              gauss31(sub31(small.re, c.small.re), sub31(small.im, c.small.im)));
}

FN Number squared(Slice slice, Number a) {
  return both(square_less61(settle(slice, a).big, gauss61(0, 0)), squared31(a.small));
}
FN Number product_less(Slice slice, Number a, Number b, Number c) {
  return settle(slice, sub(turn(slice, a, factor(slice, b), 1), c));
}

FN Number scaled(Slice slice, Scalar k, Number a) {
  return number(product61(operand61(a.big.re), limbs61(k.big), 0),
                product61(operand61(a.big.im), limbs61(k.big), 0),
                product31(a.small.re, 2 * k.small), product31(a.small.im, 2 * k.small));
}

FN Number add_scaled(Slice slice, Number a, Scalar k, Number b) {
  return add(a, scaled(slice, k, b));
}

FN Number quartered(Number a) {
  return number(quartered61(a.big.re), quartered61(a.big.im), rotate31(a.small.re, 29),
                rotate31(a.small.im, 29));
}

// Roots of odd order have no imaginary part here, so the sines include their factor of i.
FN Number add_sines(Number a, Number b, int sign) { return sign > 0 ? add(a, b) : sub(a, b); }

// Memory holds CELLS residues modulo 2^61 - 1, and then as many modulo 2^31 - 1.
typedef long2 Cell;

#define LIFTS 0

FN global long *small_cell(global const Cell *data, size_t at) {
  return (global long *) (data + CELLS) + at;
}

FN Number load(global const Cell *data, size_t at, Stay stay) {
  const long2 big = read16(data + at, stay);
  const long small = read8(small_cell(data, at), stay);
  return number(big.x, big.y, (uint) small, (uint) (small >> 32));
}

FN void store(global Cell *data, size_t at, Number a, Stay stay) {
  write16(data + at, (long2)(a.big.re, a.big.im), stay);
  write8(small_cell(data, at), upsample((int) a.small.im, a.small.re), stay);
}

FN void warm_cell(global const Cell *data, size_t at) {
  warm(data + at);
  warm(small_cell(data, at));
}

// ---- Words and weights

typedef long Word;

// Every root of two is a power of two here, so a weight is a rotation in each field.
typedef struct { uint big, small; } Weight;

FN uint rotation_sum(uint a, uint b, uint period) { return min(a + b, a + b - period); }

FN Weight weight_product(Weight a, Weight b, bool wraps, int power) {
  const uint big = wraps ? rotation_sum(a.big, (61 + power) % 61, 61) : a.big;
  const uint small = wraps ? rotation_sum(a.small, (31 + power) % 31, 31) : a.small;
  const Weight product = {rotation_sum(big, b.big, 61), rotation_sum(small, b.small, 31)};
  return product;
}

typedef Weight StepWeight;

FN StepWeight word_weight(Weight first, StepWeight step, bool wraps, int power) {
  return weight_product(first, step, wraps, power);
}

FN long weigh61(Word word, Weight weight) {
  return fold61((long) ((ulong) word << weight.big), word >> (61 - weight.big));
}

FN uint weigh31(Word word, Weight weight) {
  const ulong positive = word + ((long) M31 << 24);
  return rotate31(add31((uint) positive & M31, (uint) (positive >> 31)), weight.small);
}

FN Number weigh(Slice slice, Word re, Weight re_weight, Word im, Weight im_weight) {
  return number(weigh61(re, re_weight), weigh61(im, im_weight), weigh31(re, re_weight),
                weigh31(im, im_weight));
}

// low + high * 2^61
typedef struct { long low; int high; } Coefficient;

// Joins the residues as big + q * (2^61 - 1), where q = 2 * (big - small) modulo 2^31 - 1. `worst`
// keeps the largest |q|, which is 2^30 where a coefficient no longer fits.
FN Coefficient unweigh(const Number *a, int imaginary, Weight weight, uint *worst) {
  const long big = rotate61(imaginary ? a->big.im : a->big.re, weight.big);
  const uint small = rotate31(imaginary ? a->small.im : a->small.re, weight.small);
  const uint difference = sub31(from_long31(big), small);
  const uint twice = add31(difference, difference);
  const int q = (int) (twice > M31 / 2 ? twice - M31 : twice);
  *worst = max(*worst, abs(q));
  const Coefficient c = {big - q, q};
  return c;
}

FN long low_part(Coefficient c) { return c.low; }
FN long middle_part(Coefficient c, uint low) { return 0; }
FN long high_part(Coefficient c, uint width) {
  return (long) ((ulong) (long) c.high << (61 - width));
}
