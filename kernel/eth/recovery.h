/* SPDX-License-Identifier: GPL-2.0-only */
/* Applying ACKs to a lane's flights, and finding those that were lost. */
#ifndef _UALINK_ETH_RECOVERY_H
#define _UALINK_ETH_RECOVERY_H

#include "sender.h"

bool ueth_recovery_ack_valid(const struct ueth_sender *sender, const struct sk_buff *skb);
void ueth_recovery_ack(struct ueth_turn *turn, unsigned int port, const struct sk_buff *skb);
void ueth_recovery_detect_losses(struct ueth_turn *turn);

#endif /* _UALINK_ETH_RECOVERY_H */
