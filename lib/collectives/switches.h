/* SPDX-License-Identifier: Apache-2.0 */
/*
 * All-reduces in the switches' engines. The driver's call can succeed at some ranks and fail at
 * others, so the ranks vote after each segment, and the hosts do again what any of them lacks.
 */
#pragma once

#include "lib/collectives/group.h"

/* A collective, at the end of a join. */
int switches_discover(struct ualink_group* group);

/* The same at all ranks. */
bool switches_should_reduce(struct ualink_group* group, size_t length);

/* As hosts_all_reduce(). */
int switches_all_reduce(struct ualink_group* group, const void* send, void* receive, size_t length,
                        enum ualink_datatype type, enum ualink_reduction op);
