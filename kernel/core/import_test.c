// SPDX-License-Identifier: GPL-2.0-only
/* Who may import what, and what each change of configuration takes away. */

#include <linux/file.h>

#include "import.h"
#include "mock_test.h"

static void close_file(struct kunit_resource *resource)
{
	/* A test is a kernel thread, for which fput() would release the file later. */
	__fput_sync(resource->data);
}

static int import_error(struct ualink_accel *accel, const struct ualink_handle *handle)
{
	struct file *file = ualink_import_open(accel, handle, 0);

	if (!IS_ERR(file))
		__fput_sync(file);
	return PTR_ERR_OR_ZERO(file);
}

static struct ualink_import *import(struct kunit *test, u16 id, const struct ualink_handle *handle)
{
	struct file *file = ualink_import_open(mock_accel(test, id), handle, 0);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, file);
	kunit_alloc_resource(test, fixture_keep, close_file, GFP_KERNEL, file);
	return ualink_import_from_file(file);
}

static struct ualink_window *export(struct kunit *test, u16 id)
{
	return fixture_window(test, mock_accel(test, id), PAGE_SIZE, UALINK_RIGHTS_ALL);
}

static u8 add_one(struct ualink_import *import)
{
	struct ualink_op op = {
		.remote = &import->remote,
		.opcode = UALINK_OP_ATOMIC,
		.atomic_op = UALINK_ATOMIC_ADD,
		.atomic.operand = 1,
		.length = sizeof(u64),
	};

	ualink_local_run(&op);
	return op.status;
}

static u64 first_word(const struct ualink_window *window)
{
	return get_unaligned_le64(window->memory->base);
}

static void import__needs_every_bit_of_the_handle(struct kunit *test)
{
	struct ualink_window *window = export(test, 1);
	unsigned int bit;

	KUNIT_EXPECT_EQ(test, ualink_handle_id(&window->handle), 1);
	for (bit = UALINK_ID_BITS; bit < 128; bit++) {
		struct ualink_handle guess = window->handle;

		*(bit < 64 ? &guess.lo : &guess.hi) ^= BIT_ULL(bit % 64);
		KUNIT_EXPECT_EQ(test, import_error(mock_accel(test, 0), &guess), -ENOENT);
	}
	KUNIT_EXPECT_EQ(test, import_error(mock_accel(test, 0), &window->handle), 0);
}

static void import__needs_both_sides_to_agree_on_membership(struct kunit *test)
{
	struct ualink_accel *importer = mock_accel(test, 0), *exporter = mock_accel(test, 1);
	struct ualink_window *window = export(test, 1);

	fixture_join(test, exporter, 1, FIXTURE_VPOD, BIT(1));
	KUNIT_EXPECT_EQ(test, import_error(importer, &window->handle), -EHOSTUNREACH);
	KUNIT_EXPECT_EQ(test, atomic64_read(&exporter->local_counters[UALINK_CNT_RX_NOT_MEMBER]),
			1);

	fixture_join(test, exporter, 1, FIXTURE_VPOD, MOCK_MEMBERS);
	fixture_join(test, importer, 0, FIXTURE_VPOD, BIT(0));
	KUNIT_EXPECT_EQ(test, import_error(importer, &window->handle), -EHOSTUNREACH);

	fixture_join(test, importer, 0, 0, 0);
	KUNIT_EXPECT_EQ(test, import_error(importer, &window->handle), -ENETDOWN);

	fixture_join(test, importer, 0, FIXTURE_VPOD, MOCK_MEMBERS);
	KUNIT_EXPECT_EQ(test, import_error(importer, &window->handle), 0);
}

static void enter__finds_a_window_only_in_its_vpod(struct kunit *test)
{
	struct ualink_window *window = export(test, 0);

	KUNIT_EXPECT_NULL(test,
			  ualink_window_enter(window->accel, FIXTURE_VPOD + 1, &window->handle));
	KUNIT_ASSERT_PTR_EQ(test, ualink_window_enter(window->accel, FIXTURE_VPOD, &window->handle),
			    window);
	ualink_window_leave(window, false);
}

static void revoke__ends_access_and_keeps_the_memory(struct kunit *test)
{
	struct ualink_window *window = export(test, 1);
	struct ualink_import *local = import(test, 0, &window->handle);

	KUNIT_EXPECT_EQ(test, add_one(local), UALINK_STATUS_OK);
	ualink_window_revoke(window);
	KUNIT_EXPECT_EQ(test, add_one(local), UALINK_STATUS_REVOKED);
	KUNIT_EXPECT_EQ(test, first_word(window), 1);
	KUNIT_EXPECT_EQ(test, import_error(mock_accel(test, 0), &window->handle), -ENOENT);
	KUNIT_EXPECT_EQ(test, window->accel->nr_windows, 0);
}

