// SPDX-License-Identifier: GPL-2.0-only
/*
 * UALINK_IOC_REDUCE: sending a rank's data to the engines in chunks, and taking the results.
 *
 * Chunk i belongs to stream i % nr_streams, and stream s to engine s % nr_engines, so all
 * ranks send a chunk to the same engine. A stream has one chunk in flight. A late result
 * more often means a slow rank than a lost frame, so a timeout only polls the engine, and
 * data is sent again when the engine says that it is missing. Polls to one engine take turns,
 * or a slow engine would get nothing else done.
 *
 * The calling thread does all the work. A received frame is only handed to its stream.
 */

#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "reduce.h"
#include "rx.h"
#include "tx.h"

#define MAX_STREAMS		256
/* The frames of all ranks that may wait at one engine. */
#define MAX_ENGINE_BACKLOG	512
#define MIN_POLL_NS		NSEC_PER_MSEC
#define MAX_POLL_NS		(250 * NSEC_PER_MSEC)
/* With no result from an engine. The hosts can take over, so the transport's limit is too long. */
#define GIVE_UP_NS		(2 * NSEC_PER_SEC)

/* One engine's part in a call. */
struct target {
	const struct stream *polled;	/* whose poll it has yet to answer, if any */
	u64 poll_at;			/* when to poll again all the same */
	u64 newest_done;		/* the latest start of a chunk that has its result */
	u64 result_at;
	u64 served_at;			/* its last answer, other than FULL */
	u16 position;
	bool full;			/* by its last answer */
};

struct stream {
	struct sk_buff *answer;		/* guarded by engines->lock, as are writes to @index */
	struct target *target;
	u32 index;			/* of its chunk; past the last once it is done */
	u16 port;			/* that it last sent on */
	u64 started_at;			/* on this chunk */
	u64 sent_at;
	u64 interval;			/* from then to its next poll */
};

struct reduction {
	struct list_head node;
	struct ueth_engines *engines;
	const struct ualink_reduce *args;
	void *data;
	wait_queue_head_t wait;
	bool answered;			/* some stream has an answer */
	u32 vpod;
	u32 nr_chunks;
	u32 nr_done;
	u64 mean_ns;			/* as in struct ueth_engines */
	unsigned int nr_engines;
	unsigned int nr_streams;
	struct target targets[UALINK_MAX_PORTS];
	struct stream streams[];
};

static u32 chunk_offset(const struct reduction *call, const struct stream *stream)
{
	return stream->index * call->args->engines.chunk;
}

static u32 chunk_length(const struct reduction *call, const struct stream *stream)
{
	return min_t(u64, call->args->engines.chunk,
		     call->args->length - chunk_offset(call, stream));
}

/* A frame that cannot be made or sent counts as lost. */
static void stream_transmit(struct reduction *call, struct stream *stream, u8 type)
{
	u32 bytes = type == UALINK_ENGINE_CONTRIBUTION ? chunk_length(call, stream) : 0;
	struct ueth_endpoint *endpoint = call->engines->endpoint;
	const struct ualink_reduce *args = call->args;
	struct ualink_engine_chunk *chunk;
	struct sk_buff *skb;

	skb = ueth_engine_frame(endpoint, stream->port, type,
				sizeof(*chunk) + ALIGN(bytes, UETH_ALIGN));
	if (!skb)
		return;
	/* The data must not follow the accelerator into another vPod. */
	if (be32_to_cpu(ueth_header(skb)->vpod) != call->vpod) {
		kfree_skb(skb);
		return;
	}
	chunk = ueth_body(skb);
	*chunk = (struct ualink_engine_chunk) {
		.group = cpu_to_be64(args->group),
		.sequence = cpu_to_be64(args->sequence),
		.index = cpu_to_be32(stream->index),
		.stream = cpu_to_be16(stream - call->streams),
		.length = cpu_to_be16(chunk_length(call, stream)),
		.rank = cpu_to_be16(args->rank),
		.ranks = cpu_to_be16(args->ranks),
		.type = args->type,
		.op = args->op,
	};
	ueth_clear_padding(chunk + 1, bytes);
	memcpy(chunk + 1, call->data + chunk_offset(call, stream), bytes);
	ueth_tx_frame(endpoint, stream->port, skb);
}

