// SPDX-License-Identifier: GPL-2.0-only
/*
 * The initiator's side of transactions: splitting operations into them, writing their
 * records into a request, and reading their results from an ACK.
 *
 * op->issued counts an operation's bytes that are in packs, and op->pending the packs
 * that refer to it. An operation leaves the sender's list only when no pack refers to
 * it, so the operations of a pack stay adjacent in that list.
 */

#include "pack.h"

#define WINDOW_RECORD_SIZE (sizeof(struct ueth_record) + sizeof(__be64))

/* One transaction of a pack. */
struct piece {
	struct ualink_op *op;
	u64 at;
	unsigned int length;
};

/* Operations are split at aligned offsets of the window, so that no aligned word is torn. */
static unsigned int piece_length(const struct ualink_op *op, u64 at)
{
	return min_t(u64, op->length - at,
		     UETH_TRANSACTION_BYTES - (op->offset + at) % UETH_TRANSACTION_BYTES);
}

static struct piece first_piece(const struct ueth_pack *pack)
{
	return (struct piece) { pack->first, pack->start, piece_length(pack->first, pack->start) };
}

static void next_piece(struct piece *piece)
{
	piece->at += piece->length;
	if (piece->at == piece->op->length) {
		piece->op = list_next_entry(piece->op, node);
		piece->at = 0;
	}
	piece->length = piece_length(piece->op, piece->at);
}

/* Advances @piece to transaction @i. Returns false, without advancing, after the last one. */
static bool pack_next_transaction(const struct ueth_pack *pack, struct piece *piece, unsigned int i)
{
	if (i == pack->count)
		return false;
	if (i)
		next_piece(piece);
	return true;
}

static u8 op_kind(const struct ualink_op *op)
{
	if (op->opcode == UALINK_OP_ATOMIC)
		return op->fetch ? UETH_FETCH_ATOMIC : UETH_ATOMIC;
	return op->opcode == UALINK_OP_LOAD ? UETH_READ : UETH_WRITE;
}

static void pack_extend_range(struct ueth_pack *pack, struct ualink_op *op, unsigned int length)
{
	u64 low = op->offset + op->issued;

	if (!pack->count) {
		pack->first = op;
		pack->start = op->issued;
		pack->window = op->remote->handle.lo;
		pack->low = low;
	}
	if (pack->window != op->remote->handle.lo)
		pack->window = 0;
	pack->low = min(pack->low, low);
	pack->high = max(pack->high, low + length);
	/* A signal waits for its store, wherever in the window that is. */
	if (op->signal) {
		pack->low = 0;
		pack->high = U64_MAX;
	}
}

/* Adds as much of the operation as fits. @data counts the bytes of loads and stores. */
static void pack_add_op(struct ueth_pack *pack, struct ualink_op *op, bool new_window,
			unsigned int limit, unsigned int *data)
{
	unsigned int extra = new_window ? WINDOW_RECORD_SIZE : 0;
	u64 issued_before = op->issued;
	u8 kind = op_kind(op);

	while (op->issued < op->length && pack->count < UETH_MAX_TRANSACTIONS) {
		unsigned int length = piece_length(op, op->issued);
		unsigned int answers = pack->answers + ueth_answer_size(kind, length);
		unsigned int records = pack->records + extra + sizeof(struct ueth_record) +
				       ueth_payload_size(kind, op->atomic_op, length);

		if (*data + length > UETH_MAX_DATA ||
		    sizeof(struct ueth_request) + records > limit ||
		    sizeof(struct ueth_ack) + ueth_result_size(pack->count + 1, answers) > limit)
			break;

		pack_extend_range(pack, op, length);
		pack->count++;
		pack->records = records;
		pack->answers = answers;
		*data += length;
		op->issued += length;
		extra = 0;
	}
	if (op->issued != issued_before)
		op->pending++;
}

