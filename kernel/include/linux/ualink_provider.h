/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the UALink core and its providers ask of each other.
 * Documentation/develop/driver.md explains how to write a provider.
 */
#ifndef _LINUX_UALINK_PROVIDER_H
#define _LINUX_UALINK_PROVIDER_H

#include <linux/bitmap.h>
#include <linux/if.h>
#include <linux/list.h>
#include <linux/mm_types.h>
#include <linux/ualink.h>
#include <linux/ualink_netlink.h>

struct net;
struct netlink_ext_ack;
struct ualink_accel;
struct ualink_window;

#ifdef UALINK_KUNIT
#define EXPORT_SYMBOL_FOR_UALINK_TESTS(symbol) EXPORT_SYMBOL_GPL(symbol)
#else
#define EXPORT_SYMBOL_FOR_UALINK_TESTS(symbol) static_assert(true)
#endif

struct ualink_port_config {
	bool used;
	bool drained;
	u8 weight;
	u16 plane;
	DECLARE_BITMAP(avoid, UALINK_MAX_ACCELS);
};

#define UALINK_KEY_SLOTS 2

/* All zero in an empty slot. */
struct ualink_key {
	u64 id;
	void *priv;			/* from &ualink_provider_ops.create_key */
};

/* An accelerator's configuration. Never changed once published, and freed by RCU. */
struct ualink_config {
	struct rcu_head rcu;
	u64 term;
	u64 generation;
	u64 domain_id;
	u32 vpod;
	u16 id;
	u16 agent_data_len;
	bool encrypted;
	u8 encapsulation;		/* enum ualink_encapsulation */
	u64 send_key;			/* the ID of one of @keys, or zero */
	struct ualink_key keys[UALINK_KEY_SLOTS];
	DECLARE_BITMAP(members, UALINK_MAX_ACCELS);
	u8 agent_data[UALINK_MAX_AGENT_DATA];
	struct ualink_port_config ports[];
};

/* Whether imports and contexts that were set up with @peer under @old stay valid under @new. */
static inline bool ualink_config_keeps(const struct ualink_config *old,
				       const struct ualink_config *new, u16 peer)
{
	return old->vpod == new->vpod && old->id == new->id && old->encrypted == new->encrypted &&
	       test_bit(peer, new->members);
}

/* The slot of the key to send under, or -1. */
static inline int ualink_config_send_slot(const struct ualink_config *config)
{
	int slot;

	for (slot = 0; slot < UALINK_KEY_SLOTS; slot++)
		if (config->send_key && config->keys[slot].id == config->send_key)
			return slot;
	return -1;
}

static inline u16 ualink_handle_id(const struct ualink_handle *handle)
{
	return handle->lo & UALINK_ID_MASK;
}

static inline bool ualink_handle_equal(const struct ualink_handle *a,
				       const struct ualink_handle *b)
{
	return a->lo == b->lo && a->hi == b->hi;
}

/**
 * struct ualink_remote - an imported window; the provider fills in all but @handle
 * @handle: the window's handle
 * @length: its size in bytes
 * @context: for the provider's own use
 * @rights: UALINK_RIGHT_*
 */
struct ualink_remote {
	struct ualink_handle handle;
	u64 length;
	u64 context;
	u32 rights;
};

/* The queue that an operation came from. Providers use it only through the helpers below. */
struct ualink_op_owner {
	void (*complete)(struct ualink_op_owner *owner, struct list_head *ops);
	unsigned int index;		/* small, and distinct among open queues */
	bool closed;
};

