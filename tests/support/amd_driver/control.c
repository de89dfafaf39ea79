// SPDX-License-Identifier: GPL-2.0-only
/*
 * Making devices, breaking them and looking inside, in debugfs under ifoe_standin.
 *
 * add            "PCI-ADDRESS PORTS-IN-A-STATION TAKES-VPODS NETDEV...", with "-" for no port
 * ADDRESS/state  All that the device holds, and how often it was written to
 * ADDRESS/fail   Each netlink command of this number fails, or with 254 amdgpu's writes; 0: none
 * ADDRESS/hang   Each netlink command of this number hangs, with 253 each ioctl, and with 255
 *                every call; 0 lets go
 * ADDRESS/hung   Not 0 once a call has hung
 * ADDRESS/time_out  The streams on this port time out
 * ADDRESS/ppod   amdgpu joins a pPod with this ID, or with 256 is in none
 * ADDRESS/fec    Port 1 corrects so many blocks a millisecond, each with two wrong symbols
 *
 * amdgpu's files are in /sys/kernel/ifoe_standin, laid out as in /sys/bus/pci/devices.
 */

#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>

#include "standin.h"

#define MAX_DEVICES 16
#define EVERY_CALL 255

static bool serial;
module_param(serial, bool, 0444);
MODULE_PARM_DESC(serial, "Run commands under the global generic netlink lock");

static u8 last_command = U8_MAX;
module_param(last_command, byte, 0444);
MODULE_PARM_DESC(last_command, "Lack the netlink commands after this one, as an older driver does");

static DEFINE_MUTEX(add_lock);
static struct standin_device *devices[MAX_DEVICES];
static struct dentry *debugfs_root;
static struct kobject *sysfs_root;

struct standin_device *standin_device(u32 number)
{
	/* Pairs with the release in add_device(). */
	return number < MAX_DEVICES ? smp_load_acquire(&devices[number]) : NULL;
}

struct standin_device *standin_find(const char *pci_address)
{
	struct standin_device *dev;
	u32 number;

	for (number = 0; (dev = standin_device(number)); number++)
		if (!strcmp(dev->pci_address, pci_address))
			break;
	return dev;
}

/* No signal ends it, as with a driver that waits for dead firmware. */
void standin_hang(struct standin_device *dev, u32 command)
{
	u32 hang = READ_ONCE(dev->hang);

	if (!hang || (hang != command && hang != EVERY_CALL))
		return;
	WRITE_ONCE(dev->hung, 1);
	wait_event_idle(dev->released, !READ_ONCE(dev->hang));
}

