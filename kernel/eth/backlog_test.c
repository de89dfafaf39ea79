// SPDX-License-Identifier: GPL-2.0-only
/* However many operations fail at once, few do so with bottom halves off. */

#include <linux/slab.h>

#include "backlog.h"
#include "sim_test.h"

#define BACKLOG (3 * UETH_TURN_OPS)

struct backlog {
	struct ualink_op_owner owner;
	unsigned int completed;
	unsigned int longest_atomic_run;
	struct ualink_op ops[BACKLOG];
};

static void backlog_complete(struct ualink_op_owner *owner, struct list_head *ops)
{
	struct backlog *backlog = container_of(owner, struct backlog, owner);
	unsigned int count = 0;
	struct ualink_op *op;

	list_for_each_entry(op, ops, node)
		count++;
	backlog->completed += count;
	if (in_softirq())
		backlog->longest_atomic_run = max(backlog->longest_atomic_run, count);
}

static void backlog_free(struct kunit_resource *resource)
{
	kvfree(resource->data);
}

/* Queues adds on a dead wire. */
static struct backlog *queue_backlog(struct sim_client *client)
{
	struct backlog *backlog = kvzalloc(sizeof(*backlog), GFP_KERNEL);
	struct ualink_op *op;
	LIST_HEAD(ops);

	KUNIT_ASSERT_NOT_NULL(client->sim->test, backlog);
	kunit_alloc_resource(client->sim->test, fixture_keep, backlog_free, GFP_KERNEL, backlog);
	backlog->owner.complete = backlog_complete;
	for (op = backlog->ops; op < backlog->ops + BACKLOG; op++) {
		op->owner = &backlog->owner;
		op->remote = &client->remote;
		op->opcode = UALINK_OP_ATOMIC;
		op->atomic_op = UALINK_ATOMIC_ADD;
		op->length = sizeof(u64);
		list_add_tail(&op->node, &ops);
	}
	sim_set_all(client->sim, &(struct sim_link) { .loss = 100 });
	ueth_endpoint_submit(client->endpoint, &ops);
	return backlog;
}

static void expect_ended(struct kunit *test, const struct backlog *backlog, u8 status)
{
	KUNIT_EXPECT_EQ(test, backlog->completed, BACKLOG);
	KUNIT_EXPECT_LT(test, backlog->longest_atomic_run, BACKLOG / 2);
	KUNIT_EXPECT_EQ(test, backlog->ops[BACKLOG - 1].status, status);
	KUNIT_EXPECT_FALSE(test, backlog->ops[BACKLOG - 1].touched);
}

static void configure__returns_when_all_of_it_has_failed(struct kunit *test)
{
	struct sim_client *client = sim_start_pair(test);
	struct backlog *backlog = queue_backlog(client);

	sim_join(client->sim, 0, FIXTURE_VPOD + 1);
	expect_ended(test, backlog, UALINK_STATUS_NOT_MEMBER);
	KUNIT_EXPECT_TRUE(test, backlog->ops[0].touched);
}

static void push__passes_a_closed_queues_backlog_in_several_turns(struct kunit *test)
{
	struct sim_client *client = sim_start_pair(test);
	struct backlog *backlog = queue_backlog(client);

	backlog->owner.closed = true;
	sim_set_all(client->sim, &(struct sim_link) {});
	KUNIT_EXPECT_EQ(test, sim_add(client)->status, UALINK_STATUS_OK);
	sim_run(client->sim, SIM_SECOND);
	expect_ended(test, backlog, UALINK_STATUS_CANCELED);
}

static struct kunit_case backlog_cases[] = {
	KUNIT_CASE(configure__returns_when_all_of_it_has_failed),
	KUNIT_CASE(push__passes_a_closed_queues_backlog_in_several_turns),
	{}
};

static struct kunit_suite backlog_suite = {
	.name = "ualink_eth_backlog",
	.exit = sim_exit,
	.test_cases = backlog_cases,
};

kunit_test_suite(backlog_suite);
