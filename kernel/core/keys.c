// SPDX-License-Identifier: GPL-2.0-only
/* Filling and emptying a configuration's key slots. The keys themselves are the provider's. */

#include <linux/netlink.h>

#include "accel.h"

int ualink_keys_check(const struct ualink_accel *accel, const struct ualink_config *config,
		      struct netlink_ext_ack *extack)
{
	if (!config->encrypted)
		return 0;
	if (!accel->can_encrypt) {
		NL_SET_ERR_MSG(extack, "This accelerator's provider cannot encrypt");
		return -EOPNOTSUPP;
	}

	if (!config->vpod)
		NL_SET_ERR_MSG(extack, "Encryption needs a vPod");
	else if (config->keys[0].id && config->keys[0].id == config->keys[1].id)
		NL_SET_ERR_MSG(extack, "A key can be in only one slot");
	else if (config->send_key && ualink_config_send_slot(config) < 0)
		NL_SET_ERR_MSG(extack, "The send key must be that of a slot");
	else
		return 0;
	return -EINVAL;
}

/*
 * Sets the provider's object for each key ID in @config: the one that the slot has
 * already, or a new one from @secret. A key with neither is removed from @config. At most
 * one key is created, so a failure leaves nothing to undo.
 */
int ualink_keys_fill(struct ualink_accel *accel, struct ualink_config *config,
		     const struct ualink_secret *secret, struct netlink_ext_ack *extack)
{
	const struct ualink_config *old = accel->config;
	unsigned int slot;

	lockdep_assert_held(&accel->lock);
	for (slot = 0; slot < UALINK_KEY_SLOTS; slot++) {
		struct ualink_key *key = &config->keys[slot];

		if (!key->id)
			continue;
		if (key->id == old->keys[slot].id && ualink_config_keeps(old, config, config->id)) {
			key->priv = old->keys[slot].priv;
		} else if (secret && key->id == secret->key_id) {
			key->priv = accel->ops->create_key(accel->priv, config, secret->bytes,
							   extack);
			if (IS_ERR(key->priv))
				return PTR_ERR(key->priv);
		} else {
			key->id = 0;
		}
	}
	if (ualink_config_send_slot(config) < 0)
		config->send_key = 0;
	return 0;
}

/* Destroys the keys of @config that @except does not share. The provider has stopped using them. */
void ualink_keys_drop(struct ualink_accel *accel, const struct ualink_config *config,
		      const struct ualink_config *except)
{
	unsigned int slot;

	for (slot = 0; slot < UALINK_KEY_SLOTS; slot++) {
		void *key = config->keys[slot].priv;

		if (!key || (except && except->keys[slot].priv == key))
			continue;
		synchronize_rcu();
		accel->ops->destroy_key(key);
	}
}
