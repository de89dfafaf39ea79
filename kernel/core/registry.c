// SPDX-License-Identifier: GPL-2.0-only
/* Registering providers, and creating and deleting their accelerators. */

#include <linux/kmod.h>
#include <linux/netlink.h>
#include <linux/rhashtable.h>
#include <linux/xarray.h>
#include <net/net_namespace.h>

#include "accel.h"
#include "import.h"
#include "netlink.h"
#include "queue.h"
#include "registry.h"
#include "window.h"

/* Guards the providers and the indices, and serializes creation and deletion. */
static DEFINE_MUTEX(registry_lock);
static LIST_HEAD(providers);
static DEFINE_XARRAY_ALLOC(accels);

static dev_t first_devt;

static struct class ualink_class = {
	.name = "ualink",
	.dev_groups = ualink_groups,
};

static const struct ualink_provider_ops *find_provider(const char *name)
{
	struct ualink_provider *provider;

	lockdep_assert_held(&registry_lock);
	list_for_each_entry(provider, &providers, node)
		if (!strcmp(provider->ops->name, name))
			return provider->ops;
	return NULL;
}

static void accel_notify_work(struct work_struct *work)
{
	struct ualink_accel *accel = container_of(work, struct ualink_accel, notify_work.work);

	mutex_lock(&accel->lock);
	if (!accel->dead)
		ualink_notify_accel(accel, UALINK_CMD_ACCEL_CHANGE_NTF);
	mutex_unlock(&accel->lock);
}

static void accel_release(struct device *dev)
{
	struct ualink_accel *accel = ualink_accel_of(dev);

	rhashtable_destroy(&accel->handles);
	kvfree(accel->config);
	kvfree(accel);
}

static struct ualink_accel *accel_alloc(struct net *net, const struct ualink_accel_spec *spec)
{
	unsigned int nr_ports = spec->stations * spec->ports_per_station;
	struct ualink_accel *accel;

	accel = kvzalloc(struct_size(accel, ports, nr_ports), GFP_KERNEL);
	if (!accel)
		return NULL;
	accel->config = ualink_config_alloc(nr_ports);
	if (!accel->config || rhashtable_init(&accel->handles, &ualink_handle_params)) {
		kvfree(accel->config);
		kvfree(accel);
		return NULL;
	}

	accel->net = net;
	accel->guid = spec->guid;
	strscpy(accel->provider, spec->provider, sizeof(accel->provider));
	accel->stations = spec->stations;
	accel->ports_per_station = spec->ports_per_station;
	accel->nr_ports = nr_ports;
	init_rwsem(&accel->users);
	mutex_init(&accel->lock);
	mutex_init(&accel->state_lock);
	INIT_LIST_HEAD(&accel->windows);
	INIT_LIST_HEAD(&accel->imports);
	INIT_LIST_HEAD(&accel->queues);
	ida_init(&accel->queue_indices);
	INIT_DELAYED_WORK(&accel->notify_work, accel_notify_work);

	device_initialize(&accel->dev);
	accel->dev.class = &ualink_class;
	accel->dev.release = accel_release;
	cdev_init(&accel->cdev, &ualink_device_fops);
	accel->cdev.owner = THIS_MODULE;
	return accel;
}

static void accel_announce(struct ualink_accel *accel)
{
	struct ualink_host *host = ualink_host_of(accel->net);

	/* accel->lock keeps a change from being announced before the accelerator itself. */
	mutex_lock(&accel->lock);
	mutex_lock(&host->lock);
	list_add_tail(&accel->host_node, &host->accels);
	host->generation++;
	mutex_unlock(&host->lock);
	ualink_notify_accel(accel, UALINK_CMD_ACCEL_ADD_NTF);
	mutex_unlock(&accel->lock);
}

/* The accelerator must be dead, and its provider stopped. */
static void accel_drop_provider(struct ualink_accel *accel)
{
	/* Wait for the callers of ualink_accel_enter() to leave. */
	down_write(&accel->users);
	up_write(&accel->users);
	ualink_keys_drop(accel, accel->config, NULL);
	accel->ops->destroy(accel->priv);
}

static int accel_register(struct ualink_accel *accel, struct netlink_ext_ack *extack)
{
	int err;

	err = xa_alloc(&accels, &accel->index, accel, XA_LIMIT(0, UALINK_MAX_DEVICES - 1),
		       GFP_KERNEL);
	if (err == -EBUSY) {
		NL_SET_ERR_MSG(extack, "This machine has 4096 accelerators already; delete one");
		return -ENOSPC;
	}
	if (err)
		return err;

	accel->dev.devt = first_devt + accel->index;
	err = dev_set_name(&accel->dev, "ualink%u", accel->index);
	if (err)
		goto err_index;

	accel->priv = accel->ops->create(accel, accel->net, accel->nr_ports, accel->config);
	if (IS_ERR(accel->priv)) {
		err = PTR_ERR(accel->priv);
		goto err_index;
	}

	err = cdev_device_add(&accel->cdev, &accel->dev);
	if (err)
		goto err_provider;
	accel_announce(accel);
	return 0;

err_provider:
	/* A stale device node with this number may have been opened meanwhile. */
	WRITE_ONCE(accel->dead, true);
	accel->ops->stop(accel->priv);
	accel_drop_provider(accel);
err_index:
	xa_erase(&accels, accel->index);
	return err;
}

static int accel_create(struct net *net, const struct ualink_accel_spec *spec,
			struct netlink_ext_ack *extack)
{
	const struct ualink_provider_ops *ops = find_provider(spec->provider);
	struct ualink_accel *accel;
	int err;

	if (!ops) {
		NL_SET_ERR_MSG(extack, "No provider has this name; load its module");
		return -ENOENT;
	}

