/* SPDX-License-Identifier: GPL-2.0-only */
/* Limits on a process's objects and pinned pages, and on a user's pages. */
#ifndef _UALINK_ACCOUNT_H
#define _UALINK_ACCOUNT_H

struct ualink_account;
struct ualink_user;

enum ualink_resource {
	UALINK_RES_WINDOW,
	UALINK_RES_REGION,
	UALINK_RES_IMPORT,
	UALINK_RES_QUEUE,
	UALINK_NR_RESOURCES
};

struct ualink_account *ualink_account_charge(enum ualink_resource resource);
void ualink_account_uncharge(struct ualink_account *account, enum ualink_resource resource);
struct ualink_account *ualink_account_pin(unsigned long pages);
void ualink_account_unpin(struct ualink_account *account, unsigned long pages);
struct ualink_user *ualink_user_charge(unsigned long pages);
void ualink_user_uncharge(struct ualink_user *user, unsigned long pages);

#endif /* _UALINK_ACCOUNT_H */