static int stream_send(struct reduction *call, struct stream *stream, u8 type)
{
	unsigned int turn = (stream - call->streams) / call->nr_engines;
	u64 now = ktime_get_ns();
	int port;

	rcu_read_lock_bh();
	port = ueth_engines_port(call->engines, stream->target->position, turn);
	if (port >= 0) {
		stream->port = port;
		stream_transmit(call, stream, type);
	}
	rcu_read_unlock_bh();

	/* The longer it has waited, the less often it polls. */
	stream->sent_at = now;
	stream->interval = clamp_t(u64, max(2 * call->mean_ns, now - stream->started_at),
				   MIN_POLL_NS, MAX_POLL_NS);
	if (type == UALINK_ENGINE_POLL) {
		stream->target->polled = stream;
		stream->target->poll_at = now + clamp_t(u64, 2 * call->mean_ns, MIN_POLL_NS,
							MAX_POLL_NS);
	}
	return min(port, 0);
}

/* While only the results of earlier chunks come, this one is still in the engine's queue. */
static u64 stream_poll_time(const struct stream *stream)
{
	const struct target *target = stream->target;
	u64 since = stream->sent_at;

	if (stream->started_at >= target->newest_done)
		since = max(since, target->result_at);
	return max(since + stream->interval, target->polled ? target->poll_at : 0);
}

static int stream_start_chunk(struct reduction *call, struct stream *stream)
{
	if (stream->index >= call->nr_chunks)
		return 0;
	stream->started_at = ktime_get_ns();
	return stream_send(call, stream, UALINK_ENGINE_CONTRIBUTION);
}

static int stream_take_result(struct reduction *call, struct stream *stream,
			      const struct sk_buff *skb)
{
	u32 length = chunk_length(call, stream);
	u64 waited;

	if (ueth_body_length(skb) != sizeof(struct ualink_engine_chunk) + ALIGN(length, UETH_ALIGN))
		return 0;
	skb_copy_bits(skb, sizeof(struct ueth_header) + sizeof(struct ualink_engine_chunk),
		      call->data + chunk_offset(call, stream), length);
	ualink_count(call->engines->endpoint->accel, stream->port, UALINK_CNT_REDUCED_BYTES,
		     length);
	/* A longer wait may have been for a poll, and must not make the next poll later still. */
	waited = min(ktime_get_ns() - stream->started_at,
		     max_t(u64, 2 * call->mean_ns, MIN_POLL_NS));
	call->mean_ns = (15 * call->mean_ns + waited) / 16;
	stream->target->newest_done = max(stream->target->newest_done, stream->started_at);
	stream->target->result_at = ktime_get_ns();
	call->nr_done++;

	spin_lock_bh(&call->engines->lock);
	stream->index += call->nr_streams;
	/* A second answer about the old chunk may have come meanwhile. */
	consume_skb(stream->answer);
	stream->answer = NULL;
	spin_unlock_bh(&call->engines->lock);
	return stream_start_chunk(call, stream);
}

static int stream_take_answer(struct reduction *call, struct stream *stream,
			      const struct sk_buff *skb)
{
	u8 type = ueth_header(skb)->type;

	if (stream->target->polled == stream)
		stream->target->polled = NULL;
	stream->target->full = type == UALINK_ENGINE_FULL;
	if (!stream->target->full)
		stream->target->served_at = ktime_get_ns();
	switch (type) {
	case UALINK_ENGINE_RESULT:
		return stream_take_result(call, stream, skb);
	case UALINK_ENGINE_MISSING:
		ualink_count(call->engines->endpoint->accel, stream->port,
			     UALINK_CNT_TX_RETRANSMITS, 1);
		return stream_send(call, stream, UALINK_ENGINE_CONTRIBUTION);
	case UALINK_ENGINE_REFUSED:
		return -ESTALE;
	default:
		return 0;
	}
}

/* Handles the stream's answer, or its timeout. */
static int stream_advance(struct reduction *call, struct stream *stream)
{
	struct sk_buff *skb = NULL;
	int err = 0;
	u64 now;

	if (READ_ONCE(stream->answer)) {
		spin_lock_bh(&call->engines->lock);
		swap(skb, stream->answer);
		spin_unlock_bh(&call->engines->lock);
		err = stream_take_answer(call, stream, skb);
		consume_skb(skb);
	}
	if (err || stream->index >= call->nr_chunks)
		return err;

	now = ktime_get_ns();
	if (now - max(stream->started_at, stream->target->result_at) >= GIVE_UP_NS)
		return stream->target->full ? -EBUSY : -ETIMEDOUT;
	return now < stream_poll_time(stream) ? 0 : stream_send(call, stream, UALINK_ENGINE_POLL);
}

