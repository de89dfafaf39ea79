// SPDX-License-Identifier: GPL-2.0-only
/*
 * A UALink provider that carries transactions over ordinary Ethernet devices.
 * Documentation/reference/transport.md explains the protocol and its terms.
 *
 * A file uses only files that come after it in this list. .ci/kernel-layers checks
 * that they form no circle.
 *
 *   Kernel glue   main, port, wire, udp
 *   Entry points  endpoint (from the core), rx and dispatch (from the wire)
 *   Reduction     reduce, engine
 *   Peers         ping, handshake, admit, peer, lane
 *   Initiator     sender, recovery, path, mtu, flow, flight, pack, rtt
 *   Window        congestion, delay, nscc
 *   Target        receiver, transaction
 *   Output        turn, backlog, tx, stats
 *   Frames        key, cipher, replay, frame, fragment, buffer
 *
 * The lower layers reach devices and the clock only through struct ueth_wire_ops.
 */

#include <linux/module.h>
#include <linux/netdevice.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "backlog.h"
#include "buffer.h"
#include "cipher.h"
#include "handshake.h"
#include "ping.h"
#include "port.h"
#include "receiver.h"
#include "reduce.h"
#include "sender.h"

#define MIN_TIMEOUT_MS		100
#define FIRST_IMPORT_RETRY_MS	8
#define MAX_IMPORT_RETRY_MS	250

static int set_timeout(const char *value, const struct kernel_param *param)
{
	return param_set_uint_minmax(value, param, MIN_TIMEOUT_MS, UETH_MAX_TIMEOUT_MS);
}

static const struct kernel_param_ops timeout_ops = {
	.set = set_timeout,
	.get = param_get_uint,
};

module_param_cb(timeout_ms, &timeout_ops, &ueth_timeout_ms, 0644);
MODULE_PARM_DESC(timeout_ms, "Fail operations to a peer after this long without progress");

static int set_priority(const char *value, const struct kernel_param *param)
{
	return param_set_uint_minmax(value, param, 0, FIELD_MAX(UETH_ESUN_CLASS));
}

static const struct kernel_param_ops priority_ops = {
	.set = set_priority,
	.get = param_get_uint,
};

module_param_cb(priority, &priority_ops, &ueth_priority, 0644);
MODULE_PARM_DESC(priority, "Send frames in this priority, from 0 to 7");

static int set_congestion(const char *value, const struct kernel_param *param)
{
	return ueth_congestion_choose(value);
}

static int get_congestion(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%s\n", ueth_congestion_chosen());
}

static const struct kernel_param_ops congestion_ops = {
	.set = set_congestion,
	.get = get_congestion,
};

module_param_cb(congestion, &congestion_ops, NULL, 0644);
MODULE_PARM_DESC(congestion, "The congestion control of lanes that start from now: delay or nscc");

module_param_named(queue_bytes, ueth_queue_bytes, uint, 0644);
MODULE_PARM_DESC(queue_bytes, "Hold bulk back while a port's device has this much yet to send");

static struct ueth_endpoint *endpoint_of(void *priv)
{
	return &((struct ueth_adapter *)priv)->endpoint;
}

static void *eth_create(struct ualink_accel *accel, struct net *net, unsigned int nr_ports,
			const struct ualink_config *config)
{
	struct ueth_adapter *adapter;

	adapter = kvzalloc(struct_size(adapter, bindings, nr_ports), GFP_KERNEL);
	if (!adapter)
		return ERR_PTR(-ENOMEM);
	adapter->net = net;
	ueth_endpoint_init(&adapter->endpoint, &ueth_device_wire, accel, nr_ports, config);
	ueth_engines_init(&adapter->engines, &adapter->endpoint);
	return adapter;
}

static void eth_stop(void *priv)
{
	ueth_endpoint_stop(endpoint_of(priv));
}

static void eth_destroy(void *priv)
{
	ueth_ports_unbind(priv);
	ueth_backlog_flush(endpoint_of(priv));
	kvfree(priv);
}

static int eth_configure(void *priv, const struct ualink_config *config,
			 struct netlink_ext_ack *extack)
{
	int err = ueth_ports_readdress(priv, config, extack);

	if (!err)
		ueth_endpoint_configure(endpoint_of(priv), config);
	return err;
}

static void *eth_create_key(void *priv, const struct ualink_config *config, const u8 *secret,
			    struct netlink_ext_ack *extack)
{
	return ueth_endpoint_create_key(endpoint_of(priv), config, secret, extack);
}

