// The hand-over: carries go from one column's group to the next inside a launch.
//
// Groups take their tickets in the order that they start, so none waits for one that has not. The
// ring of columns is cut into SEGMENTS, and tickets go to each in turn, so that a group's neighbour
// is well ahead of it. A segment's head has no neighbour and only sends. Its column is done again
// by the tail of the segment before.
//
// So that the tail cannot overwrite what the head has yet to read, the head reads a spare copy. A
// copy's stamp could be stale, so with stamps the head reads the column and then releases it.
//
// A mailbox slot holds an int or EMPTY: the value is its own flag, so nothing else needs ordering.

#define TICKETS (COLUMNS + SEGMENTS)

FN bool is_head(uint ticket) { return ticket < SEGMENTS; }
FN bool is_tail(uint ticket) { return ticket >= COLUMNS; }

// The last tail has COLUMNS here, and does column 0.
FN uint ring_place(uint ticket) {
  return ticket % SEGMENTS * SEGMENT + ticket / SEGMENTS;
}

#define EMPTY INT_MIN
#define SLOTS (1 + WIDE_CARRY)

FN global int *slot(global Status *status, uint column, uint index, int part) {
  // Mesa 22.3 miscompiles a cast straight from Status to int.
  global int *mailbox = (global int *) ((global char *) status + sizeof(Status) + LEDGER_BYTES);
  return mailbox + column * SLOTS * WIDTH + index + part * WIDTH;
}

FN global int *release_slot(global Status *status, uint segment, uint thread) {
  return slot(status, COLUMNS, segment * UNITS + thread, 0);
}

FN void send(uint ticket, uint thread, const long *carries, global Status *status) {
  FOR(chain, INNER_RADIX) FOR(part, SLOTS) {
    const long carry = carries[chain];
    const int value = WIDE_CARRY == 0 ? (int) carry
                      : part == 0     ? (int) carry & INT_MAX
                                      : (int) (carry >> 31);
    post(slot(status, ring_place(ticket), thread, part) + chain * UNITS, max(value, EMPTY + 1));
  }
  if (STAMPED == 1 && is_head(ticket)) post(release_slot(status, ticket, thread), 0);
}

// What a thread has had from its slots so far.
typedef struct { int of[INNER_RADIX][SLOTS], release; } Mail;

FN Mail no_mail(uint ticket) {
  Mail mail;
  FOR(chain, INNER_RADIX) FOR(part, SLOTS) mail.of[chain][part] = EMPTY;
  mail.release = STAMPED == 1 && is_tail(ticket) ? EMPTY : 0;
  return mail;
}

// Adds what has come. A slot is emptied as it is read, and so before the next post to it.
FN Mail collect(uint ticket, uint thread, Mail mail, global Status *status) {
  // Column 0 follows the last column of the point before, and point 0 follows the last.
  const uint place = ring_place(ticket), before = (unit_frequency(thread) + UNITS - 1) % UNITS;
  const bool wraps = place == COLUMNS && thread == 0;
  global int *first = slot(status, place - 1, place == COLUMNS ? unit_of(before) : thread, 0) -
                      (wraps ? UNITS : 0);
  int found[INNER_RADIX][SLOTS];
  FOR(chain, INNER_RADIX) FOR(part, SLOTS) {
    global int *mine = first + (chain == 0 && wraps ? WIDTH : chain * UNITS) + part * WIDTH;
    found[chain][part] = atomic_xchg(mine, EMPTY);
  }
  if (STAMPED == 1 && mail.release == EMPTY)
    mail.release = atomic_xchg(release_slot(status, (ticket + 1) % SEGMENTS, thread), EMPTY);
  FOR(chain, INNER_RADIX) FOR(part, SLOTS)
    mail.of[chain][part] = max(mail.of[chain][part], found[chain][part]);
  return mail;
}

FN void receive(uint ticket, uint thread, Mail mail, long *carries, global Status *status) {
  for (uint tries = 1;; ++tries) {
    int least = mail.release;
    FOR(chain, INNER_RADIX) FOR(part, SLOTS) least = min(least, mail.of[chain][part]);
    if (least != EMPTY || gives_up(tries, status)) break;
    mail = collect(ticket, thread, mail, status);
  }
  FOR(chain, INNER_RADIX)
    carries[chain] = mail.of[chain][0] + (WIDE_CARRY ? mail.of[chain][SLOTS - 1] * (1L << 31) : 0);
}
