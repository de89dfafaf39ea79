/* SPDX-License-Identifier: Apache-2.0 */
/* Windows and regions. */
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "objects.h"

struct memory {
  int fd;
  void* data;
  size_t length;
  bool mapped;
};

struct ualink_window {
  struct memory memory;
  struct ualink_handle handle;
};

struct ualink_region {
  struct memory memory;
};

/* Takes fd over, even if it fails. */
static int adopt(struct memory* memory, int fd, void* pinned, size_t length) {
  *memory = (struct memory){.fd = fd, .data = pinned, .length = length, .mapped = !pinned};
  if (pinned) return 0;
  memory->data = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (memory->data != MAP_FAILED) return 0;
  int result = -errno;
  close(fd);
  return result;
}

static void release(struct memory* memory) {
  if (memory->mapped) munmap(memory->data, memory->length);
  close(memory->fd);
}

static int check_pins(const struct memory* memory, uint64_t offset, uint64_t length) {
  struct ualink_check_pins request = {.size = sizeof(request), .offset = offset, .length = length};
  return call(memory->fd, UALINK_IOC_CHECK_PINS, &request);
}

static int create_window(struct ualink_device* device, uint32_t flags, void* memory, size_t length,
                         uint32_t rights, struct ualink_window** window) {
  struct ualink_create_window request = {.size = sizeof(request),
                                         .flags = flags,
                                         .addr = (uintptr_t)memory,
                                         .length = length,
                                         .rights = rights};
  struct ualink_window* made = malloc(sizeof(*made));
  int result = made ? call(device->fd, UALINK_IOC_CREATE_WINDOW, &request) : -ENOMEM;
  if (result == 0) result = adopt(&made->memory, request.fd, memory, length);
  if (result != 0) {
    free(made);
    return result;
  }
  made->handle = request.handle;
  *window = made;
  return 0;
}

int ualink_window_create(struct ualink_device* device, void* memory, size_t length, uint32_t rights,
                         struct ualink_window** window) {
  return create_window(device, memory ? UALINK_WINDOW_PINNED : 0, memory, length, rights, window);
}

int ualink_window_create_read_only(struct ualink_device* device, const void* memory, size_t length,
                                   struct ualink_window** window) {
  return create_window(device, UALINK_WINDOW_PINNED | UALINK_WINDOW_READ_ONLY, (void*)memory,
                       length, UALINK_RIGHT_READ, window);
}

void ualink_window_close(struct ualink_window* window) {
  if (!window) return;
  /* A forked child may hold the descriptor too, and the caller is about to reuse the memory. */
  ualink_window_revoke(window);
  release(&window->memory);
  free(window);
}

int ualink_window_fd(const struct ualink_window* window) { return window->memory.fd; }

void* ualink_window_data(const struct ualink_window* window) { return window->memory.data; }

size_t ualink_window_length(const struct ualink_window* window) { return window->memory.length; }

struct ualink_handle ualink_window_handle(const struct ualink_window* window) {
  return window->handle;
}

int ualink_window_revoke(struct ualink_window* window) {
  struct ualink_revoke request = {.size = sizeof(request)};
  return call(window->memory.fd, UALINK_IOC_REVOKE, &request);
}

int ualink_window_check_pins(const struct ualink_window* window, uint64_t offset, uint64_t length) {
  return check_pins(&window->memory, offset, length);
}

static int create_region(struct ualink_device* device, uint32_t flags, void* memory, size_t length,
                         struct ualink_region** region) {
  struct ualink_create_region request = {
      .size = sizeof(request), .flags = flags, .addr = (uintptr_t)memory, .length = length};
  struct ualink_region* made = malloc(sizeof(*made));
  int result = made ? call(device->fd, UALINK_IOC_CREATE_REGION, &request) : -ENOMEM;
  if (result == 0) result = adopt(&made->memory, request.fd, memory, length);
  if (result != 0) {
    free(made);
    return result;
  }
  *region = made;
  return 0;
}

int ualink_region_create(struct ualink_device* device, void* memory, size_t length,
                         struct ualink_region** region) {
  return create_region(device, memory ? UALINK_REGION_PINNED : 0, memory, length, region);
}

int ualink_region_create_read_only(struct ualink_device* device, const void* memory, size_t length,
                                   struct ualink_region** region) {
  return create_region(device, UALINK_REGION_PINNED | UALINK_REGION_READ_ONLY, (void*)memory,
                       length, region);
}

void ualink_region_close(struct ualink_region* region) {
  if (region) release(&region->memory);
  free(region);
}

int ualink_region_fd(const struct ualink_region* region) { return region->memory.fd; }

void* ualink_region_data(const struct ualink_region* region) { return region->memory.data; }

size_t ualink_region_length(const struct ualink_region* region) { return region->memory.length; }

int ualink_region_check_pins(const struct ualink_region* region, uint64_t offset, uint64_t length) {
  return check_pins(&region->memory, offset, length);
}
