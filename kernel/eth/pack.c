// SPDX-License-Identifier: GPL-2.0-only
/*
 * The initiator's side of transactions: splitting operations into them, writing their
 * records into a request, and reading their results from an ACK.
 *
 * op->issued counts an operation's bytes that are in packs, and op->pending the packs
 * that refer to it. An operation leaves its flow's list only when no pack refers to
 * it, so the operations of a pack stay adjacent in that list. op->value is, for a signal,
 * where its store ends; for that store, the sequence number of the signal, once it has one.
 */

#include "fragment.h"
#include "pack.h"

#define WINDOW_RECORD_SIZE (sizeof(struct ueth_record) + sizeof(__be64))
/* Operations are split at such offsets of the window, so that no word or cache line is torn. */
#define SPLIT_ALIGN 64

/* One transaction of a pack. */
struct piece {
	struct ualink_op *op;
	u64 at;
	unsigned int length;
};

/* Advances @piece to transaction @i. Returns false, without advancing, after the last one. */
static bool pack_next_piece(const struct ueth_pack *pack, struct piece *piece, unsigned int i)
{
	if (i == pack->count)
		return false;
	piece->op = i ? list_next_entry(piece->op, node) : pack->first;
	piece->at = i ? 0 : pack->start;
	piece->length = i + 1 == pack->count ? pack->last_length : piece->op->length - piece->at;
	return true;
}

static u8 op_kind(const struct ualink_op *op)
{
	if (op->signal)
		return UETH_SIGNAL;
	if (op->opcode == UALINK_OP_ATOMIC)
		return op->fetch ? UETH_FETCH_ATOMIC : UETH_ATOMIC;
	return op->opcode == UALINK_OP_LOAD ? UETH_READ : UETH_WRITE;
}

/* A pack that is being filled. */
struct packer {
	struct ueth_pack *pack;
	const struct ualink_remote *selected;
	int limit;
	int stored;			/* bytes of data in the request */
};

/* How many of the operation's bytes fit, if its records take @heads without a store's data. */
static unsigned int packer_fit(const struct packer *packer, const struct ualink_op *op, u8 kind,
			       int heads)
{
	const struct ueth_pack *pack = packer->pack;
	int request_room = packer->limit - pack->request_size - heads;
	int result_room = packer->limit - (int)ueth_result_size(pack->count + 1, pack->answers);
	u64 left = op->length - op->issued;
	int room;

	if (request_room < 0 || result_room < 0 || pack->count == UETH_MAX_TRANSACTIONS)
		return 0;
	if (kind == UETH_WRITE)
		room = min(request_room, UETH_MAX_DATA - packer->stored);
	else if (ueth_answer_size(kind, 1))
		room = min(result_room, UETH_MAX_DATA - pack->answers);
	else
		return left;

	if (left <= room)
		return left;
	return max_t(int, room - (int)((op->offset + op->issued + room) % SPLIT_ALIGN), 0);
}

/* Adds as much of the operation as fits. */
static void packer_add(struct packer *packer, struct ualink_op *op)
{
	u8 kind = op_kind(op);
	unsigned int heads = (op->remote == packer->selected ? 0 : WINDOW_RECORD_SIZE) +
			     sizeof(struct ueth_record) + ueth_payload_size(kind, op->atomic_op, 0);
	unsigned int length = packer_fit(packer, op, kind, heads);
	unsigned int stored = kind == UETH_WRITE ? ALIGN(length, UETH_ALIGN) : 0;
	struct ueth_pack *pack = packer->pack;
	u64 low = op->offset + op->issued;

	if (!length)
		return;
	if (!pack->count++) {
		pack->first = op;
		pack->start = op->issued;
		pack->low = low;
	}
	pack->low = min(pack->low, low);
	pack->high = max(pack->high, low + length);
	pack->last_length = length;
	pack->request_size += heads + stored;
	pack->answers += ueth_answer_size(kind, length);
	pack->several_windows |= op->remote->handle.lo != pack->first->remote->handle.lo;
	pack->has_signal |= op->signal;
	packer->stored += stored;
	packer->selected = op->remote;
	op->issued += length;
	op->pending++;
}

