/* SPDX-License-Identifier: GPL-2.0-only */
/* Failing a peer's operations without keeping bottom halves off for long. */
#ifndef _UALINK_ETH_BACKLOG_H
#define _UALINK_ETH_BACKLOG_H

#include "turn.h"

/* The most operations that one turn fails or skips: as many as can be in flight. */
#define UETH_TURN_OPS (UETH_SPAN * UETH_MAX_TRANSACTIONS)

void ueth_backlog_init(struct ueth_endpoint *endpoint);
void ueth_backlog_fail(struct ueth_turn *turn, struct list_head *ops, u8 status);
void ueth_backlog_defer(struct ueth_endpoint *endpoint, struct list_head *ops);
void ueth_backlog_flush(struct ueth_endpoint *endpoint);

#endif /* _UALINK_ETH_BACKLOG_H */