/*
 * Keeps the next calls from waiting for the same engines again. One that only waits for
 * another rank is sound.
 */
static void reduction_forget_engines(struct reduction *call)
{
	u64 now = ktime_get_ns();
	struct stream *stream;

	for (stream = call->streams; stream < call->streams + call->nr_streams; stream++)
		if (stream->index < call->nr_chunks &&
		    now - max(stream->started_at, stream->target->served_at) >= GIVE_UP_NS / 2)
			ueth_engines_forget(call->engines, stream->port);
}

/* Advances each stream once, then sleeps until there is more to do. */
static int reduction_round(struct reduction *call)
{
	struct ueth_endpoint *endpoint = call->engines->endpoint;
	u64 wake_at = U64_MAX, now;
	struct stream *stream;
	int err;

	spin_lock_bh(&call->engines->lock);
	call->answered = false;
	spin_unlock_bh(&call->engines->lock);

	for (stream = call->streams; stream < call->streams + call->nr_streams; stream++) {
		err = stream_advance(call, stream);
		if (err) {
			ualink_count(endpoint->accel, stream->port, UALINK_CNT_REDUCE_FAILURES, 1);
			reduction_forget_engines(call);
			return err;
		}
	}
	for (stream = call->streams; stream < call->streams + call->nr_streams; stream++)
		if (stream->index < call->nr_chunks)
			wake_at = min(wake_at, stream_poll_time(stream));
	if (call->nr_done == call->nr_chunks)
		return 0;

	/* A signal that is handled must not end the call: the other ranks would wait in vain. */
	now = ktime_get_ns();
	if (wake_at > now)
		wait_event_killable_timeout(call->wait, READ_ONCE(call->answered),
					    nsecs_to_jiffies(wake_at - now) + 1);
	cond_resched();
	if (READ_ONCE(endpoint->stopped))
		return -ENODEV;
	return fatal_signal_pending(current) ? -EINTR : 0;
}

static struct reduction *reduction_alloc(struct ueth_engines *engines,
					 const struct ualink_reduce *args, void *data)
{
	DECLARE_BITMAP(switches, UALINK_MAX_SWITCHES);
	unsigned int nr_engines, nr_streams, index;
	struct reduction *call;
	u32 nr_chunks;

	bitmap_from_arr64(switches, args->engines.switches, UALINK_MAX_SWITCHES);
	nr_engines = bitmap_weight(switches, UALINK_MAX_SWITCHES);
	if (!nr_engines || nr_engines > UALINK_MAX_PORTS ||
	    args->engines.chunk > UALINK_ENGINE_MAX_CHUNK)
		return ERR_PTR(-EINVAL);

	nr_chunks = DIV_ROUND_UP((u32)args->length, args->engines.chunk);
	nr_streams = nr_engines * min3(args->engines.slots, MAX_STREAMS / nr_engines,
				       (u32)MAX_ENGINE_BACKLOG / args->ranks);
	nr_streams = min(nr_streams, nr_chunks);
	call = kvzalloc(struct_size(call, streams, nr_streams), GFP_KERNEL_ACCOUNT);
	if (!call)
		return ERR_PTR(-ENOMEM);

	call->engines = engines;
	call->args = args;
	call->data = data;
	init_waitqueue_head(&call->wait);
	call->nr_chunks = nr_chunks;
	call->nr_engines = nr_engines;
	call->nr_streams = nr_streams;
	call->mean_ns = READ_ONCE(engines->mean_ns);
	for (index = 0; index < nr_engines; index++)
		call->targets[index].position = find_nth_bit(switches, UALINK_MAX_SWITCHES, index);
	for (index = 0; index < nr_streams; index++) {
		call->streams[index].index = index;
		call->streams[index].target = &call->targets[index % nr_engines];
	}
	return call;
}

static bool reduction_is_of(const struct reduction *call, u64 group, u16 rank)
{
	return call->args->group == group && call->args->rank == rank;
}

/* From here on it gets answers. */
static int reduction_register(struct reduction *call)
{
	struct ueth_engines *engines = call->engines;
	unsigned int count = 0;
	struct reduction *other;
	int err = 0;

	spin_lock_bh(&engines->lock);
	list_for_each_entry(other, &engines->calls, node)
		if (++count == UALINK_MAX_REDUCE_RANKS ||
		    reduction_is_of(other, call->args->group, call->args->rank))
			err = -EBUSY;
	call->vpod = rcu_dereference_bh(engines->endpoint->config)->vpod;
	if (!err)
		list_add(&call->node, &engines->calls);
	spin_unlock_bh(&engines->lock);
	return err;
}

