// SPDX-License-Identifier: GPL-2.0-only
/* The commands of the generic netlink family: policies, requests and dumps. */

#include <net/genetlink.h>
#include <net/sock.h>

#include "accel.h"
#include "netlink.h"
#include "registry.h"

static const struct nla_policy guid_policy[] = {
	[UALINK_A_GUID] = { .type = NLA_U64 },
};

static const struct nla_policy new_policy[] = {
	[UALINK_A_GUID] = { .type = NLA_U64 },
	[UALINK_A_PROVIDER] = { .type = NLA_NUL_STRING, .len = UALINK_MAX_PROVIDER_NAME },
	[UALINK_A_STATIONS] = NLA_POLICY_RANGE(NLA_U32, 1, UALINK_MAX_STATIONS),
	[UALINK_A_PORTS_PER_STATION] = NLA_POLICY_RANGE(NLA_U32, 1, UALINK_MAX_PORTS_PER_STATION),
};

static const struct nla_policy set_port_policy[] = {
	[UALINK_A_PORT_INDEX] = { .type = NLA_U32 },
	[UALINK_A_PORT_PLANE] = { .type = NLA_U16 },
	[UALINK_A_PORT_DRAINED] = { .type = NLA_FLAG },
	[UALINK_A_PORT_WEIGHT] = NLA_POLICY_RANGE(NLA_U32, 1, UALINK_MAX_WEIGHT),
	[UALINK_A_PORT_AVOID] = NLA_POLICY_EXACT_LEN(UALINK_BITMAP_BYTES),
};

static const struct nla_policy set_policy[] = {
	[UALINK_A_GUID] = { .type = NLA_U64 },
	[UALINK_A_TERM] = { .type = NLA_U64 },
	[UALINK_A_GENERATION] = { .type = NLA_U64 },
	[UALINK_A_ID] = NLA_POLICY_MAX(NLA_U16, UALINK_MAX_ACCELS - 1),
	[UALINK_A_VPOD] = { .type = NLA_U32 },
	[UALINK_A_MEMBERS] = NLA_POLICY_EXACT_LEN(UALINK_BITMAP_BYTES),
	[UALINK_A_AGENT_DATA] = NLA_POLICY_MAX(NLA_BINARY, UALINK_MAX_AGENT_DATA),
	[UALINK_A_PORT] = NLA_POLICY_NESTED(set_port_policy),
	[UALINK_A_ENCRYPTION] = NLA_POLICY_NESTED(ualink_encryption_policy),
	[UALINK_A_SECRET_KEY] = { .type = NLA_U64 },
	[UALINK_A_SECRET] = NLA_POLICY_EXACT_LEN(UALINK_SECRET_BYTES),
	[UALINK_A_ENCAPSULATION] = NLA_POLICY_MAX(NLA_U32, UALINK_ENCAPSULATION_UDP),
	[UALINK_A_DOMAIN_ID] = { .type = NLA_U64 },
};

static const struct nla_policy bind_port_policy[] = {
	[UALINK_A_PORT_INDEX] = { .type = NLA_U32 },
	[UALINK_A_PORT_IFINDEX] = { .type = NLA_U32 },
};

static const struct nla_policy bind_policy[] = {
	[UALINK_A_GUID] = { .type = NLA_U64 },
	[UALINK_A_PORT] = NLA_POLICY_NESTED(bind_port_policy),
};

static const struct nla_policy ping_policy[] = {
	[UALINK_A_GUID] = { .type = NLA_U64 },
	[UALINK_A_PATH] = NLA_POLICY_NESTED(ualink_ping_path_policy),
	[UALINK_A_PING_COUNT] = NLA_POLICY_RANGE(NLA_U32, 1, UALINK_MAX_PING_COUNT),
	[UALINK_A_PING_TIMEOUT_MS] = NLA_POLICY_RANGE(NLA_U32, 1, UALINK_MAX_PING_TIMEOUT_MS),
};

