// SPDX-License-Identifier: GPL-2.0-only
/*
 * Limits on the objects of one process. RLIMIT_NOFILE is not enough: a mapping
 * keeps an object alive without a descriptor. Nor is mm->pinned_vm, which starts
 * again at exec while the descriptors keep their pins.
 *
 * Pages that the driver allocates belong to no process, so the OOM killer would
 * blame others for them. Hence all users together may have only a share of the
 * machine's memory, and one user half of that, with or without a memory cgroup.
 */

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/ualink_provider.h>

#include "account.h"

struct ualink_account {
	struct hlist_node node;
	struct pid *process;
	unsigned int used[UALINK_NR_RESOURCES];
	unsigned long pinned;
};

struct ualink_user {
	struct hlist_node node;
	kuid_t uid;
	unsigned long pages;
};

static unsigned char max_memory_percent = 50;
module_param(max_memory_percent, byte, 0644);
MODULE_PARM_DESC(max_memory_percent,
		 "Share of RAM for all users' windows, regions and rings; one user gets half");

static const unsigned int limits[UALINK_NR_RESOURCES] = {
	[UALINK_RES_WINDOW] = UALINK_MAX_WINDOWS,
	[UALINK_RES_REGION] = UALINK_MAX_REGIONS,
	[UALINK_RES_IMPORT] = UALINK_MAX_IMPORTS,
	[UALINK_RES_QUEUE] = UALINK_MAX_QUEUES,
};

static DEFINE_MUTEX(accounts_lock);
static DEFINE_HASHTABLE(accounts, 8);
static DEFINE_HASHTABLE(users, 4);
static unsigned long pages_of_all_users;

static struct ualink_account *current_account(void)
{
	struct pid *process = task_tgid(current);
	struct ualink_account *account;

	hash_for_each_possible(accounts, account, node, (unsigned long)process)
		if (account->process == process)
			return account;

	account = kzalloc(sizeof(*account), GFP_KERNEL_ACCOUNT);
	if (!account)
		return ERR_PTR(-ENOMEM);
	account->process = get_pid(process);
	hash_add(accounts, &account->node, (unsigned long)process);
	return account;
}

static void account_free_if_unused(struct ualink_account *account)
{
	if (account->pinned || memchr_inv(account->used, 0, sizeof(account->used)))
		return;
	hash_del(&account->node);
	put_pid(account->process);
	kfree(account);
}

/**
 * ualink_account_charge() - count one object against the calling process's limit
 * @resource: the kind of object
 *
 * Return: The account to uncharge later, or an ERR_PTR(): -EDQUOT at the limit.
 */
struct ualink_account *ualink_account_charge(enum ualink_resource resource)
{
	struct ualink_account *account;

	mutex_lock(&accounts_lock);
	account = current_account();
	if (!IS_ERR(account)) {
		if (account->used[resource] < limits[resource])
			account->used[resource]++;
		else
			account = ERR_PTR(-EDQUOT);
	}
	mutex_unlock(&accounts_lock);
	return account;
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ualink_account_charge);

/**
 * ualink_account_uncharge() - undo ualink_account_charge(), from any process
 * @account: what the charge returned
 * @resource: the kind of object
 */
void ualink_account_uncharge(struct ualink_account *account, enum ualink_resource resource)
{
	mutex_lock(&accounts_lock);
	account->used[resource]--;
	account_free_if_unused(account);
	mutex_unlock(&accounts_lock);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ualink_account_uncharge);

/* Like ualink_account_charge(), for pages under RLIMIT_MEMLOCK. */
struct ualink_account *ualink_account_pin(unsigned long pages)
{
	unsigned long limit = rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT;
	struct ualink_account *account;

	mutex_lock(&accounts_lock);
	account = current_account();
	if (!IS_ERR(account)) {
		if (account->pinned + pages <= limit || capable(CAP_IPC_LOCK)) {
			account->pinned += pages;
		} else {
			account_free_if_unused(account);
			account = ERR_PTR(-ENOMEM);
		}
	}
	mutex_unlock(&accounts_lock);
	return account;
}

void ualink_account_unpin(struct ualink_account *account, unsigned long pages)
{
	mutex_lock(&accounts_lock);
	account->pinned -= pages;
	account_free_if_unused(account);
	mutex_unlock(&accounts_lock);
}

static struct ualink_user *user_find(kuid_t uid)
{
	struct ualink_user *user;

	hash_for_each_possible(users, user, node, __kuid_val(uid))
		if (uid_eq(user->uid, uid))
			return user;
	return NULL;
}

static struct ualink_user *user_charge_locked(kuid_t uid, unsigned long pages)
{
	unsigned long limit = totalram_pages() * READ_ONCE(max_memory_percent) / 100;
	struct ualink_user *user = user_find(uid);

	if ((pages_of_all_users + pages > limit || (user ? user->pages : 0) + pages > limit / 2) &&
	    !capable(CAP_IPC_LOCK))
		return NULL;
	if (!user) {
		user = kzalloc(sizeof(*user), GFP_KERNEL_ACCOUNT);
		if (!user)
			return NULL;
		user->uid = uid;
		hash_add(users, &user->node, __kuid_val(uid));
	}
	user->pages += pages;
	pages_of_all_users += pages;
	return user;
}

/* Counts pages that the driver is about to allocate for the caller. NULL if it may not. */
struct ualink_user *ualink_user_charge(unsigned long pages)
{
	struct ualink_user *user;

	mutex_lock(&accounts_lock);
	user = user_charge_locked(current_uid(), pages);
	mutex_unlock(&accounts_lock);
	return user;
}

void ualink_user_uncharge(struct ualink_user *user, unsigned long pages)
{
	mutex_lock(&accounts_lock);
	pages_of_all_users -= pages;
	user->pages -= pages;
	if (!user->pages) {
		hash_del(&user->node);
		kfree(user);
	}
	mutex_unlock(&accounts_lock);
}
