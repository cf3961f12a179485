// The square pass. A work-group takes one row (or, after the middle pass, one of its MIDDLE
// pieces), transforms along it, squares or multiplies, and transforms back.
//
// Even and odd words are the two halves of complex points, z = even + i * odd. The row's two
// sequences then give a = z(X) and b = even(X) - i * odd(X) at the same roots X, and the square of
// the real number comes out as a^2 - q and b^2 - q, where q = (1 + X) * (a - b)^2 / 4.

// Adjacent groups take the rows that share cache lines.
FN uint row_of(uint group) { return group / (MIDDLE * TILE) * TILE + group % TILE; }
FN uint piece_of(uint group) { return group / TILE % MIDDLE; }

FN uint column_of(uint group, uint element) { return piece_of(group) * (LENGTH / 2) + element / 4; }

FN uint cell_of(uint group, uint element) {
  return cell(row_of(group), column_of(group, element), element % 2 * 2 + element / 2 % 2);
}

// The cell of point i of a thread's outermost butterfly.
FN uint outer_cell(uint group, uint thread, int i) {
  return cell_of(group, i / RADIX_0 * THREADS + thread) + i % RADIX_0 * (LENGTH / RADIX_0 / 2 * COLUMN_STEP);
}

FN Table twist_of(Table twists, uint group) { return twists + group * ((1 + OWN_INVERSES) * TWISTS); }

FN void load_spectrum(Number *v, local Shared *shared, uint group, uint thread, global const Cell *data,
                      Table roots, Table twists) {
  FOR(i, POINTS) if (is_busy(0, i / RADIX_0, thread)) {
    const uint at = outer_cell(group, thread, i);
    v[i] = load(data, MIDDLE == 1 && i == 0 ? after_carry(at, thread / 4) : at);
  }
  share_twiddles(shared, thread, roots, twist_of(twists, group));
  sync_group();
  inward(v, shared, thread, roots, 1);
  if (holds_unit(thread)) FOR(i, UNIT) v[i] = settle(v[i]);
}

FN void store_product(Number *v, local Shared *shared, uint group, uint thread, global Cell *data,
                      Table roots, Table twists) {
  thread = forget(thread, &shared->zero);
  if (OWN_INVERSES) {
    roots += ROOTS;
    sync_group();
    share_twiddles(shared, thread, roots, twist_of(twists, group) + TWISTS);
    sync_group();
  }
  outward(v, shared, thread, roots, -1);
  FOR(i, POINTS) if (is_busy(0, i / RADIX_0, thread)) store(data, outer_cell(group, thread, i), v[i]);
}

// (1 + X) * d / 4 at the unit's i-th root X, which is i / INNER_RADIX of a turn from its first.
FN Number correction(Number d, Number first_root, int i) {
  const int eighths = i * 8 / INNER_RADIX;
  const Number turned = turn(d, factor(eighths % 2 ? eighth_turn(first_root, 1) : first_root), 1);
  const int quarters = eighths / 2;
  return quartered(quarters == 0 ? add(d, turned) : quarters == 2 ? sub(d, turned) : add_turned(d, turned, 2 - quarters));
}

// A spectrum is kept in its group's own cells, in the order that the threads hold it.
FN uint spectrum_cell(uint group, uint thread, int i) { return cell_of(group, i * UNITS + thread); }

// Squares `data`. With KEEP in `mode` it first writes the spectrum, which `multiply` takes, to
// `spectrum`; with STOP too, that is all it does.
#define KEEP 1
#define STOP 2

KERNEL void square(global Cell *data, global Cell *spectrum, Table roots, Table twists, uint mode) {
  local Shared shared;
  const uint group = get_group_id(0), thread = get_local_id(0);
  Number v[POINTS];
  load_spectrum(v, &shared, group, thread, data, roots, twists);
  if (mode & KEEP && holds_unit(thread)) FOR(i, UNIT) store(spectrum, spectrum_cell(group, thread, i), v[i]);
  if (mode & STOP) return;
  if (holds_unit(thread)) {
    const Number first_root = inner_twiddle(&shared, thread, roots, 1);
    FOR(i, INNER_RADIX) {
      const Number q = correction(squared(sub(v[2 * i], v[2 * i + 1])), first_root, i);
      FOR(s, 2) v[2 * i + s] = square_less(v[2 * i + s], q);
    }
  }
  store_product(v, &shared, group, thread, data, roots, twists);
}

KERNEL void multiply(global Cell *data, global const Cell *spectrum, Table roots, Table twists) {
  local Shared shared;
  const uint group = get_group_id(0), thread = get_local_id(0);
  Number v[POINTS];
  load_spectrum(v, &shared, group, thread, data, roots, twists);
  if (holds_unit(thread)) {
    const Number first_root = inner_twiddle(&shared, thread, roots, 1);
    FOR(i, INNER_RADIX) {
      Number other[2];
      FOR(s, 2) other[s] = load(spectrum, spectrum_cell(group, thread, 2 * i + s));
      const Number d = turn(sub(v[2 * i], v[2 * i + 1]), factor(settle(sub(other[0], other[1]))), 1);
      const Number q = correction(d, first_root, i);
      FOR(s, 2) v[2 * i + s] = product_less(v[2 * i + s], other[s], q);
    }
  }
  store_product(v, &shared, group, thread, data, roots, twists);
}
