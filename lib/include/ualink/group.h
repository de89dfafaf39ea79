/* SPDX-License-Identifier: Apache-2.0 */
/*
 * libualink's groups: collectives and messages among ranks on the accelerators of one vPod.
 *
 * Results are as in <ualink/ualink.h>. A call with a bad argument gives -EINVAL and does nothing.
 * After any of these a group has failed, and so does each later call that needs another rank:
 *
 *   -ECONNRESET  another rank has ended or failed, or is out of reach
 *   -ETIMEDOUT   a rank lives, but did not make its call in time
 *   -EPROTO      the ranks made different calls, or have different options
 *   -ECANCELED   a rank called ualink_group_abort()
 *
 * Collectives are for one thread at a time, and so are messages, but the two may run side by side.
 * A signal that is handled ends no call.
 */
#ifndef UALINK_GROUP_H
#define UALINK_GROUP_H

#include <sys/uio.h>
#include <ualink/ualink.h>

#ifdef __cplusplus
extern "C" {
#endif

#define UALINK_MAX_RANKS 1024
#define UALINK_DEFAULT_STEP_BYTES (1U << 20)
#define UALINK_MAX_STEP_BYTES (64U << 20)

struct ualink_group;

/* Who does the arithmetic of an all-reduce. The result is the same. */
enum ualink_reducer {
  UALINK_REDUCER_AUTO,   /* the switches, where they can and that saves bytes */
  UALINK_REDUCER_SWITCH, /* the switches, where they can */
  UALINK_REDUCER_HOSTS,
};

/* Zero in a field means its default. All but the timeout must be the same at every rank. */
struct ualink_group_options {
  uint32_t size;       /* sizeof(struct ualink_group_options) */
  uint32_t reducer;    /* enum ualink_reducer */
  uint64_t timeout_ns; /* the longest wait for a rank that lives; by default there is no limit */
  uint64_t
      step_bytes; /* what a rank sends to all others in one step; a group takes ten times that */
};

/* Makes one rank of a group. `options` may be NULL. Ranks may share an accelerator. */
int ualink_group_create(struct ualink_device* device, uint32_t rank, uint32_t ranks,
                        const struct ualink_group_options* options, struct ualink_group** group);
/* Get it to the rank before this one, by any means. Rank 0's goes to the last. */
struct ualink_handle ualink_group_handle(const struct ualink_group* group);
/* Finds all ranks from the next one's handle, and returns once all have joined. */
int ualink_group_join(struct ualink_group* group, struct ualink_handle next);
/* Waits for nobody. What this rank's finished calls have sent has arrived. */
void ualink_group_close(struct ualink_group* group);

/* Makes the group fail, and so ends the calls under way. For any thread. */
void ualink_group_abort(struct ualink_group* group);
/* For later calls. For any thread. */
void ualink_group_set_timeout(struct ualink_group* group, uint64_t timeout_ns);

#define UALINK_EXPLANATION_SIZE 192

/* Like ualink_strerror(), but names the rank that made the group fail. */
void ualink_group_explain(const struct ualink_group* group, int result,
                          char text[UALINK_EXPLANATION_SIZE]);

struct ualink_group_info {
  uint32_t rank;
  uint32_t ranks;
  uint64_t local_peers;  /* other ranks on this host */
  uint64_t switch_bytes; /* of this rank's input to all-reduces, by who reduced it */
  uint64_t host_bytes;
  uint64_t switch_failures; /* pieces that the switches began, and the hosts did again */
};

/* size is sizeof(*info). Counts as a collective for the rule on threads, but needs no other rank.
 */
int ualink_group_query(const struct ualink_group* group, struct ualink_group_info* info,
                       size_t size);

/*
 * Collectives, on any memory of any alignment. Every rank makes the same calls in the same order.
 * `length` is in bytes and `count` in elements. Input and output are either apart, or in place as
 * each call says. After a failure the output is undefined.
 */

int ualink_barrier(struct ualink_group* group);
int ualink_broadcast(struct ualink_group* group, void* data, size_t length, uint32_t root);
/* In place if send is receive. */
int ualink_all_reduce(struct ualink_group* group, const void* send, void* receive, size_t count,
                      enum ualink_datatype type, enum ualink_reduction op);
/* send has a block of `count` for each rank. In place if receive is this rank's block of it. */
int ualink_reduce_scatter(struct ualink_group* group, const void* send, void* receive, size_t count,
                          enum ualink_datatype type, enum ualink_reduction op);
/* receive has a block of `length` for each rank. In place if send is this rank's block of it. */
int ualink_all_gather(struct ualink_group* group, const void* send, void* receive, size_t length);
/* Both have a block of `length` for each rank. In place if send is receive. */
int ualink_all_to_all(struct ualink_group* group, const void* send, void* receive, size_t length);
/*
 * The same with a buffer for each rank, of any length on which the two ranks agree. A rank's buffer
 * in `receive` may start where its buffer in `send` does. It takes one step more.
 */
int ualink_all_to_all_v(struct ualink_group* group, const struct iovec* send,
                        const struct iovec* receive);

/*
 * Messages, between two ranks. A receive takes the oldest message with its tag. They move only
 * during the calls below, and a send may not end until the other rank receives.
 */

#define UALINK_ANY_RANK UINT32_MAX
/* Of messages that were set aside to reach one with another tag. More is a failure, -ENOBUFS. */
#define UALINK_MAX_UNEXPECTED_BYTES (1U << 30)

struct ualink_transfer {
  uint64_t user_data;
  uint64_t length; /* of the message. If a receive had less room, the rest was dropped. */
  uint32_t rank;   /* the other one */
  uint32_t tag;
};

/* The memory is the library's until ualink_finish_transfer() reports it, or the group fails. */
int ualink_start_send(struct ualink_group* group, const void* data, size_t length, uint32_t to,
                      uint32_t tag, uint64_t user_data);
int ualink_start_receive(struct ualink_group* group, void* data, size_t length, uint32_t from,
                         uint32_t tag, uint64_t user_data);
/*
 * Moves all transfers until one has ended, and reports that. -EAGAIN after `timeout_ns` or
 * ualink_group_wake(), which harms nothing.
 */
int ualink_finish_transfer(struct ualink_group* group, uint64_t timeout_ns,
                           struct ualink_transfer* transfer);
/* Ends the present or the next wait of ualink_finish_transfer(). For any thread. */
void ualink_group_wake(struct ualink_group* group);

/* These start and finish, and need a group with no transfer unreported (-EBUSY). */
int ualink_send(struct ualink_group* group, const void* data, size_t length, uint32_t to,
                uint32_t tag);
/* -EMSGSIZE if the message was longer than `length`. `transfer` may be NULL. */
int ualink_receive(struct ualink_group* group, void* data, size_t length, uint32_t from,
                   uint32_t tag, struct ualink_transfer* transfer);

#ifdef __cplusplus
}
#endif

#endif /* UALINK_GROUP_H */
