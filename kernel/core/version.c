// SPDX-License-Identifier: GPL-2.0-only
/* Remembering which members speak an earlier frame format, so that status can name them. */

#include "accel.h"

/* Frames can change the answer at any rate, so the notifications are coalesced. */
#define NOTIFY_DELAY (HZ / 20)

/**
 * ualink_peer_is_old() - whether a member's last frame had an earlier version of the format
 * @accel: the accelerator that heard it
 * @id: the member
 *
 * Context: Process or softirq context.
 * Return: True if so; false too if it has not been heard.
 */
bool ualink_peer_is_old(const struct ualink_accel *accel, u16 id)
{
	return test_bit(id, accel->old_peers);
}
EXPORT_SYMBOL_GPL(ualink_peer_is_old);

/**
 * ualink_report_peer_version() - note the format of a member's frame
 * @accel: the accelerator that heard it
 * @id: the member
 * @old: whether the frame had an earlier version than ours
 *
 * Context: Process or softirq context.
 */
void ualink_report_peer_version(struct ualink_accel *accel, u16 id, bool old)
{
	if (likely(ualink_peer_is_old(accel, id) == old))
		return;
	assign_bit(id, accel->old_peers, old);
	schedule_delayed_work(&accel->notify_work, NOTIFY_DELAY);
}
EXPORT_SYMBOL_GPL(ualink_report_peer_version);
