// The operations that primes.cl makes cheaper by reducing late, for the number types that gain
// nothing by that.

#define ADDS_THREE 0
#define HALVES 0

FN Number kept(Number a) { return a; }

FN Number times(Slice slice, Number a, Number b, int sign) {
  return turn(slice, a, factor(slice, b), sign);
}

typedef Number Sum;

FN Sum sum_from(Number a) { return a; }
FN Sum sum_from_scaled(Slice slice, Scalar k, Number a) { return scaled(slice, k, a); }
FN Number total(Slice slice, Sum s) { return s; }

typedef Number Correction;

FN Correction correction(Slice slice, Number d, Number root, int quarters) {
  const Number turned = times(slice, d, root, 1);
  return quartered(quarters == 0   ? add(d, turned)
                   : quarters == 2 ? sub(d, turned)
                                   : add_turned(d, turned, 2 - quarters));
}

#define FOLDS_WEIGHTS 0

FN Number weighted(Slice slice, Number a, Weight weight) { return a; }
