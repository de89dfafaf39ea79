// SPDX-License-Identifier: GPL-2.0-only
/* The target's view of transactions: checking a request's records, and running them. */

#include <linux/slab.h>

#include "stats.h"
#include "transaction.h"

static const void *first_record(const struct sk_buff *skb)
{
	return ueth_body(skb) + sizeof(struct ueth_request);
}

static unsigned int record_size(const struct ueth_record *record)
{
	return sizeof(*record) +
	       ueth_payload_size(record->kind, record->atomic_op, be16_to_cpu(record->length));
}

static bool record_valid(const struct ueth_record *record)
{
	unsigned int length = be16_to_cpu(record->length);

	switch (record->kind) {
	case UETH_WINDOW:
	case UETH_SKIP:
		return !length;
	case UETH_READ:
	case UETH_WRITE:
		return length && length <= UETH_TRANSACTION_BYTES;
	case UETH_ATOMIC:
	case UETH_FETCH_ATOMIC:
		return ualink_atomic_valid(record->atomic_op, length);
	default:
		return false;
	}
}

/*
 * Checks every record and allocates room for the result, so that running cannot
 * stop halfway. Fails with -EINVAL or -ENOMEM.
 */
struct ueth_result *ueth_transactions_prepare(const struct sk_buff *skb)
{
	const void *at = first_record(skb), *end = ueth_body(skb) + ueth_body_length(skb);
	unsigned int count = 0, answers = 0, length;
	struct ueth_result *result;

	while (at < end) {
		const struct ueth_record *record = at;

		if (end - at < sizeof(*record) || !record_valid(record) ||
		    end - at < record_size(record) ||
		    (at == first_record(skb) && record->kind != UETH_WINDOW))
			return ERR_PTR(-EINVAL);
		count += record->kind != UETH_WINDOW;
		answers += ueth_answer_size(record->kind, be16_to_cpu(record->length));
		at += record_size(record);
	}

	length = ueth_result_size(count, answers);
	if (!count || count > UETH_MAX_TRANSACTIONS ||
	    sizeof(struct ueth_ack) + length > UETH_MAX_BODY)
		return ERR_PTR(-EINVAL);

	result = kmalloc(struct_size(result, data, length), GFP_ATOMIC | __GFP_NOWARN);
	if (!result)
		return ERR_PTR(-ENOMEM);
	result->count = count;
	result->length = length;
	ueth_clear_padding(result->data, count);
	return result;
}

static u8 run_atomic(struct ualink_window *window, const struct ueth_record *record, void *answer)
{
	struct ualink_sqe_atomic operands = { .operand = get_unaligned_le64(record->payload) };
	u64 found;
	u8 status;

	if (record->atomic_op == UALINK_ATOMIC_CSWAP)
		operands.compare = get_unaligned_le64(record->payload + sizeof(__le64));
	status = ualink_window_atomic(window, be64_to_cpu(record->address),
				      be16_to_cpu(record->length), record->atomic_op, &operands,
				      &found);
	if (status == UALINK_STATUS_OK && record->kind == UETH_FETCH_ATOMIC)
		put_unaligned_le64(found, answer);
	return status;
}

static u8 run_transaction(struct ualink_window *window, const struct ueth_record *record,
			  void *answer)
{
	unsigned int length = be16_to_cpu(record->length);
	u64 address = be64_to_cpu(record->address);

	if (record->kind == UETH_SKIP)
		return UALINK_STATUS_OK;
	if (!window)
		return UALINK_STATUS_REVOKED;

	switch (record->kind) {
	case UETH_READ:
		ueth_clear_padding(answer, length);
		return ualink_window_read(window, address, answer, length);
	case UETH_WRITE:
		return ualink_window_write(window, address, record->payload, length);
	default:
		return run_atomic(window, record, answer);
	}
}

static struct ualink_window *enter_window(struct ueth_turn *turn, const struct ueth_record *record)
{
	const struct ualink_handle handle = {
		.hi = be64_to_cpu(record->address),
		.lo = get_unaligned_be64(record->payload),
	};

	return ualink_window_enter(turn->endpoint->accel, turn->peer->route.vpod, &handle);
}

/* Runs a prepared request. Returns whether the result has data or a failure to send back. */
bool ueth_transactions_run(struct ueth_turn *turn, unsigned int port, const struct sk_buff *skb,
			   struct ueth_result *result)
{
	const void *at = first_record(skb), *end = ueth_body(skb) + ueth_body_length(skb);
	u8 *status = result->data, *answer = result->data + ueth_result_size(result->count, 0);
	bool changed = false, failed = false;
	struct ualink_window *window = NULL;

	for (; at < end; at += record_size(at)) {
		const struct ueth_record *record = at;

		if (record->kind == UETH_WINDOW) {
			if (window)
				ualink_window_leave(window, changed);
			window = enter_window(turn, record);
			changed = false;
			continue;
		}

		*status = run_transaction(window, record, answer);
		if (*status == UALINK_STATUS_OK) {
			changed |= record->kind != UETH_READ;
			answer += ueth_answer_size(record->kind, be16_to_cpu(record->length));
		} else {
			failed = true;
			ueth_count_refusal(turn->endpoint, port,
					   window ? UALINK_CNT_RX_BAD_ACCESS :
						    UALINK_CNT_RX_BAD_HANDLE);
		}
		status++;
	}
	if (window)
		ualink_window_leave(window, changed);

	result->length = answer - result->data;
	return failed || result->length > ueth_result_size(result->count, 0);
}
