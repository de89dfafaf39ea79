/* SPDX-License-Identifier: GPL-2.0-only */
/* The reference-counted pages behind windows, regions and rings. */
#ifndef _UALINK_MEMORY_H
#define _UALINK_MEMORY_H

#include <linux/mm.h>
#include <linux/refcount.h>
#include <linux/workqueue.h>

/* A program chooses the size, so fail with ENOMEM and do not invoke the OOM killer. */
#define UALINK_GFP (GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* The pages of a window, a region or a queue's rings, contiguous at @base. */
struct ualink_memory {
	void *base;
	u64 length;
	refcount_t refs;
	struct page **pages;
	unsigned long nr_pages;
	struct mm_struct *pinned_by;	/* NULL if the driver allocated the pages */
	unsigned long pinned_at;	/* the address of @base in @pinned_by */
	bool read_only;
	struct ualink_account *account;	/* charged for the pinned pages */
	struct ualink_user *user;	/* charged for the allocated pages */
	unsigned long nr_charged;	/* exceeds @nr_pages if getting them failed */
	struct work_struct free_work;
};

/* For work that arises in softirq context but must sleep. */
extern struct workqueue_struct *ualink_wq;

struct ualink_memory *ualink_memory_create(u32 flags, u64 addr, u64 length);
int ualink_memory_check_pins(const struct ualink_memory *memory, u64 offset, u64 length);
void ualink_memory_put(struct ualink_memory *memory);
void ualink_memory_put_async(struct ualink_memory *memory);
int ualink_memory_mmap(struct ualink_memory *memory, struct vm_area_struct *vma);
int ualink_check_mapping(struct vm_area_struct *vma, u64 length);

static inline struct ualink_memory *ualink_memory_get(struct ualink_memory *memory)
{
	refcount_inc(&memory->refs);
	return memory;
}

static inline bool ualink_range_fits(u64 offset, u64 length, u64 limit)
{
	return length <= limit && offset <= limit - length;
}

#endif /* _UALINK_MEMORY_H */
