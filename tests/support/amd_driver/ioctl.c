// SPDX-License-Identifier: GPL-2.0-only
/* The character device: counters and pings. */

#include <linux/module.h>
#include <linux/uaccess.h>

#include "standin.h"

#define PING_TIMEOUT HZ

struct standin_file {
	struct standin_device *dev;
	bool counting;
};

union argument {
	__s32 device;
	struct ifoe_connect connect;
	struct ifoe_choose_counters choose;
	struct ifoe_read_counters counters;
	struct ifoe_new_ping new_ping;
	struct ifoe_ping_handle ping;
	struct ifoe_read_ping read_ping;
};

#define CATEGORIES (BIT(IFOE_COUNTERS_OF_PORTS) | BIT(IFOE_COUNTERS_OF_FEC))
#define MOST_COUNTERS (IFOE_MAX_CORRECTED_SYMBOLS + 2)

static u32 count_frames(struct standin_device *dev, u32 port, struct ifoe_counter *counters)
{
	struct net_device *netdev = dev_get_by_name(&init_net, dev->ports[port].netdev);
	struct rtnl_link_stats64 stats = {};

	if (netdev)
		dev_get_stats(netdev, &stats);
	dev_put(netdev);
	counters[0] = (struct ifoe_counter){ IFOE_TX_BYTES, stats.tx_bytes };
	counters[1] = (struct ifoe_counter){ IFOE_TX_FRAMES, stats.tx_packets };
	counters[2] = (struct ifoe_counter){ IFOE_TX_ABORTED, stats.tx_aborted_errors };
	counters[3] = (struct ifoe_counter){ IFOE_RX_BYTES, stats.rx_bytes };
	counters[4] = (struct ifoe_counter){ IFOE_RX_FRAMES, stats.rx_packets };
	counters[5] = (struct ifoe_counter){ IFOE_RX_DROPPED, stats.rx_missed_errors };
	counters[6] = (struct ifoe_counter){ IFOE_RX_BAD_FCS, stats.rx_crc_errors };
	return 7;
}

static u32 count_fec(struct standin_device *dev, u32 port, struct ifoe_counter *counters)
{
	u64 milliseconds = ktime_to_ms(ktime_get());
	u32 symbols;

	for (symbols = 0; symbols <= IFOE_MAX_CORRECTED_SYMBOLS; symbols++)
		counters[symbols] = (struct ifoe_counter){ IFOE_FEC_HISTOGRAM + symbols, 0 };
	counters[symbols] = (struct ifoe_counter){ IFOE_FEC_UNCORRECTABLE, 0 };
	counters[0].value = milliseconds * 2000;
	if (port == 1)
		counters[2].value = milliseconds * dev->fec_rate;
	return MOST_COUNTERS;
}

static int copy_port_counters(struct standin_device *dev, u32 category, u32 port,
			      struct ifoe_counted_part __user *to)
{
	struct ifoe_counter counters[MOST_COUNTERS];
	struct ifoe_counted_part part;

	if (copy_from_user(&part, to, sizeof(part)))
		return -EFAULT;
	snprintf(part.label, sizeof(part.label), "netport%u", port);
	part.index = port;
	part.count = category == IFOE_COUNTERS_OF_FEC ? count_fec(dev, port, counters) :
							count_frames(dev, port, counters);
	if (copy_to_user(u64_to_user_ptr(part.counters_ptr), counters,
			 part.count * sizeof(counters[0])) ||
	    copy_to_user(to, &part, sizeof(part)))
		return -EFAULT;
	return 0;
}

static int read_counters(struct standin_device *dev, u32 category,
			 const struct ifoe_read_counters *request)
{
	struct ifoe_counter_set __user *sets = u64_to_user_ptr(request->sets_ptr);
	struct ifoe_counted_part __user *parts;
	struct ifoe_counter_set set;
	u32 port;

	if (copy_from_user(&set, sets + category, sizeof(set)))
		return -EFAULT;
	parts = u64_to_user_ptr(set.parts_ptr);
	set.category = category;
	set.seconds = ktime_get_real_seconds();
	set.count = 0;
	for (port = 0; port < dev->nr_ports; port++)
		if (standin_has_port(dev, port) &&
		    copy_port_counters(dev, category, port, parts + set.count++))
			return -EFAULT;
	return copy_to_user(sets + category, &set, sizeof(set)) ? -EFAULT : 0;
}

static int new_ping(struct standin_device *dev, struct ifoe_new_ping *request)
{
	struct standin_ping *ping;

	if (dev->config.phase != IFOE_PHASE_SHOWTIME)
		return -EBUSY;
	if (!request->one_peer || !request->one_port || !request->as_requests ||
	    request->as_responses || request->as_other_traffic)
		return -EOPNOTSUPP;
	if (!request->count || request->count > IFOE_MAX_PINGS || request->peer >= STANDIN_IDS ||
	    !test_bit(request->peer, dev->config.members) || !standin_has_port(dev, request->port))
		return -EINVAL;
	ping = kzalloc(sizeof(*ping), GFP_KERNEL);
	if (!ping)
		return -ENOMEM;
	ping->handle = ++dev->last_ping;
	ping->port = request->port;
	ping->peer = request->peer;
	ping->count = request->count;
	list_add(&ping->link, &dev->pings);
	request->handle = ping->handle;
	request->peers = 1;
	request->ports = 1;
	return 0;
}