static int set_hang(void *data, u64 command)
{
	struct standin_device *dev = data;

	WRITE_ONCE(dev->hung, 0);
	WRITE_ONCE(dev->hang, command);
	wake_up_all(&dev->released);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(hang_fops, NULL, set_hang, "%llu\n");

static int set_time_out(void *data, u64 port)
{
	struct standin_device *dev = data;

	if (port >= IFOE_MAX_PORTS || !standin_has_port(dev, port))
		return -EINVAL;
	mutex_lock(&dev->lock);
	standin_time_out(dev, port);
	standin_announce_station(dev, (u32)port / dev->station_ports);
	mutex_unlock(&dev->lock);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(time_out_fops, NULL, set_time_out, "%llu\n");

static int set_ppod(void *data, u64 id)
{
	struct standin_device *dev = data;

	if (id > STANDIN_IDS)
		return -EINVAL;
	standin_gpu_join_ppod(dev->gpu, id);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(ppod_fops, NULL, set_ppod, "%llu\n");

static void show_key(struct seq_file *out, const char *name, const struct standin_key *key)
{
	seq_printf(out, "%s=%*phN\n", name, key->valid ? IFOE_KEY_BYTES : 0, key->secret);
}

static void show_port(struct seq_file *out, const struct standin_config *config, u32 port)
{
	u32 peer;

	seq_printf(out, "address.%u=%pM\n", port, config->ports[port].address);
	seq_printf(out, "paused.%u=%u\n", port, config->ports[port].paused_streams);
	for_each_set_bit(peer, config->members, STANDIN_IDS) {
		seq_printf(out, "peer.%u.%u=%pM\n", port, peer, config->ports[port].peers[peer]);
		seq_printf(out, "path.%u.%u=%u\n", port, peer, config->ports[port].path[peer]);
	}
}

static int state_show(struct seq_file *out, void *unused)
{
	struct standin_device *dev = out->private;
	const struct standin_config *config = &dev->config;
	u32 port;

	mutex_lock(&dev->lock);
	seq_printf(out, "writes=%u\nresets=%u\npings=%u\nphase=%u\nid=%u\n", dev->writes,
		   dev->resets, dev->pings_sent, config->phase, config->id);
	seq_printf(out, "members=%*pbl\nlocal=%*pbl\nenabled=%*pbl\n", STANDIN_IDS, config->members,
		   STANDIN_IDS, config->local, STANDIN_IDS, config->tenant.enabled);
	seq_printf(out, "cipher=%u\nsend_slot=%u\n", config->tenant.cipher,
		   config->tenant.send_slot);
	show_key(out, "send", &config->tenant.send);
	show_key(out, "receive0", &config->tenant.receive[0]);
	show_key(out, "receive1", &config->tenant.receive[1]);
	for (port = 0; port < dev->nr_ports; port++)
		if (standin_has_port(dev, port))
			show_port(out, config, port);
	mutex_unlock(&dev->lock);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(state);

static int parse_device(struct standin_device *dev, char *line, bool *takes_vpods)
{
	char *name;
	int flag, length;

	if (sscanf(line, "%31s %u %d %n", dev->pci_address, &dev->station_ports, &flag,
		   &length) != 3 || standin_find(dev->pci_address))
		return -EINVAL;
	*takes_vpods = flag;
	for (line = strim(line + length); (name = strsep(&line, " ")); dev->nr_ports++) {
		if (dev->nr_ports == IFOE_MAX_PORTS)
			return -E2BIG;
		if (strcmp(name, "-"))
			strscpy(dev->ports[dev->nr_ports].netdev, name, IFNAMSIZ);
	}
	if (!dev->station_ports || dev->station_ports > IFOE_MAX_STATION_PORTS ||
	    dev->nr_ports % dev->station_ports)
		return -EINVAL;
	return 0;
}

static int add_device(struct standin_device *dev, char *line)
{
	struct dentry *dir;
	bool takes_vpods;
	int err;

	while (standin_device(dev->number))
		dev->number++;
	err = dev->number < MAX_DEVICES ? parse_device(dev, line, &takes_vpods) : -ENOSPC;
	if (err)
		return err;
	mutex_init(&dev->lock);
	init_waitqueue_head(&dev->released);
	INIT_LIST_HEAD(&dev->pings);
	standin_clear(dev);
	err = standin_gpu_add(dev, sysfs_root, takes_vpods);
	if (err)
		return err;
	snprintf(dev->node_name, sizeof(dev->node_name), IFOE_NODE_PREFIX "%u", dev->number);
	dev->node.minor = MISC_DYNAMIC_MINOR;
	dev->node.name = dev->node_name;
	dev->node.fops = &standin_node_fops;
	err = misc_register(&dev->node);
	if (err) {
		standin_gpu_remove(dev);
		return err;
	}

	dir = debugfs_create_dir(dev->pci_address, debugfs_root);
	debugfs_create_file("state", 0400, dir, dev, &state_fops);
	debugfs_create_u32("fail", 0600, dir, &dev->fail_command);
	debugfs_create_u32("fec", 0600, dir, &dev->fec_rate);
	debugfs_create_u32("hung", 0400, dir, &dev->hung);
	debugfs_create_file_unsafe("hang", 0200, dir, dev, &hang_fops);
	debugfs_create_file_unsafe("time_out", 0200, dir, dev, &time_out_fops);
	debugfs_create_file_unsafe("ppod", 0200, dir, dev, &ppod_fops);
	/* Readers take no lock, and must see the whole device. */
	smp_store_release(&devices[dev->number], dev);
	standin_read_carrier(dev);
	return 0;
}

static ssize_t add_write(struct file *file, const char __user *text, size_t size, loff_t *offset)
{
	char *line = size < PAGE_SIZE ? memdup_user_nul(text, size) : ERR_PTR(-E2BIG);
	struct standin_device *dev;
	int err;

	if (IS_ERR(line))
		return PTR_ERR(line);
	dev = kvzalloc(sizeof(*dev), GFP_KERNEL);
	mutex_lock(&add_lock);
	err = dev ? add_device(dev, line) : -ENOMEM;
	mutex_unlock(&add_lock);
	if (err)
		kvfree(dev);
	kfree(line);
	return err ?: size;
}

static const struct file_operations add_fops = { .owner = THIS_MODULE, .write = add_write };

static void remove_device(struct standin_device *dev)
{
	struct standin_ping *ping, *next;

	misc_deregister(&dev->node);
	standin_gpu_remove(dev);
	list_for_each_entry_safe(ping, next, &dev->pings, link)
		kfree(ping);
	kvfree(dev);
}

static int __init standin_init(void)
{
	int err;

	sysfs_root = kobject_create_and_add(KBUILD_MODNAME, kernel_kobj);
	if (!sysfs_root)
		return -ENOMEM;
	err = standin_netlink_init(serial, last_command);
	if (err)
		goto put_sysfs;
	err = standin_wire_init();
	if (err)
		goto exit_netlink;
	debugfs_root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("add", 0200, debugfs_root, NULL, &add_fops);
	return 0;

exit_netlink:
	standin_netlink_exit();
put_sysfs:
	kobject_put(sysfs_root);
	return err;
}
module_init(standin_init);

static void __exit standin_exit(void)
{
	u32 number;

	debugfs_remove_recursive(debugfs_root);
	standin_wire_exit();
	standin_netlink_exit();
	for (number = 0; standin_device(number); number++)
		remove_device(devices[number]);
	kobject_put(sysfs_root);
}
module_exit(standin_exit);

MODULE_DESCRIPTION("A stand-in for AMD's ifoe-cfg driver, for tests");
MODULE_LICENSE("GPL");
