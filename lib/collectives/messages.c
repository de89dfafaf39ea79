/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/collectives/messages.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "lib/collectives/failure.h"
#include "lib/collectives/links.h"

_Static_assert(OUTBOXES >= MESSAGE_BUFFERS, "each fragment in flight needs an outbox");

/* Each fragment starts with this. */
struct envelope {
  uint64_t length;
  uint64_t tag;
};

struct transfer {
  TAILQ_ENTRY(transfer) place;
  struct ualink_transfer report;
  char* data;
  size_t room;
  size_t done;     /* bytes of the message that have been sent or read */
  bool began;      /* of a send; an empty message has a fragment too */
  bool unexpected; /* no receive wants it yet, and `data` follows this structure */
};
TAILQ_HEAD(transfers, transfer);

struct mailbox {
  struct transfers sends;
  uint64_t fragments_sent;
  uint64_t fragments_read;
  uint32_t receives;         /* that name this rank, and have no message yet */
  struct transfer* arriving; /* the message that is partly read */
};

struct mailboxes {
  struct transfers receives; /* that have no message yet */
  struct transfers matched;  /* receives that are some mailbox's `arriving` */
  struct transfers unexpected;
  struct transfers finished;
  uint32_t receives_from_any;
  size_t unexpected_bytes;
  size_t unreported;
  uint64_t moves; /* fragments sent and read */
  struct mailbox of[];
};

struct mailboxes* mailboxes_create(uint32_t ranks) {
  struct mailboxes* made = calloc(1, sizeof(*made) + ranks * sizeof(made->of[0]));
  if (!made) return NULL;
  TAILQ_INIT(&made->receives);
  TAILQ_INIT(&made->matched);
  TAILQ_INIT(&made->unexpected);
  TAILQ_INIT(&made->finished);
  for (uint32_t rank = 0; rank < ranks; ++rank) TAILQ_INIT(&made->of[rank].sends);
  return made;
}

static void free_transfers(struct transfers* list) {
  for (struct transfer *transfer = TAILQ_FIRST(list), *next; transfer; transfer = next) {
    next = TAILQ_NEXT(transfer, place);
    free(transfer);
  }
}

void mailboxes_close(struct mailboxes* mailboxes, uint32_t ranks) {
  if (!mailboxes) return;
  free_transfers(&mailboxes->receives);
  free_transfers(&mailboxes->matched);
  free_transfers(&mailboxes->unexpected);
  free_transfers(&mailboxes->finished);
  for (uint32_t rank = 0; rank < ranks; ++rank) free_transfers(&mailboxes->of[rank].sends);
  free(mailboxes);
}

static void move_transfer(struct transfer* transfer, struct transfers* from, struct transfers* to) {
  TAILQ_REMOVE(from, transfer, place);
  TAILQ_INSERT_TAIL(to, transfer, place);
}

static size_t next_fragment_bytes(const struct ualink_group* group,
                                  const struct transfer* transfer) {
  return least(group->buffer_bytes - sizeof(struct envelope),
               transfer->report.length - transfer->done);
}

static bool is_all_sent(const struct transfer* send) {
  return send->began && send->done == send->report.length;
}

/* False if the rank has no room for it yet. */
static bool send_fragment(struct ualink_group* group, uint32_t rank, struct transfer* send) {
  struct mailbox* mailbox = &group->mailboxes->of[rank];
  const uint32_t buffer = mailbox->fragments_sent % MESSAGE_BUFFERS;
  const uint64_t read = read_word(&flags_of(group, rank)->fragments_read);
  if (mailbox->fragments_sent - read >= MESSAGE_BUFFERS ||
      group->message_links->to[rank].unfinished[buffer] > 0) {
    return false;
  }
  const struct envelope envelope = {send->report.length, send->report.tag};
  const size_t bytes = next_fragment_bytes(group, send);
  char* outbox = links_outbox(group->message_links, buffer, rank);
  memcpy(outbox, &envelope, sizeof(envelope));
  if (bytes > 0) memcpy(outbox + sizeof(envelope), send->data + send->done, bytes);
  const struct delivery delivery = {
      .outbox = buffer,
      .data = outbox,
      .length = sizeof(envelope) + bytes,
      .offset = buffer_offset(group, STEP_BUFFERS + buffer, group->rank),
      .flag_offset = flags_offset(group->rank) + offsetof(struct peer_flags, fragments) +
                     buffer * sizeof(uint64_t),
      .flag = ++mailbox->fragments_sent};
  links_deliver(group->message_links, rank, &delivery);
  send->began = true;
  send->done += bytes;
  ++group->mailboxes->moves;
  return true;
}

