// Numbers as complex doubles. ntt.cl offers the same operations on exact numbers.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
// Every rounding is the one written here, so round-off is the same on every device.
#pragma OPENCL FP_CONTRACT OFF

typedef double2 Number;
typedef double2 Factor;  // a Number made ready to multiply by
typedef double Scalar;

FN Number number(double re, double im) { return (double2)(re, im); }

// Only exact numbers grow as they are added, and need settling.
FN Number settle(Number a) { return a; }
FN Factor factor(Number a) { return a; }

FN Number add(Number a, Number b) { return number(a.x + b.x, a.y + b.y); }
FN Number sub(Number a, Number b) { return number(a.x - b.x, a.y - b.y); }
FN Number conjugate(Number a) { return number(a.x, -a.y); }

// a + sign * i * b
FN Number add_turned(Number a, Number b, int sign) {
  return sign > 0 ? number(a.x - b.y, a.y + b.x) : number(a.x + b.y, a.y - b.x);
}

// a * exp(sign * 2 pi i / 8)
FN Number eighth_turn(Number a, int sign) {
  const Number sum = add_turned(a, a, sign);
  return number(M_SQRT1_2 * sum.x, M_SQRT1_2 * sum.y);
}

// a * w, or for a negative sign a * conjugate(w).
FN Number turn(Number a, Factor w, int sign) {
  const double im = sign > 0 ? w.y : -w.y;
  return number(fma(a.x, w.x, -a.y * im), fma(a.x, im, a.y * w.x));
}

FN Number mul_add(Number a, Factor w, Number c) {
  return number(fma(a.x, w.x, fma(-a.y, w.y, c.x)), fma(a.x, w.y, fma(a.y, w.x, c.y)));
}

// Twists lie near 1, and are stored as their distance from it to keep their rounding error out.
FN Number twist_by(Number root, Factor twist) { return mul_add(root, twist, root); }

FN Number squared(Number a) { return number(fma(a.x, a.x, -a.y * a.y), (a.x + a.x) * a.y); }

// a^2 - c and a * b - c
FN Number square_less(Number a, Number c) {
  return number(fma(a.x, a.x, -fma(a.y, a.y, c.x)), fma(a.x + a.x, a.y, -c.y));
}
FN Number product_less(Number a, Number b, Number c) { return mul_add(a, b, number(-c.x, -c.y)); }

FN Number scaled(Scalar k, Number a) { return number(k * a.x, k * a.y); }
FN Number add_scaled(Number a, Scalar k, Number b) { return number(fma(k, b.x, a.x), fma(k, b.y, a.y)); }
FN Number quartered(Number a) { return scaled(0.25, a); }

// a + sign * b, where b is a sum of multiples of sines. Here those lack a factor of i.
FN Number add_sines(Number a, Number b, int sign) { return add_turned(a, b, sign); }

typedef double2 Cell;

FN Number load(global const Cell *data, uint at) {
#if NVIDIA && X_LOAD
  double re, im;
#if X_LOAD == 1
  __asm__ volatile("ld.global.L1::no_allocate.v2.f64 {%0, %1}, [%2];" : "=d"(re), "=d"(im) : "l"(data + at));
#elif X_LOAD == 2
  __asm__ volatile("ld.global.cg.v2.f64 {%0, %1}, [%2];" : "=d"(re), "=d"(im) : "l"(data + at));
#elif X_LOAD == 3
  __asm__ volatile("ld.global.L1::no_allocate.L2::128B.v2.f64 {%0, %1}, [%2];" : "=d"(re), "=d"(im) : "l"(data + at));
#else
  __asm__ volatile("ld.global.cs.v2.f64 {%0, %1}, [%2];" : "=d"(re), "=d"(im) : "l"(data + at));
#endif
  return number(re, im);
#else
  return data[at];
#endif
}
FN void store(global Cell *data, uint at, Number a) {
#if NVIDIA && X_STORE == 1
  __asm__ volatile("st.global.L1::no_allocate.v2.f64 [%2], {%0, %1};" :: "d"(a.x), "d"(a.y), "l"(data + at));
#elif NVIDIA && X_STORE == 2
  __asm__ volatile("st.global.cg.v2.f64 [%2], {%0, %1};" :: "d"(a.x), "d"(a.y), "l"(data + at));
#else
  data[at] = a;
#endif
}

// ---- Words and weights

typedef int Word;
typedef double Weight;

FN Weight weight_product(Weight a, Weight b) { return a * b; }
FN Weight weight_halved(Weight a) { return 0.5 * a; }
FN Weight weight_doubled(Weight a) { return 2 * a; }

FN Number weigh(Word re, Weight re_weight, Word im, Weight im_weight) {
  return number(re * re_weight, im * im_weight);
}

typedef long Coefficient;

// Unweights one half of `a` and rounds it. `worst` keeps the upper half of the largest error's
// bits, which orders errors as their values do, with NaN on top.
FN Coefficient unweigh(Number a, int imaginary, Weight weight, uint *worst) {
  const double value = imaginary ? a.y : a.x, magic = 0x1.8p52;
  const double rounded = fma(value, weight, magic);
#if !X_NOWATCH
  *worst = max(*worst, (uint) (as_long(fma(value, weight, magic - rounded)) >> 32) & 0x7fffffffu);
#endif
  return as_long(rounded) - as_long(magic);
}

// A coefficient is low_part + high_part * 2^width.
FN long low_part(Coefficient c) { return c; }
FN long high_part(Coefficient c, uint width) { return 0; }