/**
 * struct ualink_op - a load, store or atomic that has passed the core's checks
 * @node: the provider's to use, until it completes the operation
 * @owner: the queue; its operations on overlapping bytes must stay in order
 * @remote: the window
 * @offset: where in it
 * @length: bytes; not zero
 * @buffer: the local bytes of a load or store; see ualink_op_orphaned()
 * @atomic: the operands of an atomic
 * @value: out: the word that a fetching atomic found; else the provider's to use, from zero
 * @issued: the provider's to use; starts at zero
 * @pending: the provider's to use; starts at zero
 * @opcode: &enum ualink_opcode
 * @atomic_op: &enum ualink_atomic_op
 * @fetch: whether @value is wanted
 * @signal: an atomic that announces the store just before it in the list, which is of the same
 *	queue and import. It takes effect after all of that store has, or not at all.
 * @status: out: &enum ualink_status; starts at UALINK_STATUS_OK
 * @touched: out: some of it took effect, or may have; matters only on failure
 */
struct ualink_op {
	struct list_head node;
	struct ualink_op_owner *owner;
	const struct ualink_remote *remote;
	u64 offset;
	u64 length;
	void *buffer;
	struct ualink_sqe_atomic atomic;
	u64 value;
	u64 issued;
	u32 pending;
	u8 opcode;
	u8 atomic_op;
	bool fetch;
	bool signal;
	u8 status;
	bool touched;
};

static inline u16 ualink_op_peer(const struct ualink_op *op)
{
	return ualink_handle_id(&op->remote->handle);
}

/*
 * Whether the operation's queue was closed. If so, the program may have reused
 * the buffer: leave it alone, and complete the operation when convenient. Check
 * and copy within one RCU read-side section.
 */
static inline bool ualink_op_orphaned(const struct ualink_op *op)
{
	return READ_ONCE(op->owner->closed);
}

/* A port's device; all zero while it has none. */
struct ualink_link {
	u32 ifindex;
	u32 mtu;
	bool carrier;
	char name[IFNAMSIZ];
};

#define UALINK_PEER_COUNTERS (UALINK_CNT_PATH_RECOVERIES + 1)

/* See enum ualink_peer_attr. @rtt_us, @window and @paths count only if @sending. */
struct ualink_peer_info {
	u64 counters[UALINK_PEER_COUNTERS];
	u32 memory;
	u32 rtt_us;
	u32 window;
	bool active;
	bool sending;
	u8 paths[UALINK_MAX_PORTS];
};

/* See enum ualink_path_attr. The provider fills in all but the first two, which start at zero. */
struct ualink_ping_path {
	u16 port;
	u16 peer;
	u16 sent;
	u16 answered;
	u32 rtt_us;
	u32 queue_out;
	u32 queue_back;
};

/* A UALINK_CMD_PING that has passed the core's checks. */
struct ualink_ping {
	unsigned int count;
	unsigned int timeout_ms;
	unsigned int nr_paths;
	struct ualink_ping_path paths[];
};

/**
 * struct ualink_provider_ops - a way to reach the accelerators of other hosts
 * @name: what UALINK_A_PROVIDER calls it
 * @create: set up for an accelerator of host @net; returns the @priv of the
 *	other calls, or an ERR_PTR()
 * @stop: fail all operations and imports, now and from now on, and stop touching
 *	windows and keys. Calls that have already begun may still be running.
 * @destroy: free @priv; follows @stop, and no other call is running
 * @configure: move to @config, or fail and change nothing. On return, nothing
 *	from a peer that ualink_config_keeps() drops may run, and operations to
 *	it have failed. @config stays valid until an RCU grace period after the
 *	next success, or until @destroy.
 * @create_key: optional: make a key from the UALINK_SECRET_BYTES at @secret, for
 *	the vPod and ID of @config, which @configure is about to get; or return an
 *	ERR_PTR(). Without it no configuration is encrypted.
 * @destroy_key: wipe and free a key, an RCU grace period after the last
 *	configuration that has it was replaced, or after @stop
 * @bind_port: attach a port to a network device, or detach it if @ifindex is 0
 * @import: ask the exporter about @remote->handle; the wait must end on a signal
 * @submit: take every operation off the list, in order; all are of one queue. Each
 *	must reach ualink_complete() in bounded time.
 * @peer_info: describe a peer into zeroed @info, or return false if it is unknown
 * @ping: optional: probe the paths, but none to a peer that has since left the
 *	vPod; the wait must end on a signal or @stop
 * @find_engines: optional: fill in the zeroed @engines; the wait must end on a signal
 * @reduce: optional: replace @data, the input of the checked call @args, with the
 *	result, or fail in bounded time; the wait must end on a fatal signal or @stop
 * @timeout_ms: how long operations to a peer may make no progress before they fail
 *
 * Every call may sleep. @configure, @bind_port and the two for keys never
 * overlap each other or @stop.
 */
