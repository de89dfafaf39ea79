// SPDX-License-Identifier: Apache-2.0
// The driver in user space, as C++ sees it. A host is one accelerator with one window. The driver
// reaches its ports and its clock through a model_wire, and does nothing but inside these calls.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct model_host;
struct model_queue;
struct sk_buff;
struct ualink_window_update;
struct ueth_lane;

struct model_wire {
  void* self;
  uint64_t (*now)(void* self);
  // Call model_expire() with the same values, at `deadline` or later.
  void (*arm)(void* self, struct ueth_lane* lane, uint64_t deadline);
  bool (*has_room)(void* self, unsigned port);
  void (*transmit)(void* self, unsigned port, struct sk_buff* frame);
};

struct model_settings {
  uint16_t id;
  unsigned members;  // the IDs below this
  unsigned ports;
  bool encrypted;
  uint8_t* window;
  size_t window_bytes;
};

// For all hosts. Returns false if there is none of that name; NULL chooses the driver's default.
bool model_choose_algorithm(const char* name);

// The window has every right, and no port has an MTU yet.
struct model_host* model_host_create(const struct model_settings* settings,
                                     const struct model_wire* wire);
// Fails every operation.
void model_host_destroy(struct model_host* host);
void model_set_mtu(struct model_host* host, unsigned port, unsigned mtu);
void model_receive(struct model_host* host, unsigned port, struct sk_buff* frame);
void model_expire(struct ueth_lane* lane, uint64_t deadline);
uint64_t model_counter(const struct model_host* host, int counter);
// An enum ualink_path_state.
int model_path_state(struct model_host* host, uint16_t peer, unsigned port);

struct model_op {
  uint8_t opcode;     // enum ualink_opcode
  uint8_t atomic_op;  // fetching, unless `signal`
  bool signal;
  uint64_t offset, length;
  void* buffer;
  uint64_t operand;
  uint64_t tag;

  // In a completion.
  uint8_t status;
  bool touched;
  uint64_t value;
};

typedef void model_completion(void* self, const struct model_op* op);

// A queue of `depth` operations, with an import of the peer's window. `index` chooses its lane.
struct model_queue* model_queue_create(struct model_host* host, uint16_t peer, unsigned index,
                                       unsigned depth, model_completion* complete, void* self);
// Returns true if the import has been answered, and otherwise sends it again.
bool model_queue_import(struct model_queue* queue);
void model_queue_submit(struct model_queue* queue, const struct model_op* ops, size_t count);
// Orphans its operations, as closing a queue does. The host frees it.
void model_queue_close(struct model_queue* queue);

// Frames start at their Ethernet header.
struct model_frame_info {
  size_t bytes;
  uint16_t source, destination;
  bool is_request;
};
struct model_frame_info model_frame_describe(const struct sk_buff* frame);
struct sk_buff* model_frame_copy(const struct sk_buff* frame);
void model_frame_free(struct sk_buff* frame);
void model_frame_mark(struct sk_buff* frame);
// Tells of a queue of so many bytes, if the frame asks for that.
void model_frame_signal(struct sk_buff* frame, size_t bytes);
void model_frame_flip(struct sk_buff* frame, size_t bit);
// Moves all but the headers into fragments of about `bytes`, as a NIC would.
void model_frame_fragment(struct sk_buff* frame, size_t bytes);

// Three hooks and a count of the shim's; see shim/kernel.h.
extern void (*shim_program)(struct ualink_window_update* update);
extern void (*shim_rival)(void* word);
extern bool (*shim_out_of_memory)(void);
extern long shim_allocations;

#ifdef __cplusplus
}
#endif