	accel = ualink_accel_find(net, spec->guid);
	if (accel) {
		ualink_accel_put(accel);
		NL_SET_ERR_MSG(extack, "This host already has an accelerator with this GUID");
		return -EEXIST;
	}

	accel = accel_alloc(net, spec);
	if (!accel)
		return -ENOMEM;
	accel->ops = ops;
	accel->can_encrypt = ops->create_key;
	err = accel_register(accel, extack);
	if (err)
		ualink_accel_put(accel);
	return err;
}

/**
 * ualink_accel_create() - create an accelerator and its character device
 * @net: the host's network namespace
 * @spec: its provider, GUID and ports
 * @extack: for the reason of a failure
 *
 * Loads the provider's module if necessary.
 *
 * Context: Process context; may sleep.
 * Return: 0, or a negative errno.
 */
int ualink_accel_create(struct net *net, const struct ualink_accel_spec *spec,
			struct netlink_ext_ack *extack)
{
	int err;

	mutex_lock(&registry_lock);
	if (!find_provider(spec->provider)) {
		mutex_unlock(&registry_lock);
		request_module("ualink-provider-%s", spec->provider);
		mutex_lock(&registry_lock);
	}
	err = accel_create(net, spec, extack);
	mutex_unlock(&registry_lock);
	return err;
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ualink_accel_create);

/* Open descriptors keep the structure allocated, but every call on them fails from now on. */
static void accel_destroy(struct ualink_accel *accel)
{
	struct ualink_host *host = ualink_host_of(accel->net);

	lockdep_assert_held(&registry_lock);

	mutex_lock(&host->lock);
	list_del(&accel->host_node);
	host->generation++;
	mutex_unlock(&host->lock);
	cdev_device_del(&accel->cdev, &accel->dev);

	mutex_lock(&accel->lock);
	WRITE_ONCE(accel->dead, true);
	ualink_imports_invalidate(accel, NULL);
	ualink_windows_restrict(accel, NULL);
	accel->ops->stop(accel->priv);
	ualink_queues_wake(accel);
	ualink_notify_accel(accel, UALINK_CMD_ACCEL_DEL_NTF);
	mutex_unlock(&accel->lock);

	accel_drop_provider(accel);
	cancel_delayed_work_sync(&accel->notify_work);
	xa_erase(&accels, accel->index);
	ualink_accel_put(accel);
}

/**
 * ualink_accel_delete() - delete an accelerator, and end all access to and from it
 * @accel: the accelerator
 *
 * Context: Process context; may sleep.
 * Return: 0, or -ENODEV if it was deleted already.
 */
int ualink_accel_delete(struct ualink_accel *accel)
{
	int err = 0;

	mutex_lock(&registry_lock);
	if (accel->dead)
		err = -ENODEV;
	else
		accel_destroy(accel);
	mutex_unlock(&registry_lock);
	return err;
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ualink_accel_delete);

/**
 * ualink_provider_register() - make a provider available for new accelerators
 * @provider: the provider, with its ops set; must stay valid until it is unregistered
 *
 * Context: Process context; may sleep.
 * Return: 0, or -EEXIST if its name is taken.
 */
int ualink_provider_register(struct ualink_provider *provider)
{
	int err = 0;

	mutex_lock(&registry_lock);
	if (find_provider(provider->ops->name))
		err = -EEXIST;
	else
		list_add(&provider->node, &providers);
	mutex_unlock(&registry_lock);
	return err;
}
EXPORT_SYMBOL_GPL(ualink_provider_register);

/**
 * ualink_provider_unregister() - remove a provider, and delete its accelerators
 * @provider: the provider
 *
 * Does not wait for programs to close their descriptors. On return the core calls none of
 * the provider's operations again.
 *
 * Context: Process context; may sleep.
 */
void ualink_provider_unregister(struct ualink_provider *provider)
{
	struct ualink_accel *accel;
	unsigned long index;

	mutex_lock(&registry_lock);
	list_del(&provider->node);
	xa_for_each(&accels, index, accel)
		if (accel->ops == provider->ops)
			accel_destroy(accel);
	mutex_unlock(&registry_lock);
}
EXPORT_SYMBOL_GPL(ualink_provider_unregister);

static int __net_init host_init(struct net *net)
{
	struct ualink_host *host = ualink_host_of(net);

	mutex_init(&host->lock);
	INIT_LIST_HEAD(&host->accels);
	host->generation = 1;
	return 0;
}

static void __net_exit host_exit(struct net *net)
{
	struct ualink_host *host = ualink_host_of(net);
	struct ualink_accel *accel, *next;

	mutex_lock(&registry_lock);
	list_for_each_entry_safe(accel, next, &host->accels, host_node)
		accel_destroy(accel);
	mutex_unlock(&registry_lock);
}

static struct pernet_operations host_ops = {
	.init = host_init,
	.exit = host_exit,
	.id = &ualink_host_id,
	.size = sizeof(struct ualink_host),
};

int __init ualink_registry_init(void)
{
	int err;

	err = alloc_chrdev_region(&first_devt, 0, UALINK_MAX_DEVICES, "ualink");
	if (err)
		return err;
	err = class_register(&ualink_class);
	if (err)
		goto err_region;
	err = register_pernet_subsys(&host_ops);
	if (err)
		goto err_class;
	return 0;

err_class:
	class_unregister(&ualink_class);
err_region:
	unregister_chrdev_region(first_devt, UALINK_MAX_DEVICES);
	return err;
}

void ualink_registry_exit(void)
{
	unregister_pernet_subsys(&host_ops);
	class_unregister(&ualink_class);
	unregister_chrdev_region(first_devt, UALINK_MAX_DEVICES);
	xa_destroy(&accels);
}
