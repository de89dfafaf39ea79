/* SPDX-License-Identifier: Apache-2.0 */
/*
 * libualink: loads, stores and atomics on the memory of other accelerators.
 *
 * A function that returns int gives a "result": 0 for success, a negative errno with the meaning
 * that <linux/ualink.h> gives it, or, for an operation that failed, a positive number that holds
 * its status. Every object outlives the device that it was made on, and every close accepts NULL.
 * A queue is for one thread at a time; the other objects are for any number.
 */
#ifndef UALINK_UALINK_H
#define UALINK_UALINK_H

#include <linux/ualink.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The library also exports each such function, for languages that cannot read this header. */
#ifndef UALINK_INLINE
#define UALINK_INLINE static inline
#endif

struct ualink_device;
struct ualink_window;
struct ualink_region;
struct ualink_import;
struct ualink_queue;

/* Results */

/* Set in a positive result if the operation may have taken effect. */
#define UALINK_RESULT_UNKNOWN 0x40000000

UALINK_INLINE int ualink_cqe_result(const struct ualink_cqe* cqe) {
  return (int)cqe->status | (cqe->flags & UALINK_CQE_OUTCOME_UNKNOWN ? UALINK_RESULT_UNKNOWN : 0);
}

/* The enum ualink_status in a result that is not negative. */
UALINK_INLINE int ualink_result_status(int result) { return result & ~UALINK_RESULT_UNKNOWN; }

UALINK_INLINE int ualink_result_unknown(int result) {
  return result > 0 && (result & UALINK_RESULT_UNKNOWN);
}

/* The cause of any result, as a phrase in static memory. */
const char* ualink_strerror(int result);

/* Handles as text: 32 hexadecimal digits */

#define UALINK_HANDLE_TEXT_SIZE 33

void ualink_handle_format(struct ualink_handle handle, char text[UALINK_HANDLE_TEXT_SIZE]);
/* Accepts either letter case, and white space at both ends. */
int ualink_handle_parse(const char* text, struct ualink_handle* handle);

UALINK_INLINE uint32_t ualink_handle_exporter(struct ualink_handle handle) {
  return (uint32_t)(handle.lo & UALINK_ID_MASK);
}

/* Devices */

struct ualink_device_entry {
  char path[32];
  uint64_t guid;
  uint32_t accel_id; /* or UALINK_ID_NONE */
  uint32_t vpod_id;  /* or 0 */
};

/* The accelerators that this process may open, by ID. Give the list to free(). */
int ualink_device_list(struct ualink_device_entry** list, size_t* count);
int ualink_device_open(const char* path, struct ualink_device** device);
/* -ENXIO: no accelerator of this machine has the ID. -ENOTUNIQ: several have. */
int ualink_device_open_id(uint32_t accel_id, struct ualink_device** device);
void ualink_device_close(struct ualink_device* device);
int ualink_device_fd(const struct ualink_device* device);
/* size is sizeof(*query). */
int ualink_device_query(const struct ualink_device* device, struct ualink_query* query,
                        size_t size);

/* Windows: memory that peers may access */

/* Exports new zeroed memory if `memory` is NULL, and otherwise pins the caller's. */
int ualink_window_create(struct ualink_device* device, void* memory, size_t length, uint32_t rights,
                         struct ualink_window** window);
/* Pins memory that need not be writable, and grants the read right. */
int ualink_window_create_read_only(struct ualink_device* device, const void* memory, size_t length,
                                   struct ualink_window** window);
/* Revokes it first. */
void ualink_window_close(struct ualink_window* window);
int ualink_window_fd(const struct ualink_window* window);
void* ualink_window_data(const struct ualink_window* window);
size_t ualink_window_length(const struct ualink_window* window);
struct ualink_handle ualink_window_handle(const struct ualink_window* window);
int ualink_window_revoke(struct ualink_window* window);
/* Sleeps while the word of `width` bytes equals `expected`, or until a wake. value may be NULL. */
int ualink_window_wait(struct ualink_window* window, uint64_t offset, uint32_t width,
                       uint64_t expected, uint64_t timeout_ns, uint64_t* value);
int ualink_window_wake(struct ualink_window* window);

