// SPDX-License-Identifier: GPL-2.0-only
/* Imports and checked operations for the simulation. */

#include "handshake.h"
#include "sim_test.h"

#define IMPORT_ATTEMPTS	20
#define DEPTH		24
#define MAX_LENGTH	10000
/* Half of the operations start here, so that many overlap. */
#define HOT_BYTES	64

static void client_complete(struct ualink_op_owner *owner, struct list_head *ops)
{
	struct sim_client *client = container_of(owner, struct sim_client, owner);
	struct ualink_op *op;

	list_for_each_entry(op, ops, node)
		client->running--;
	list_splice_tail_init(ops, &client->completed);
	client->longest_stall = max(client->longest_stall, client->sim->now - client->completed_at);
	client->completed_at = client->sim->now;
}

int sim_import(struct sim_client *client)
{
	struct sim *sim = client->sim;
	struct ueth_handshake handshake;
	unsigned int attempt, port;
	struct ueth_lane *lane;
	int err;

	err = ueth_handshake_begin(&handshake, client->endpoint, &client->remote);
	if (err)
		return err;
	handshake.token = sim_random(sim, U32_MAX);
	lane = handshake.lane;
	if (!lane->context && !lane->sender)
		lane->next_sequence = sim->first_sequence;
	/* Start with full frames. tests/model has the search for the MTU. */
	for (port = 0; port < SIM_PORTS; port++)
		lane->peer->path_limit[port] = client->endpoint->port_limit[port];

	for (attempt = 0; attempt < IMPORT_ATTEMPTS && handshake.lane; attempt++) {
		ueth_handshake_send(&handshake);
		sim_run(sim, 2 * SIM_MS);
	}
	return ueth_handshake_end(&handshake, -ETIMEDOUT);
}

