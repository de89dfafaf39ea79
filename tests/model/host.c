// SPDX-License-Identifier: Apache-2.0
// Stands in for the parts of ualink.ko that need a kernel: the table of windows, and the queues.
#include "tests/model/host.h"

#include "tests/model/shim/kernel.h"
// The driver's headers need the shim first.
#include "core/window.h"
#include "eth/cipher.h"
#include "eth/congestion.h"
#include "eth/handshake.h"
#include "eth/lane.h"
#include "eth/rx.h"

enum { kVpod = 1, kKeyId = 1 };

struct model_host {
  struct ueth_endpoint endpoint;
  struct model_wire wire;
  struct ualink_config* config;
  struct ualink_window window;
  struct ualink_memory memory;
  struct list_head queues;
  atomic64_t counters[__UALINK_CNT_COUNT];
};

struct slot {
  struct ualink_op op;
  struct model_op given;
};

struct model_queue {
  struct ualink_op_owner owner;
  struct list_head node;
  struct model_host* host;
  struct ualink_remote remote;
  struct ueth_handshake handshake;
  model_completion* completed;
  void* self;
  struct list_head free_slots;
  struct slot slots[];
};

static unsigned hosts;

static struct model_host* host_of(const void* endpoint_or_accel) {
  static_assert(offsetof(struct model_host, endpoint) == 0);
  return (struct model_host*)endpoint_or_accel;
}

static struct ualink_handle handle_of(u16 id) {
  return (struct ualink_handle){.lo = 1 << 10 | id, .hi = 1};
}

void ualink_count(struct ualink_accel* accel, unsigned port, enum ualink_counter counter,
                  u64 amount) {
  atomic64_fetch_add(amount, &host_of(accel)->counters[counter]);
}

void ualink_report_peer_version(struct ualink_accel* accel, u16 id, bool old) {}

struct ualink_window* ualink_window_enter(struct ualink_accel* accel, u32 vpod,
                                          const struct ualink_handle* handle) {
  struct ualink_window* window = &host_of(accel)->window;
  if (!ualink_handle_equal(handle, &window->handle)) return NULL;
  atomic_inc(&window->users);
  return window;
}

void ualink_window_leave(struct ualink_window* window, bool changed) { atomic_dec(&window->users); }

void ualink_window_describe(const struct ualink_window* window, struct ualink_remote* remote) {
  remote->length = window->memory->length;
  remote->rights = window->rights;
}

void ualink_complete(struct list_head* ops) {
  while (!list_empty(ops)) {
    struct slot* slot = list_first_entry(ops, struct slot, op.node);
    struct model_queue* queue = container_of(slot->op.owner, struct model_queue, owner);
    slot->given.status = slot->op.status;
    slot->given.touched = slot->op.touched;
    slot->given.value = slot->op.value;
    list_move_tail(&slot->op.node, &queue->free_slots);
    if (!queue->owner.closed) queue->completed(queue->self, &slot->given);
  }
}

static u64 wire_now(struct ueth_endpoint* endpoint) {
  return host_of(endpoint)->wire.now(host_of(endpoint)->wire.self);
}

static void wire_arm(struct ueth_lane* lane) {
  const struct model_wire* wire = &host_of(lane->peer->endpoint)->wire;
  wire->arm(wire->self, lane, lane->deadline);
}

static bool wire_carrier(struct ueth_endpoint* endpoint, unsigned port) { return true; }

static bool wire_has_room(struct ueth_endpoint* endpoint, unsigned port) {
  return host_of(endpoint)->wire.has_room(host_of(endpoint)->wire.self, port);
}

static bool wire_transmit(struct ueth_endpoint* endpoint, unsigned port, struct sk_buff* skb) {
  host_of(endpoint)->wire.transmit(host_of(endpoint)->wire.self, port, skb);
  return true;
}

