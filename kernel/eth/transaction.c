// SPDX-License-Identifier: GPL-2.0-only
/*
 * The target's view of transactions: checking a request's records, and running them. A
 * request may be in fragments, which are read in place.
 */

#include <linux/slab.h>

#include "fragment.h"
#include "stats.h"
#include "transaction.h"

#define FIRST_RECORD (sizeof(struct ueth_header) + sizeof(struct ueth_request))

/* A walk over the records of a request. */
struct cursor {
	const struct sk_buff *skb;
	unsigned int payload;		/* the offset of this record's */
	unsigned int next;		/* the offset of the next record */
	unsigned int end;
	u8 kind;
	u8 atomic_op;
	unsigned int length;
	u64 address;
};

static struct cursor cursor_start(const struct sk_buff *skb)
{
	return (struct cursor) {
		.skb = skb,
		.next = FIRST_RECORD,
		.end = sizeof(struct ueth_header) + ueth_body_length(skb),
	};
}

/* Returns false after the last record, or at one that is cut short. */
static bool cursor_advance(struct cursor *cursor)
{
	const struct ueth_record *record;
	struct ueth_record copy;
	unsigned int size;

	cursor->payload = cursor->next + sizeof(copy);
	if (cursor->payload > cursor->end)
		return false;
	record = skb_header_pointer(cursor->skb, cursor->next, sizeof(copy), &copy);
	cursor->kind = record->kind;
	cursor->atomic_op = record->atomic_op;
	cursor->length = be16_to_cpu(record->length);
	cursor->address = be64_to_cpu(record->address);

	size = ueth_payload_size(cursor->kind, cursor->atomic_op, cursor->length);
	if (cursor->payload + size > cursor->end)
		return false;
	cursor->next = cursor->payload + size;
	return true;
}

/* The record's payload, in place or in @copy, which must be large enough. */
static const void *cursor_payload(const struct cursor *cursor, void *copy)
{
	return skb_header_pointer(cursor->skb, cursor->payload, cursor->next - cursor->payload,
				  copy);
}

static bool record_valid(const struct cursor *record)
{
	switch (record->kind) {
	case UETH_WINDOW:
		return !record->length;
	case UETH_SKIP:
		return !record->length && record->address < UETH_SPAN;
	case UETH_READ:
	case UETH_WRITE:
		return record->length;
	case UETH_ATOMIC:
	case UETH_FETCH_ATOMIC:
	case UETH_SIGNAL:
		return ualink_atomic_valid(record->atomic_op, record->length);
	default:
		return false;
	}
}

/*
 * Checks every record and allocates room for the answers, so that running cannot
 * stop halfway. Fails with -EINVAL or -ENOMEM.
 */
int ueth_transactions_prepare(const struct sk_buff *skb, struct ueth_result *result)
{
	struct cursor record = cursor_start(skb);
	unsigned int count = 0, answers = 0;
	bool has_window = false;

	result->mute = 0;
	while (cursor_advance(&record)) {
		has_window |= record.kind == UETH_WINDOW;
		if (!has_window || !record_valid(&record))
			return -EINVAL;
		count += record.kind != UETH_WINDOW;
		answers += ueth_answer_size(record.kind, record.length);
		if (record.kind == UETH_SKIP)
			result->mute = record.address;
	}
	if (record.next != record.end || !count || count > UETH_MAX_TRANSACTIONS ||
	    answers > UETH_MAX_DATA)
		return -EINVAL;

	result->count = count;
	result->length = answers;
	ueth_clear_padding(result->statuses, count);
	if (answers <= sizeof(result->short_answers))
		result->answers = result->short_answers;
	else
		result->answers = kmalloc(answers, GFP_ATOMIC | __GFP_NOWARN);
	return result->answers ? 0 : -ENOMEM;
}

void ueth_result_free_answers(struct ueth_result *result)
{
	if (result->answers != result->short_answers)
		kfree(result->answers);
}

