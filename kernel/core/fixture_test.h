/* SPDX-License-Identifier: GPL-2.0-only */
/* Real accelerators and windows for the tests of the core and of providers. */
#ifndef _UALINK_FIXTURE_TEST_H
#define _UALINK_FIXTURE_TEST_H

#include <kunit/test.h>
#include <net/net_namespace.h>

#include "accel.h"
#include "registry.h"
#include "window.h"

#define FIXTURE_VPOD 7

/* The provider holds the reference, until it is unregistered. */
static inline struct ualink_accel *fixture_accel(struct kunit *test, const char *provider, u64 guid,
						 unsigned int nr_ports)
{
	const struct ualink_accel_spec spec = { provider, guid, nr_ports, 1 };
	struct ualink_accel *accel;

	KUNIT_ASSERT_EQ(test, ualink_accel_create(&init_net, &spec, NULL), 0);
	accel = ualink_accel_find(&init_net, guid);
	ualink_accel_put(accel);
	return accel;
}

/* @members has a bit for each of the first IDs. Port n is on plane n. */
static inline struct ualink_config *fixture_config(struct kunit *test, struct ualink_accel *accel,
						   u16 id, u32 vpod, unsigned long members)
{
	struct ualink_config *config = ualink_config_alloc(accel->nr_ports);
	unsigned int port;

	KUNIT_ASSERT_NOT_NULL(test, config);
	config->id = id;
	config->vpod = vpod;
	config->members[0] = members;
	for (port = 0; port < accel->nr_ports; port++) {
		config->ports[port].used = true;
		config->ports[port].plane = port;
	}
	return config;
}

static inline int fixture_apply(struct ualink_accel *accel, struct ualink_config *config)
{
	int err = ualink_config_apply(accel, config, NULL, NULL);

	if (err)
		kvfree(config);
	return err;
}

static inline void fixture_join(struct kunit *test, struct ualink_accel *accel, u16 id, u32 vpod,
				unsigned long members)
{
	struct ualink_config *config = fixture_config(test, accel, id, vpod, members);

	KUNIT_ASSERT_EQ(test, fixture_apply(accel, config), 0);
}

static inline void fixture_close_window(struct kunit_resource *resource)
{
	ualink_window_close(resource->data);
}

static inline int fixture_keep(struct kunit_resource *resource, void *object)
{
	resource->data = object;
	return 0;
}

/* Closed when the test ends. */
static inline struct ualink_window *fixture_window(struct kunit *test, struct ualink_accel *accel,
						   u64 length, u32 rights)
{
	const struct ualink_create_window arg = { .length = length, .rights = rights };
	struct ualink_window *window = ualink_window_create(accel, &arg);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, window);
	kunit_alloc_resource(test, fixture_keep, fixture_close_window, GFP_KERNEL, window);
	return window;
}

#endif /* _UALINK_FIXTURE_TEST_H */