static void eth_destroy_key(void *key)
{
	ueth_endpoint_destroy_key(key);
}

static int eth_bind_port(void *priv, unsigned int port, u32 ifindex, struct netlink_ext_ack *extack)
{
	return ueth_port_bind(priv, port, ifindex, extack);
}

/*
 * Retransmits from the calling thread, so that an import needs no timer on the peer. A peer
 * that last spoke an earlier format still gets a few tries, since it may have been upgraded.
 */
static int eth_import(void *priv, struct ualink_remote *remote, u64 timeout_ns)
{
	unsigned long deadline = jiffies + nsecs_to_jiffies(timeout_ns) + 1;
	u16 exporter = ualink_handle_id(&remote->handle);
	unsigned int retry_ms = FIRST_IMPORT_RETRY_MS;
	struct ueth_handshake handshake;
	long left, waited;
	bool old;
	int err;

	/* An epoch from an unseeded generator could repeat after a reboot. */
	if (wait_for_random_bytes())
		return -EINTR;
	err = ueth_handshake_begin(&handshake, endpoint_of(priv), remote);
	if (err)
		return err;

	do {
		ueth_handshake_send(&handshake);
		left = clamp_t(long, deadline - jiffies, 1, msecs_to_jiffies(retry_ms));
		waited = wait_for_completion_interruptible_timeout(&handshake.done, left);
		retry_ms = min_t(unsigned int, 2 * retry_ms, MAX_IMPORT_RETRY_MS);
		old = retry_ms == MAX_IMPORT_RETRY_MS &&
		      handshake.ports_passed >= endpoint_of(priv)->nr_ports &&
		      ualink_peer_is_old(endpoint_of(priv)->accel, exporter);
	} while (!waited && !old && time_before(jiffies, deadline));

	err = old ? -EPROTONOSUPPORT : -ETIMEDOUT;
	return ueth_handshake_end(&handshake, waited < 0 ? -EINTR : err);
}

static void eth_submit(void *priv, struct list_head *ops)
{
	ueth_endpoint_submit(endpoint_of(priv), ops);
}

static bool eth_peer_info(void *priv, u16 id, struct ualink_peer_info *info)
{
	return ueth_peer_info(endpoint_of(priv), id, info);
}

static int eth_ping(void *priv, struct ualink_ping *ping)
{
	return ueth_ping_run(endpoint_of(priv), ping);
}

static int eth_find_engines(void *priv, struct ualink_engines *engines, u64 timeout_ns)
{
	return ueth_engines_find(&((struct ueth_adapter *)priv)->engines, engines, timeout_ns);
}

static int eth_reduce(void *priv, const struct ualink_reduce *args, void *data)
{
	return ueth_reduce(&((struct ueth_adapter *)priv)->engines, args, data);
}

static unsigned int eth_timeout_ms(void)
{
	return READ_ONCE(ueth_timeout_ms);
}

static const struct ualink_provider_ops eth_ops = {
	.name = "eth",
	.create = eth_create,
	.stop = eth_stop,
	.destroy = eth_destroy,
	.configure = eth_configure,
	.create_key = eth_create_key,
	.destroy_key = eth_destroy_key,
	.bind_port = eth_bind_port,
	.import = eth_import,
	.submit = eth_submit,
	.peer_info = eth_peer_info,
	.ping = eth_ping,
	.find_engines = eth_find_engines,
	.reduce = eth_reduce,
	.timeout_ms = eth_timeout_ms,
};

static struct ualink_provider eth_provider = { .ops = &eth_ops };

static int __init ueth_init(void)
{
	int err;

	err = ueth_ciphers_init();
	if (err)
		return err;
	err = register_netdevice_notifier(&ueth_device_notifier);
	if (err)
		goto err_ciphers;
	err = ualink_provider_register(&eth_provider);
	if (err)
		goto err_notifier;
	return 0;

err_notifier:
	unregister_netdevice_notifier(&ueth_device_notifier);
err_ciphers:
	ueth_ciphers_exit();
	return err;
}

static void __exit ueth_exit(void)
{
	ualink_provider_unregister(&eth_provider);
	unregister_netdevice_notifier(&ueth_device_notifier);
	ueth_ciphers_exit();
	ueth_buffers_free();
}

module_init(ueth_init);
module_exit(ueth_exit);

MODULE_DESCRIPTION("UALink provider for Ethernet devices");
MODULE_LICENSE("GPL");
MODULE_VERSION(UALINK_MODULE_VERSION);
MODULE_ALIAS("ualink-provider-eth");
