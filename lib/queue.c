/* SPDX-License-Identifier: Apache-2.0 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "objects.h"

static int build(struct ualink_queue* queue, int device_fd, int eventfd) {
  struct ualink_create_queue request = {.size = sizeof(request),
                                        .flags = eventfd == -1 ? 0 : UALINK_QUEUE_EVENTFD,
                                        .entries = queue->entries,
                                        .eventfd = eventfd == -1 ? 0 : eventfd};
  int result = call(device_fd, UALINK_IOC_CREATE_QUEUE, &request);
  if (result != 0) return result;
  queue->fd = request.fd;

  char* base = mmap(NULL, request.mmap_length, PROT_READ | PROT_WRITE, MAP_SHARED, queue->fd, 0);
  if (base == MAP_FAILED) return -errno;
  queue->mapped_length = request.mmap_length;
  queue->rings = (struct ualink_rings*)base;
  queue->sqes = (struct ualink_sqe*)(base + request.sq_offset);
  queue->cqes = (const struct ualink_cqe*)(base + request.cq_offset);

  queue->device.fd = fcntl(device_fd, F_DUPFD_CLOEXEC, 0);
  return queue->device.fd < 0 ? -errno : 0;
}

int ualink_queue_create(struct ualink_device* device, uint32_t entries, int eventfd,
                        struct ualink_queue** queue) {
  struct ualink_queue* made = malloc(sizeof(*made));
  if (!made) return -ENOMEM;
  *made = (struct ualink_queue){.fd = -1, .entries = entries, .device = {.fd = -1}};
  int result = build(made, device->fd, eventfd);
  if (result != 0) {
    ualink_queue_close(made);
    return result;
  }
  *queue = made;
  return 0;
}

void ualink_queue_close(struct ualink_queue* queue) {
  if (!queue) return;
  if (queue->rings) munmap(queue->rings, queue->mapped_length);
  if (queue->fd >= 0) close(queue->fd);
  if (queue->device.fd >= 0) close(queue->device.fd);
  queue_free_bounce(queue);
  free(queue);
}

int ualink_queue_fd(const struct ualink_queue* queue) { return queue->fd; }

uint32_t ualink_queue_pending(const struct ualink_queue* queue) {
  return queue->taken - queue->reaped;
}

struct ualink_sqe* ualink_queue_next(struct ualink_queue* queue) {
  /* Stricter than a full ring, so that the kernel always takes all that is submitted. */
  if (ualink_queue_pending(queue) == queue->entries) return NULL;
  struct ualink_sqe* sqe = &queue->sqes[queue->taken++ & (queue->entries - 1)];
  memset(sqe, 0, sizeof(*sqe));
  return sqe;
}

static uint32_t completed(const struct ualink_queue* queue) {
  return __atomic_load_n(&queue->rings->cq_tail, __ATOMIC_ACQUIRE) - queue->reaped;
}

int ualink_queue_submit(struct ualink_queue* queue, uint32_t min_complete, uint64_t timeout_ns) {
  if (min_complete > ualink_queue_pending(queue)) return -EINVAL;
  if (__atomic_load_n(&queue->rings->sq_head, __ATOMIC_ACQUIRE) == queue->taken &&
      completed(queue) >= min_complete) {
    return 0;
  }
  __atomic_store_n(&queue->rings->sq_tail, queue->taken, __ATOMIC_RELEASE);
  struct ualink_enter request = {
      .size = sizeof(request), .min_complete = min_complete, .timeout_ns = timeout_ns};
  return call(queue->fd, UALINK_IOC_ENTER, &request);
}

uint32_t ualink_queue_reap(struct ualink_queue* queue, struct ualink_cqe* cqes, uint32_t most) {
  uint32_t count = completed(queue);
  if (count > most) count = most;
  for (uint32_t i = 0; i < count; ++i) {
    cqes[i] = queue->cqes[queue->reaped++ & (queue->entries - 1)];
  }
  __atomic_store_n(&queue->rings->cq_head, queue->reaped, __ATOMIC_RELEASE);
  return count;
}
