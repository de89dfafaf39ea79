// SPDX-License-Identifier: GPL-2.0-only
/* Memory that the driver can reach from any context: its own, or a program's, pinned. */

#include <linux/capability.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/ualink_provider.h>
#include <linux/vmalloc.h>

#include "account.h"
#include "memory.h"

#define PIN_BATCH	512UL
#define CHECK_BATCH	32UL

static_assert(UALINK_WINDOW_PINNED == UALINK_REGION_PINNED);
static_assert(UALINK_WINDOW_READ_ONLY == UALINK_REGION_READ_ONLY);

struct workqueue_struct *ualink_wq;

static int alloc_own_pages(struct ualink_memory *memory, unsigned long count)
{
	memory->user = ualink_user_charge(count);
	if (!memory->user)
		return -ENOMEM;
	memory->nr_charged = count;

	while (memory->nr_pages < count) {
		struct page *page;

		if (fatal_signal_pending(current))
			return -EINTR;
		page = alloc_page(UALINK_GFP | __GFP_ZERO);
		if (!page)
			return -ENOMEM;
		memory->pages[memory->nr_pages++] = page;
		cond_resched();
	}
	return 0;
}

static unsigned int memory_gup_flags(const struct ualink_memory *memory)
{
	return memory->read_only ? 0 : FOLL_WRITE;
}

static int pin_program_pages(struct ualink_memory *memory, unsigned long start,
			     unsigned long count)
{
	struct ualink_account *account = ualink_account_pin(count);
	struct mm_struct *mm = current->mm;
	int pinned = 0;

	if (IS_ERR(account))
		return PTR_ERR(account);
	/* mm->pinned_vm includes other drivers' pins, which count against the same limit. */
	if (atomic64_add_return(count, &mm->pinned_vm) > rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT &&
	    !capable(CAP_IPC_LOCK)) {
		atomic64_sub(count, &mm->pinned_vm);
		ualink_account_unpin(account, count);
		return -ENOMEM;
	}
	mmgrab(mm);
	memory->pinned_by = mm;
	memory->account = account;
	memory->nr_charged = count;

	while (memory->nr_pages < count) {
		pinned = pin_user_pages_fast(start + (memory->nr_pages << PAGE_SHIFT),
					     min(count - memory->nr_pages, PIN_BATCH),
					     memory_gup_flags(memory) | FOLL_LONGTERM,
					     memory->pages + memory->nr_pages);
		if (pinned <= 0)
			break;
		memory->nr_pages += pinned;
		cond_resched();
	}
	if (memory->nr_pages == count)
		return 0;

	/* memory_free() subtracts the pages that were pinned; subtract the rest here. */
	atomic64_sub(count - memory->nr_pages, &mm->pinned_vm);
	return pinned == -ENOMEM || pinned == -EINTR ? pinned : -EFAULT;
}

static void memory_free(struct ualink_memory *memory)
{
	unsigned long i;

	vunmap(PTR_ALIGN_DOWN(memory->base, PAGE_SIZE));
	if (memory->pinned_by) {
		unpin_user_pages_dirty_lock(memory->pages, memory->nr_pages, !memory->read_only);
		atomic64_sub(memory->nr_pages, &memory->pinned_by->pinned_vm);
		mmdrop(memory->pinned_by);
		ualink_account_unpin(memory->account, memory->nr_charged);
	} else {
		for (i = 0; i < memory->nr_pages; i++) {
			put_page(memory->pages[i]);
			cond_resched();
		}
		if (memory->user)
			ualink_user_uncharge(memory->user, memory->nr_charged);
	}
	kvfree(memory->pages);
	kfree(memory);
}

static void memory_free_work(struct work_struct *work)
{
	memory_free(container_of(work, struct ualink_memory, free_work));
}

static int memory_populate(struct ualink_memory *memory, bool pinned, unsigned long addr)
{
	unsigned long count = PFN_UP(offset_in_page(addr) + memory->length);
	void *mapping;
	int err;

	if (count > totalram_pages())
		return -ENOMEM;
	memory->pages = kvmalloc_array(count, sizeof(*memory->pages), UALINK_GFP);
	if (!memory->pages)
		return -ENOMEM;

	if (pinned)
		err = pin_program_pages(memory, addr & PAGE_MASK, count);
	else
		err = alloc_own_pages(memory, count);
	if (err)
		return err;

	mapping = vmap(memory->pages, count, VM_MAP, PAGE_KERNEL);
	if (!mapping)
		return -ENOMEM;
	memory->base = mapping + offset_in_page(addr);
	return 0;
}

