/* SPDX-License-Identifier: GPL-2.0-only */
/* The mock provider and host that the tests of the core run on. */
#ifndef _UALINK_MOCK_TEST_H
#define _UALINK_MOCK_TEST_H

#include "fixture_test.h"

/* Accelerators 0 and 1 are on this host. Member 2 is elsewhere, and has every window. */
#define MOCK_MEMBERS		0x7
#define MOCK_REMOTE_ID		2

struct mock_host {
	struct ualink_provider provider;
	struct ualink_accel *accels[2];
};

/* What the provider's next configure() returns. */
extern int mock_configure_error;

/* A suite's init and exit; test->priv is a struct mock_host. */
int mock_init(struct kunit *test);
void mock_exit(struct kunit *test);

static inline struct ualink_accel *mock_accel(struct kunit *test, u16 id)
{
	return ((struct mock_host *)test->priv)->accels[id];
}

#endif /* _UALINK_MOCK_TEST_H */
