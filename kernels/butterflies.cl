// Small transforms in registers: dftR turns v[j] into the sum of v[k] * exp(sign * 2 pi i j k / R).
// They take settled numbers and leave sums of at most MOST_UNITS units, which is five or more.
// Between the two, a sum that is still to be settled or scaled may reach ten units if that is five.

// `a` as a part of a sum that would otherwise come to `units`.
FN Number settle_for(Slice slice, int units, Number a) {
  return units > MOST_UNITS ? settle(slice, a) : a;
}

FN void dft1(Slice slice, Number *v, int sign) {}

FN void dft2(Slice slice, Number *v, int sign) {
  const Number sum = add(v[0], v[1]);
  v[1] = sub(v[0], v[1]);
  v[0] = sum;
}

// How a term is still to be multiplied: by i, or by the rest of an eighth turn, or both.
enum { TURNED = 1, SLANTED = 2, DOUBLE = 4 };

// a + b and a - b, for b as `owed` describes.
FN void pair(Slice slice, Number *sum, Number *difference, Number a, Number b, int owed, int sign) {
  const int way = owed & TURNED ? sign : 1;
  if (owed & SLANTED) {
    *sum = add_slanted(slice, a, b, owed & TURNED, way);
    *difference = add_slanted(slice, a, b, owed & TURNED, -way);
  } else {
    *sum = owed & TURNED ? add_turned(a, b, way) : add(a, b);
    *difference = owed & TURNED ? add_turned(a, b, -way) : sub(a, b);
  }
}

// Transforms a, b, c, d into every `step`th place of v. `c_owes` describes c. If `odds` is SLANTED,
// then b and d are, and d is to be turned. If it is DOUBLE, all four are sums of two.
FN void four(Slice slice, Number *v, int step, Number a, Number b, Number c, Number d, int c_owes,
             int odds, int sign) {
  const bool slanted_odds = odds == SLANTED;
  Number even_sum, even_difference, odd_sum, odd_difference;
  pair(slice, &odd_sum, &odd_difference, b, d, slanted_odds ? TURNED : 0, sign);
  if (odds == DOUBLE)
    odd_sum = settle(slice, odd_sum), odd_difference = settle(slice, odd_difference);
  // Where one instruction ADDS_THREE numbers, c is best added last, to each result.
  if (ADDS_THREE) even_sum = even_difference = a;
  else pair(slice, &even_sum, &even_difference, a, c, c_owes, sign);
  pair(slice, v, v + 2 * step, even_sum, odd_sum, slanted_odds ? SLANTED : 0, sign);
  pair(slice, v + step, v + 3 * step, even_difference, odd_difference,
       slanted_odds ? SLANTED | TURNED : TURNED, sign);
  if (ADDS_THREE) FOR(i, 4) {
    pair(slice, &even_sum, &even_difference, kept(v[i * step]), c, c_owes, sign);
    v[i * step] = i % 2 ? even_difference : even_sum;
  }
}

FN void dft4(Slice slice, Number *v, int sign) {
  four(slice, v, 1, v[0], v[1], v[2], v[3], 0, 0, sign);
}

FN void dft8(Slice slice, Number *v, int sign) {
  Number s[4], d[4];
  FOR(i, 4) {
    s[i] = add(v[i], v[i + 4]);
    d[i] = sub(v[i], v[i + 4]);
  }
  four(slice, v, 2, s[0], s[1], s[2], s[3], 0, DOUBLE, sign);
  four(slice, v + 1, 2, d[0], slanted(d[1], sign), d[2], slanted(d[3], sign), TURNED, SLANTED,
       sign);
}

