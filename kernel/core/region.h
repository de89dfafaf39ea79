/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _UALINK_REGION_H
#define _UALINK_REGION_H

struct file;
struct ualink_call;
struct ualink_memory;

int ualink_region_ioctl_create(struct ualink_call *call);
struct ualink_memory *ualink_region_memory(struct file *file);

#endif /* _UALINK_REGION_H */
