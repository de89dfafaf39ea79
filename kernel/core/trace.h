/* SPDX-License-Identifier: GPL-2.0-only */
/* Tracepoints for submissions and completions. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ualink

#if !defined(_UALINK_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _UALINK_TRACE_H

#include <linux/tracepoint.h>
#include <linux/ualink_provider.h>

/* Handles are secrets: no event shows more of one than the exporter's ID. */
DECLARE_EVENT_CLASS(ualink_op,
		    TP_PROTO(u32 device, u64 user_data, const struct ualink_op *op),
		    TP_ARGS(device, user_data, op),
		    TP_STRUCT__entry(__field(u64, user_data)
				     __field(u64, offset)
				     __field(u64, length)
				     __field(u32, device)
				     __field(u16, peer)
				     __field(u8, opcode)
				     __field(u8, status)),
		    TP_fast_assign(__entry->user_data = user_data;
				   __entry->offset = op->offset;
				   __entry->length = op->length;
				   __entry->device = device;
				   __entry->peer = op->remote ? ualink_op_peer(op) :
								UALINK_ID_NONE;
				   __entry->opcode = op->opcode;
				   __entry->status = op->status;),
		    TP_printk("ualink%u user_data=%#llx opcode=%u peer=%u offset=%llu length=%llu status=%u",
			      __entry->device, __entry->user_data, __entry->opcode, __entry->peer,
			      __entry->offset, __entry->length, __entry->status));

DEFINE_EVENT(ualink_op, ualink_submit,
	     TP_PROTO(u32 device, u64 user_data, const struct ualink_op *op),
	     TP_ARGS(device, user_data, op));

DEFINE_EVENT(ualink_op, ualink_complete,
	     TP_PROTO(u32 device, u64 user_data, const struct ualink_op *op),
	     TP_ARGS(device, user_data, op));

#endif /* _UALINK_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH core
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