static void *sim_alloc(struct sim *sim, size_t size)
{
	void *memory = kunit_kzalloc(sim->test, size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(sim->test, memory);
	return memory;
}

/* Exports a new window on @to, and imports it on @from. */
struct sim_client *sim_client(struct sim *sim, u16 from, u16 to, u32 rights)
{
	struct sim_client *client = sim_alloc(sim, sizeof(*client));

	client->owner.complete = client_complete;
	client->sim = sim;
	client->endpoint = &sim->nodes[from]->endpoint;
	client->window = fixture_window(sim->test, sim->nodes[to]->endpoint.accel, SIM_WINDOW,
					rights);
	client->remote.handle = client->window->handle;
	INIT_LIST_HEAD(&client->completed);
	KUNIT_ASSERT_EQ(sim->test, sim_import(client), 0);
	return client;
}

/* Two nodes, of which node 0 has imported a window of node 1. */
struct sim_client *sim_start_pair(struct kunit *test)
{
	return sim_client(sim_start(test, 2, 9000, 1), 0, 1, UALINK_RIGHTS_ALL);
}

/* An atomic is a fetching add of one. */
static void op_init(struct ualink_op *op, struct sim_client *client, u8 opcode, u64 offset,
		    u64 length)
{
	*op = (struct ualink_op) {
		.owner = &client->owner,
		.remote = &client->remote,
		.opcode = opcode,
		.offset = offset,
		.length = length,
		.buffer = op->buffer,
	};
	if (opcode == UALINK_OP_ATOMIC) {
		op->atomic_op = UALINK_ATOMIC_ADD;
		op->atomic.operand = 1;
		op->fetch = true;
	}
}

struct ualink_op *sim_op(struct sim_client *client, u8 opcode, u64 offset, u64 length)
{
	struct ualink_op *op = sim_alloc(client->sim, sizeof(*op) + length);

	op->buffer = op + 1;
	op_init(op, client, opcode, offset, length);
	return op;
}

void sim_submit(struct sim_client *client, struct list_head *ops)
{
	struct ualink_op *op;

	if (!client->running)
		client->completed_at = client->sim->now;
	list_for_each_entry(op, ops, node)
		client->running++;
	ueth_endpoint_submit(client->endpoint, ops);
}

struct ualink_op *sim_start_op(struct sim_client *client, struct ualink_op *op)
{
	LIST_HEAD(ops);

	list_add(&op->node, &ops);
	sim_submit(client, &ops);
	return op;
}

/* Whatever goes wrong, an operation ends within the timeout and a little. */
static void await_completion(struct sim_client *client)
{
	u32 until = client->sim->now + ueth_timeout_ms * SIM_MS + SIM_SECOND / 10;
	unsigned int running = client->running;

	while (client->running == running && client->sim->now != until)
		sim_step(client->sim, until);
	KUNIT_ASSERT_LT(client->sim->test, client->running, running);
}

void sim_drain(struct sim_client *client)
{
	while (client->running)
		await_completion(client);
	INIT_LIST_HEAD(&client->completed);
}

/* Adds one to the window's first word, and waits for the outcome. */
struct ualink_op *sim_add(struct sim_client *client)
{
	struct ualink_op *op = sim_start_op(client, sim_op(client, UALINK_OP_ATOMIC, 0, 8));

	sim_drain(client);
	return op;
}

/* Returns a valid request of node 0's, to add one, that has not arrived. The wire stays dead. */
struct sk_buff *sim_intercept_add(struct sim_client *client)
{
	struct sim *sim = client->sim;

	sim_set_all(sim, &(struct sim_link) { .loss = 100 });
	sim->record = true;
	sim_start_op(client, sim_op(client, UALINK_OP_ATOMIC, 0, 8));
	sim->record = false;
	KUNIT_ASSERT_EQ(sim->test, skb_queue_len(&sim->recording), 1);
	return skb_peek(&sim->recording);
}

u64 sim_word(const struct sim_client *client)
{
	return get_unaligned_le64(client->window->memory->base);
}

/*
 * Overlapping operations take effect in order, so whatever the wire does, each
 * must see what it would in a window that runs them one after another.
 */
struct checked_op {
	struct ualink_op op;
	u8 data[MAX_LENGTH];
	u8 expected[MAX_LENGTH];
};

static void invent_op(struct sim_client *client, struct checked_op *checked, u8 *model)
{
	struct sim *sim = client->sim;
	u64 length = 1 + sim_random(sim, sim_random(sim, 4) ? 300 : MAX_LENGTH);
	u64 offset = sim_random(sim, sim_random(sim, 2) ? HOT_BYTES : SIM_WINDOW - length);
	u8 opcode = UALINK_OP_LOAD + sim_random(sim, 3);

	if (opcode == UALINK_OP_ATOMIC) {
		length = sizeof(u64);
		offset = ALIGN_DOWN(offset, length);
	}
	checked->op.buffer = checked->data;
	op_init(&checked->op, client, opcode, offset, length);
	memcpy(checked->expected, model + offset, length);

	if (opcode == UALINK_OP_STORE) {
		prandom_bytes_state(&sim->random, checked->data, length);
		memcpy(model + offset, checked->data, length);
	} else if (opcode == UALINK_OP_ATOMIC) {
		checked->op.fetch = sim_random(sim, 2);
		put_unaligned_le64(get_unaligned_le64(model + offset) + 1, model + offset);
	}
}

static void check_op(struct kunit *test, const struct checked_op *checked)
{
	const struct ualink_op *op = &checked->op;

	KUNIT_ASSERT_EQ(test, op->status, UALINK_STATUS_OK);
	if (op->opcode == UALINK_OP_LOAD)
		KUNIT_ASSERT_EQ(test, memcmp(checked->data, checked->expected, op->length), 0);
	else if (op->fetch)
		KUNIT_ASSERT_EQ(test, op->value, get_unaligned_le64(checked->expected));
}

/* Runs @count random loads, stores and atomics, and checks each and then the window. */
void sim_verify(struct sim_client *client, unsigned int count)
{
	struct sim *sim = client->sim;
	u8 *model = sim_alloc(sim, SIM_WINDOW);
	struct checked_op *checked;
	LIST_HEAD(batch);
	unsigned int i;

	memcpy(model, client->window->memory->base, SIM_WINDOW);
	for (i = 0; i < DEPTH && count; i++, count--) {
		checked = sim_alloc(sim, sizeof(*checked));
		invent_op(client, checked, model);
		sim_start_op(client, &checked->op);
	}

	while (client->running) {
		await_completion(client);
		while (!list_empty(&client->completed)) {
			checked = list_first_entry(&client->completed, struct checked_op, op.node);
			list_del(&checked->op.node);
			check_op(sim->test, checked);
			if (count) {
				count--;
				invent_op(client, checked, model);
				list_add_tail(&checked->op.node, &batch);
			}
		}
		sim_submit(client, &batch);
	}
	KUNIT_EXPECT_EQ(sim->test, memcmp(model, client->window->memory->base, SIM_WINDOW), 0);
}

/* Keeps light traffic going for long: one checked add every two milliseconds. */
void sim_stream(struct sim_client *client, u32 duration)
{
	struct ualink_op *op = sim_op(client, UALINK_OP_ATOMIC, 0, 8);
	u32 until = client->sim->now + duration;

	while (client->sim->now < until) {
		u64 before = sim_word(client);

		op_init(op, client, UALINK_OP_ATOMIC, 0, 8);
		sim_start_op(client, op);
		sim_drain(client);
		KUNIT_ASSERT_EQ(client->sim->test, op->status, UALINK_STATUS_OK);
		KUNIT_ASSERT_EQ(client->sim->test, op->value, before);
		KUNIT_ASSERT_EQ(client->sim->test, sim_word(client), before + 1);
		sim_run(client->sim, 2 * SIM_MS);
	}
}