static const struct ueth_wire_ops wire_ops = {.now = wire_now,
                                              .arm = wire_arm,
                                              .carrier = wire_carrier,
                                              .transmit = wire_transmit,
                                              .has_room = wire_has_room};

static struct ualink_config* make_config(const struct model_settings* settings) {
  struct ualink_config* config = kzalloc(struct_size(config, ports, settings->ports), GFP_KERNEL);
  config->vpod = kVpod;
  config->id = settings->id;
  config->encrypted = settings->encrypted;
  for (unsigned id = 0; id < settings->members; ++id) __set_bit(id, config->members);
  for (unsigned port = 0; port < settings->ports; ++port) {
    config->ports[port] = (struct ualink_port_config){.used = true, .weight = 1, .plane = port};
  }
  return config;
}

bool model_choose_algorithm(const char* name) {
  static const char* usual;
  if (!usual) usual = ueth_congestion_chosen();
  return ueth_congestion_choose(name ?: usual) == 0;
}

struct model_host* model_host_create(const struct model_settings* settings,
                                     const struct model_wire* wire) {
  static const u8 secret[UALINK_SECRET_BYTES] = {1};
  struct model_host* host = kzalloc(sizeof(*host), GFP_KERNEL);
  if (hosts++ == 0) ueth_ciphers_init();
  host->wire = *wire;
  host->config = make_config(settings);
  host->memory.base = settings->window;
  host->memory.length = settings->window_bytes;
  host->window.memory = &host->memory;
  host->window.handle = handle_of(settings->id);
  host->window.rights = UALINK_RIGHTS_ALL;
  INIT_LIST_HEAD(&host->queues);
  ueth_endpoint_init(&host->endpoint, &wire_ops, (struct ualink_accel*)host, settings->ports,
                     host->config);
  if (settings->encrypted) {
    host->config->keys[0].priv =
        ueth_endpoint_create_key(&host->endpoint, host->config, secret, NULL);
    host->config->keys[0].id = host->config->send_key = kKeyId;
  }
  return host;
}

void model_host_destroy(struct model_host* host) {
  struct model_queue *queue, *next;
  ueth_endpoint_stop(&host->endpoint);
  if (host->config->encrypted) ueth_endpoint_destroy_key(host->config->keys[0].priv);
  list_for_each_entry_safe(queue, next, &host->queues, node) kfree(queue);
  kfree(host->config);
  kfree(host);
  if (--hosts == 0) ueth_ciphers_exit();
}

void model_set_mtu(struct model_host* host, unsigned port, unsigned mtu) {
  ueth_endpoint_set_mtu(&host->endpoint, port, mtu);
}

void model_receive(struct model_host* host, unsigned port, struct sk_buff* frame) {
  __skb_pull(frame, ETH_HLEN);
  ueth_rx_frame(&host->endpoint, port, frame);
  shim_run_work();
}

void model_expire(struct ueth_lane* lane, uint64_t deadline) {
  if (lane->deadline != deadline) return;
  ueth_lane_expire(lane);
  shim_run_work();
}

uint64_t model_counter(const struct model_host* host, int counter) {
  return host->counters[counter].counter;
}

int model_path_state(struct model_host* host, uint16_t peer, unsigned port) {
  struct ualink_peer_info info = {};
  ueth_peer_info(&host->endpoint, peer, &info);
  return info.paths[port];
}

struct model_queue* model_queue_create(struct model_host* host, uint16_t peer, unsigned index,
                                       unsigned depth, model_completion* complete, void* self) {
  struct model_queue* queue = kzalloc(struct_size(queue, slots, depth), GFP_KERNEL);
  queue->owner.index = index;
  queue->host = host;
  queue->remote.handle = handle_of(peer);
  queue->completed = complete;
  queue->self = self;
  list_add(&queue->node, &host->queues);
  INIT_LIST_HEAD(&queue->free_slots);
  while (depth--) list_add(&queue->slots[depth].op.node, &queue->free_slots);
  if (ueth_handshake_begin(&queue->handshake, &host->endpoint, &queue->remote) != 0) abort();
  return queue;
}