static int read_ping(const struct standin_ping *ping, struct ifoe_read_ping *request)
{
	struct ifoe_port_result port = { .lost_requests = ping->count - ping->answered };
	struct ifoe_peer_result __user *to = u64_to_user_ptr(request->peers_ptr);
	bool has_room = request->peers && request->ports;
	struct ifoe_peer_result peer;

	request->complete = ping->started &&
			    (ping->answered == ping->count || time_after(jiffies, ping->deadline));
	request->progress = request->complete ? ping->count : ping->answered;
	request->total = ping->count;
	request->peers = 1;
	request->ports = 1;
	if (!has_room)
		return 0;
	if (copy_from_user(&peer, to, sizeof(peer)) || put_user(ping->peer, &to->id) ||
	    copy_to_user(u64_to_user_ptr(peer.ports_ptr), &port, sizeof(port)))
		return -EFAULT;
	return 0;
}

static int control_ping(struct standin_device *dev, unsigned int command, union argument *arg)
{
	struct standin_ping *ping;

	list_for_each_entry(ping, &dev->pings, link) {
		if (ping->handle != arg->ping.handle)
			continue;
		if (command == IFOE_IOC_END_PING) {
			list_del(&ping->link);
			kfree(ping);
			return 0;
		}
		if (dev->config.phase != IFOE_PHASE_SHOWTIME)
			return -EBUSY;
		if (command == IFOE_IOC_READ_PING)
			return read_ping(ping, &arg->read_ping);
		ping->started = true;
		ping->deadline = jiffies + PING_TIMEOUT;
		dev->pings_sent++;
		standin_send_ping(dev, ping);
		return 0;
	}
	return -ENOENT;
}

static int connect(struct ifoe_connect *request)
{
	struct standin_device *dev;

	request->pci_address[sizeof(request->pci_address) - 1] = '\0';
	dev = standin_find(request->pci_address);
	if (!dev)
		return -ENODEV;
	request->device = dev->number;
	return 0;
}

static int run_ioctl(struct standin_file *self, unsigned int command, union argument *arg)
{
	struct standin_device *dev = self->dev;

	switch (command) {
	case IFOE_IOC_CONNECT:
		return connect(&arg->connect);
	case IFOE_IOC_CHOOSE_COUNTERS:
		if (arg->choose.device != dev->number)
			return -ENODEV;
		self->counting = arg->choose.categories == CATEGORIES;
		return self->counting ? 0 : -EOPNOTSUPP;
	case IFOE_IOC_READ_COUNTERS:
		if (arg->counters.device != dev->number)
			return -ENODEV;
		if (!self->counting)
			return -EINVAL;
		return read_counters(dev, IFOE_COUNTERS_OF_PORTS, &arg->counters) ?:
		       read_counters(dev, IFOE_COUNTERS_OF_FEC, &arg->counters);
	case IFOE_IOC_FREE_COUNTERS:
		self->counting = false;
		return 0;
	case IFOE_IOC_NEW_PING:
		return arg->device == dev->number ? new_ping(dev, &arg->new_ping) : -ENODEV;
	case IFOE_IOC_START_PING:
	case IFOE_IOC_READ_PING:
	case IFOE_IOC_END_PING:
		return arg->device == dev->number ? control_ping(dev, command, arg) : -ENODEV;
	default:
		return -ENOTTY;
	}
}

static long node_ioctl(struct file *file, unsigned int command, unsigned long pointer)
{
	struct standin_file *self = file->private_data;
	size_t size = _IOC_SIZE(command);
	union argument arg;
	int err;

	if (size > sizeof(arg))
		return -ENOTTY;
	if (copy_from_user(&arg, (void __user *)pointer, size))
		return -EFAULT;
	standin_hang(self->dev, STANDIN_EVERY_IOCTL);
	mutex_lock(&self->dev->lock);
	err = run_ioctl(self, command, &arg);
	mutex_unlock(&self->dev->lock);
	if (err || !(_IOC_DIR(command) & _IOC_READ))
		return err;
	return copy_to_user((void __user *)pointer, &arg, size) ? -EFAULT : 0;
}

static int node_open(struct inode *inode, struct file *file)
{
	struct standin_file *self = kzalloc(sizeof(*self), GFP_KERNEL);

	if (!self)
		return -ENOMEM;
	self->dev = container_of(file->private_data, struct standin_device, node);
	file->private_data = self;
	return 0;
}

static int node_release(struct inode *inode, struct file *file)
{
	kfree(file->private_data);
	return 0;
}

const struct file_operations standin_node_fops = {
	.owner = THIS_MODULE,
	.open = node_open,
	.release = node_release,
	.unlocked_ioctl = node_ioctl,
};
