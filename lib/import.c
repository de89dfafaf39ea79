/* SPDX-License-Identifier: Apache-2.0 */
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "objects.h"

struct ualink_import {
  struct ualink_import_window reply;
  _Atomic(void*) mapping;
};

int ualink_import_open(struct ualink_device* device, struct ualink_handle handle,
                       uint64_t timeout_ns, struct ualink_import** import) {
  return ualink_import_open_flags(device, handle, timeout_ns, 0, import);
}

int ualink_import_open_flags(struct ualink_device* device, struct ualink_handle handle,
                             uint64_t timeout_ns, uint32_t flags, struct ualink_import** import) {
  struct ualink_import* made = calloc(1, sizeof(*made));
  if (!made) return -ENOMEM;
  made->reply.size = sizeof(made->reply);
  made->reply.flags = flags;
  made->reply.handle = handle;
  made->reply.timeout_ns = timeout_ns;
  int result = call(device->fd, UALINK_IOC_IMPORT_WINDOW, &made->reply);
  if (result != 0) {
    free(made);
    return result;
  }
  *import = made;
  return 0;
}

void ualink_import_close(struct ualink_import* import) {
  if (!import) return;
  if (import->mapping) munmap(import->mapping, import->reply.length);
  if (import->reply.fd >= 0) close(import->reply.fd);
  free(import);
}

int ualink_import_fd(const struct ualink_import* import) { return import->reply.fd; }

uint64_t ualink_import_length(const struct ualink_import* import) { return import->reply.length; }

uint32_t ualink_import_rights(const struct ualink_import* import) { return import->reply.rights; }

uint32_t ualink_import_properties(const struct ualink_import* import) {
  return import->reply.properties;
}

int ualink_import_map(struct ualink_import* import, void** data) {
  if (!import->mapping) {
    int protection = PROT_READ | (import->reply.rights & UALINK_RIGHT_WRITE ? PROT_WRITE : 0);
    void* mapping = mmap(NULL, import->reply.length, protection, MAP_SHARED, import->reply.fd, 0);
    if (mapping == MAP_FAILED) return -errno;
    void* none = NULL;
    if (!atomic_compare_exchange_strong(&import->mapping, &none, mapping)) {
      munmap(mapping, import->reply.length);
    }
  }
  *data = import->mapping;
  return 0;
}

int ualink_import_wake(struct ualink_import* import) {
  struct ualink_wake request = {.size = sizeof(request)};
  return call(import->reply.fd, UALINK_IOC_WAKE, &request);
}

int queue_attach_fd(struct ualink_queue* queue, int import_fd, int* number) {
  struct ualink_attach request = {.size = sizeof(request), .import_fd = import_fd};
  int result = call(queue->fd, UALINK_IOC_ATTACH, &request);
  if (result == 0) *number = request.number;
  return result;
}

int ualink_queue_attach(struct ualink_queue* queue, struct ualink_import* import) {
  const int fd = import->reply.fd;
  if (fd < 0) return -EBADF;
  int result = queue_attach_fd(queue, fd, &import->reply.fd);
  if (result == 0) close(fd);
  return result;
}

int ualink_queue_attach_handle(struct ualink_queue* queue, int import_fd,
                               struct ualink_handle handle, int* number) {
  struct ualink_attach request = {.size = sizeof(request),
                                  .flags = UALINK_ATTACH_HANDLE,
                                  .import_fd = import_fd,
                                  .handle = handle};
  int result = call(queue->fd, UALINK_IOC_ATTACH, &request);
  if (result == 0) *number = request.number;
  return result;
}

int ualink_queue_detach(struct ualink_queue* queue, int number) {
  struct ualink_detach request = {.size = sizeof(request), .number = number};
  return call(queue->fd, UALINK_IOC_DETACH, &request);
}
