// SPDX-License-Identifier: GPL-2.0-only
/* The generic netlink family, and the notifications on its multicast group. */

#include <linux/module.h>
#include <net/genetlink.h>

#include "accel.h"
#include "netlink.h"

#define MONITOR_GROUP 0
#define PORT_MESSAGE_SIZE 512

static const struct genl_multicast_group ualink_mcgrps[] = {
	[MONITOR_GROUP] = { .name = UALINK_GENL_MCGRP_MONITOR },
};

/* ualink_netlink_init() adds the commands. */
struct genl_family ualink_family __ro_after_init = {
	.name = UALINK_GENL_NAME,
	.version = UALINK_GENL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.mcgrps = ualink_mcgrps,
	.n_mcgrps = ARRAY_SIZE(ualink_mcgrps),
};

struct sk_buff *ualink_accel_message(const struct ualink_accel *accel, u32 portid, u32 seq, u8 cmd)
{
	struct sk_buff *skb = genlmsg_new(ualink_accel_message_size(accel), GFP_KERNEL);
	void *header = skb ? genlmsg_put(skb, portid, seq, &ualink_family, 0, cmd) : NULL;

	if (header && !WARN_ON_ONCE(ualink_end_message(skb, header, ualink_fill_accel(skb, accel))))
		return skb;
	nlmsg_free(skb);
	return NULL;
}

static struct sk_buff *port_message(const struct ualink_accel *accel, unsigned int port, u8 cmd)
{
	struct sk_buff *skb = genlmsg_new(PORT_MESSAGE_SIZE, GFP_KERNEL);
	void *header = skb ? genlmsg_put(skb, 0, 0, &ualink_family, 0, cmd) : NULL;

	if (header && !WARN_ON_ONCE(ualink_end_message(skb, header,
						       ualink_fill_port(skb, accel, port, false))))
		return skb;
	nlmsg_free(skb);
	return NULL;
}

/* A listener that misses a notification gets ENOBUFS, and knows to dump again. */
static void notify_multicast(struct net *net, struct sk_buff *skb)
{
	if (skb)
		genlmsg_multicast_netns(&ualink_family, net, skb, 0, MONITOR_GROUP, GFP_KERNEL);
	else
		genl_set_err(&ualink_family, net, 0, MONITOR_GROUP, -ENOBUFS);
}

void ualink_notify_accel(struct ualink_accel *accel, enum ualink_cmd cmd)
{
	if (!genl_has_listeners(&ualink_family, accel->net, MONITOR_GROUP))
		return;
	mutex_lock(&accel->state_lock);
	notify_multicast(accel->net, ualink_accel_message(accel, 0, 0, cmd));
	mutex_unlock(&accel->state_lock);
}

/* Needs accel->state_lock. */
void ualink_notify_port(struct ualink_accel *accel, unsigned int port)
{
	if (genl_has_listeners(&ualink_family, accel->net, MONITOR_GROUP))
		notify_multicast(accel->net, port_message(accel, port, UALINK_CMD_PORT_CHANGE_NTF));
}
