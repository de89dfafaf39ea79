/* SPDX-License-Identifier: GPL-2.0-only */
/* Counting refused frames. */
#ifndef _UALINK_ETH_STATS_H
#define _UALINK_ETH_STATS_H

#include "endpoint.h"

void ueth_count_refusal(struct ueth_endpoint *endpoint, unsigned int port,
			enum ualink_counter reason);

#endif /* _UALINK_ETH_STATS_H */