static int reduction_run(struct reduction *call)
{
	unsigned int index;
	int err = 0;

	for (index = 0; !err && index < call->nr_streams; index++)
		err = stream_start_chunk(call, &call->streams[index]);
	while (!err && call->nr_done < call->nr_chunks)
		err = reduction_round(call);

	spin_lock_bh(&call->engines->lock);
	list_del(&call->node);
	WRITE_ONCE(call->engines->mean_ns, call->mean_ns);
	spin_unlock_bh(&call->engines->lock);
	for (index = 0; index < call->nr_streams; index++)
		consume_skb(call->streams[index].answer);
	return err;
}

/* Replaces the rank's @data with the result. May sleep. */
int ueth_reduce(struct ueth_engines *engines, const struct ualink_reduce *args, void *data)
{
	struct reduction *call = reduction_alloc(engines, args, data);
	int err;

	if (IS_ERR(call))
		return PTR_ERR(call);
	err = reduction_register(call) ?: reduction_run(call);
	kvfree(call);
	return err;
}

/* The stream that waits for this answer, or NULL. */
static struct stream *reduction_stream_of(struct reduction *call, const struct sk_buff *skb)
{
	const struct ualink_engine_chunk *chunk = ueth_body(skb);
	u32 index = be32_to_cpu(chunk->index);
	struct stream *stream = &call->streams[index % call->nr_streams];

	if (!reduction_is_of(call, be64_to_cpu(chunk->group), be16_to_cpu(chunk->rank)) ||
	    call->args->sequence != be64_to_cpu(chunk->sequence) ||
	    call->vpod != be32_to_cpu(ueth_header(skb)->vpod) ||
	    index >= call->nr_chunks || index != stream->index)
		return NULL;
	/* Nothing later is worth more than a result. */
	if (stream->answer && ueth_header(stream->answer)->type == UALINK_ENGINE_RESULT)
		return NULL;
	return stream;
}

/* Returns the frame that is left to free: @skb, the one that it has replaced, or NULL. */
static struct sk_buff *reduce_hand_over(struct ueth_engines *engines, struct sk_buff *skb)
{
	struct reduction *call;
	struct stream *stream;
	struct sk_buff *old;

	spin_lock(&engines->lock);
	list_for_each_entry(call, &engines->calls, node) {
		stream = reduction_stream_of(call, skb);
		if (!stream)
			continue;
		old = stream->answer;
		WRITE_ONCE(stream->answer, skb);
		WRITE_ONCE(call->answered, true);
		wake_up(&call->wait);
		skb = old;
		break;
	}
	spin_unlock(&engines->lock);
	return skb;
}

/* Returns the reason to refuse a frame from an engine, or zero. */
static enum ualink_counter reduce_check_frame(const struct ualink_config *config,
					      const struct sk_buff *skb)
{
	enum ualink_counter reason = ueth_frame_verify_whole(skb, false);
	const struct ueth_header *header = ueth_header(skb);

	if (reason)
		return reason;
	if (header->version != UALINK_ENGINE_VERSION || header->type < UALINK_ENGINE_OFFER ||
	    header->type > UALINK_ENGINE_REFUSED)
		return UALINK_CNT_RX_UNSUPPORTED;
	if (ueth_body_length(skb) < sizeof(struct ualink_engine_chunk))
		return UALINK_CNT_RX_MALFORMED;
	if (be16_to_cpu(header->destination) != config->id)
		return UALINK_CNT_RX_WRONG_DESTINATION;
	if (!config->vpod || be32_to_cpu(header->vpod) != config->vpod)
		return UALINK_CNT_RX_WRONG_VPOD;
	return config->encrypted ? UALINK_CNT_RX_NOT_ENCRYPTED : 0;
}

/* Consumes a frame from an engine's address, in the shape that ueth_rx_frame() takes. */
void ueth_reduce_rx_frame(struct ueth_engines *engines, unsigned int port, struct sk_buff *skb)
{
	struct ueth_endpoint *endpoint = engines->endpoint;
	enum ualink_counter reason = reduce_check_frame(rcu_dereference_bh(endpoint->config), skb);

	if (!ueth_rx_admit(endpoint, port, skb, reason))
		return;
	if (ueth_header(skb)->type == UALINK_ENGINE_OFFER)
		ueth_engines_rx_offer(engines, port, skb);
	else
		skb = reduce_hand_over(engines, skb);
	consume_skb(skb);
}
