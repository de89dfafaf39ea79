// SPDX-License-Identifier: GPL-2.0-only
/* Looking up an accelerator, and updating its links and counters. registry.c creates it. */

#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "accel.h"
#include "netlink.h"

#define WINDOW_NOTIFY_DELAY (HZ / 20)

unsigned int ualink_host_id __read_mostly;

struct ualink_host *ualink_host_of(struct net *net)
{
	return net_generic(net, ualink_host_id);
}

/**
 * ualink_accel_find() - look up an accelerator by its GUID
 * @net: the host's network namespace
 * @guid: the GUID
 *
 * Return: A reference for ualink_accel_put(), or NULL.
 */
struct ualink_accel *ualink_accel_find(struct net *net, u64 guid)
{
	struct ualink_host *host = ualink_host_of(net);
	struct ualink_accel *accel, *found = NULL;

	mutex_lock(&host->lock);
	list_for_each_entry(accel, &host->accels, host_node) {
		if (accel->guid == guid) {
			found = ualink_accel_get(accel);
			break;
		}
	}
	mutex_unlock(&host->lock);
	return found;
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ualink_accel_find);

/* Returns a reference to this host's accelerator with this vPod and ID, or NULL. */
struct ualink_accel *ualink_accel_find_member(struct net *net, u32 vpod, u16 id)
{
	struct ualink_host *host = ualink_host_of(net);
	struct ualink_accel *accel, *found = NULL;

	mutex_lock(&host->lock);
	list_for_each_entry(accel, &host->accels, host_node) {
		mutex_lock(&accel->state_lock);
		if (accel->config->vpod == vpod && accel->config->id == id)
			found = ualink_accel_get(accel);
		mutex_unlock(&accel->state_lock);
		if (found)
			break;
	}
	mutex_unlock(&host->lock);
	return found;
}

/* Any program can open and close windows, so the notifications are coalesced. */
void ualink_accel_count_window(struct ualink_accel *accel, int change)
{
	lockdep_assert_held(&accel->lock);
	WRITE_ONCE(accel->nr_windows, accel->nr_windows + change);
	if (!accel->dead)
		schedule_delayed_work(&accel->notify_work, WINDOW_NOTIFY_DELAY);
}

int ualink_accel_bind_port(struct ualink_accel *accel, unsigned int port, u32 ifindex,
			   struct netlink_ext_ack *extack)
{
	int err = -ENODEV;

	mutex_lock(&accel->lock);
	if (!accel->dead)
		err = accel->ops->bind_port(accel->priv, port, ifindex, extack);
	mutex_unlock(&accel->lock);
	return err;
}

static bool link_equal(const struct ualink_link *a, const struct ualink_link *b)
{
	return a->ifindex == b->ifindex && a->mtu == b->mtu && a->carrier == b->carrier &&
	       !strcmp(a->name, b->name);
}

/**
 * ualink_report_link() - report the state of a port's device
 * @accel: the accelerator
 * @port: the port's index
 * @link: the new state, which is copied
 *
 * Sends a netlink notification if the state has changed.
 *
 * Context: Process context; may sleep.
 */
void ualink_report_link(struct ualink_accel *accel, unsigned int port,
			const struct ualink_link *link)
{
	mutex_lock(&accel->state_lock);
	if (!ualink_accel_dead(accel) && !link_equal(&accel->ports[port].link, link)) {
		accel->ports[port].link = *link;
		ualink_notify_port(accel, port);
	}
	mutex_unlock(&accel->state_lock);
}
EXPORT_SYMBOL_GPL(ualink_report_link);

/**
 * ualink_count() - add to one of a port's counters
 * @accel: the accelerator
 * @port: the port's index
 * @counter: which counter
 * @amount: what to add
 *
 * Context: Process or softirq context.
 */
void ualink_count(struct ualink_accel *accel, unsigned int port, enum ualink_counter counter,
		  u64 amount)
{
	atomic64_add(amount, &accel->ports[port].counters[counter]);
}
EXPORT_SYMBOL_GPL(ualink_count);
