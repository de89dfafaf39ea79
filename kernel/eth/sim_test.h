/* SPDX-License-Identifier: GPL-2.0-only */
/* The real core and transport, on a seeded faulty channel with a clock of its own. */
#ifndef _UALINK_ETH_SIM_TEST_H
#define _UALINK_ETH_SIM_TEST_H

#include <linux/prandom.h>

#include "core/fixture_test.h"
#include "lane.h"
#include "rx.h"
#include "sender.h"
#include "tx.h"

#define SIM_NODES	8
#define SIM_PORTS	4
#define SIM_WINDOW	16384
#define SIM_MS		1000U
#define SIM_SECOND	1000000U
#define SIM_IDLE_TIME	(UETH_IDLE_TIME / NSEC_PER_USEC)

/* What happens to the frames that leave one port. Chances are in percent. */
struct sim_link {
	unsigned int loss;
	unsigned int duplication;
	unsigned int corruption;
	u32 delay;
	u32 jitter;
	bool no_carrier;
	unsigned int requests;		/* counted */
};

/* Node n has ID n. */
struct sim_node {
	struct ueth_endpoint endpoint;
	struct sim *sim;
	struct sim_link links[SIM_PORTS];
};

struct sim {
	struct kunit *test;
	struct ualink_provider provider;
	struct sim_node *nodes[SIM_NODES];
	unsigned int nr_nodes;
	struct rnd_state random;
	u32 now;			/* like all times here, in microseconds */
	u64 first_sequence;

	struct sk_buff_head wire;	/* by time of arrival */
	unsigned int frames;		/* counted */
	struct sk_buff_head recording;	/* of node 0's frames, before any fault */
	bool record;
	bool forging;			/* the test delivers frames that no node has sent */
};

/* An import, with the operations that run on it. */
struct sim_client {
	struct ualink_op_owner owner;
	struct sim *sim;
	struct ueth_endpoint *endpoint;
	struct ualink_window *window;
	struct ualink_remote remote;
	struct list_head completed;
	unsigned int running;
	u32 completed_at;
	u32 longest_stall;
};

static inline unsigned int sim_port_of(const struct sk_buff *skb)
{
	return ueth_address_plane(eth_hdr(skb)->h_dest);
}

/* The lane that a client's operations take, or NULL. tests/model has the other lanes. */
static inline struct ueth_lane *sim_lane(struct sim *sim, u16 id, u16 peer)
{
	struct ueth_peer *found = rcu_dereference_raw(sim->nodes[id]->endpoint.peers[peer]);

	return found ? rcu_dereference_raw(found->lanes[0]) : NULL;
}

/* sim_test.c. sim_exit() is every suite's exit. */
struct sim *sim_start(struct kunit *test, unsigned int nr_nodes, unsigned int mtu, u64 seed);
void sim_exit(struct kunit *test);
void sim_join(struct sim *sim, u16 id, u32 vpod);
void sim_set_keys(struct sim *sim, u16 id, u64 slot0, u64 slot1, u64 send, u64 secret_for);
void sim_encrypt(struct sim *sim);
u32 sim_random(struct sim *sim, u32 limit);
void sim_step(struct sim *sim, u32 until);
void sim_run(struct sim *sim, u32 duration);
void sim_set_plane(struct sim *sim, unsigned int port, const struct sim_link *link);
void sim_set_all(struct sim *sim, const struct sim_link *link);
void sim_deliver(struct sim *sim, u16 id, unsigned int port, struct sk_buff *skb);
void sim_await_work(struct sim *sim, u16 id);
struct sk_buff *sim_copy(struct sim *sim, const struct sk_buff *skb);
void sim_replay(struct sim *sim);
u64 sim_counter(struct sim *sim, u16 id, enum ualink_counter counter);
struct ualink_peer_info *sim_peer(struct sim *sim, u16 id, u16 peer);

/* workload_test.c */
struct sim_client *sim_client(struct sim *sim, u16 from, u16 to, u32 rights);
struct sim_client *sim_start_pair(struct kunit *test);
int sim_import(struct sim_client *client);
struct ualink_op *sim_op(struct sim_client *client, u8 opcode, u64 offset, u64 length);
void sim_submit(struct sim_client *client, struct list_head *ops);
struct ualink_op *sim_start_op(struct sim_client *client, struct ualink_op *op);
void sim_drain(struct sim_client *client);
struct ualink_op *sim_add(struct sim_client *client);
struct sk_buff *sim_intercept_add(struct sim_client *client);
u64 sim_word(const struct sim_client *client);
void sim_verify(struct sim_client *client, unsigned int count);
void sim_stream(struct sim_client *client, u32 duration);

#endif /* _UALINK_ETH_SIM_TEST_H */