static struct ualink_accel *find_accel(struct net *net, struct nlattr **attrs,
				       struct netlink_ext_ack *extack)
{
	struct ualink_accel *accel;

	if (!attrs || !attrs[UALINK_A_GUID]) {
		NL_SET_ERR_MSG(extack, "Name the accelerator by its GUID");
		return ERR_PTR(-EINVAL);
	}
	accel = ualink_accel_find(net, nla_get_u64(attrs[UALINK_A_GUID]));
	if (!accel) {
		NL_SET_ERR_MSG_ATTR(extack, attrs[UALINK_A_GUID],
				    "This host has no accelerator with this GUID");
		return ERR_PTR(-ENODEV);
	}
	return accel;
}

static int with_accel(struct genl_info *info,
		      int (*run)(struct ualink_accel *accel, struct genl_info *info))
{
	struct ualink_accel *accel = find_accel(genl_info_net(info), info->attrs, info->extack);
	int err;

	if (IS_ERR(accel))
		return PTR_ERR(accel);
	err = run(accel, info);
	ualink_accel_put(accel);
	return err;
}

static int accel_new_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct ualink_accel_spec spec;

	if (GENL_REQ_ATTR_CHECK(info, UALINK_A_GUID) ||
	    GENL_REQ_ATTR_CHECK(info, UALINK_A_PROVIDER) ||
	    GENL_REQ_ATTR_CHECK(info, UALINK_A_STATIONS) ||
	    GENL_REQ_ATTR_CHECK(info, UALINK_A_PORTS_PER_STATION)) {
		GENL_SET_ERR_MSG(info, "Give a GUID, a provider, stations and ports per station");
		return -EINVAL;
	}

	spec.guid = nla_get_u64(info->attrs[UALINK_A_GUID]);
	spec.provider = nla_data(info->attrs[UALINK_A_PROVIDER]);
	spec.stations = nla_get_u32(info->attrs[UALINK_A_STATIONS]);
	spec.ports_per_station = nla_get_u32(info->attrs[UALINK_A_PORTS_PER_STATION]);
	if (!spec.guid) {
		NL_SET_ERR_MSG_ATTR(info->extack, info->attrs[UALINK_A_GUID],
				    "A GUID cannot be zero");
		return -EINVAL;
	}
	return ualink_accel_create(genl_info_net(info), &spec, info->extack);
}

static int accel_del(struct ualink_accel *accel, struct genl_info *info)
{
	return ualink_accel_delete(accel);
}

static int accel_del_doit(struct sk_buff *skb, struct genl_info *info)
{
	return with_accel(info, accel_del);
}

static int accel_get(struct ualink_accel *accel, struct genl_info *info)
{
	struct sk_buff *reply;

	mutex_lock(&accel->state_lock);
	reply = ualink_accel_message(accel, info->snd_portid, info->snd_seq, UALINK_CMD_ACCEL_GET);
	mutex_unlock(&accel->state_lock);
	return reply ? genlmsg_reply(reply, info) : -ENOMEM;
}

static int accel_get_doit(struct sk_buff *skb, struct genl_info *info)
{
	return with_accel(info, accel_get);
}

/* Returns the port's index, or a negative errno. */
static int port_index(const struct ualink_accel *accel, const struct nlattr *nest,
		      struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	const struct nlattr *index = attrs[UALINK_A_PORT_INDEX];

	if (!index || nla_get_u32(index) >= accel->nr_ports) {
		NL_SET_ERR_MSG_ATTR(extack, index ?: nest,
				    "A port needs an index below stations times ports per station");
		return -EINVAL;
	}
	return nla_get_u32(index);
}

static int parse_port(const struct ualink_accel *accel, const struct nlattr *nest,
		      struct ualink_config *config, unsigned long *seen,
		      struct netlink_ext_ack *extack)
{
	struct nlattr *attrs[ARRAY_SIZE(set_port_policy)];
	struct ualink_port_config *port;
	int index, err;

