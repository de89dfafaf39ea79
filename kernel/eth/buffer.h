/* SPDX-License-Identifier: GPL-2.0-only */
/* Allocating the buffers of outgoing frames. */
#ifndef _UALINK_ETH_BUFFER_H
#define _UALINK_ETH_BUFFER_H

struct sk_buff;

struct sk_buff *ueth_buffer_alloc(unsigned int size);
void ueth_buffers_free(void);

#endif /* _UALINK_ETH_BUFFER_H */
