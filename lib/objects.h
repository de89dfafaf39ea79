/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include <errno.h>
#include <sys/ioctl.h>
#include <time.h>
#include <ualink/ualink.h>

struct ualink_device {
  int fd;
};

struct ualink_queue {
  int fd;
  uint32_t entries;
  size_t mapped_length;
  struct ualink_rings* rings;
  struct ualink_sqe* sqes;
  const struct ualink_cqe* cqes;
  uint32_t taken;  /* becomes sq_tail at the next submit */
  uint32_t reaped; /* a copy of cq_head */

  /* For the blocking calls, which make the region when they first need it. */
  struct ualink_device device;
  struct ualink_region* bounce;
};

static inline int call(int fd, unsigned long request, void* argument) {
  return ioctl(fd, request, argument) < 0 ? -errno : 0;
}

static inline uint64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Like ualink_queue_attach(), but the descriptor stays open. */
int queue_attach_fd(struct ualink_queue* queue, int import_fd, int* number);
/* Frees the region of the blocking calls, which make another when they need it. */
void queue_free_bounce(struct ualink_queue* queue);