/* If the operation has failed, or must fail now, packs no more of it and returns true. */
static bool pack_skip_failed_op(struct ueth_turn *turn, struct ualink_op *op)
{
	if (op->status == UALINK_STATUS_OK) {
		if (op->remote->context != turn->lane->context)
			op->status = UALINK_STATUS_PEER_RESET;
		else if (ualink_op_orphaned(op))
			op->status = UALINK_STATUS_CANCELED;
		else
			return false;
	}
	op->issued = op->length;
	if (!op->pending)
		list_move_tail(&op->node, &turn->finished);
	turn->skip_budget--;
	return true;
}

/* Tells the store before @signal, unless it has finished, which frame announces it. */
static void pack_note_signal(struct ualink_op *signal, struct list_head *ops, u64 sequence)
{
	struct ualink_op *store = list_prev_entry(signal, node);

	if (!list_is_first(&signal->node, ops) && store->owner == signal->owner &&
	    store->opcode == UALINK_OP_STORE)
		store->value = sequence;
}

/*
 * Fills the pack of frame @sequence from @op on, for a body of at most @limit. Returns the
 * first operation of @ops that is not wholly packed, or NULL. The pack stays empty only if
 * all remaining operations had failed, or the turn's skip_budget ran out.
 */
struct ualink_op *ueth_pack_fill(struct ueth_turn *turn, struct ueth_pack *pack, u64 sequence,
				 struct ualink_op *op, struct list_head *ops, unsigned int limit)
{
	struct packer packer = { .pack = pack, .limit = limit };
	struct ualink_op *next;

	*pack = (struct ueth_pack) { .request_size = sizeof(struct ueth_request) };
	list_for_each_entry_safe_from(op, next, ops, node) {
		if (!turn->skip_budget || (pack->count && op->owner != pack->first->owner))
			return op;
		if (pack_skip_failed_op(turn, op))
			continue;
		packer_add(&packer, op);
		if (op->issued < op->length)
			return op;
		if (op->signal)
			pack_note_signal(op, ops, sequence);
	}
	return NULL;
}

static void *write_record(void *at, u8 kind, u8 atomic_op, unsigned int length, u64 address)
{
	struct ueth_record *record = at;

	record->kind = kind;
	record->atomic_op = atomic_op;
	record->length = cpu_to_be16(length);
	record->reserved = 0;
	record->address = cpu_to_be64(address);
	return record->payload;
}

static void *write_window(void *at, const struct ualink_handle *handle)
{
	at = write_record(at, UETH_WINDOW, 0, 0, handle->hi);
	put_unaligned_be64(handle->lo, at);
	return at + sizeof(__be64);
}

static void *write_transaction(void *at, const struct piece *piece, u64 sequence)
{
	const struct ualink_op *op = piece->op;
	u8 kind = op_kind(op);
	unsigned int size = ueth_payload_size(kind, op->atomic_op, piece->length);

	/* The store's signal may be at the target already, and must not run without the data. */
	if (kind == UETH_WRITE && ualink_op_orphaned(op))
		return write_record(at, UETH_SKIP, 0, 0, op->value ? op->value - sequence : 0);
	if (kind == UETH_SIGNAL && ualink_op_orphaned(op))
		return write_record(at, UETH_SKIP, 0, 0, 0);

	at = write_record(at, kind, op->atomic_op, piece->length, op->offset + piece->at);
	if (kind == UETH_WRITE) {
		ueth_clear_padding(at, piece->length);
		/* The buffer is ours until the store completes, so nothing can tear a word. */
		memcpy(at, op->buffer + piece->at, piece->length);
	} else if (kind != UETH_READ) {
		struct ueth_operands *operands = at;

		operands->operand = cpu_to_le64(op->atomic.operand);
		if (size > offsetof(struct ueth_operands, compare))
			operands->compare = cpu_to_le64(op->atomic.compare);
		if (kind == UETH_SIGNAL)
			operands->store_end = cpu_to_be64(op->value);
	}
	return at + size;
}

