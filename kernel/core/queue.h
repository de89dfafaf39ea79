/* SPDX-License-Identifier: GPL-2.0-only */
/* Queues, as the rest of the core sees them. */
#ifndef _UALINK_QUEUE_H
#define _UALINK_QUEUE_H

struct ualink_accel;
struct ualink_call;

int ualink_queue_ioctl_create(struct ualink_call *call);
void ualink_queues_wake(struct ualink_accel *accel);

#endif /* _UALINK_QUEUE_H */
