/* SPDX-License-Identifier: GPL-2.0-only */
/* Requests: the kernel's checked copies of submission entries. */
#ifndef _UALINK_REQUEST_H
#define _UALINK_REQUEST_H

#include <linux/ualink_provider.h>

/* A submission, from when it is copied until its completion is written. */
struct ualink_request {
	struct ualink_op op;
	struct file *import_file;
	struct ualink_memory *memory;
	u64 user_data;
	u64 cq_consumed;		/* completions that the program had read at submission */
	u8 data[UALINK_MAX_INLINE_STORE];
};

/* The last file looked up, since a batch mostly names the same ones. */
struct ualink_fd_cache {
	struct file *file;
	int fd;
};

struct ualink_decoder {
	struct ualink_accel *accel;
	struct ualink_fd_cache import;
	struct ualink_fd_cache buffer;
};

void ualink_request_decode(struct ualink_request *request, const struct ualink_sqe *sqe,
			   struct ualink_decoder *decoder);
void ualink_decoder_finish(struct ualink_decoder *decoder);
void ualink_request_release(struct ualink_request *request);
void ualink_request_encode(const struct ualink_request *request, struct ualink_cqe *cqe);

#endif /* _UALINK_REQUEST_H */