static u8 run_write(struct ualink_window *window, const struct cursor *record)
{
	u8 status = ualink_window_check(window, UALINK_RIGHT_WRITE, record->address,
					record->length);
	unsigned int done, length;
	u64 bounce;

	for (done = 0; done < record->length && status == UALINK_STATUS_OK; done += length) {
		const void *from;

		length = record->length - done;
		from = ueth_frame_run(record->skb, record->payload + done, &length,
				      record->address + done, &bounce);
		status = ualink_window_write(window, record->address + done, from, length);
	}
	return status;
}

static u8 run_atomic(struct ualink_window *window, const struct cursor *record, void *answer)
{
	struct ueth_operands copy;
	const struct ueth_operands *given = cursor_payload(record, &copy);
	struct ualink_sqe_atomic operands = { .operand = le64_to_cpu(given->operand) };
	u64 found;
	u8 status;

	if (record->atomic_op == UALINK_ATOMIC_CSWAP)
		operands.compare = le64_to_cpu(given->compare);
	/* A window's rights and length never change, so this tells whether it took the store. */
	if (record->kind == UETH_SIGNAL) {
		status = ualink_window_check(window, UALINK_RIGHT_WRITE, 0,
					     be64_to_cpu(given->store_end));
		if (status != UALINK_STATUS_OK)
			return status;
	}

	status = ualink_window_atomic(window, record->address, record->length, record->atomic_op,
				      &operands, &found);
	if (status == UALINK_STATUS_OK && record->kind == UETH_FETCH_ATOMIC)
		put_unaligned_le64(found, answer);
	return status;
}

static u8 run_transaction(struct ualink_window *window, const struct cursor *record, void *answer,
			  bool muted)
{
	if (record->kind == UETH_SKIP || (record->kind == UETH_SIGNAL && muted))
		return UALINK_STATUS_OK;
	if (!window)
		return UALINK_STATUS_REVOKED;

	switch (record->kind) {
	case UETH_READ:
		ueth_clear_padding(answer, record->length);
		return ualink_window_read(window, record->address, answer, record->length);
	case UETH_WRITE:
		return run_write(window, record);
	default:
		return run_atomic(window, record, answer);
	}
}

static struct ualink_window *enter_window(struct ueth_turn *turn, const struct cursor *record)
{
	__be64 copy;
	const struct ualink_handle handle = {
		.hi = record->address,
		.lo = get_unaligned_be64(cursor_payload(record, &copy)),
	};

	return ualink_window_enter(turn->endpoint->accel, turn->lane->route.vpod, &handle);
}

static void count_failure(struct ueth_turn *turn, unsigned int port, u8 status)
{
	if (status != UALINK_STATUS_TIMED_OUT)
		ueth_count_refusal(turn->endpoint, port,
				   status == UALINK_STATUS_REVOKED ? UALINK_CNT_RX_BAD_HANDLE :
								     UALINK_CNT_RX_BAD_ACCESS);
}

/*
 * Runs a prepared request, but none of its signals if @muted. Returns whether the result has
 * data or a failure to send back.
 */
bool ueth_transactions_run(struct ueth_turn *turn, const struct sk_buff *skb,
			   struct ueth_result *result, bool muted)
{
	u8 *status = result->statuses, *answer = result->answers;
	struct cursor record = cursor_start(skb);
	bool changed = false, failed = false;
	struct ualink_window *window = NULL;

	while (cursor_advance(&record)) {
		if (record.kind == UETH_WINDOW) {
			if (window)
				ualink_window_leave(window, changed);
			window = enter_window(turn, &record);
			changed = false;
			continue;
		}

		*status = run_transaction(window, &record, answer, muted);
		if (*status == UALINK_STATUS_OK) {
			changed |= record.kind != UETH_READ;
			answer += ueth_answer_size(record.kind, record.length);
		} else {
			failed = true;
			count_failure(turn, result->port, *status);
		}
		status++;
	}
	if (window)
		ualink_window_leave(window, changed);

	result->length = answer - result->answers;
	return failed || result->length;
}
