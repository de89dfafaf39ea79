// SPDX-License-Identifier: GPL-2.0-only
/* The netlink attributes of encryption. Key IDs can be read back; secrets never can. */

#include <net/genetlink.h>

#include "accel.h"
#include "netlink.h"

const struct nla_policy ualink_encryption_policy[UALINK_A_ENCRYPTION_MAX + 1] = {
	[UALINK_A_ENCRYPTION_SLOT0_KEY] = { .type = NLA_U64 },
	[UALINK_A_ENCRYPTION_SLOT1_KEY] = { .type = NLA_U64 },
	[UALINK_A_ENCRYPTION_SEND_KEY] = { .type = NLA_U64 },
};

static u64 get_key_id(const struct nlattr *attr)
{
	return attr ? nla_get_u64(attr) : 0;
}

int ualink_parse_keys(struct genl_info *info, struct ualink_config *config,
		      struct ualink_secret *secret)
{
	const struct nlattr *nest = info->attrs[UALINK_A_ENCRYPTION];
	const struct nlattr *bytes = info->attrs[UALINK_A_SECRET];
	struct nlattr *attrs[UALINK_A_ENCRYPTION_MAX + 1];
	int err;

	secret->key_id = get_key_id(info->attrs[UALINK_A_SECRET_KEY]);
	secret->bytes = bytes ? nla_data(bytes) : NULL;
	if (!secret->key_id != !bytes || (bytes && !nest)) {
		GENL_SET_ERR_MSG(info, "Give a secret with its key's ID, and with encryption");
		return -EINVAL;
	}
	if (!nest)
		return 0;

	err = nla_parse_nested(attrs, UALINK_A_ENCRYPTION_MAX, nest, ualink_encryption_policy,
			       info->extack);
	if (err)
		return err;
	config->encrypted = true;
	config->keys[0].id = get_key_id(attrs[UALINK_A_ENCRYPTION_SLOT0_KEY]);
	config->keys[1].id = get_key_id(attrs[UALINK_A_ENCRYPTION_SLOT1_KEY]);
	config->send_key = get_key_id(attrs[UALINK_A_ENCRYPTION_SEND_KEY]);
	return 0;
}

/* Netlink frees the request without wiping it, and copies it into the ACK of an error. */
void ualink_wipe_secrets(struct genl_info *info)
{
	struct nlattr *attr;
	int remaining;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, remaining)
		if (nla_type(attr) == UALINK_A_SECRET)
			memzero_explicit(nla_data(attr), nla_len(attr));
}

static bool put_key_id(struct sk_buff *skb, int type, u64 id)
{
	return id && nla_put_u64_64bit(skb, type, id, UALINK_A_ENCRYPTION_PAD);
}

/* Returns 0 or -EMSGSIZE. */
int ualink_fill_keys(struct sk_buff *skb, const struct ualink_config *config)
{
	struct nlattr *nest;

	if (!config->encrypted)
		return 0;
	nest = nla_nest_start(skb, UALINK_A_ENCRYPTION);
	if (!nest || put_key_id(skb, UALINK_A_ENCRYPTION_SLOT0_KEY, config->keys[0].id) ||
	    put_key_id(skb, UALINK_A_ENCRYPTION_SLOT1_KEY, config->keys[1].id) ||
	    put_key_id(skb, UALINK_A_ENCRYPTION_SEND_KEY, config->send_key))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}
