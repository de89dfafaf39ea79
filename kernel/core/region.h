/* SPDX-License-Identifier: GPL-2.0-only */
/* Regions: the local buffers of loads and stores. */
#ifndef _UALINK_REGION_H
#define _UALINK_REGION_H

struct file;
struct ualink_call;
struct ualink_memory;

int ualink_region_ioctl_create(struct ualink_call *call);
struct ualink_memory *ualink_region_memory(struct file *file);

#endif /* _UALINK_REGION_H */
