// SPDX-License-Identifier: GPL-2.0-only
/* The per-process limits. */

#include <kunit/test.h>
#include <linux/ualink.h>

#include "account.h"

static void charge__stops_at_the_limit_of_one_resource(struct kunit *test)
{
	struct ualink_account *account = NULL;
	unsigned int i;

	for (i = 0; i < UALINK_MAX_QUEUES; i++) {
		account = ualink_account_charge(UALINK_RES_QUEUE);
		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, account);
	}
	KUNIT_EXPECT_EQ(test, PTR_ERR(ualink_account_charge(UALINK_RES_QUEUE)), -EDQUOT);
	KUNIT_EXPECT_PTR_EQ(test, ualink_account_charge(UALINK_RES_WINDOW), account);
	ualink_account_uncharge(account, UALINK_RES_WINDOW);

	ualink_account_uncharge(account, UALINK_RES_QUEUE);
	KUNIT_EXPECT_PTR_EQ(test, ualink_account_charge(UALINK_RES_QUEUE), account);
	for (i = 0; i < UALINK_MAX_QUEUES; i++)
		ualink_account_uncharge(account, UALINK_RES_QUEUE);
}

static struct kunit_case account_cases[] = {
	KUNIT_CASE(charge__stops_at_the_limit_of_one_resource),
	{}
};

static struct kunit_suite account_suite = {
	.name = "ualink_account",
	.test_cases = account_cases,
};

kunit_test_suite(account_suite);