	err = nla_parse_nested(attrs, ARRAY_SIZE(attrs) - 1, nest, set_port_policy, extack);
	if (err)
		return err;
	index = port_index(accel, nest, attrs, extack);
	if (index < 0)
		return index;
	if (__test_and_set_bit(index, seen)) {
		NL_SET_ERR_MSG_ATTR(extack, nest, "A port is listed twice");
		return -EINVAL;
	}

	port = &config->ports[index];
	port->used = attrs[UALINK_A_PORT_PLANE];
	if (port->used)
		port->plane = nla_get_u16(attrs[UALINK_A_PORT_PLANE]);
	port->drained = nla_get_flag(attrs[UALINK_A_PORT_DRAINED]);
	if (attrs[UALINK_A_PORT_WEIGHT])
		port->weight = nla_get_u32(attrs[UALINK_A_PORT_WEIGHT]);
	if (attrs[UALINK_A_PORT_AVOID])
		ualink_bitmap_from_bytes(port->avoid, nla_data(attrs[UALINK_A_PORT_AVOID]));
	return 0;
}

static int parse_config(const struct ualink_accel *accel, struct genl_info *info,
			struct ualink_config *config)
{
	DECLARE_BITMAP(seen, UALINK_MAX_PORTS) = {};
	struct nlattr **attrs = info->attrs;
	const struct nlattr *attr;
	int remaining, err;

	if (GENL_REQ_ATTR_CHECK(info, UALINK_A_TERM) ||
	    GENL_REQ_ATTR_CHECK(info, UALINK_A_GENERATION)) {
		GENL_SET_ERR_MSG(info, "A configuration needs a term and a generation");
		return -EINVAL;
	}

	config->term = nla_get_u64(attrs[UALINK_A_TERM]);
	config->generation = nla_get_u64(attrs[UALINK_A_GENERATION]);
	if (attrs[UALINK_A_ID])
		config->id = nla_get_u16(attrs[UALINK_A_ID]);
	if (attrs[UALINK_A_VPOD])
		config->vpod = nla_get_u32(attrs[UALINK_A_VPOD]);
	if (attrs[UALINK_A_MEMBERS])
		ualink_bitmap_from_bytes(config->members, nla_data(attrs[UALINK_A_MEMBERS]));
	if (attrs[UALINK_A_ENCAPSULATION])
		config->encapsulation = nla_get_u32(attrs[UALINK_A_ENCAPSULATION]);
	if (attrs[UALINK_A_AGENT_DATA])
		config->agent_data_len = nla_memcpy(config->agent_data, attrs[UALINK_A_AGENT_DATA],
						    sizeof(config->agent_data));

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, remaining) {
		if (nla_type(attr) != UALINK_A_PORT)
			continue;
		err = parse_port(accel, attr, config, seen, info->extack);
		if (err)
			return err;
	}
	return 0;
}

static int accel_set(struct ualink_accel *accel, struct genl_info *info)
{
	struct ualink_config *config = ualink_config_alloc(accel->nr_ports);
	const struct nlattr *domain = info->attrs[UALINK_A_DOMAIN_ID];
	struct ualink_secret secret = {};
	int err;

	if (!config)
		return -ENOMEM;
	config->domain_id = domain ? nla_get_u64(domain) : READ_ONCE(accel->domain_id);
	err = parse_config(accel, info, config) ?: ualink_parse_keys(info, config, &secret);
	if (!err)
		err = ualink_config_apply(accel, config, &secret, info->extack);
	if (err)
		kvfree(config);
	return err;
}

static int accel_set_doit(struct sk_buff *skb, struct genl_info *info)
{
	int err = with_accel(info, accel_set);

	ualink_wipe_secrets(info);
	return err;
}