/* If the operation has failed, or must fail now, packs no more of it and returns true. */
static bool pack_skip_failed_op(struct ueth_turn *turn, struct ualink_op *op)
{
	if (op->status == UALINK_STATUS_OK) {
		if (op->remote->context != turn->peer->context)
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

/*
 * Fills the pack from @op on, for a body of at most @limit. Returns the first operation of
 * @ops that is not wholly packed, or NULL. The pack stays empty only if all remaining
 * operations had failed, or the turn's skip_budget ran out.
 */
struct ualink_op *ueth_pack_fill(struct ueth_turn *turn, struct ueth_pack *pack,
				 struct ualink_op *op, struct list_head *ops, unsigned int limit)
{
	const struct ualink_remote *selected = NULL;
	struct ualink_op *next;
	unsigned int data = 0;

	*pack = (struct ueth_pack) {};
	list_for_each_entry_safe_from(op, next, ops, node) {
		if (!turn->skip_budget)
			return op;
		if (pack_skip_failed_op(turn, op))
			continue;
		pack_add_op(pack, op, op->remote != selected, limit, &data);
		if (op->issued < op->length)
			return op;
		selected = op->remote;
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

static void *write_transaction(void *at, const struct piece *piece)
{
	const struct ualink_op *op = piece->op;
	u8 kind = op_kind(op);

	if ((kind == UETH_WRITE || op->signal) && ualink_op_orphaned(op))
		return write_record(at, UETH_SKIP, 0, 0, 0);

	at = write_record(at, kind, op->atomic_op, piece->length, op->offset + piece->at);
	if (kind == UETH_WRITE) {
		ueth_clear_padding(at, piece->length);
		ualink_copy_out(at, op->buffer + piece->at, piece->length);
	} else if (kind != UETH_READ) {
		put_unaligned_le64(op->atomic.operand, at);
		if (op->atomic_op == UALINK_ATOMIC_CSWAP)
			put_unaligned_le64(op->atomic.compare, at + sizeof(__le64));
	}
	return at + ueth_payload_size(kind, op->atomic_op, piece->length);
}

/* Returns the bytes written, which skipped stores make fewer than pack->records. */
unsigned int ueth_pack_write(const struct ueth_pack *pack, void *records)
{
	const struct ualink_remote *selected = NULL;
	struct piece piece = first_piece(pack);
	void *at = records;
	unsigned int i;

	for (i = 0; pack_next_transaction(pack, &piece, i); i++) {
		if (piece.op->remote != selected) {
			selected = piece.op->remote;
			at = write_window(at, &selected->handle);
		}
		at = write_transaction(at, &piece);
	}
	return at - records;
}

static bool pack_result_valid(const struct ueth_pack *pack, const u8 *statuses, unsigned int length)
{
	struct piece piece = first_piece(pack);
	unsigned int i, answers = 0;

	if (length < ueth_result_size(pack->count, 0))
		return false;
	for (i = 0; pack_next_transaction(pack, &piece, i); i++) {
		if (statuses[i] == UALINK_STATUS_OK)
			answers += ueth_answer_size(op_kind(piece.op), piece.length);
		else if (statuses[i] < UALINK_STATUS_OUT_OF_RANGE ||
			 statuses[i] > UALINK_STATUS_REVOKED)
			return false;
	}
	return length == ueth_result_size(pack->count, answers);
}

/* Passes a result on to the operations; if it does not match the pack, changes nothing. */
bool ueth_pack_read_result(const struct ueth_pack *pack, const u8 *result, unsigned int count,
			   unsigned int length)
{
	const u8 *answer = result + ueth_result_size(count, 0);
	struct piece piece = first_piece(pack);
	unsigned int i;

	if (count != pack->count || !pack_result_valid(pack, result, length))
		return false;

	for (i = 0; pack_next_transaction(pack, &piece, i); i++) {
		struct ualink_op *op = piece.op;
		u8 kind = op_kind(op);

		if (result[i] != UALINK_STATUS_OK) {
			op->status = result[i];
			continue;
		}
		op->touched = true;
		if (kind == UETH_FETCH_ATOMIC)
			op->value = piece.length == sizeof(u32) ? get_unaligned_le32(answer) :
								  get_unaligned_le64(answer);
		else if (kind == UETH_READ && !ualink_op_orphaned(op))
			ualink_copy_in(op->buffer + piece.at, answer, piece.length);
		answer += ueth_answer_size(kind, piece.length);
	}
	return true;
}

/* Drops the pack's references, and moves the operations that are now finished to @finished. */
void ueth_pack_release(const struct ueth_pack *pack, bool took_effect, struct list_head *finished)
{
	struct ualink_op *op = pack->first;
	unsigned int left = pack->count;
	u64 at = pack->start;

	while (left) {
		struct ualink_op *next = list_next_entry(op, node);
		u64 first = (op->offset + at) / UETH_TRANSACTION_BYTES;
		u64 last = (op->offset + op->length - 1) / UETH_TRANSACTION_BYTES;

		left -= min_t(u64, left, last - first + 1);
		op->touched |= took_effect;
		if (!--op->pending && op->issued == op->length)
			list_move_tail(&op->node, finished);
		op = next;
		at = 0;
	}
}