/* Returns the bytes written, which skipped stores make fewer than planned. */
unsigned int ueth_pack_write(const struct ueth_pack *pack, u64 sequence, void *records)
{
	const struct ualink_remote *selected = NULL;
	struct piece piece;
	void *at = records;
	unsigned int i;

	for (i = 0; pack_next_piece(pack, &piece, i); i++) {
		if (piece.op->remote != selected) {
			selected = piece.op->remote;
			at = write_window(at, &selected->handle);
		}
		at = write_transaction(at, &piece, sequence);
	}
	return at - records;
}

/* The failures that a target can report. */
static bool is_refusal(u8 status)
{
	return (status >= UALINK_STATUS_OUT_OF_RANGE && status <= UALINK_STATUS_REVOKED) ||
	       status == UALINK_STATUS_TIMED_OUT;
}

static bool pack_result_valid(const struct ueth_pack *pack, const u8 *statuses, unsigned int length)
{
	unsigned int i, answers = 0;
	struct piece piece;

	for (i = 0; pack_next_piece(pack, &piece, i); i++) {
		if (statuses[i] == UALINK_STATUS_OK)
			answers += ueth_answer_size(op_kind(piece.op), piece.length);
		else if (!is_refusal(statuses[i]))
			return false;
	}
	return length == ueth_result_size(pack->count, answers);
}

static void read_answer(const struct piece *piece, const struct sk_buff *skb, unsigned int offset)
{
	struct ualink_op *op = piece->op;
	unsigned int done, length;
	u64 bounce = 0;

	if (op->fetch) {
		skb_copy_bits(skb, offset, &bounce, piece->length);
		op->value = le64_to_cpu((__force __le64)bounce);
		return;
	}
	for (done = 0; done < piece->length && !ualink_op_orphaned(op); done += length) {
		void *to = op->buffer + piece->at + done;
		const void *from;

		length = piece->length - done;
		from = ueth_frame_run(skb, offset + done, &length, (unsigned long)to, &bounce);
		ualink_copy_in(to, from, length);
	}
}

/* Passes an ACK's result on to the operations; if it does not match the pack, changes nothing. */
bool ueth_pack_read_result(const struct ueth_pack *pack, const struct sk_buff *skb)
{
	unsigned int offset = sizeof(struct ueth_header) + ueth_result_size(pack->count, 0), i;
	const struct ueth_ack *ack = ueth_body(skb);
	u8 copy[UETH_MAX_TRANSACTIONS];
	struct piece piece;
	const u8 *statuses;

	if (ack->count != pack->count || ueth_body_length(skb) < ueth_result_size(pack->count, 0))
		return false;
	statuses = skb_header_pointer(skb, sizeof(struct ueth_header) + ueth_result_size(0, 0),
				      pack->count, copy);
	if (!pack_result_valid(pack, statuses, ueth_body_length(skb)))
		return false;

	for (i = 0; pack_next_piece(pack, &piece, i); i++) {
		unsigned int size = ueth_answer_size(op_kind(piece.op), piece.length);

		if (statuses[i] != UALINK_STATUS_OK) {
			piece.op->status = statuses[i];
			continue;
		}
		piece.op->touched = true;
		if (size)
			read_answer(&piece, skb, offset);
		offset += size;
	}
	return true;
}

/* Drops the pack's references, and moves the operations that are now finished to @finished. */
void ueth_pack_release(const struct ueth_pack *pack, bool took_effect, struct list_head *finished)
{
	struct ualink_op *op = pack->first, *next;
	unsigned int left;

	for (left = pack->count; left; left--, op = next) {
		next = list_next_entry(op, node);
		op->touched |= took_effect;
		if (!--op->pending && op->issued == op->length)
			list_move_tail(&op->node, finished);
	}
}
