/* SPDX-License-Identifier: GPL-2.0-only */
/* The imports that a queue holds, so that they take no descriptors. */
#ifndef _UALINK_ATTACH_H
#define _UALINK_ATTACH_H

#include <linux/xarray.h>

struct ualink_accel;
struct ualink_call;
struct ualink_fd_cache;

int ualink_attach(struct xarray *attachments, struct ualink_accel *accel, struct ualink_call *call);
int ualink_detach(struct xarray *attachments, s32 number);
void ualink_attachments_resolve(struct xarray *attachments, s32 number,
				struct ualink_fd_cache *cache);
void ualink_attachments_destroy(struct xarray *attachments);

#endif /* _UALINK_ATTACH_H */
