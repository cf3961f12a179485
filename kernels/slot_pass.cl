// The square pass for slots. It starts from a slot or from a number between passes, and either
// keeps the spectrum in a slot, or multiplies it by one and transforms it back.

#define NO_SLOT 0xffffffffu

// The unit's i-th root, which is i / INNER_RADIX of a turn from its first.
FN Number root_at(Slice slice, Number first_root, int i) {
  const int quarters = 4 * i / INNER_RADIX;
  const Number root = root_in_quarter(slice, first_root, i), zero[1] = {0};
  return quarters == 0   ? root
         : quarters == 2 ? sub(zero[0], root)
                         : add_turned(zero[0], root, 2 - quarters);
}

FN void load_pair(Number *v, global const Number *slot, uint thread, int i) {
  FOR(s, 2) v[s] = slot[slot_cell(i * UNITS + butterfly_of(INNER, 0, thread), s)];
}

// A spectrum that is multiplied by NO_SLOT is a sum of products already. Keeping anything in the
// last slot fills that with the roots.
KERNEL void slot_pass(global Cell *data, uint from, uint by, uint to, Strips strips,
                      Table restrict tables, global Number *bank_0, global Number *bank_1,
                      global Number *bank_2, global Number *bank_3) {
  local Shared shared;
  keep_one_copy();
  const Slice slice = own_slice();
  const uint group = sliced_task(), thread = get_local_id(0), bank = group / strips.tasks;
  global Number *strip = (bank == 0 ? bank_0 : bank == 1 ? bank_1 : bank == 2 ? bank_2 : bank_3) +
                         strip_start(slice, strips, group % strips.tasks);
  Table roots = slice_table(slice, tables), twist = roots + twist_start(group);

  Number v[POINTS];
  if (from == NO_SLOT) load_points(slice, v, data, group, thread);
  else if (computes_unit(thread))
    FOR(i, INNER_RADIX) load_pair(v + 2 * i, strip + from * strips.cells, thread, i);
  share_twiddles(slice, &shared, thread, roots, twist);
  // The row may replace cells that other threads have just read.
  sync_memory();
  Twiddles twiddles;
  if (from == NO_SLOT) inward(slice, v, &twiddles, &shared, thread, 1);

  if (computes_unit(thread)) {
    if (from == NO_SLOT) FOR(i, UNIT) v[i] = settle(slice, v[i]);
    else if (KEEPS_TWIDDLES) find_twiddles(slice, &twiddles, &shared, thread);
    const Number first_root = inner_twiddle(slice, &shared, thread, 1);
    if (to == strips.slots - 1) FOR(i, INNER_RADIX)
      v[2 * i] = settle(slice, root_at(slice, first_root, i));
    if (to != NO_SLOT && holds_unit(thread))
      FOR(i, UNIT) strip[to * strips.cells + slot_cell(i / 2 * UNITS + thread, i % 2)] = v[i];
    if (by != NO_SLOT) FOR(i, INNER_RADIX) {
      Number other[2];
      load_pair(other, strip + by * strips.cells, thread, i);
      multiply_pair(slice, v + 2 * i, other, root_at(slice, first_root, i));
    }
  }
  if (to != NO_SLOT) return;
  const Baton none = {0};
  finish_row(slice, v, &twiddles, data, roots, twist, &shared, group, thread, none);
}
