// SPDX-License-Identifier: GPL-2.0-only
/*
 * A stand-in for a network card with a transceiver and FEC counters, for tests only. It has nothing
 * of AMD's, and is only built beside that stand-in. The device is optics0, and drops every frame.
 *
 * The module's memory is the file optics_standin in debugfs, in halves of 128 bytes: the lower one,
 * the lower one at the second I2C address, and then each upper page.
 */

#include <linux/debugfs.h>
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/module.h>

#define HALF 128
#define PAGES 0x12
#define FIRST_I2C_ADDRESS 0x50

static u8 memory[(2 + PAGES) * HALF];
static struct debugfs_blob_wrapper blob = { memory, sizeof(memory) };
static struct dentry *file;
static struct net_device *device;

static int read_module(struct net_device *dev, const struct ethtool_module_eeprom *request,
		       struct netlink_ext_ack *extack)
{
	u32 half = request->i2c_address != FIRST_I2C_ADDRESS;

	if (request->page >= PAGES || request->bank)
		return -EINVAL;
	if (request->offset >= HALF)
		half = 2 + request->page;
	/* The core has checked that the request lies within one half. */
	memcpy(request->data, memory + half * HALF + request->offset % HALF, request->length);
	return request->length;
}

static int read_fec_mode(struct net_device *dev, struct ethtool_fecparam *mode)
{
	mode->fec = ETHTOOL_FEC_RS;
	mode->active_fec = ETHTOOL_FEC_RS;
	return 0;
}

/* As real drivers do, it counts one by lane, one in all, and one not at all. */
static void read_fec_counts(struct net_device *dev, struct ethtool_fec_stats *counts)
{
	counts->corrected_blocks.lanes[0] = 5000000000;
	counts->corrected_blocks.lanes[1] = 7;
	counts->uncorrectable_blocks.total = 3;
}

static const struct ethtool_ops ethtool_ops = {
	.get_module_eeprom_by_page = read_module,
	.get_fecparam = read_fec_mode,
	.get_fec_stats = read_fec_counts,
};

static netdev_tx_t drop_frame(struct sk_buff *skb, struct net_device *dev)
{
	dev_kfree_skb_any(skb);
	return NETDEV_TX_OK;
}

static const struct net_device_ops device_ops = { .ndo_start_xmit = drop_frame };

static int __init optics_init(void)
{
	int err;

	device = alloc_netdev(0, "optics0", NET_NAME_PREDICTABLE, ether_setup);
	if (!device)
		return -ENOMEM;
	device->netdev_ops = &device_ops;
	device->ethtool_ops = &ethtool_ops;
	eth_hw_addr_random(device);
	err = register_netdev(device);
	if (err) {
		free_netdev(device);
		return err;
	}
	file = debugfs_create_blob(KBUILD_MODNAME, 0600, NULL, &blob);
	return 0;
}
module_init(optics_init);

static void __exit optics_exit(void)
{
	debugfs_remove(file);
	unregister_netdev(device);
	free_netdev(device);
}
module_exit(optics_exit);

MODULE_DESCRIPTION("A stand-in for a network card with a transceiver, for tests");
MODULE_LICENSE("GPL");