static int port_bind(struct ualink_accel *accel, struct genl_info *info)
{
	const struct nlattr *nest = info->attrs[UALINK_A_PORT];
	struct nlattr *attrs[ARRAY_SIZE(bind_port_policy)];
	int index, err;

	if (ualink_count_attrs(info, UALINK_A_PORT) != 1) {
		GENL_SET_ERR_MSG(info, "Bind exactly one port with each request");
		return -EINVAL;
	}
	err = nla_parse_nested(attrs, ARRAY_SIZE(attrs) - 1, nest, bind_port_policy, info->extack);
	if (err)
		return err;
	index = port_index(accel, nest, attrs, info->extack);
	if (index < 0)
		return index;
	if (NL_REQ_ATTR_CHECK(info->extack, nest, attrs, UALINK_A_PORT_IFINDEX)) {
		GENL_SET_ERR_MSG(info, "Give the device's ifindex, or 0 to detach the port");
		return -EINVAL;
	}
	return ualink_accel_bind_port(accel, index, nla_get_u32(attrs[UALINK_A_PORT_IFINDEX]),
				      info->extack);
}

static int port_bind_doit(struct sk_buff *skb, struct genl_info *info)
{
	return with_accel(info, port_bind);
}

static int ping_doit(struct sk_buff *skb, struct genl_info *info)
{
	return with_accel(info, ualink_netlink_ping);
}

struct dump_state {
	struct ualink_accel *accel;	/* whose ports or peers are dumped */
	unsigned int next;
};

static struct dump_state *dump_state(struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct dump_state) > sizeof(cb->ctx));
	return (struct dump_state *)cb->ctx;
}

static void *dump_header(struct sk_buff *skb, struct netlink_callback *cb, u8 cmd)
{
	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &ualink_family,
			   NLM_F_MULTI, cmd);
}

/* A full buffer is an error only if it holds no message at all. */
static int dump_result(const struct sk_buff *skb, int err)
{
	return err == -EMSGSIZE && skb->len ? skb->len : err;
}

static int dump_accel(struct sk_buff *skb, struct netlink_callback *cb, struct ualink_accel *accel)
{
	void *header = dump_header(skb, cb, UALINK_CMD_ACCEL_GET);
	int err;

	if (!header)
		return -EMSGSIZE;
	genl_dump_check_consistent(cb, header);
	mutex_lock(&accel->state_lock);
	err = ualink_fill_accel(skb, accel);
	mutex_unlock(&accel->state_lock);
	return ualink_end_message(skb, header, err);
}

static int accel_dump_start(struct netlink_callback *cb)
{
	cb->min_dump_alloc = UALINK_MAX_MESSAGE;
	return 0;
}

static int accel_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct ualink_host *host = ualink_host_of(sock_net(cb->skb->sk));
	struct dump_state *state = dump_state(cb);
	struct ualink_accel *accel;
	unsigned int position = 0;
	int err = 0;

	mutex_lock(&host->lock);
	cb->seq = host->generation;
	list_for_each_entry(accel, &host->accels, host_node) {
		if (position++ < state->next)
			continue;
		err = dump_accel(skb, cb, accel);
		if (err)
			break;
		state->next++;
	}
	mutex_unlock(&host->lock);
	return dump_result(skb, err);
}

static int per_accel_dump_start(struct netlink_callback *cb)
{
	struct ualink_accel *accel;

	accel = find_accel(sock_net(cb->skb->sk), genl_info_dump(cb)->attrs, cb->extack);
	if (IS_ERR(accel))
		return PTR_ERR(accel);
	dump_state(cb)->accel = accel;
	return 0;
}

static int per_accel_dump_done(struct netlink_callback *cb)
{
	ualink_accel_put(dump_state(cb)->accel);
	return 0;
}

static int dump_port(struct sk_buff *skb, struct netlink_callback *cb, struct ualink_accel *accel,
		     unsigned int port)
{
	void *header = dump_header(skb, cb, UALINK_CMD_PORT_GET);

	if (!header)
		return -EMSGSIZE;
	return ualink_end_message(skb, header, ualink_fill_port(skb, accel, port, true));
}

