// SPDX-License-Identifier: GPL-2.0-only
/* From a submission entry to a checked operation, and from that to a completion entry. */

#include <linux/file.h>
#include <linux/fs.h>

#include "import.h"
#include "region.h"
#include "request.h"
#include "window.h"

static_assert(sizeof(struct ualink_sqe) == 64);
static_assert(sizeof(struct ualink_cqe) == 32);

static struct file *lookup_file(struct ualink_fd_cache *cache, int fd)
{
	if (cache->file && cache->fd == fd)
		return cache->file;
	if (cache->file)
		fput(cache->file);
	cache->fd = fd;
	cache->file = fget(fd);
	return cache->file;
}

void ualink_decoder_finish(struct ualink_decoder *decoder)
{
	if (decoder->import.file)
		fput(decoder->import.file);
	if (decoder->buffer.file)
		fput(decoder->buffer.file);
}

/* Whether the union is zero from its 8-byte word @first on. */
static bool sqe_zero_from(const struct ualink_sqe *sqe, size_t first)
{
	const u64 *words = (const u64 *)sqe->data;
	u64 bits = 0;

	for (; first < sizeof(sqe->data) / sizeof(*words); first++)
		bits |= words[first];
	return !bits;
}

static bool transfer_well_formed(const struct ualink_sqe *sqe)
{
	if (sqe->atomic_op || (sqe->flags & ~UALINK_SQE_INLINE))
		return false;
	if (!(sqe->flags & UALINK_SQE_INLINE))
		return !sqe->buffer.reserved && sqe_zero_from(sqe, 2);
	if (sqe->opcode == UALINK_OP_STORE)
		return sqe->length <= UALINK_MAX_INLINE_STORE;
	return sqe->length <= UALINK_MAX_INLINE_LOAD && sqe_zero_from(sqe, 0);
}

static bool sqe_well_formed(const struct ualink_sqe *sqe)
{
	if (sqe->reserved)
		return false;

	switch (sqe->opcode) {
	case UALINK_OP_LOAD:
	case UALINK_OP_STORE:
		return transfer_well_formed(sqe);
	case UALINK_OP_ATOMIC:
		return !(sqe->flags & ~UALINK_SQE_FETCH) &&
		       ualink_atomic_valid(sqe->atomic_op, sqe->length) &&
		       sqe_zero_from(sqe, sqe->atomic_op == UALINK_ATOMIC_CSWAP ? 2 : 1);
	case UALINK_OP_FENCE:
		return !sqe->flags && !sqe->atomic_op && !sqe->import_fd && !sqe->offset &&
		       !sqe->length && sqe_zero_from(sqe, 0);
	default:
		return false;
	}
}

static u8 decode_import(struct ualink_request *request, const struct ualink_sqe *sqe,
			struct ualink_decoder *decoder)
{
	static const u8 rights[] = {
		[UALINK_OP_LOAD] = UALINK_RIGHT_READ,
		[UALINK_OP_STORE] = UALINK_RIGHT_WRITE,
		[UALINK_OP_ATOMIC] = UALINK_RIGHT_ATOMIC,
	};
	struct file *file = lookup_file(&decoder->import, sqe->import_fd);
	struct ualink_import *import = file ? ualink_import_from_file(file) : NULL;

	if (!import || import->accel != decoder->accel)
		return UALINK_STATUS_BAD_IMPORT;
	request->import_file = get_file(file);
	request->op.remote = &import->remote;
	return ualink_check_access(import->remote.rights, import->remote.length,
				   rights[sqe->opcode], sqe->offset, sqe->length);
}

static u8 decode_buffer(struct ualink_request *request, const struct ualink_sqe *sqe,
			struct ualink_decoder *decoder)
{
	struct ualink_memory *memory;
	struct file *file;

	if (sqe->flags & UALINK_SQE_INLINE) {
		memcpy(request->data, sqe->data, sizeof(request->data));
		request->op.buffer = request->data;
		return UALINK_STATUS_OK;
	}

	file = lookup_file(&decoder->buffer, sqe->buffer.fd);
	if (!file)
		return UALINK_STATUS_BAD_BUFFER;
	memory = ualink_region_memory(file) ?: ualink_window_memory(file);
	if (!memory || !ualink_range_fits(sqe->buffer.offset, sqe->length, memory->length))
		return UALINK_STATUS_BAD_BUFFER;

	/* Reference the memory, not the file: closing a window must revoke it at once. */
	request->memory = ualink_memory_get(memory);
	request->op.buffer = memory->base + sqe->buffer.offset;
	return UALINK_STATUS_OK;
}

static u8 request_validate_and_bind(struct ualink_request *request, const struct ualink_sqe *sqe,
				    struct ualink_decoder *decoder)
{
	u8 status;

	if (!sqe_well_formed(sqe))
		return UALINK_STATUS_INVALID;
	if (sqe->opcode == UALINK_OP_FENCE)
		return UALINK_STATUS_OK;

	status = decode_import(request, sqe, decoder);
	if (status != UALINK_STATUS_OK || sqe->opcode == UALINK_OP_ATOMIC)
		return status;
	return decode_buffer(request, sqe, decoder);
}

/* @sqe is the kernel's own copy. If it is invalid, request->op.status says why. */
void ualink_request_decode(struct ualink_request *request, const struct ualink_sqe *sqe,
			   struct ualink_decoder *decoder)
{
	struct ualink_op *op = &request->op;

	request->import_file = NULL;
	request->memory = NULL;
	request->user_data = sqe->user_data;

	op->remote = NULL;
	op->offset = sqe->offset;
	op->length = sqe->length;
	op->buffer = NULL;
	op->atomic = sqe->atomic;
	op->value = 0;
	op->issued = 0;
	op->pending = 0;
	op->opcode = sqe->opcode;
	op->atomic_op = sqe->atomic_op;
	op->fetch = sqe->flags & UALINK_SQE_FETCH;
	op->signal = false;
	op->touched = false;
	op->status = request_validate_and_bind(request, sqe, decoder);
}

/* Works in softirq context. */
void ualink_request_release(struct ualink_request *request)
{
	if (request->import_file)
		fput(request->import_file);
	if (request->memory)
		ualink_memory_put_async(request->memory);
}

static u64 request_value(const struct ualink_request *request)
{
	const struct ualink_op *op = &request->op;

	if (op->status != UALINK_STATUS_OK)
		return 0;
	if (op->opcode == UALINK_OP_LOAD && op->buffer == request->data)
		return get_unaligned_le64(request->data);
	return op->fetch ? op->value : 0;
}

void ualink_request_encode(const struct ualink_request *request, struct ualink_cqe *cqe)
{
	const struct ualink_op *op = &request->op;

	cqe->user_data = request->user_data;
	cqe->value = request_value(request);
	cqe->status = op->status;
	cqe->flags = op->status != UALINK_STATUS_OK && op->touched ? UALINK_CQE_OUTCOME_UNKNOWN : 0;
	cqe->reserved = 0;
}
