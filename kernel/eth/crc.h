/* SPDX-License-Identifier: GPL-2.0-only */
/* CRC-32C of frames. */
#ifndef _UALINK_ETH_CRC_H
#define _UALINK_ETH_CRC_H

#include <linux/types.h>

u32 ueth_crc32c(const u8 *data, size_t length);

#endif /* _UALINK_ETH_CRC_H */