static int port_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct dump_state *state = dump_state(cb);
	struct ualink_accel *accel = state->accel;
	int err = 0;

	mutex_lock(&accel->state_lock);
	for (; state->next < accel->nr_ports; state->next++) {
		err = dump_port(skb, cb, accel, state->next);
		if (err)
			break;
	}
	mutex_unlock(&accel->state_lock);
	return dump_result(skb, err);
}

static int dump_peer(struct sk_buff *skb, struct netlink_callback *cb, struct ualink_accel *accel,
		     u16 id)
{
	struct ualink_peer_info info = {};
	void *header;

	if (!accel->ops->peer_info(accel->priv, id, &info))
		return 0;
	header = dump_header(skb, cb, UALINK_CMD_PEER_GET);
	if (!header)
		return -EMSGSIZE;
	return ualink_end_message(skb, header, ualink_fill_peer(skb, accel, id, &info));
}

static int peer_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct dump_state *state = dump_state(cb);
	struct ualink_accel *accel = state->accel;
	int err = 0;

	if (!ualink_accel_enter(accel))
		return -ENODEV;
	for (; state->next < UALINK_MAX_ACCELS; state->next++) {
		err = dump_peer(skb, cb, accel, state->next);
		if (err)
			break;
	}
	ualink_accel_leave(accel);
	return dump_result(skb, err);
}

static const struct genl_ops ualink_ops[] = {
	{
		.cmd = UALINK_CMD_ACCEL_NEW,
		.doit = accel_new_doit,
		.flags = GENL_ADMIN_PERM,
		.policy = new_policy,
		.maxattr = ARRAY_SIZE(new_policy) - 1,
	},
	{
		.cmd = UALINK_CMD_ACCEL_DEL,
		.doit = accel_del_doit,
		.flags = GENL_ADMIN_PERM,
		.policy = guid_policy,
		.maxattr = ARRAY_SIZE(guid_policy) - 1,
	},
	{
		.cmd = UALINK_CMD_ACCEL_GET,
		.doit = accel_get_doit,
		.start = accel_dump_start,
		.dumpit = accel_dumpit,
		.policy = guid_policy,
		.maxattr = ARRAY_SIZE(guid_policy) - 1,
	},
	{
		.cmd = UALINK_CMD_ACCEL_SET,
		.doit = accel_set_doit,
		.flags = GENL_ADMIN_PERM,
		.policy = set_policy,
		.maxattr = ARRAY_SIZE(set_policy) - 1,
	},
	{
		.cmd = UALINK_CMD_PORT_BIND,
		.doit = port_bind_doit,
		.flags = GENL_ADMIN_PERM,
		.policy = bind_policy,
		.maxattr = ARRAY_SIZE(bind_policy) - 1,
	},
	{
		.cmd = UALINK_CMD_PORT_GET,
		.start = per_accel_dump_start,
		.dumpit = port_dumpit,
		.done = per_accel_dump_done,
		.policy = guid_policy,
		.maxattr = ARRAY_SIZE(guid_policy) - 1,
	},
	{
		.cmd = UALINK_CMD_PEER_GET,
		.start = per_accel_dump_start,
		.dumpit = peer_dumpit,
		.done = per_accel_dump_done,
		.policy = guid_policy,
		.maxattr = ARRAY_SIZE(guid_policy) - 1,
	},
	{
		.cmd = UALINK_CMD_PING,
		.doit = ping_doit,
		.flags = GENL_ADMIN_PERM,
		.policy = ping_policy,
		.maxattr = ARRAY_SIZE(ping_policy) - 1,
	},
};

int __init ualink_netlink_init(void)
{
	ualink_family.ops = ualink_ops;
	ualink_family.n_ops = ARRAY_SIZE(ualink_ops);
	return genl_register_family(&ualink_family);
}

void ualink_netlink_exit(void)
{
	genl_unregister_family(&ualink_family);
}