static void advance_sends(struct ualink_group* group, uint32_t rank) {
  struct transfers* sends = &group->mailboxes->of[rank].sends;
  const struct link* link = &group->message_links->to[rank];
  for (struct transfer* send; (send = TAILQ_FIRST(sends)) && group_failure(group) == 0;) {
    if (!is_all_sent(send)) {
      if (!send_fragment(group, rank, send)) return;
      continue;
    }
    for (size_t outbox = 0; outbox < OUTBOXES; ++outbox) {
      if (link->unfinished[outbox] > 0) return;
    }
    move_transfer(send, sends, &group->mailboxes->finished);
  }
}

/* The oldest in the list with this tag, where either rank may be UALINK_ANY_RANK. */
static struct transfer* find_match(struct transfers* list, uint32_t rank, uint32_t tag) {
  struct transfer* transfer;
  TAILQ_FOREACH(transfer, list, place) {
    const uint32_t other = transfer->report.rank;
    if (transfer->report.tag != tag) continue;
    if (other == rank || other == UALINK_ANY_RANK || rank == UALINK_ANY_RANK) break;
  }
  return transfer;
}

static uint32_t* receive_count(struct mailboxes* mailboxes, uint32_t from) {
  return from == UALINK_ANY_RANK ? &mailboxes->receives_from_any : &mailboxes->of[from].receives;
}

static struct transfer* set_aside(struct ualink_group* group, uint64_t length) {
  struct mailboxes* mailboxes = group->mailboxes;
  const size_t size = sizeof(struct transfer) + length;
  const bool fits = length <= UALINK_MAX_UNEXPECTED_BYTES &&
                    mailboxes->unexpected_bytes + size <= UALINK_MAX_UNEXPECTED_BYTES;
  struct transfer* message = fits ? malloc(size) : NULL;
  if (!message) {
    group_fail(group, FAILURE_LOST, group->rank, fits ? -ENOMEM : -ENOBUFS);
    return NULL;
  }
  *message = (struct transfer){.data = (char*)(message + 1), .room = length, .unexpected = true};
  mailboxes->unexpected_bytes += size;
  TAILQ_INSERT_TAIL(&mailboxes->unexpected, message, place);
  return message;
}

/* Where a new message goes, or NULL if it is to wait. */
static struct transfer* open_message(struct ualink_group* group, uint32_t rank,
                                     struct envelope envelope) {
  struct mailboxes* mailboxes = group->mailboxes;
  struct transfer* transfer = find_match(&mailboxes->receives, rank, envelope.tag);
  if (transfer) {
    --*receive_count(mailboxes, transfer->report.rank);
    move_transfer(transfer, &mailboxes->receives, &mailboxes->matched);
  } else if (mailboxes->of[rank].receives + mailboxes->receives_from_any > 0) {
    transfer = set_aside(group, envelope.length);
  }
  if (!transfer) return NULL;
  transfer->report.length = envelope.length;
  transfer->report.rank = rank;
  transfer->report.tag = envelope.tag;
  return transfer;
}

static void fill_receive(struct mailboxes* mailboxes, struct transfer* receive, const char* data,
                         size_t bytes) {
  if (receive->done < receive->room) {
    memcpy(receive->data + receive->done, data, least(bytes, receive->room - receive->done));
  }
  receive->done += bytes;
  if (receive->done < receive->report.length) return;
  struct mailbox* mailbox = &mailboxes->of[receive->report.rank];
  if (mailbox->arriving == receive) mailbox->arriving = NULL;
  if (!receive->unexpected) move_transfer(receive, &mailboxes->matched, &mailboxes->finished);
}

