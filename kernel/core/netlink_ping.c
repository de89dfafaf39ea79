// SPDX-License-Identifier: GPL-2.0-only
/* UALINK_CMD_PING: the request's paths, and the reply. The provider sends the probes. */

#include <net/genetlink.h>

#include "accel.h"
#include "netlink.h"

/* A generous bound on one path's attributes. */
#define PATH_ATTRS_SIZE 80

const struct nla_policy ualink_ping_path_policy[UALINK_A_PATH_PEER + 1] = {
	[UALINK_A_PATH_PORT] = { .type = NLA_U32 },
	[UALINK_A_PATH_PEER] = NLA_POLICY_MAX(NLA_U16, UALINK_MAX_ACCELS - 1),
};

static bool is_other_member(struct ualink_accel *accel, u16 id)
{
	bool member;

	mutex_lock(&accel->state_lock);
	member = id != accel->config->id && test_bit(id, accel->config->members);
	mutex_unlock(&accel->state_lock);
	return member;
}

static int parse_path(struct ualink_accel *accel, const struct nlattr *nest,
		      struct ualink_ping_path *path, struct netlink_ext_ack *extack)
{
	struct nlattr *attrs[ARRAY_SIZE(ualink_ping_path_policy)];
	int err;

	err = nla_parse_nested(attrs, ARRAY_SIZE(attrs) - 1, nest, ualink_ping_path_policy, extack);
	if (err)
		return err;
	if (!attrs[UALINK_A_PATH_PEER] || !attrs[UALINK_A_PATH_PORT] ||
	    nla_get_u32(attrs[UALINK_A_PATH_PORT]) >= accel->nr_ports) {
		NL_SET_ERR_MSG_ATTR(extack, nest, "A path needs a peer, and a port that exists");
		return -EINVAL;
	}

	path->port = nla_get_u32(attrs[UALINK_A_PATH_PORT]);
	path->peer = nla_get_u16(attrs[UALINK_A_PATH_PEER]);
	if (!is_other_member(accel, path->peer)) {
		NL_SET_ERR_MSG_ATTR(extack, attrs[UALINK_A_PATH_PEER],
				    "The peer is not another member of the accelerator's vPod");
		return -EHOSTUNREACH;
	}
	return 0;
}

static int parse_ping(struct ualink_accel *accel, struct genl_info *info, struct ualink_ping *ping)
{
	const struct nlattr *attr;
	int remaining, err;

	ping->count = nla_get_u32(info->attrs[UALINK_A_PING_COUNT]);
	ping->timeout_ms = nla_get_u32(info->attrs[UALINK_A_PING_TIMEOUT_MS]);
	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, remaining) {
		if (nla_type(attr) != UALINK_A_PATH)
			continue;
		err = parse_path(accel, attr, &ping->paths[ping->nr_paths++], info->extack);
		if (err)
			return err;
	}
	return 0;
}

static int ping_call_provider(struct ualink_accel *accel, struct genl_info *info,
			      struct ualink_ping *ping)
{
	int err = -EOPNOTSUPP;

	if (!ualink_accel_enter(accel))
		return -ENODEV;
	if (accel->ops->ping)
		err = accel->ops->ping(accel->priv, ping);
	else
		GENL_SET_ERR_MSG(info, "The accelerator's provider cannot ping");
	ualink_accel_leave(accel);
	return err;
}

static int put_path(struct sk_buff *skb, const struct ualink_ping_path *path)
{
	struct nlattr *nest = nla_nest_start(skb, UALINK_A_PATH);

	if (!nest || nla_put_u32(skb, UALINK_A_PATH_PORT, path->port) ||
	    nla_put_u16(skb, UALINK_A_PATH_PEER, path->peer) ||
	    nla_put_u32(skb, UALINK_A_PATH_SENT, path->sent) ||
	    nla_put_u32(skb, UALINK_A_PATH_ANSWERED, path->answered) ||
	    (path->rtt_us && nla_put_u32(skb, UALINK_A_PATH_RTT_US, path->rtt_us)) ||
	    (path->queue_out && nla_put_u32(skb, UALINK_A_PATH_QUEUE_OUT, path->queue_out)) ||
	    (path->queue_back && nla_put_u32(skb, UALINK_A_PATH_QUEUE_BACK, path->queue_back)))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int ping_send_reply(struct ualink_accel *accel, struct genl_info *info,
			   const struct ualink_ping *ping)
{
	struct sk_buff *skb = genlmsg_new((ping->nr_paths + 1) * PATH_ATTRS_SIZE, GFP_KERNEL);
	unsigned int i;
	void *header;

	if (!skb)
		return -ENOMEM;
	header = genlmsg_put_reply(skb, info, &ualink_family, 0, UALINK_CMD_PING);
	if (!header || nla_put_u64_64bit(skb, UALINK_A_GUID, accel->guid, UALINK_A_PAD))
		goto err_free;
	for (i = 0; i < ping->nr_paths; i++)
		if (put_path(skb, &ping->paths[i]))
			goto err_free;
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);

err_free:
	nlmsg_free(skb);
	return -EMSGSIZE;
}

int ualink_netlink_ping(struct ualink_accel *accel, struct genl_info *info)
{
	unsigned int nr_paths = ualink_count_attrs(info, UALINK_A_PATH);
	struct ualink_ping *ping;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, UALINK_A_PING_COUNT) ||
	    GENL_REQ_ATTR_CHECK(info, UALINK_A_PING_TIMEOUT_MS) ||
	    !nr_paths || nr_paths > UALINK_MAX_PING_PATHS) {
		GENL_SET_ERR_MSG(info, "A ping needs a count, a timeout and 1 to "
				 __stringify(UALINK_MAX_PING_PATHS) " paths");
		return -EINVAL;
	}

	ping = kzalloc(struct_size(ping, paths, nr_paths), GFP_KERNEL);
	if (!ping)
		return -ENOMEM;
	err = parse_ping(accel, info, ping) ?: ping_call_provider(accel, info, ping);
	if (!err)
		err = ping_send_reply(accel, info, ping);
	kfree(ping);
	return err;
}
