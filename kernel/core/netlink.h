/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of the generic netlink family share. */
#ifndef _UALINK_NETLINK_H
#define _UALINK_NETLINK_H

#include <linux/ualink_provider.h>
#include <net/genetlink.h>

struct ualink_secret;

/* netlink.c */
int ualink_netlink_init(void);
void ualink_netlink_exit(void);

/* netlink_notify.c */
extern struct genl_family ualink_family;

struct sk_buff *ualink_accel_message(const struct ualink_accel *accel, u32 portid, u32 seq, u8 cmd);
void ualink_notify_accel(struct ualink_accel *accel, enum ualink_cmd cmd);
void ualink_notify_port(struct ualink_accel *accel, unsigned int port);

/* netlink_keys.c */
extern const struct nla_policy ualink_encryption_policy[UALINK_A_ENCRYPTION_MAX + 1];

int ualink_parse_keys(struct genl_info *info, struct ualink_config *config,
		      struct ualink_secret *secret);
void ualink_wipe_secrets(struct genl_info *info);
int ualink_fill_keys(struct sk_buff *skb, const struct ualink_config *config);

/* netlink_ping.c */
extern const struct nla_policy ualink_ping_path_policy[UALINK_A_PATH_PEER + 1];

int ualink_netlink_ping(struct ualink_accel *accel, struct genl_info *info);

/* netlink_fill.c; the first three need accel->state_lock. Each fill returns 0 or -EMSGSIZE. */
size_t ualink_accel_message_size(const struct ualink_accel *accel);
int ualink_fill_accel(struct sk_buff *skb, const struct ualink_accel *accel);
int ualink_fill_port(struct sk_buff *skb, const struct ualink_accel *accel, unsigned int port,
		     bool with_counters);
int ualink_fill_peer(struct sk_buff *skb, const struct ualink_accel *accel, u16 id,
		     const struct ualink_peer_info *info);

/* Ends the message that starts at @header, or cancels it if @err says that filling it failed. */
static inline int ualink_end_message(struct sk_buff *skb, void *header, int err)
{
	if (err)
		genlmsg_cancel(skb, header);
	else
		genlmsg_end(skb, header);
	return err;
}

static inline unsigned int ualink_count_attrs(const struct genl_info *info, int type)
{
	const struct nlattr *attr;
	unsigned int count = 0;
	int remaining;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, remaining)
		count += nla_type(attr) == type;
	return count;
}

/* In the UAPI a bitmap is bytes, whatever the machine's word size and byte order. */
static inline void ualink_bitmap_to_bytes(u8 *bytes, const unsigned long *bitmap)
{
	unsigned int i;

	for (i = 0; i < UALINK_BITMAP_BYTES; i++)
		bytes[i] = bitmap_get_value8(bitmap, i * BITS_PER_BYTE);
}

static inline void ualink_bitmap_from_bytes(unsigned long *bitmap, const u8 *bytes)
{
	unsigned int i;

	for (i = 0; i < UALINK_BITMAP_BYTES; i++)
		bitmap_set_value8(bitmap, bytes[i], i * BITS_PER_BYTE);
}

#endif /* _UALINK_NETLINK_H */
