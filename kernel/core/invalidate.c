// SPDX-License-Identifier: GPL-2.0-only
/*
 * Ending an import's access. Both sides do this: the importer when its configuration
 * changes, and a window on the same host when it is revoked.
 */

#include <linux/fs.h>
#include <linux/mm.h>

#include "accel.h"
#include "import.h"

/* On return no local operation or mapping reaches the window, and none will again. */
void ualink_import_invalidate(struct ualink_import *import, u8 why)
{
	down_write(&import->lock);
	if (import->status == UALINK_STATUS_OK) {
		WRITE_ONCE(import->status, why);
		atomic_dec(&import->accel->nr_imports);
		if (import->inode)
			unmap_mapping_range(import->inode->i_mapping, 0, 0, true);
		wake_up_all(&import->pollers);
	}
	up_write(&import->lock);
}

/* Invalidates the imports that @next does not allow; all of them if @next is NULL. */
void ualink_imports_invalidate(struct ualink_accel *accel, const struct ualink_config *next)
{
	struct ualink_import *import;

	lockdep_assert_held(&accel->lock);
	list_for_each_entry(import, &accel->imports, node) {
		if (!next)
			ualink_import_invalidate(import, UALINK_STATUS_NO_DEVICE);
		else if (!ualink_config_keeps(accel->config, next,
					      ualink_handle_id(&import->remote.handle)))
			ualink_import_invalidate(import, UALINK_STATUS_NOT_MEMBER);
	}
}