FN void dft16(Slice slice, Number *v, int sign) {
  // One, three and nine sixteenths of a turn.
  const Factor w1 = factor(slice, SIXTEENTH_1), w3 = factor(slice, SIXTEENTH_3);
  const Factor w9 = factor(slice, SIXTEENTH_9);
  Number u[16];
  FOR(i, 4) four(slice, u + 4 * i, 1, v[i], v[i + 4], v[i + 8], v[i + 12], 0, 0, sign);
  FOR(i, 16) {
    const bool is_turned = (i & 5) == 5, is_slanted_alone = i == 9 || i == 11 || i == 14;
    if (!is_turned && !(is_slanted_alone && SLANTS_UNITS >= 4)) u[i] = settle(slice, u[i]);
  }
  four(slice, v, 4, u[0], u[4], u[8], u[12], 0, 0, sign);
  four(slice, v + 1, 4, u[1], turn(slice, u[5], w1, sign), slanted(u[9], sign),
       turn(slice, u[13], w3, sign), SLANTED, 0, sign);
  four(slice, v + 2, 4, u[2], slanted(u[6], sign), u[10], slanted(u[14], sign), TURNED, SLANTED,
       sign);
  four(slice, v + 3, 4, u[3], turn(slice, u[7], w3, sign), slanted(u[11], sign),
       turn(slice, u[15], w9, sign), SLANTED | TURNED, 0, sign);
}

// An odd radix, from the sums and differences of opposite points.
#define ODD(R) \
  FN void dft##R(Slice slice, Number *v, int sign) { \
    const Scalar cosines[R] = {COSINES_##R}, sines[R] = {SINES_##R}; \
    const Number first = v[0]; \
    Number sums[R / 2], differences[R / 2]; \
    FOR(k, R / 2) { \
      sums[k] = add(v[k + 1], v[R - 1 - k]); \
      differences[k] = sub(v[k + 1], v[R - 1 - k]); \
      v[0] = add(k > 0 && k % 2 == 0 ? settle_for(slice, R, v[0]) : v[0], sums[k]); \
    } \
    FOR(j, R / 2) { \
      Sum even = sum_from(first), odd = sum_from_scaled(slice, sines[j + 1], differences[0]); \
      FOR(k, R / 2) { \
        const int angle = (j + 1) * (k + 1) % R; \
        even = add_scaled(slice, even, cosines[angle], sums[k]); \
        if (k > 0 && angle > 0) odd = add_scaled(slice, odd, sines[angle], differences[k]); \
      } \
      v[j + 1] = add_sines(total(slice, even), total(slice, odd), sign); \
      v[R - 1 - j] = add_sines(total(slice, even), total(slice, odd), -sign); \
    } \
  }

// R = A * B with no common factor needs no twiddles, only Good and Thomas's order of points.
#define COPRIME(R, A, B) \
  FN void dft##R(Slice slice, Number *v, int sign) { \
    Number rows[A][B]; \
    FOR(a, A) { \
      FOR(b, B) rows[a][b] = v[(B * a + A * b) % R]; \
      dft##B(slice, rows[a], sign); \
    } \
    FOR(b, B) { \
      Number column[A]; \
      FOR(a, A) column[a] = settle_for(slice, a == 0 && A == 2 ? B + 1 : R, rows[a][b]); \
      dft##A(slice, column, sign); \
      FOR(a, A) v[b + B * a] = column[(b + B * a) % A]; \
    } \
  }

#if HALVES

// R = 3 * A. Radix 3's cosine is minus a half. Where halving takes any sum and leaves one unit, radix
// 3 best comes last: it then has only one point in three to settle.
#define THRICE(R, A) \
  FN void dft##R(Slice slice, Number *v, int sign) { \
    const Scalar sines[3] = {SINES_3}; \
    Number columns[3][A]; \
    FOR(b, 3) { \
      FOR(a, A) columns[b][a] = v[(3 * a + A * b) % R]; \
      dft##A(slice, columns[b], sign); \
    } \
    FOR(a, A) { \
      const Number first = settle_for(slice, A + 2, columns[0][a]); \
      const Number half_sum = halved(slice, add(columns[1][a], columns[2][a])); \
      const Number even = sub(first, half_sum); \
      const Number odd = scaled(slice, sines[1], sub(columns[1][a], columns[2][a])); \
      const Number row[3] = {add(first, add(half_sum, half_sum)), add_sines(even, odd, sign), \
                             add_sines(even, odd, -sign)}; \
      FOR(b, 3) v[a + A * b] = row[(a + A * b) % 3]; \
    } \
  }

#else
#define THRICE(R, A) COPRIME(R, A, 3)
#endif

// The host lists the ones that this program uses.
BUTTERFLIES