static void advance_receives(struct ualink_group* group, uint32_t rank) {
  struct mailbox* mailbox = &group->mailboxes->of[rank];
  const uint64_t read_before = mailbox->fragments_read;
  for (;; ++mailbox->fragments_read, ++group->mailboxes->moves) {
    const uint32_t buffer = mailbox->fragments_read % MESSAGE_BUFFERS;
    if (read_word(&flags_of(group, rank)->fragments[buffer]) != mailbox->fragments_read + 1) break;
    const struct envelope* envelope = (const void*)buffer_of(group, STEP_BUFFERS + buffer, rank);
    if (!mailbox->arriving && !(mailbox->arriving = open_message(group, rank, *envelope))) break;
    fill_receive(group->mailboxes, mailbox->arriving, (const char*)(envelope + 1),
                 next_fragment_bytes(group, mailbox->arriving));
  }
  if (mailbox->fragments_read == read_before) return;
  links_notify(group->message_links, rank,
               flags_offset(group->rank) + offsetof(struct peer_flags, fragments_read),
               mailbox->fragments_read);
}

/* Whether a transfer cannot end unless this very rank does something. */
static bool depends_on(const struct mailbox* mailbox) {
  const struct transfer* send = TAILQ_FIRST(&mailbox->sends);
  return (send && !is_all_sent(send)) || mailbox->receives > 0 ||
         (mailbox->arriving && !mailbox->arriving->unexpected);
}

static void advance_transfers(struct ualink_group* group, bool probes) {
  struct links* links = group->message_links;
  links_flush(links, 0);
  bool any_lives = false;
  for (uint32_t distance = 1; distance < group->ranks && group_failure(group) == 0; ++distance) {
    const uint32_t rank = rank_after(group, distance);
    /* Read first: all that a rank sent before it ended is in the window by now. */
    const struct link link = links->to[rank];
    advance_sends(group, rank);
    advance_receives(group, rank);
    any_lives |= link.failure == 0;
    const bool needed = depends_on(&group->mailboxes->of[rank]);
    if (!needed && group->mailboxes->receives_from_any == 0) continue;
    const bool is_last = distance + 1 == group->ranks;
    if (needed || link.has_failed || (is_last && !any_lives)) {
      group_adopt_failure(group, link.failure);
    }
    if (probes) links_probe(links, rank);
  }
  /* Leaves the completions for the next turn, which they bring about. */
  ualink_queue_submit(links->queue, 0, 0);
}

static int new_transfer(struct ualink_group* group, const void* data, size_t length,
                        struct ualink_transfer report, struct transfer** transfer) {
  if ((!data && length > 0) || report.rank == group->rank || group->ranks == 1) return -EINVAL;
  const int result = group_check(group);
  if (result != 0) return result;
  if (!(*transfer = malloc(sizeof(**transfer)))) return -ENOMEM;
  **transfer = (struct transfer){.report = report, .data = (char*)data, .room = length};
  ++group->mailboxes->unreported;
  return 0;
}

int ualink_start_send(struct ualink_group* group, const void* data, size_t length, uint32_t to,
                      uint32_t tag, uint64_t user_data) {
  if (to >= group->ranks) return -EINVAL;
  struct transfer* send;
  const int result = new_transfer(group, data, length,
                                  (struct ualink_transfer){user_data, length, to, tag}, &send);
  if (result != 0) return result;
  TAILQ_INSERT_TAIL(&group->mailboxes->of[to].sends, send, place);
  advance_transfers(group, false);
  return 0;
}

int ualink_start_receive(struct ualink_group* group, void* data, size_t length, uint32_t from,
                         uint32_t tag, uint64_t user_data) {
  if (from >= group->ranks && from != UALINK_ANY_RANK) return -EINVAL;
  struct mailboxes* mailboxes = group->mailboxes;
  struct transfer* receive;
  const int result = new_transfer(group, data, length,
                                  (struct ualink_transfer){user_data, 0, from, tag}, &receive);
  if (result != 0) return result;
  struct transfer* message = find_match(&mailboxes->unexpected, from, tag);
  if (!message) {
    TAILQ_INSERT_TAIL(&mailboxes->receives, receive, place);
    ++*receive_count(mailboxes, from);
    return 0;
  }

  /* The receive takes over what has come, and the rest goes straight to it. */
  struct mailbox* mailbox = &mailboxes->of[message->report.rank];
  if (mailbox->arriving == message) mailbox->arriving = receive;
  receive->report.rank = message->report.rank;
  receive->report.length = message->report.length;
  TAILQ_INSERT_TAIL(&mailboxes->matched, receive, place);
  fill_receive(mailboxes, receive, message->data, message->done);
  TAILQ_REMOVE(&mailboxes->unexpected, message, place);
  mailboxes->unexpected_bytes -= sizeof(*message) + message->room;
  free(message);
  return 0;
}