enum ualink_comparison {
  UALINK_CMP_EQ,
  UALINK_CMP_NE,
  UALINK_CMP_LT,
  UALINK_CMP_LE,
  UALINK_CMP_GT,
  UALINK_CMP_GE,
};

/* Sleeps until the unsigned word compares so with `operand`. A wake only makes it look again. */
int ualink_window_wait_until(struct ualink_window* window, uint64_t offset, uint32_t width,
                             enum ualink_comparison comparison, uint64_t operand,
                             uint64_t timeout_ns, uint64_t* value);
/* Clears the descriptor's POLLIN. Arm, look at the memory, and only then poll(). */
int ualink_window_arm(struct ualink_window* window);
/* -ESTALE unless these bytes of pinned memory are still at their address. */
int ualink_window_check_pins(const struct ualink_window* window, uint64_t offset, uint64_t length);

/* Regions: the local side of loads and stores */

/* Allocates if `memory` is NULL, and otherwise pins the caller's. */
int ualink_region_create(struct ualink_device* device, void* memory, size_t length,
                         struct ualink_region** region);
/* Pins memory that need not be writable, for stores only. */
int ualink_region_create_read_only(struct ualink_device* device, const void* memory, size_t length,
                                   struct ualink_region** region);
void ualink_region_close(struct ualink_region* region);
int ualink_region_fd(const struct ualink_region* region);
void* ualink_region_data(const struct ualink_region* region);
size_t ualink_region_length(const struct ualink_region* region);
int ualink_region_check_pins(const struct ualink_region* region, uint64_t offset, uint64_t length);

/* Imports: access to a window */

/* A timeout_ns of 0 means the driver's limit. */
int ualink_import_open(struct ualink_device* device, struct ualink_handle handle,
                       uint64_t timeout_ns, struct ualink_import** import);
/* flags is UALINK_MAPPING_*. */
int ualink_import_open_flags(struct ualink_device* device, struct ualink_handle handle,
                             uint64_t timeout_ns, uint32_t flags, struct ualink_import** import);
/* Unmaps it too. */
void ualink_import_close(struct ualink_import* import);
int ualink_import_fd(const struct ualink_import* import);
uint64_t ualink_import_length(const struct ualink_import* import);
uint32_t ualink_import_rights(const struct ualink_import* import);
/* UALINK_IMPORT_* */
uint32_t ualink_import_properties(const struct ualink_import* import);
/* Maps the whole window, writable if it grants that. Each call gives the same address. */
int ualink_import_map(struct ualink_import* import, void** data);
int ualink_import_wake(struct ualink_import* import);

/* Queues */

/* entries is a power of two. eventfd, unless it is -1, is signalled when completions arrive. */
int ualink_queue_create(struct ualink_device* device, uint32_t entries, int eventfd,
                        struct ualink_queue** queue);
void ualink_queue_close(struct ualink_queue* queue);
/* For poll(). */
int ualink_queue_fd(const struct ualink_queue* queue);
/* Entries that were taken with ualink_queue_next() and whose completions are not yet reaped. */
uint32_t ualink_queue_pending(const struct ualink_queue* queue);
/* A zeroed entry to fill, or NULL while as many are pending as the queue has entries. */
struct ualink_sqe* ualink_queue_next(struct ualink_queue* queue);
/*
 * Submits every filled entry, then waits until min_complete completions can be reaped, in one
 * system call at most. After -ETIMEDOUT or -EINTR the entries are submitted all the same.
 */
int ualink_queue_submit(struct ualink_queue* queue, uint32_t min_complete, uint64_t timeout_ns);
/* Copies out up to `most` completions, with no system call, and returns how many. */
uint32_t ualink_queue_reap(struct ualink_queue* queue, struct ualink_cqe* cqes, uint32_t most);

/*
 * Moves the import's descriptor into the queue. ualink_import_fd() then gives a negative number
 * that only this queue knows. A mapping, and a place in an epoll set, stay; make them first.
 */
int ualink_queue_attach(struct ualink_queue* queue, struct ualink_import* import);
/* Gives such a number for another window of import_fd's exporter, with no round trip. */
int ualink_queue_attach_handle(struct ualink_queue* queue, int import_fd,
                               struct ualink_handle handle, int* number);
/* Submit the entries that use the number first. Closing the queue detaches all. */
int ualink_queue_detach(struct ualink_queue* queue, int number);

