/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Messages between two ranks. They go in order, in fragments of one buffer, and the receiver says
 * how many fragments it has read. It reads a message that no receive wants only if a receive waits
 * for a later one.
 */
#pragma once

#include "lib/collectives/group.h"

/* NULL without memory. */
struct mailboxes* mailboxes_create(uint32_t ranks);
void mailboxes_close(struct mailboxes* mailboxes, uint32_t ranks);