static bool report_finished(struct mailboxes* mailboxes, struct ualink_transfer* report) {
  struct transfer* transfer = TAILQ_FIRST(&mailboxes->finished);
  if (!transfer) return false;
  TAILQ_REMOVE(&mailboxes->finished, transfer, place);
  *report = transfer->report;
  free(transfer);
  --mailboxes->unreported;
  return true;
}

static void sleep_until_change(struct ualink_group* group, uint64_t timeout_ns) {
  struct pollfd watched[] = {{ualink_window_fd(group->window), POLLIN, 0},
                             {ualink_queue_fd(group->message_links->queue), POLLIN, 0}};
  ppoll(watched, 2, &(struct timespec){.tv_nsec = least(timeout_ns, LONGEST_SLEEP_NS)}, NULL);
  if ((watched[0].revents | watched[1].revents) & POLLHUP) {
    group_fail(group, FAILURE_LOST, group->rank, -EKEYREVOKED);
  }
}

/* The time runs from the last fragment that moved. */
static int await_transfer(struct ualink_group* group, uint64_t timeout_ns, bool wakeable,
                          struct ualink_transfer* transfer) {
  struct mailboxes* mailboxes = group->mailboxes;
  uint64_t moved_ns = now_ns(), probed_ns = moved_ns;
  while (!report_finished(mailboxes, transfer)) {
    const int result = group_check(group);
    if (result != 0) return result;
    const uint64_t now = now_ns(), moves = mailboxes->moves;
    const bool probes = now - probed_ns >= probe_interval_ns(group);
    if (probes) probed_ns = now;
    ualink_window_arm(group->window);
    advance_transfers(group, probes);
    if (!TAILQ_EMPTY(&mailboxes->finished) || group_failure(group) != 0) continue;
    if (mailboxes->moves != moves) moved_ns = now;
    if (now - moved_ns >= timeout_ns || (wakeable && atomic_exchange(&group->woken, false))) {
      return -EAGAIN;
    }
    sleep_until_change(group, timeout_ns - (now - moved_ns));
  }
  return 0;
}

int ualink_finish_transfer(struct ualink_group* group, uint64_t timeout_ns,
                           struct ualink_transfer* transfer) {
  return await_transfer(group, timeout_ns, true, transfer);
}

void ualink_group_wake(struct ualink_group* group) {
  group->woken = true;
  ualink_window_wake(group->window);
}

static int check_nothing_unreported(const struct ualink_group* group) {
  const int result = group_check(group);
  return result == 0 && group->mailboxes->unreported > 0 ? -EBUSY : result;
}

static int await_only_transfer(struct ualink_group* group, uint32_t rank,
                               struct ualink_transfer* transfer) {
  const int result = await_transfer(group, group->timeout_ns, false, transfer);
  if (result != -EAGAIN) return result;
  return group_fail(group, FAILURE_LATE, rank == UALINK_ANY_RANK ? rank_after(group, 1) : rank, 0);
}

int ualink_send(struct ualink_group* group, const void* data, size_t length, uint32_t to,
                uint32_t tag) {
  struct ualink_transfer transfer;
  int result = check_nothing_unreported(group);
  if (result == 0) result = ualink_start_send(group, data, length, to, tag, 0);
  return result != 0 ? result : await_only_transfer(group, to, &transfer);
}

int ualink_receive(struct ualink_group* group, void* data, size_t length, uint32_t from,
                   uint32_t tag, struct ualink_transfer* transfer) {
  struct ualink_transfer unwanted;
  if (!transfer) transfer = &unwanted;
  int result = check_nothing_unreported(group);
  if (result == 0) result = ualink_start_receive(group, data, length, from, tag, 0);
  if (result == 0) result = await_only_transfer(group, from, transfer);
  return result == 0 && transfer->length > length ? -EMSGSIZE : result;
}