/* Each of these fills a zeroed entry, but for user_data. buffer_fd is a region's or a window's. */

UALINK_INLINE void ualink_prep_access(struct ualink_sqe* sqe, enum ualink_opcode opcode,
                                      int import_fd, uint64_t offset, uint64_t length) {
  sqe->opcode = (uint8_t)opcode;
  sqe->import_fd = import_fd;
  sqe->offset = offset;
  sqe->length = length;
}

UALINK_INLINE void ualink_prep_load(struct ualink_sqe* sqe, int import_fd, uint64_t offset,
                                    uint64_t length, int buffer_fd, uint64_t buffer_offset) {
  ualink_prep_access(sqe, UALINK_OP_LOAD, import_fd, offset, length);
  sqe->buffer.fd = buffer_fd;
  sqe->buffer.offset = buffer_offset;
}

UALINK_INLINE void ualink_prep_store(struct ualink_sqe* sqe, int import_fd, uint64_t offset,
                                     uint64_t length, int buffer_fd, uint64_t buffer_offset) {
  ualink_prep_access(sqe, UALINK_OP_STORE, import_fd, offset, length);
  sqe->buffer.fd = buffer_fd;
  sqe->buffer.offset = buffer_offset;
}

/* Up to UALINK_MAX_INLINE_LOAD bytes, which arrive in the completion's value. */
UALINK_INLINE void ualink_prep_load_inline(struct ualink_sqe* sqe, int import_fd, uint64_t offset,
                                           uint64_t length) {
  ualink_prep_access(sqe, UALINK_OP_LOAD, import_fd, offset, length);
  sqe->flags = UALINK_SQE_INLINE;
}

/* Up to UALINK_MAX_INLINE_STORE bytes; more complete as UALINK_STATUS_INVALID. */
UALINK_INLINE void ualink_prep_store_inline(struct ualink_sqe* sqe, int import_fd, uint64_t offset,
                                            uint64_t length, const void* data) {
  ualink_prep_access(sqe, UALINK_OP_STORE, import_fd, offset, length);
  sqe->flags = UALINK_SQE_INLINE;
  if (length && length <= sizeof(sqe->data)) memcpy(sqe->data, data, length);
}

/* flags is 0 or UALINK_SQE_FETCH. compare is 0 unless op is UALINK_ATOMIC_CSWAP. */
UALINK_INLINE void ualink_prep_atomic(struct ualink_sqe* sqe, int import_fd, uint64_t offset,
                                      uint32_t width, enum ualink_atomic_op op, uint64_t operand,
                                      uint64_t compare, uint8_t flags) {
  ualink_prep_access(sqe, UALINK_OP_ATOMIC, import_fd, offset, width);
  sqe->flags = flags;
  sqe->atomic_op = (uint8_t)op;
  sqe->atomic.operand = operand;
  sqe->atomic.compare = compare;
}

/* Announces the store in the entry before, without a fence. See UALINK_SQE_SIGNAL. */
UALINK_INLINE void ualink_prep_signal(struct ualink_sqe* sqe, int import_fd, uint64_t offset,
                                      uint32_t width, enum ualink_atomic_op op, uint64_t operand,
                                      uint64_t compare) {
  ualink_prep_atomic(sqe, import_fd, offset, width, op, operand, compare, UALINK_SQE_SIGNAL);
}

UALINK_INLINE void ualink_prep_fence(struct ualink_sqe* sqe) { sqe->opcode = UALINK_OP_FENCE; }

/*
 * Blocking calls, on any memory. Each needs a queue with nothing pending (-EBUSY), and returns
 * when the operation has completed; a signal that is handled does not end it.
 */

int ualink_load(struct ualink_queue* queue, const struct ualink_import* import, uint64_t offset,
                void* data, size_t length);
int ualink_store(struct ualink_queue* queue, const struct ualink_import* import, uint64_t offset,
                 const void* data, size_t length);
/* Fetches the word's earlier value unless `earlier` is NULL. */
int ualink_atomic(struct ualink_queue* queue, const struct ualink_import* import, uint64_t offset,
                  uint32_t width, enum ualink_atomic_op op, uint64_t operand, uint64_t compare,
                  uint64_t* earlier);

#ifdef __cplusplus
}
#endif

#endif /* UALINK_UALINK_H */
