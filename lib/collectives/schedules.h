/* SPDX-License-Identifier: Apache-2.0 */
/* The collectives as the hosts do them. Arguments have been checked, and lengths are in bytes. */
#pragma once

#include "lib/collectives/group.h"

int hosts_broadcast(struct ualink_group* group, void* data, size_t length, uint32_t root);
int hosts_all_reduce(struct ualink_group* group, const void* send, void* receive, size_t length,
                     enum ualink_datatype type, enum ualink_reduction op);
int hosts_reduce_scatter(struct ualink_group* group, const void* send, void* receive, size_t length,
                         enum ualink_datatype type, enum ualink_reduction op);
int hosts_all_gather(struct ualink_group* group, const void* send, void* receive, size_t length);
int hosts_all_to_all(struct ualink_group* group, const void* send, void* receive, size_t length);
int hosts_all_to_all_v(struct ualink_group* group, const struct iovec* send,
                       const struct iovec* receive);
