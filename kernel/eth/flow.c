// SPDX-License-Identifier: GPL-2.0-only
/* Fair shares between the queues of one lane: they take turns, a frame each. */

#include "backlog.h"
#include "flow.h"

void ueth_flows_init(struct ueth_flows *flows)
{
	unsigned int index;

	for (index = 0; index < UETH_FLOWS; index++)
		INIT_LIST_HEAD(&flows->flows[index].ops);
}

/* Takes all of @ops, which may be empty. @queue counts the queues of this lane. */
void ueth_flows_add(struct ueth_flows *flows, unsigned int queue, struct list_head *ops)
{
	struct ueth_flow *flow = &flows->flows[queue % UETH_FLOWS];

	if (list_empty(ops))
		return;
	if (!flow->unissued)
		flow->unissued = list_first_entry(ops, struct ualink_op, node);
	list_splice_tail_init(ops, &flow->ops);
	flows->ready |= BIT(queue % UETH_FLOWS);
}

/* Fills the pack from the next flow. Returns false if there was nothing to pack. */
bool ueth_flows_pack(struct ueth_turn *turn, struct ueth_flows *flows, struct ueth_pack *pack,
		     u64 sequence, unsigned int limit)
{
	while (flows->ready && turn->skip_budget) {
		unsigned long ahead = flows->ready & ~(BIT(flows->next) - 1);
		unsigned int index = __ffs(ahead ?: flows->ready);
		struct ueth_flow *flow = &flows->flows[index];

		flows->next = index + 1;
		flow->unissued = ueth_pack_fill(turn, pack, sequence, flow->unissued, &flow->ops,
						limit);
		if (!flow->unissued)
			flows->ready &= ~BIT(index);
		if (pack->count)
			return true;
	}
	return false;
}

void ueth_flows_fail(struct ueth_turn *turn, struct ueth_flows *flows, u8 status)
{
	struct ueth_flow *flow;

	for (flow = flows->flows; flow < flows->flows + UETH_FLOWS; flow++) {
		ueth_backlog_fail(turn, &flow->ops, status);
		flow->unissued = NULL;
	}
	flows->ready = 0;
}