struct ualink_provider_ops {
	const char *name;
	void *(*create)(struct ualink_accel *accel, struct net *net, unsigned int nr_ports,
			const struct ualink_config *config);
	void (*stop)(void *priv);
	void (*destroy)(void *priv);
	int (*configure)(void *priv, const struct ualink_config *config,
			 struct netlink_ext_ack *extack);
	void *(*create_key)(void *priv, const struct ualink_config *config, const u8 *secret,
			    struct netlink_ext_ack *extack);
	void (*destroy_key)(void *key);
	int (*bind_port)(void *priv, unsigned int port, u32 ifindex,
			 struct netlink_ext_ack *extack);
	int (*import)(void *priv, struct ualink_remote *remote, u64 timeout_ns);
	void (*submit)(void *priv, struct list_head *ops);
	bool (*peer_info)(void *priv, u16 id, struct ualink_peer_info *info);
	int (*ping)(void *priv, struct ualink_ping *ping);
	int (*find_engines)(void *priv, struct ualink_engines *engines, u64 timeout_ns);
	int (*reduce)(void *priv, const struct ualink_reduce *args, void *data);
	unsigned int (*timeout_ms)(void);
};

struct ualink_provider {
	const struct ualink_provider_ops *ops;
	struct list_head node;
};

/* Each function has kernel-doc at its definition. These three sleep. */
int ualink_provider_register(struct ualink_provider *provider);
void ualink_provider_unregister(struct ualink_provider *provider);
void ualink_report_link(struct ualink_accel *accel, unsigned int port,
			const struct ualink_link *link);

/* The rest works in process and softirq context. */
void ualink_complete(struct list_head *ops);
void ualink_count(struct ualink_accel *accel, unsigned int port, enum ualink_counter counter,
		  u64 amount);
void ualink_report_peer_version(struct ualink_accel *accel, u16 id, bool old);
bool ualink_peer_is_old(const struct ualink_accel *accel, u16 id);
void ualink_copy_in(void *shared, const void *from, size_t length);
void ualink_copy_out(void *to, const void *shared, size_t length);

/* For serving other hosts' requests. */
struct ualink_window *ualink_window_enter(struct ualink_accel *accel, u32 vpod,
					  const struct ualink_handle *handle);
void ualink_window_leave(struct ualink_window *window, bool changed);
void ualink_window_describe(const struct ualink_window *window, struct ualink_remote *remote);
u8 ualink_window_check(const struct ualink_window *window, u32 right, u64 offset, u64 length);
u8 ualink_window_read(struct ualink_window *window, u64 offset, void *to, size_t length);
u8 ualink_window_write(struct ualink_window *window, u64 offset, const void *from, size_t length);
u8 ualink_window_atomic(struct ualink_window *window, u64 offset, size_t length, u8 atomic_op,
			const struct ualink_sqe_atomic *operands, u64 *found);

static inline bool ualink_atomic_valid(u8 atomic_op, u64 length)
{
	return atomic_op >= UALINK_ATOMIC_ADD && atomic_op <= UALINK_ATOMIC_CSWAP &&
	       (length == sizeof(u32) || length == sizeof(u64));
}

#endif /* _LINUX_UALINK_PROVIDER_H */
