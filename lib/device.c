/* SPDX-License-Identifier: Apache-2.0 */
#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "objects.h"

#define CLASS_DIRECTORY "/sys/class/ualink"

int ualink_device_open(const char* path, struct ualink_device** device) {
  struct ualink_device opened = {.fd = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY)};
  if (opened.fd < 0) return errno == ENOENT ? -ENXIO : errno == EACCES ? -EPERM : -errno;

  struct ualink_query query;
  int result = ualink_device_query(&opened, &query, sizeof(query));
  if (result == 0 && !(*device = malloc(sizeof(opened)))) result = -ENOMEM;
  if (result == 0) {
    **device = opened;
  } else {
    close(opened.fd);
  }
  return result;
}

/* From sysfs, which needs no right to the other tenants' devices. */
static bool has_id(const char* name, uint32_t accel_id) {
  char path[PATH_MAX];
  snprintf(path, sizeof(path), CLASS_DIRECTORY "/%s/accel_id", name);
  FILE* file = fopen(path, "re");
  if (!file) return false;
  long long id;
  bool found = fscanf(file, "%lld", &id) == 1 && id == accel_id;
  fclose(file);
  return found;
}

int ualink_device_open_id(uint32_t accel_id, struct ualink_device** device) {
  DIR* directory = opendir(CLASS_DIRECTORY);
  if (!directory) return errno == ENOENT ? -ENXIO : -errno;
  char path[PATH_MAX];
  int matches = 0;
  for (struct dirent* entry; (entry = readdir(directory));) {
    if (!has_id(entry->d_name, accel_id)) continue;
    snprintf(path, sizeof(path), "/dev/%s", entry->d_name);
    ++matches;
  }
  closedir(directory);
  if (matches != 1) return matches ? -ENOTUNIQ : -ENXIO;
  return ualink_device_open(path, device);
}

static int by_id(const void* left, const void* right) {
  const struct ualink_device_entry *a = left, *b = right;
  return a->accel_id != b->accel_id ? (int)a->accel_id - (int)b->accel_id
                                    : strcmp(a->path, b->path);
}

static bool describe_device(const char* path, struct ualink_device_entry* entry) {
  struct ualink_device* device;
  if (strlen(path) >= sizeof(entry->path) || ualink_device_open(path, &device) != 0) return false;
  struct ualink_query query;
  int result = ualink_device_query(device, &query, sizeof(query));
  ualink_device_close(device);
  *entry = (struct ualink_device_entry){
      .guid = query.guid, .accel_id = query.accel_id, .vpod_id = query.vpod_id};
  strcpy(entry->path, path);
  return result == 0;
}

int ualink_device_list(struct ualink_device_entry** list, size_t* count) {
  glob_t paths = {0};
  bool searched = glob("/dev/ualink[0-9]*", 0, NULL, &paths) != GLOB_NOSPACE;
  struct ualink_device_entry* entries =
      searched ? calloc(paths.gl_pathc + 1, sizeof(**list)) : NULL;
  size_t found = 0;
  for (size_t i = 0; entries && i < paths.gl_pathc; ++i) {
    found += describe_device(paths.gl_pathv[i], &entries[found]);
  }
  globfree(&paths);
  if (!entries) return -ENOMEM;
  qsort(entries, found, sizeof(*entries), by_id);
  *list = entries;
  *count = found;
  return 0;
}

void ualink_device_close(struct ualink_device* device) {
  if (device) close(device->fd);
  free(device);
}

int ualink_device_fd(const struct ualink_device* device) { return device->fd; }

int ualink_device_query(const struct ualink_device* device, struct ualink_query* query,
                        size_t size) {
  if (size < sizeof(query->size) || size > UINT32_MAX) return -EINVAL;
  memset(query, 0, size);
  query->size = (uint32_t)size;
  return call(device->fd, UALINK_IOC_QUERY, query);
}
