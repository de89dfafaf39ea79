/* SPDX-License-Identifier: GPL-2.0-only */
/* Carrying frames in UDP. Except where it says so, skb->data is just after the Ethernet header. */
#ifndef _UALINK_ETH_UDP_H
#define _UALINK_ETH_UDP_H

#include "frame.h"

bool ueth_udp_merge(struct sk_buff *packet, struct sk_buff *skb);
void ueth_udp_encapsulate(struct sk_buff *skb);

bool ueth_udp_is_ours(const struct sk_buff *skb);
struct sk_buff *ueth_udp_split(struct sk_buff *packet);
enum ualink_counter ueth_udp_decapsulate(struct sk_buff *skb);

#endif /* _UALINK_ETH_UDP_H */
