/* SPDX-License-Identifier: GPL-2.0-only */
/* Failing a lane's operations without keeping bottom halves off for long. */
#ifndef _UALINK_ETH_BACKLOG_H
#define _UALINK_ETH_BACKLOG_H

#include "turn.h"

/* About the most operations that a lane has in flight, and that one turn fails or skips. */
#define UETH_TURN_OPS 8192

void ueth_backlog_init(struct ueth_endpoint *endpoint);
void ueth_backlog_fail(struct ueth_turn *turn, struct list_head *ops, u8 status);
void ueth_backlog_defer(struct ueth_endpoint *endpoint, struct list_head *ops);
void ueth_backlog_flush(struct ueth_endpoint *endpoint);

#endif /* _UALINK_ETH_BACKLOG_H */