bool model_queue_import(struct model_queue* queue) {
  ueth_handshake_send(&queue->handshake);
  return queue->remote.context != 0;
}

void model_queue_submit(struct model_queue* queue, const struct model_op* ops, size_t count) {
  LIST_HEAD(list);
  for (const struct model_op* op = ops; op < ops + count; ++op) {
    assert(!list_empty(&queue->free_slots));
    struct slot* slot = list_first_entry(&queue->free_slots, struct slot, op.node);
    list_del(&slot->op.node);
    slot->given = *op;
    slot->op = (struct ualink_op){.owner = &queue->owner,
                                  .remote = &queue->remote,
                                  .offset = op->offset,
                                  .length = op->length,
                                  .buffer = op->buffer,
                                  .atomic.operand = op->operand,
                                  .opcode = op->opcode,
                                  .atomic_op = op->atomic_op,
                                  .fetch = op->atomic_op && !op->signal,
                                  .signal = op->signal};
    list_add_tail(&slot->op.node, &list);
  }
  ueth_endpoint_submit(&queue->host->endpoint, &list);
  shim_run_work();
}

void model_queue_close(struct model_queue* queue) { queue->owner.closed = true; }

static struct ueth_header* header_of(const struct sk_buff* frame) {
  return (struct ueth_header*)(frame->data + ETH_HLEN);
}

struct model_frame_info model_frame_describe(const struct sk_buff* frame) {
  return (struct model_frame_info){.bytes = frame->len,
                                   .source = ueth_address_id(eth_hdr(frame)->h_source),
                                   .destination = ueth_address_id(eth_hdr(frame)->h_dest),
                                   .is_request = header_of(frame)->type == UETH_REQUEST};
}

struct sk_buff* model_frame_copy(const struct sk_buff* frame) {
  struct sk_buff* copy = alloc_skb(frame->len, GFP_KERNEL);
  skb_reset_mac_header(copy);
  skb_copy_bits(frame, 0, __skb_put(copy, frame->len), frame->len);
  return copy;
}

void model_frame_free(struct sk_buff* frame) { kfree_skb(frame); }

void model_frame_mark(struct sk_buff* frame) {
  header_of(frame)->esun |= cpu_to_be32(UETH_ESUN_ECN);
}

void model_frame_signal(struct sk_buff* frame, size_t bytes) {
  if (!(header_of(frame)->esun & cpu_to_be32(UETH_ESUN_WANTS_SIGNAL))) return;
  const u64 band = min(bytes / UETH_SIGNAL_BAND, FIELD_GET(UETH_SIGNAL_VALUE, U16_MAX));
  *ueth_frame_signal(frame) =
      FIELD_PREP(UETH_SIGNAL_TYPE, UETH_SIGNAL_QUEUE) | FIELD_PREP(UETH_SIGNAL_VALUE, band);
}

void model_frame_flip(struct sk_buff* frame, size_t bit) { frame->data[bit / 8] ^= 1 << bit % 8; }

void model_frame_fragment(struct sk_buff* frame, size_t bytes) {
  struct skb_shared_info* shared = skb_shinfo(frame);
  for (size_t at = ETH_HLEN + UETH_LINEAR_LEN; at < frame->len;) {
    const size_t left = frame->len - at;
    const size_t size = shared->nr_frags == MAX_SKB_FRAGS - 1 ? left : min(left, bytes);
    u8* part = memcpy(kmalloc(size, GFP_KERNEL), frame->data + at, size);
    shared->frags[shared->nr_frags++] = (skb_frag_t){part, size};
    // Whoever reads past the linear part gets nonsense.
    memset(frame->data + at, 0xee, size);
    frame->data_len += size;
    at += size;
  }
}
