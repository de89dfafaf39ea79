/* SPDX-License-Identifier: Apache-2.0 */
#include <endian.h>
#include <unistd.h>

#include "objects.h"

/* Longer loads and stores go in pieces of this size. */
#define BOUNCE_BYTES ((size_t)256 << 10)

#define DELETION_POLL_US 1000

/* Runs the one entry that is filled. */
static int run(struct ualink_queue* queue, uint64_t* value) {
  int result;
  do {
    result = ualink_queue_submit(queue, 1, UALINK_FOREVER);
    /*
     * The kernel stops waiting just before a deleted accelerator's operations complete, and only
     * the completion says whether this one may have taken effect.
     */
    if (result == -ENODEV && queue->rings->sq_head == queue->taken) {
      usleep(DELETION_POLL_US);
      result = -EINTR;
    }
  } while (result == -EINTR);

  struct ualink_cqe cqe;
  if (ualink_queue_reap(queue, &cqe, 1) == 0) {
    /* An entry that the kernel did not take must not run with some later call. */
    if (queue->rings->sq_head != queue->taken) queue->rings->sq_tail = --queue->taken;
    return result;
  }
  if (value && cqe.status == UALINK_STATUS_OK) *value = cqe.value;
  return ualink_cqe_result(&cqe);
}

/* Checks the whole range first, since the kernel sees only the pieces. */
static int prepare_pieces(struct ualink_queue* queue, const struct ualink_import* import,
                          uint64_t offset, size_t length) {
  uint64_t limit = ualink_import_length(import);
  if (length > BOUNCE_BYTES && (offset > limit || length > limit - offset)) {
    return UALINK_STATUS_OUT_OF_RANGE;
  }
  if (queue->bounce) return 0;
  return ualink_region_create(&queue->device, NULL, BOUNCE_BYTES, &queue->bounce);
}

void queue_free_bounce(struct ualink_queue* queue) {
  ualink_region_close(queue->bounce);
  queue->bounce = NULL;
}

static size_t piece_of(size_t rest) { return rest < BOUNCE_BYTES ? rest : BOUNCE_BYTES; }

static int after_pieces(int result, size_t done) {
  if (done == 0) return result;
  return (result > 0 ? result : UALINK_STATUS_NO_DEVICE) | UALINK_RESULT_UNKNOWN;
}

int ualink_load(struct ualink_queue* queue, const struct ualink_import* import, uint64_t offset,
                void* data, size_t length) {
  if (ualink_queue_pending(queue)) return -EBUSY;
  int import_fd = ualink_import_fd(import);
  if (length <= UALINK_MAX_INLINE_LOAD) {
    uint64_t value = 0;
    ualink_prep_load_inline(ualink_queue_next(queue), import_fd, offset, length);
    int result = run(queue, &value);
    value = htole64(value);
    if (result == 0 && length) memcpy(data, &value, length);
    return result;
  }

  int result = prepare_pieces(queue, import, offset, length);
  for (size_t done = 0; result == 0 && done < length; done += BOUNCE_BYTES) {
    size_t piece = piece_of(length - done);
    ualink_prep_load(ualink_queue_next(queue), import_fd, offset + done, piece,
                     ualink_region_fd(queue->bounce), 0);
    if ((result = run(queue, NULL)) != 0) return after_pieces(result, done);
    memcpy((char*)data + done, ualink_region_data(queue->bounce), piece);
  }
  return result;
}

int ualink_store(struct ualink_queue* queue, const struct ualink_import* import, uint64_t offset,
                 const void* data, size_t length) {
  if (ualink_queue_pending(queue)) return -EBUSY;
  int import_fd = ualink_import_fd(import);
  if (length <= UALINK_MAX_INLINE_STORE) {
    ualink_prep_store_inline(ualink_queue_next(queue), import_fd, offset, length, data);
    return run(queue, NULL);
  }

  int result = prepare_pieces(queue, import, offset, length);
  for (size_t done = 0; result == 0 && done < length; done += BOUNCE_BYTES) {
    size_t piece = piece_of(length - done);
    memcpy(ualink_region_data(queue->bounce), (const char*)data + done, piece);
    ualink_prep_store(ualink_queue_next(queue), import_fd, offset + done, piece,
                      ualink_region_fd(queue->bounce), 0);
    if ((result = run(queue, NULL)) != 0) return after_pieces(result, done);
  }
  return result;
}

int ualink_atomic(struct ualink_queue* queue, const struct ualink_import* import, uint64_t offset,
                  uint32_t width, enum ualink_atomic_op op, uint64_t operand, uint64_t compare,
                  uint64_t* earlier) {
  if (ualink_queue_pending(queue)) return -EBUSY;
  ualink_prep_atomic(ualink_queue_next(queue), ualink_import_fd(import), offset, width, op, operand,
                     compare, earlier ? UALINK_SQE_FETCH : 0);
  return run(queue, earlier);
}
