/* SPDX-License-Identifier: GPL-2.0-only */
/* Tracepoints of the transport. None shows a handle, a context, a key or data. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ualink_eth

#if !defined(_UALINK_ETH_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _UALINK_ETH_TRACE_H

#include <linux/tracepoint.h>
#include <linux/ualink_congestion.h>

#include "peer.h"

DECLARE_EVENT_CLASS(ualink_eth_frame,
		    TP_PROTO(unsigned int port, const struct sk_buff *skb),
		    TP_ARGS(port, skb),
		    TP_STRUCT__entry(__field(u64, sequence)
				     __field(u16, from)
				     __field(u16, to)
				     __field(u16, length)
				     __field(u8, lane)
				     __field(u8, port)
				     __field(u8, type)),
		    TP_fast_assign(const struct ueth_request *request = ueth_body(skb);

				   __entry->type = ueth_header(skb)->type;
				   __entry->sequence = __entry->type == UETH_REQUEST ?
						       be64_to_cpu(request->sequence) : 0;
				   __entry->from = be16_to_cpu(ueth_header(skb)->source);
				   __entry->to = be16_to_cpu(ueth_header(skb)->destination);
				   __entry->length = ueth_body_length(skb);
				   __entry->lane = ueth_header(skb)->lane;
				   __entry->port = port;),
		    TP_printk("from=%u to=%u lane=%u port=%u type=%u length=%u sequence=%llu",
			      __entry->from, __entry->to, __entry->lane, __entry->port,
			      __entry->type, __entry->length, __entry->sequence));

DEFINE_EVENT(ualink_eth_frame, ualink_eth_send,
	     TP_PROTO(unsigned int port, const struct sk_buff *skb),
	     TP_ARGS(port, skb));

DEFINE_EVENT(ualink_eth_frame, ualink_eth_receive,
	     TP_PROTO(unsigned int port, const struct sk_buff *skb),
	     TP_ARGS(port, skb));

TRACE_EVENT(ualink_eth_refuse,
	    TP_PROTO(const struct ueth_endpoint *endpoint, unsigned int port, unsigned int reason),
	    TP_ARGS(endpoint, port, reason),
	    TP_STRUCT__entry(__field(u16, id)
			     __field(u8, port)
			     __field(u8, reason)),
	    TP_fast_assign(__entry->id = rcu_dereference_bh(endpoint->config)->id;
			   __entry->port = port;
			   __entry->reason = reason;),
	    TP_printk("at=%u port=%u counter=%u", __entry->id, __entry->port, __entry->reason));

TRACE_EVENT(ualink_eth_lost,
	    TP_PROTO(const struct ueth_route *route, unsigned int port, u64 sequence),
	    TP_ARGS(route, port, sequence),
	    TP_STRUCT__entry(__field(u16, from)
			     __field(u16, to)
			     __field(u8, lane)
			     __field(u8, port)
			     __field(u64, sequence)),
	    TP_fast_assign(__entry->from = route->source;
			   __entry->to = route->destination;
			   __entry->lane = route->lane;
			   __entry->port = port;
			   __entry->sequence = sequence;),
	    TP_printk("from=%u to=%u lane=%u port=%u sequence=%llu",
		      __entry->from, __entry->to, __entry->lane,
		      __entry->port, __entry->sequence));

TRACE_EVENT(ualink_eth_path,
	    TP_PROTO(const struct ueth_route *route, unsigned int port, u8 state),
	    TP_ARGS(route, port, state),
	    TP_STRUCT__entry(__field(u16, from)
			     __field(u16, to)
			     __field(u8, lane)
			     __field(u8, port)
			     __field(u8, state)),
	    TP_fast_assign(__entry->from = route->source;
			   __entry->to = route->destination;
			   __entry->lane = route->lane;
			   __entry->port = port;
			   __entry->state = state;),
	    TP_printk("from=%u to=%u lane=%u port=%u state=%u",
		      __entry->from, __entry->to, __entry->lane,
		      __entry->port, __entry->state));

TRACE_EVENT(ualink_eth_window,
	    TP_PROTO(const struct ueth_route *route, u32 bytes, u32 rtt),
	    TP_ARGS(route, bytes, rtt),
	    TP_STRUCT__entry(__field(u16, from)
			     __field(u16, to)
			     __field(u8, lane)
			     __field(u32, bytes)
			     __field(u32, rtt)),
	    TP_fast_assign(__entry->from = route->source;
			   __entry->to = route->destination;
			   __entry->lane = route->lane;
			   __entry->bytes = bytes;
			   __entry->rtt = rtt;),
	    TP_printk("from=%u to=%u lane=%u bytes=%u rtt_ns=%u",
		      __entry->from, __entry->to, __entry->lane,
		      __entry->bytes, __entry->rtt));

DECLARE_EVENT_CLASS(ualink_eth_update,
		    TP_PROTO(struct ualink_window_update *update),
		    TP_ARGS(update),
		    TP_STRUCT__entry(__field(u16, from)
				     __field(u16, to)
				     __field(u32, queue)
				     __field(u8, lane)
				     __field(u8, locator)
				     __field(u8, marked)),
		    TP_fast_assign(__entry->from = update->source;
				   __entry->to = update->destination;
				   __entry->queue = update->queue_bytes;
				   __entry->lane = update->lane;
				   __entry->locator = update->locator;
				   __entry->marked = update->marked;),
		    TP_printk("from=%u to=%u lane=%u marked=%u queue=%u locator=%u",
			      __entry->from, __entry->to, __entry->lane, __entry->marked,
			      __entry->queue, __entry->locator));

/* This file is read several times, and only the pass for BPF knows writable events. */
#ifdef DEFINE_EVENT_WRITABLE
DEFINE_EVENT_WRITABLE(ualink_eth_update, ualink_eth_set_window,
		      TP_PROTO(struct ualink_window_update *update),
		      TP_ARGS(update), sizeof(struct ualink_window_update));
#else
DEFINE_EVENT(ualink_eth_update, ualink_eth_set_window,
	     TP_PROTO(struct ualink_window_update *update),
	     TP_ARGS(update));
#endif

TRACE_EVENT(ualink_eth_abandon,
	    TP_PROTO(const struct ueth_route *route, u8 status),
	    TP_ARGS(route, status),
	    TP_STRUCT__entry(__field(u16, from)
			     __field(u16, to)
			     __field(u8, lane)
			     __field(u8, status)),
	    TP_fast_assign(__entry->from = route->source;
			   __entry->to = route->destination;
			   __entry->lane = route->lane;
			   __entry->status = status;),
	    TP_printk("from=%u to=%u lane=%u status=%u",
		      __entry->from, __entry->to, __entry->lane,
		      __entry->status));

#endif /* _UALINK_ETH_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH eth
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
