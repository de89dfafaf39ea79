// SPDX-License-Identifier: GPL-2.0-only
/* Replacing an accelerator's configuration in one step. */

#include <linux/netlink.h>
#include <linux/slab.h>

#include "accel.h"
#include "import.h"
#include "netlink.h"
#include "window.h"

/**
 * ualink_config_alloc() - allocate a configuration with no ID, no vPod and no port in use
 * @nr_ports: the accelerator's ports
 *
 * Return: The configuration, for kvfree(), or NULL.
 */
struct ualink_config *ualink_config_alloc(unsigned int nr_ports)
{
	struct ualink_config *config;
	unsigned int i;

	config = kvzalloc(struct_size(config, ports, nr_ports), GFP_KERNEL);
	if (!config)
		return NULL;
	config->id = UALINK_ID_NONE;
	for (i = 0; i < nr_ports; i++)
		config->ports[i].weight = 1;
	return config;
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ualink_config_alloc);

static int config_check_membership(const struct ualink_config *config,
				   struct netlink_ext_ack *extack)
{
	if (!config->vpod) {
		if (bitmap_empty(config->members, UALINK_MAX_ACCELS))
			return 0;
		NL_SET_ERR_MSG(extack, "vPod 0 means none and has no members; name a vPod");
	} else if (config->id == UALINK_ID_NONE) {
		NL_SET_ERR_MSG(extack, "An accelerator in a vPod needs an ID");
	} else if (!test_bit(config->id, config->members)) {
		NL_SET_ERR_MSG(extack, "The members must include the accelerator's own ID");
	} else {
		return 0;
	}
	return -EINVAL;
}

static int config_check_planes(const struct ualink_config *config, unsigned int nr_ports,
			       struct netlink_ext_ack *extack)
{
	const struct ualink_port_config *port, *other;

	for (port = config->ports; port < config->ports + nr_ports; port++) {
		if (!port->used)
			continue;
		if (config->id == UALINK_ID_NONE) {
			NL_SET_ERR_MSG(extack, "A port on a plane needs the accelerator's ID");
			return -EINVAL;
		}
		for (other = config->ports; other < port; other++) {
			if (other->used && other->plane == port->plane) {
				NL_SET_ERR_MSG(extack, "Each port needs a plane of its own");
				return -EINVAL;
			}
		}
	}
	return 0;
}

static void config_forget_old_peers(struct ualink_accel *accel, const struct ualink_config *next)
{
	unsigned int id;

	for_each_set_bit(id, accel->old_peers, UALINK_MAX_ACCELS)
		if (!ualink_config_keeps(accel->config, next, id))
			clear_bit(id, accel->old_peers);
}

static int config_replace(struct ualink_accel *accel, struct ualink_config *config,
			  const struct ualink_secret *secret, struct netlink_ext_ack *extack)
{
	struct ualink_config *old = accel->config;
	int err;

	if (accel->dead)
		return -ENODEV;
	if (config->term < old->term) {
		NL_SET_ERR_MSG(extack, "A manager with a later term has taken over");
		return -ESTALE;
	}
	/* Refuse a silent downgrade by an agent that does not know about encryption. */
	if (old->encrypted && !config->encrypted && old->vpod == config->vpod) {
		NL_SET_ERR_MSG(extack, "An encrypted vPod cannot turn plain; leave it first");
		return -EINVAL;
	}

	/*
	 * The steps that can fail come first. The new vPod's frames may then
	 * arrive before the old vPod's windows are revoked, which is why each
	 * window remembers its vPod.
	 */
	err = ualink_keys_fill(accel, config, secret, extack);
	if (err)
		return err;
	err = accel->ops->configure(accel->priv, config, extack);
	if (err) {
		ualink_keys_drop(accel, config, old);
		return err;
	}
	ualink_imports_invalidate(accel, config);
	ualink_windows_restrict(accel, config);
	config_forget_old_peers(accel, config);

	mutex_lock(&accel->state_lock);
	WRITE_ONCE(accel->domain_id, config->domain_id);
	accel->config = config;
	accel->config_writes++;
	mutex_unlock(&accel->state_lock);
	ualink_keys_drop(accel, old, config);
	kvfree_rcu(old, rcu);

	ualink_notify_accel(accel, UALINK_CMD_ACCEL_CHANGE_NTF);
	return 0;
}

/**
 * ualink_config_apply() - replace an accelerator's configuration, or change nothing
 * @accel: the accelerator
 * @config: the new configuration, with only the IDs of its keys; taken over on success
 * @secret: the secret of one of those keys, or NULL
 * @extack: for the reason of a failure
 *
 * On return, all access that @config does not allow has ended.
 *
 * Context: Process context; may sleep.
 * Return: 0, or a negative errno.
 */
int ualink_config_apply(struct ualink_accel *accel, struct ualink_config *config,
			const struct ualink_secret *secret, struct netlink_ext_ack *extack)
{
	int err;

	err = config_check_membership(config, extack);
	if (err)
		return err;
	err = config_check_planes(config, accel->nr_ports, extack);
	if (err)
		return err;
	err = ualink_keys_check(accel, config, extack);
	if (err)
		return err;

	mutex_lock(&accel->lock);
	err = config_replace(accel, config, secret, extack);
	mutex_unlock(&accel->lock);
	return err;
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ualink_config_apply);
