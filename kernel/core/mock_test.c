// SPDX-License-Identifier: GPL-2.0-only
/* A provider with no wire, under the tests of the core. */

#include <linux/module.h>

#include "mock_test.h"

int mock_configure_error;

static void *mock_create(struct ualink_accel *accel, struct net *net, unsigned int nr_ports,
			 const struct ualink_config *config)
{
	return accel;
}

static void mock_nothing(void *priv)
{
}

static int mock_configure(void *priv, const struct ualink_config *config,
			  struct netlink_ext_ack *extack)
{
	return xchg(&mock_configure_error, 0);
}

static int mock_import(void *priv, struct ualink_remote *remote, u64 timeout_ns)
{
	remote->length = PAGE_SIZE;
	remote->rights = UALINK_RIGHTS_ALL;
	return 0;
}

static unsigned int mock_timeout_ms(void)
{
	return MSEC_PER_SEC;
}

static const struct ualink_provider_ops mock_ops = {
	.name = "mock",
	.create = mock_create,
	.stop = mock_nothing,
	.destroy = mock_nothing,
	.configure = mock_configure,
	.import = mock_import,
	.timeout_ms = mock_timeout_ms,
};

int mock_init(struct kunit *test)
{
	struct mock_host *host = kunit_kzalloc(test, sizeof(*host), GFP_KERNEL);
	unsigned int id;

	KUNIT_ASSERT_NOT_NULL(test, host);
	host->provider.ops = &mock_ops;
	KUNIT_ASSERT_EQ(test, ualink_provider_register(&host->provider), 0);
	test->priv = host;

	for (id = 0; id < ARRAY_SIZE(host->accels); id++) {
		host->accels[id] = fixture_accel(test, mock_ops.name, 0x100 + id, 2);
		fixture_join(test, host->accels[id], id, FIXTURE_VPOD, MOCK_MEMBERS);
	}
	return 0;
}

void mock_exit(struct kunit *test)
{
	struct mock_host *host = test->priv;

	if (host)
		ualink_provider_unregister(&host->provider);
}

MODULE_DESCRIPTION("KUnit tests of the UALink core");
MODULE_LICENSE("GPL");