/* Pins the caller's bytes at @addr, or allocates zeroed ones. @flags is UALINK_REGION_*. */
struct ualink_memory *ualink_memory_create(u32 flags, u64 addr, u64 length)
{
	bool pinned = flags & UALINK_REGION_PINNED;
	struct ualink_memory *memory;
	int err;

	if (!length || length > UALINK_MAX_LENGTH || ((addr || flags) && !pinned))
		return ERR_PTR(-EINVAL);
	if (addr > ULONG_MAX - length)
		return ERR_PTR(-EFAULT);

	memory = kzalloc(sizeof(*memory), GFP_KERNEL_ACCOUNT);
	if (!memory)
		return ERR_PTR(-ENOMEM);
	memory->length = length;
	memory->pinned_at = addr;
	memory->read_only = flags & UALINK_REGION_READ_ONLY;
	refcount_set(&memory->refs, 1);
	INIT_WORK(&memory->free_work, memory_free_work);

	err = memory_populate(memory, pinned, addr);
	if (err) {
		memory_free(memory);
		return ERR_PTR(err);
	}
	return memory;
}

/*
 * A pinned page is not reused, so finding it in the page table proves that it is still the
 * program's. That needs no MMU notifier, and takes a small part of the time of pinning anew.
 */
int ualink_memory_check_pins(const struct ualink_memory *memory, u64 offset, u64 length)
{
	unsigned long start = memory->pinned_at & PAGE_MASK, page, end;
	struct page *found[CHECK_BATCH];
	bool same = true;
	int count, got, i;

	if (!memory->pinned_by || !ualink_range_fits(offset, length, memory->length))
		return -EINVAL;
	offset += offset_in_page(memory->pinned_at);
	end = PFN_UP(offset + length);

	for (page = PFN_DOWN(offset); same && page < end; page += count) {
		count = min(end - page, CHECK_BATCH);
		got = get_user_pages_fast_only(start + (page << PAGE_SHIFT), count,
					       memory_gup_flags(memory), found);
		same = got == count && !memcmp(found, memory->pages + page, got * sizeof(*found));
		for (i = 0; i < got; i++)
			put_page(found[i]);
		cond_resched();
	}
	return same ? 0 : -ESTALE;
}

void ualink_memory_put(struct ualink_memory *memory)
{
	if (refcount_dec_and_test(&memory->refs))
		memory_free(memory);
}

void ualink_memory_put_async(struct ualink_memory *memory)
{
	if (refcount_dec_and_test(&memory->refs))
		queue_work(ualink_wq, &memory->free_work);
}

/* Admits a shared mapping within @length bytes, and keeps it from growing or executing. */
int ualink_check_mapping(struct vm_area_struct *vma, u64 length)
{
	if (!(vma->vm_flags & VM_SHARED) ||
	    !ualink_range_fits(vma->vm_pgoff, vma_pages(vma), PFN_UP(length)))
		return -EINVAL;
	if (vma->vm_flags & VM_EXEC)
		return -EACCES;
	vm_flags_clear(vma, VM_MAYEXEC);
	vm_flags_set(vma, VM_DONTEXPAND);
	return 0;
}

static vm_fault_t memory_fault(struct vm_fault *vmf)
{
	struct ualink_memory *memory = vmf->vma->vm_private_data;

	vmf->page = memory->pages[vmf->pgoff];
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct memory_vm_ops = {
	.fault = memory_fault,
};

/*
 * The owner's mapping: ordinary pages, which no revocation takes away. The
 * mapped file must hold a reference to @memory.
 */
int ualink_memory_mmap(struct ualink_memory *memory, struct vm_area_struct *vma)
{
	int err;

	if (memory->pinned_by)
		return -EOPNOTSUPP;
	err = ualink_check_mapping(vma, memory->length);
	if (err)
		return err;
	vma->vm_ops = &memory_vm_ops;
	vma->vm_private_data = memory;
	return 0;
}
