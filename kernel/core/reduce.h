/* SPDX-License-Identifier: GPL-2.0-only */
/* The device's ioctls for reduction in the switches. */
#ifndef _UALINK_REDUCE_H
#define _UALINK_REDUCE_H

struct ualink_call;

int ualink_reduce_ioctl_engines(struct ualink_call *call);
int ualink_reduce_ioctl_run(struct ualink_call *call);

#endif /* _UALINK_REDUCE_H */
