// SPDX-License-Identifier: GPL-2.0-only
/* Counting refused frames, and the instances of the tracepoints. */

#include "stats.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

void ueth_count_refusal(struct ueth_endpoint *endpoint, unsigned int port,
			enum ualink_counter reason)
{
	trace_ualink_eth_refuse(endpoint, port, reason);
	ualink_count(endpoint->accel, port, reason, 1);
}