static void apply__invalidates_only_the_member_that_leaves(struct kunit *test)
{
	const struct ualink_handle far = { .lo = MOCK_REMOTE_ID };
	struct ualink_window *window = export(test, 1);
	struct ualink_import *local = import(test, 0, &window->handle);
	struct ualink_import *remote = import(test, 0, &far);

	fixture_join(test, mock_accel(test, 0), 0, FIXTURE_VPOD, BIT(0) | BIT(1));
	KUNIT_EXPECT_EQ(test, remote->status, UALINK_STATUS_NOT_MEMBER);
	KUNIT_EXPECT_EQ(test, add_one(local), UALINK_STATUS_OK);

	/* The exporter needs no help from the leaver, and readmitting it restores nothing. */
	fixture_join(test, mock_accel(test, 1), 1, FIXTURE_VPOD, BIT(1));
	fixture_join(test, mock_accel(test, 1), 1, FIXTURE_VPOD, MOCK_MEMBERS);
	KUNIT_EXPECT_EQ(test, add_one(local), UALINK_STATUS_NOT_MEMBER);
	KUNIT_EXPECT_EQ(test, first_word(window), 1);
	KUNIT_EXPECT_FALSE(test, window->revoked);
}

static void apply__revokes_everything_for_a_new_vpod_or_id(struct kunit *test)
{
	struct ualink_window *before_move = export(test, 1), *before_renumbering = export(test, 0);
	struct ualink_import *own = import(test, 1, &before_renumbering->handle);

	fixture_join(test, mock_accel(test, 1), 1, FIXTURE_VPOD + 1, MOCK_MEMBERS);
	KUNIT_EXPECT_TRUE(test, before_move->revoked);
	KUNIT_EXPECT_EQ(test, add_one(own), UALINK_STATUS_NOT_MEMBER);
	KUNIT_EXPECT_FALSE(test, before_renumbering->revoked);

	fixture_join(test, mock_accel(test, 0), 2, FIXTURE_VPOD, MOCK_MEMBERS);
	KUNIT_EXPECT_TRUE(test, before_renumbering->revoked);
}

static void apply__changes_nothing_when_it_refuses(struct kunit *test)
{
	struct ualink_accel *accel = mock_accel(test, 0);
	struct ualink_config *config = fixture_config(test, accel, 0, FIXTURE_VPOD, MOCK_MEMBERS);
	struct ualink_window *window = export(test, 0);

	config->term = 5;
	KUNIT_ASSERT_EQ(test, fixture_apply(accel, config), 0);

	KUNIT_EXPECT_EQ(test, fixture_apply(accel, fixture_config(test, accel, 0, 9, 1)), -ESTALE);
	KUNIT_EXPECT_EQ(test, fixture_apply(accel, fixture_config(test, accel, 0, 9, 2)), -EINVAL);
	KUNIT_EXPECT_EQ(test, fixture_apply(accel, fixture_config(test, accel, 0, 0, 1)), -EINVAL);
	config = fixture_config(test, accel, UALINK_ID_NONE, 0, 0);
	KUNIT_EXPECT_EQ(test, fixture_apply(accel, config), -EINVAL);

	config = fixture_config(test, accel, 0, 9, 1);
	config->ports[1].plane = config->ports[0].plane;
	KUNIT_EXPECT_EQ(test, fixture_apply(accel, config), -EINVAL);

	config = fixture_config(test, accel, 0, 9, 1);
	config->term = 6;
	mock_configure_error = -ENOMEM;
	KUNIT_EXPECT_EQ(test, fixture_apply(accel, config), -ENOMEM);

	KUNIT_EXPECT_EQ(test, accel->config->term, 5);
	KUNIT_EXPECT_EQ(test, accel->config_writes, 2);
	KUNIT_EXPECT_FALSE(test, window->revoked);
}

static void delete__ends_access_in_both_directions(struct kunit *test)
{
	struct ualink_window *theirs = export(test, 1), *ours = export(test, 0);
	struct ualink_import *outgoing = import(test, 0, &theirs->handle);
	struct ualink_import *incoming = import(test, 1, &ours->handle);

	KUNIT_ASSERT_EQ(test, ualink_accel_delete(mock_accel(test, 0)), 0);
	KUNIT_EXPECT_EQ(test, add_one(outgoing), UALINK_STATUS_NO_DEVICE);
	KUNIT_EXPECT_EQ(test, add_one(incoming), UALINK_STATUS_REVOKED);
	KUNIT_EXPECT_EQ(test, import_error(ours->accel, &theirs->handle), -ENODEV);
	KUNIT_EXPECT_EQ(test, ualink_accel_delete(ours->accel), -ENODEV);
}

static struct kunit_case import_cases[] = {
	KUNIT_CASE(import__needs_every_bit_of_the_handle),
	KUNIT_CASE(import__needs_both_sides_to_agree_on_membership),
	KUNIT_CASE(enter__finds_a_window_only_in_its_vpod),
	KUNIT_CASE(revoke__ends_access_and_keeps_the_memory),
	KUNIT_CASE(apply__invalidates_only_the_member_that_leaves),
	KUNIT_CASE(apply__revokes_everything_for_a_new_vpod_or_id),
	KUNIT_CASE(apply__changes_nothing_when_it_refuses),
	KUNIT_CASE(delete__ends_access_in_both_directions),
	{}
};

static struct kunit_suite import_suite = {
	.name = "ualink_import",
	.init = mock_init,
	.exit = mock_exit,
	.test_cases = import_cases,
};

kunit_test_suite(import_suite);
