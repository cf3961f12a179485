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
  // Corners 0, 2, 1, 3. Written as a swap of two bits, this becomes an instruction Oclgrind lacks.
  return cell(row_of(group), column_of(group, element), 0x3120 >> element % 4 * 4 & 3);
}

// Each slice's table has the roots, then every group's twist. Any inverses follow what they undo.
FN uint twist_start(uint group) { return (1 + OWN_INVERSES) * (ROOTS + group * TWISTS); }
FN Table slice_table(Slice slice, Table tables) {
  return tables + slice * twist_start(ROWS * MIDDLE);
}

// From one point of an outermost butterfly to the next.
#define OUTER_COLUMNS (LENGTH / RADIX_0 / 2)

FN size_t outer_cell(uint group, uint thread, int i) {
  return (size_t) cell_of(group, i / RADIX_0 * THREADS + thread) +
         i % RADIX_0 * (OUTER_COLUMNS * COLUMN_STEP);
}

FN Stay outer_stay(uint group, int i, bool writes) {
  if (MIDDLE > 1 || COUNTING) return BRIEF;
  if (STAMPED ? group < PINNED_ROWS : writes && i % RADIX_0 == 0) return PINNED;
  // The tile's other rows have yet to read their share of the line.
  return STAMPED == 1 && !writes ? USUAL : BRIEF;
}

// A spectrum is kept in its group's own cells, in the order that the threads hold it.
FN uint spectrum_cell(uint group, uint thread, int i) { return cell_of(group, i * UNITS + thread); }

// The unit's i-th root X is i / INNER_RADIX of a turn from its first: some quarter turns from this.
FN Number root_in_quarter(Slice slice, Number first_root, int i) {
  const int steps = 4 * i % INNER_RADIX / 4;
#if INNER_RADIX == 12
  return steps == 0 ? first_root : times(slice, first_root, steps == 1 ? TWELFTH_1 : TWELFTH_2, 1);
#else
  return steps == 0 ? first_root : eighth_turn(slice, first_root, 1);
#endif
}

// (1 + X) * d / 4
FN Correction correction_at(Slice slice, Number d, Number first_root, int i) {
  return correction(slice, d, root_in_quarter(slice, first_root, i), 4 * i / INNER_RADIX);
}

FN void square_unit(Slice slice, Number *v, Number first_root) {
  FOR(i, INNER_RADIX) {
    const Number d = squared(slice, sub(v[2 * i], v[2 * i + 1]));
    const Correction q = correction_at(slice, d, first_root, i);
    FOR(s, 2) v[2 * i + s] = square_less(slice, v[2 * i + s], q);
  }
}

FN void multiply_unit(Slice slice, Number *v, Number first_root, global const Cell *spectrum,
                      uint group, uint thread) {
  FOR(i, INNER_RADIX) {
    Number other[2];
    FOR(s, 2) other[s] = load(spectrum, spectrum_cell(group, thread, 2 * i + s), BRIEF);
    const Number d =
        times(slice, sub(v[2 * i], v[2 * i + 1]), settle(slice, sub(other[0], other[1])), 1);
    const Correction q = correction_at(slice, d, first_root, i);
    FOR(s, 2) v[2 * i + s] = product_less(slice, v[2 * i + s], other[s], q);
  }
}

// Starts loading what the group that will take this one's place needs. The rows of a tile are one
// stretch of memory, of which each of their groups warms its share.
FN void warm_row(global const Cell *data, Table twist, uint group, uint thread) {
  const uint row = group + AHEAD, share = cell(row - row % TILE, 0, 0) + row % TILE * COLUMNS * 4;
  FOR(i, (COLUMNS + THREADS - 1) / THREADS)
    warm_cell(data, share + min(i * THREADS + thread, (uint) COLUMNS - 1) * 4);
  if (thread < TWISTS) warm(twist + AHEAD * (1 + OWN_INVERSES) * TWISTS + thread);
}

// Written into the loop below, this makes clang branch around the stores, and spill.
FN void store_product(Slice slice, global Cell *data, uint group, uint thread, int i, Number a,
                      uint stamp) {
  data += slice_start(slice);
  store_point(data, outer_cell(group, thread, i), a, stamp, outer_stay(group, i, true));
#if MIDDLE == 1 && !STAMPED
  const uint first = i / RADIX_0 * THREADS + thread;
  copy_if_first(data, cell_of(group, first), first / 4, OUTER_COLUMNS, i % RADIX_0, a);
#endif
}

// Transforms a row's products back, and stores them.
FN void finish_row(Slice slice, Number *v, Twiddles *twiddles, global Cell *data, Table roots,
                   Table twist, local Shared *shared, uint group, uint thread, Baton baton) {
  thread = forget(thread, &shared->zero);
  if (OWN_INVERSES) {
    sync_group();
    share_twiddles(slice, shared, thread, roots + ROOTS, twist + TWISTS);
    sync_group();
  }
  outward(slice, v, twiddles, shared, thread, -1);
  FOR(i, POINTS) if (holds_point(thread, i))
    store_product(slice, data, group, thread, i, v[i], baton.after);
}

// MULTIPLY reads the `spectrum` that KEEP writes.
enum { SQUARE, MULTIPLY, KEEP };

FN void square_row(Slice slice, global Cell *data, global Cell *spectrum, uint mode, Table roots,
                   local Shared *shared, uint group, uint thread, Baton baton,
                   global Status *status) {
  Table twist = roots + twist_start(group);

  Number v[POINTS] FRESH;
  load_points(slice, v, data, group, thread);
  // The group's last task may still be using local memory.
  if (RESIDENT) sync_group();
  share_twiddles(slice, shared, thread, roots, twist);
  // The spectrum may replace cells that other threads have just read.
  sync_memory();
  if (ABREAST == 1 || group < LIVE_ROWS)
    await_points(v, data, group, thread, baton.before, status);
  Twiddles twiddles;
  inward(slice, v, &twiddles, shared, thread, 1);
  if (AHEAD > 0 && group + AHEAD < ROWS * MIDDLE)
    warm_row(data + slice_start(slice), twist, group, thread);

  if (computes_unit(thread)) {
    FOR(i, UNIT) v[i] = settle(slice, v[i]);
    const Number first_root = inner_twiddle(slice, shared, thread, 1);
    if (mode == KEEP && holds_unit(thread)) {
      const uint unit = forget(thread, &shared->zero);
      FOR(i, UNIT) store(spectrum, spectrum_cell(group, unit, i), v[i], BRIEF);
    }
    if (mode == MULTIPLY) {
      const uint unit = butterfly_of(INNER, 0, forget(thread, &shared->zero));
      multiply_unit(slice, v, first_root, spectrum, group, unit);
    } else {
      square_unit(slice, v, first_root);
    }
  }
  if (mode == KEEP) return;
  finish_row(slice, v, &twiddles, data, roots, twist, shared, group, thread, baton);
}

#if !FUSED && !defined(RUN)
KERNEL void square(global Cell *data, global Cell *spectrum, uint mode, Table restrict tables) {
  local Shared shared;
  keep_one_copy();
  const Baton none = {0};
  const Slice slice = own_slice();
  square_row(slice, data, spectrum + slice_start(slice), mode, slice_table(slice, tables), &shared,
             sliced_task(), get_local_id(0), none, 0);
}
#endif
