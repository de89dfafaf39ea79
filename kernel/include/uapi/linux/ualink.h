/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The interface of /dev/ualinkN: loads, stores and atomics on the memory of
 * other accelerators in the same vPod.
 *
 * Every object is a close-on-exec file descriptor, made by an ioctl on the
 * device, and outlives the device's own descriptor:
 *
 *   window  memory that peers may access, named by a 128-bit handle
 *   region  local memory that loads fill and stores read
 *   import  access to a window, of a peer or of this accelerator
 *   queue   a submission ring and a completion ring
 *
 * Every ioctl structure starts with its size and may grow. A longer structure
 * than the kernel knows is accepted if the rest is zero. Reserved fields and
 * unknown flags must be zero. Fields marked "out" are ignored on input.
 *
 * Each errno has one meaning:
 *
 *   ENOTTY        this kind of descriptor has no such ioctl
 *   EINVAL        the structure is too short, or a field has a bad value
 *   E2BIG         the structure is longer than known, and the rest is not zero
 *   EOPNOTSUPP    an unknown flag or a reserved field is set, or this object
 *                 cannot be mapped
 *   EFAULT        a bad address, or pages that cannot be pinned for writing
 *   EBADF         a descriptor in the structure is of the wrong kind
 *   ENODEV        the accelerator was deleted, or its provider unloaded
 *   ENETDOWN      the accelerator is in no vPod
 *   EHOSTUNREACH  the handle's accelerator is not a member of this vPod
 *   ENETUNREACH   no port reaches that reduction engine
 *   EBUSY         a reduction engine has no free slot, or the rank is in a call
 *   ENOENT        the handle's accelerator has no such window
 *   EPROTONOSUPPORT
 *                 the exporter's host runs an older driver
 *   EACCES        the window does not grant that right
 *   EKEYREVOKED   the window was revoked, or the import has lost its access
 *   ESTALE        the pinned pages are no longer at their address, or a
 *                 reduction engine has moved on
 *   ETIMEDOUT     the time ran out
 *   EINTR         a signal arrived
 *   EDQUOT        the process is at one of the UALINK_MAX_* object limits
 *   ENOMEM        no memory, the user has its share of the driver's memory, or
 *                 pinning would exceed RLIMIT_MEMLOCK
 */
#ifndef _UAPI_LINUX_UALINK_H
#define _UAPI_LINUX_UALINK_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define UALINK_ID_BITS		10
#define UALINK_MAX_ACCELS	1024
#define UALINK_ID_MASK		(UALINK_MAX_ACCELS - 1)
#define UALINK_ID_NONE		0xffff

/* Objects that one process may have made and not yet closed, on all devices. */
#define UALINK_MAX_WINDOWS	4096
#define UALINK_MAX_REGIONS	4096
#define UALINK_MAX_IMPORTS	16384
#define UALINK_MAX_QUEUES	256

/* Bytes in one window or region (2^40), and entries in one ring. */
#define UALINK_MAX_LENGTH	0x10000000000ULL
#define UALINK_MAX_ENTRIES	16384

/* A timeout_ns that never runs out. All timeouts are relative. */
#define UALINK_FOREVER		(~0ULL)

#define UALINK_RIGHT_READ	0x1U
#define UALINK_RIGHT_WRITE	0x2U
#define UALINK_RIGHT_ATOMIC	0x4U
#define UALINK_RIGHTS_ALL	0x7U

/**
 * struct ualink_handle - the name of a window, and the permission to use it
 * @lo: the exporter's ID in the bits of UALINK_ID_MASK; the rest is random
 * @hi: random
 */
struct ualink_handle {
	__aligned_u64 lo;
	__aligned_u64 hi;
};

/* UALINK_SQE_SIGNAL */
#define UALINK_FEATURE_SIGNAL		0x1ULL
/* poll() on windows and imports, UALINK_IOC_ARM and UALINK_MAPPING_NO_SIGBUS */
#define UALINK_FEATURE_POLL		0x2ULL
/* UALINK_IOC_ATTACH and UALINK_IOC_DETACH */
#define UALINK_FEATURE_ATTACH		0x4ULL
/* UALINK_WINDOW_READ_ONLY and UALINK_REGION_READ_ONLY */
#define UALINK_FEATURE_READ_ONLY	0x8ULL
/* UALINK_IOC_CHECK_PINS */
#define UALINK_FEATURE_CHECK_PINS	0x10ULL

/**
 * struct ualink_query - UALINK_IOC_QUERY, on the device
 * @size: sizeof(struct ualink_query)
 * @flags: zero
 * @guid: out: the accelerator's stable identity
 * @accel_id: out: its ID, or UALINK_ID_NONE
 * @vpod_id: out: its vPod, or 0 for none
 * @stations: out: number of stations
 * @ports_per_station: out: ports in each
 * @timeout_ms: out: operations to a peer fail after this long without progress
 * @members: out: ID n is in the vPod if bit n % 8 of byte n / 8 is set
 * @features: out: UALINK_FEATURE_*
 * @domain_id: out: the same for all accelerators of one domain; 0 if not known
 */
struct ualink_query {
	__u32 size;
	__u32 flags;
	__aligned_u64 guid;
	__u32 accel_id;
	__u32 vpod_id;
	__u16 stations;
	__u16 ports_per_station;
	__u32 timeout_ms;
	__u8 members[UALINK_MAX_ACCELS / 8];
	__aligned_u64 features;
	__aligned_u64 domain_id;
};

/* Export the caller's own pages at @addr, instead of new memory. */
#define UALINK_WINDOW_PINNED	0x1U
/* As UALINK_REGION_READ_ONLY. The window grants only the read right. */
#define UALINK_WINDOW_READ_ONLY	0x2U

/**
 * struct ualink_create_window - UALINK_IOC_CREATE_WINDOW, on the device
 * @size: sizeof(struct ualink_create_window)
 * @flags: UALINK_WINDOW_*
 * @addr: with UALINK_WINDOW_PINNED, writable memory on an 8-byte boundary;
 *	otherwise zero
 * @length: bytes, from 1 to UALINK_MAX_LENGTH
 * @rights: what importers may do: at least one UALINK_RIGHT_*
 * @fd: out: the window
 * @handle: out: what a peer needs to import it
 *
 * New memory is zeroed and charged to the caller's cgroup; the owner reaches it
 * by mmap(MAP_SHARED) of @fd. Pinned pages are charged to RLIMIT_MEMLOCK.
 *
 * The window is revoked by UALINK_IOC_REVOKE, when its last descriptor and
 * mapping go away, and when the accelerator leaves its vPod, changes its ID or
 * is deleted. The owner keeps the memory and its own mappings.
 *
 * poll() gives POLLIN once the driver has run a store, an atomic or a wake on
 * the window, until UALINK_IOC_ARM; and POLLHUP once it is revoked.
 */
struct ualink_create_window {
	__u32 size;
	__u32 flags;
	__aligned_u64 addr;
	__aligned_u64 length;
	__u32 rights;
	__s32 fd;
	struct ualink_handle handle;
};

/* Register the caller's own pages at @addr, instead of new memory. */
#define UALINK_REGION_PINNED	0x1U
/*
 * The pinned pages need not be writable, and no load may fill them. If the
 * program writes to them later, operations may go on seeing the earlier bytes.
 */
#define UALINK_REGION_READ_ONLY	0x2U

/**
 * struct ualink_create_region - UALINK_IOC_CREATE_REGION, on the device
 * @size: sizeof(struct ualink_create_region)
 * @flags: UALINK_REGION_*
 * @addr: with UALINK_REGION_PINNED, writable memory of any alignment;
 *	otherwise zero
 * @length: bytes, from 1 to UALINK_MAX_LENGTH
 * @reserved: zero
 * @fd: out: the region
 *
 * Memory is charged and mapped as for a window. A region, and a window too, can
 * be the local buffer of any queue, of any accelerator. Operations in flight
 * keep using it after it is closed.
 */
struct ualink_create_region {
	__u32 size;
	__u32 flags;
	__aligned_u64 addr;
	__aligned_u64 length;
	__u32 reserved;
	__s32 fd;
};

/* Once access ends, the import's mappings show one page of scratch memory. */
#define UALINK_MAPPING_NO_SIGBUS	0x1U

/* The import can be mapped. */
#define UALINK_IMPORT_MAPPABLE	0x1U
/* The window is on this host: operations on it send no frames. */
#define UALINK_IMPORT_LOCAL	0x2U

/**
 * struct ualink_import_window - UALINK_IOC_IMPORT_WINDOW, on the device
 * @size: sizeof(struct ualink_import_window)
 * @flags: UALINK_MAPPING_*
 * @handle: from the exporter
 * @timeout_ns: give up after this long; zero, or anything above
 *	&ualink_query.timeout_ms, means that limit
 * @length: out: the window's bytes
 * @rights: out: its UALINK_RIGHT_*
 * @properties: out: UALINK_IMPORT_*
 * @reserved: zero
 * @fd: out: the import
 *
 * An accelerator on another host that does not count the caller's as a member
 * of its vPod does not answer, so that import ends in ETIMEDOUT.
 *
 * A mappable import takes mmap(MAP_SHARED). Any mapping needs the read right,
 * and PROT_WRITE the write right too. Once access ends, touching the mapping
 * raises SIGBUS. An import that has lost its access never regains it.
 *
 * poll() gives POLLHUP once access has ended, and POLLERR while the exporter's
 * host does not answer. From the first poll() on, the driver asks that host every
 * UALINK_WATCH_MS, with a load of the window's first byte.
 */
struct ualink_import_window {
	__u32 size;
	__u32 flags;
	struct ualink_handle handle;
	__aligned_u64 timeout_ns;
	__aligned_u64 length;
	__u32 rights;
	__u32 properties;
	__u32 reserved;
	__s32 fd;
};

#define UALINK_WATCH_MS		2000

/* Signal @eventfd whenever completions were added. */
#define UALINK_QUEUE_EVENTFD	0x1U

/**
 * struct ualink_create_queue - UALINK_IOC_CREATE_QUEUE, on the device
 * @size: sizeof(struct ualink_create_queue)
 * @flags: UALINK_QUEUE_*
 * @entries: entries in each ring: a power of two, up to UALINK_MAX_ENTRIES
 * @eventfd: with UALINK_QUEUE_EVENTFD, an eventfd; otherwise zero
 * @sq_offset: out: where the array of &struct ualink_sqe starts in the mapping
 * @cq_offset: out: where the array of &struct ualink_cqe starts
 * @mmap_length: out: bytes to mmap(MAP_SHARED) from offset 0 of @fd; the
 *	mapping starts with &struct ualink_rings
 * @fd: out: the queue
 *
 * poll() gives POLLIN while completions wait, and POLLHUP once the accelerator
 * is gone. When the last descriptor and mapping go away, unfinished operations
 * stop touching local buffers; whether they took effect is unknown.
 */
struct ualink_create_queue {
	__u32 size;
	__u32 flags;
	__u32 entries;
	__s32 eventfd;
	__u32 sq_offset;
	__u32 cq_offset;
	__u32 mmap_length;
	__s32 fd;
};

/**
 * struct ualink_rings - the ring indices, each in a cache line of its own
 * @sq_tail: the program advances it past the entries that it has filled
 * @pad0: unused
 * @sq_head: the kernel advances it past the entries that it has copied
 * @pad1: unused
 * @cq_tail: the kernel advances it past the completions that it has written
 * @pad2: unused
 * @cq_head: the program advances it past the completions that it has read
 * @pad3: unused
 *
 * Indices start at zero and wrap at 2^32; index i names entry i % entries.
 * Write yours with release order, and read the kernel's with acquire order.
 */
struct ualink_rings {
	__u32 sq_tail;
	__u32 pad0[15];
	__u32 sq_head;
	__u32 pad1[15];
	__u32 cq_tail;
	__u32 pad2[15];
	__u32 cq_head;
	__u32 pad3[15];
};

/**
 * enum ualink_opcode - what a submission asks for
 * @UALINK_OP_LOAD: copy from the window; needs the read right
 * @UALINK_OP_STORE: copy to the window; needs the write right
 * @UALINK_OP_ATOMIC: change one word; needs the atomic right, fetching or not
 * @UALINK_OP_FENCE: later entries start once all earlier ones have completed.
 *	Every field but opcode and user_data is zero.
 *
 * Operations of one queue on overlapping bytes of one window take effect in the
 * order submitted. Others pass each other unless a fence stands between them.
 *
 * A failure does not slip through a fence. If an earlier entry fails, and the
 * program had not read that completion when it submitted the fence, the fence
 * is canceled. So is each later entry that was submitted before the program
 * read the fence's completion.
 */
enum ualink_opcode {
	UALINK_OP_LOAD = 1,
	UALINK_OP_STORE = 2,
	UALINK_OP_ATOMIC = 3,
	UALINK_OP_FENCE = 4,
};

/* Words are little-endian, 4 or 8 bytes long and naturally aligned. */
enum ualink_atomic_op {
	UALINK_ATOMIC_ADD = 1,
	UALINK_ATOMIC_AND = 2,
	UALINK_ATOMIC_OR = 3,
	UALINK_ATOMIC_XOR = 4,
	UALINK_ATOMIC_SMIN = 5,
	UALINK_ATOMIC_SMAX = 6,
	UALINK_ATOMIC_UMIN = 7,
	UALINK_ATOMIC_UMAX = 8,
	UALINK_ATOMIC_SWAP = 9,
	UALINK_ATOMIC_CSWAP = 10,
};

/* No region: a store's bytes are in the entry, a load's in the completion. */
#define UALINK_SQE_INLINE	0x1U
/* An atomic returns the word's earlier value in the completion. */
#define UALINK_SQE_FETCH	0x2U
/*
 * An atomic that announces the entry before it: a store on the same import, taken
 * by the same UALINK_IOC_ENTER. It takes effect only after all of that store has,
 * and holds nothing else back. It does not fetch.
 */
#define UALINK_SQE_SIGNAL	0x4U

#define UALINK_MAX_INLINE_STORE	32
#define UALINK_MAX_INLINE_LOAD	8

/**
 * struct ualink_sqe_buffer - the local side of a load or store
 * @fd: a region or a window
 * @reserved: zero
 * @offset: where the bytes start in it
 */
struct ualink_sqe_buffer {
	__s32 fd;
	__u32 reserved;
	__aligned_u64 offset;
};

/**
 * struct ualink_sqe_atomic - operands; a 4-byte atomic ignores the upper halves
 * @operand: what to add, combine, compare with or store
 * @compare: UALINK_ATOMIC_CSWAP stores if the word equals this; otherwise zero
 */
struct ualink_sqe_atomic {
	__aligned_u64 operand;
	__aligned_u64 compare;
};

/**
 * struct ualink_sqe - one submission; each gets exactly one completion
 * @opcode: &enum ualink_opcode
 * @flags: UALINK_SQE_*
 * @atomic_op: &enum ualink_atomic_op for an atomic; otherwise zero
 * @reserved: zero
 * @import_fd: an import that was made on the queue's accelerator: a descriptor, or
 *	a number from UALINK_IOC_ATTACH
 * @user_data: returned in the completion
 * @offset: where in the window
 * @length: bytes: 4 or 8 for an atomic; any number, even zero, otherwise
 * @buffer: for a load or store that is not inline
 * @atomic: for an atomic
 * @data: for an inline store; bytes past @length are ignored
 *
 * Except in an inline store, the unused bytes of the union are zero.
 * Descriptors are looked up during UALINK_IOC_ENTER, in the caller's table.
 */
struct ualink_sqe {
	__u8 opcode;
	__u8 flags;
	__u8 atomic_op;
	__u8 reserved;
	__s32 import_fd;
	__aligned_u64 user_data;
	__aligned_u64 offset;
	__aligned_u64 length;
	union {
		struct ualink_sqe_buffer buffer;
		struct ualink_sqe_atomic atomic;
		__u8 data[UALINK_MAX_INLINE_STORE];
	};
};

/**
 * enum ualink_status - how an operation ended; treat unknown values as failure
 * @UALINK_STATUS_OK: it took effect, once
 * @UALINK_STATUS_INVALID: a bad opcode, flag, length or reserved field
 * @UALINK_STATUS_BAD_IMPORT: import_fd is no import of this accelerator
 * @UALINK_STATUS_BAD_BUFFER: no region or window, or the bytes lie outside it
 * @UALINK_STATUS_OUT_OF_RANGE: the bytes lie outside the window
 * @UALINK_STATUS_MISALIGNED: an atomic's word is not naturally aligned
 * @UALINK_STATUS_DENIED: the window does not grant the right
 * @UALINK_STATUS_REVOKED: the window is gone
 * @UALINK_STATUS_NOT_MEMBER: one of the two accelerators left the vPod
 * @UALINK_STATUS_PEER_RESET: the peer has forgotten this accelerator: it was
 *	restarted, or for a time did not count it as a member; import again
 * @UALINK_STATUS_TIMED_OUT: the peer did not answer; the import stays usable
 * @UALINK_STATUS_CANCELED: a fence held it back after a failure, its submitter
 *	was killed, or it is the signal of a store that failed
 * @UALINK_STATUS_NO_DEVICE: this accelerator is gone
 * @UALINK_STATUS_NO_MEMORY: the kernel had no memory for it
 */
enum ualink_status {
	UALINK_STATUS_OK = 0,
	UALINK_STATUS_INVALID = 1,
	UALINK_STATUS_BAD_IMPORT = 2,
	UALINK_STATUS_BAD_BUFFER = 3,
	UALINK_STATUS_OUT_OF_RANGE = 4,
	UALINK_STATUS_MISALIGNED = 5,
	UALINK_STATUS_DENIED = 6,
	UALINK_STATUS_REVOKED = 7,
	UALINK_STATUS_NOT_MEMBER = 8,
	UALINK_STATUS_PEER_RESET = 9,
	UALINK_STATUS_TIMED_OUT = 10,
	UALINK_STATUS_CANCELED = 11,
	UALINK_STATUS_NO_DEVICE = 12,
	UALINK_STATUS_NO_MEMORY = 13,
};

/*
 * The failed operation may have taken effect, in whole or in part, but at most
 * once, and never after an operation to the same peer that is submitted from
 * now on. A failure without this flag has touched nothing.
 */
#define UALINK_CQE_OUTCOME_UNKNOWN	0x1U

/**
 * struct ualink_cqe - one completion; they come in any order
 * @user_data: from the submission
 * @value: a fetching atomic's earlier word, or an inline load's bytes read as a
 *	little-endian number; zero-extended. Otherwise zero.
 * @status: &enum ualink_status
 * @flags: UALINK_CQE_*
 * @reserved: zero
 */
struct ualink_cqe {
	__aligned_u64 user_data;
	__aligned_u64 value;
	__u32 status;
	__u32 flags;
	__aligned_u64 reserved;
};

/**
 * struct ualink_enter - UALINK_IOC_ENTER, on a queue: submit, then wait
 * @size: sizeof(struct ualink_enter)
 * @flags: zero
 * @min_complete: wait until this many completions are unread; at most the
 *	ring's entries
 * @reserved: zero
 * @timeout_ns: how long to wait for them, or UALINK_FOREVER
 *
 * Takes entries from sq_head to sq_tail, as long as unfinished operations plus
 * unread completions number fewer than the ring's entries. So the completion
 * ring never overflows, and the rest waits for the next call. sq_head tells what
 * was taken, also after ETIMEDOUT or EINTR. Indices that make no sense give
 * EINVAL. Several threads may call this at once.
 *
 * A load or store on a window of this host, unless it is inline, runs in this
 * call. So the call waits for any fence ahead of it, whatever @timeout_ns says.
 */
struct ualink_enter {
	__u32 size;
	__u32 flags;
	__u32 min_complete;
	__u32 reserved;
	__aligned_u64 timeout_ns;
};

/* Attach a new import of @handle, in place of @import_fd itself. */
#define UALINK_ATTACH_HANDLE	0x1U

/**
 * struct ualink_attach - UALINK_IOC_ATTACH, on a queue: hold an import without a descriptor
 * @size: sizeof(struct ualink_attach)
 * @flags: UALINK_ATTACH_*
 * @import_fd: an import of the queue's accelerator, as in &struct ualink_sqe
 * @number: out: below -1; this queue's entries may give it as their import_fd
 * @handle: with UALINK_ATTACH_HANDLE, another window of @import_fd's exporter;
 *	otherwise zero
 *
 * A queue holds up to UALINK_MAX_IMPORTS, until they are detached or it is closed.
 *
 * With UALINK_ATTACH_HANDLE no other host is asked. So a wrong handle, range or
 * right shows only in the completions, and UALINK_SQE_SIGNAL is invalid.
 */
struct ualink_attach {
	__u32 size;
	__u32 flags;
	__s32 import_fd;
	__s32 number;
	struct ualink_handle handle;
};

/**
 * struct ualink_detach - UALINK_IOC_DETACH, on a queue
 * @size: sizeof(struct ualink_detach)
 * @flags: zero
 * @number: from UALINK_IOC_ATTACH; entries that were taken already go on using it
 * @reserved: zero
 */
struct ualink_detach {
	__u32 size;
	__u32 flags;
	__s32 number;
	__u32 reserved;
};

/**
 * struct ualink_check_pins - UALINK_IOC_CHECK_PINS, on a pinned window or region
 * @size: sizeof(struct ualink_check_pins)
 * @flags: zero
 * @offset: where the bytes to check start
 * @length: how many
 *
 * Succeeds only if the caller still has these very pages at the address where
 * they were pinned. After munmap() and the like it gives ESTALE, as it may when
 * it cannot tell cheaply. A cache of registrations asks before each use.
 */
struct ualink_check_pins {
	__u32 size;
	__u32 flags;
	__aligned_u64 offset;
	__aligned_u64 length;
};

/**
 * struct ualink_arm - UALINK_IOC_ARM, on a window: clear its POLLIN
 * @size: sizeof(struct ualink_arm)
 * @flags: zero
 *
 * To miss no change: arm, look at the memory, and only then poll().
 */
struct ualink_arm {
	__u32 size;
	__u32 flags;
};

/**
 * struct ualink_revoke - UALINK_IOC_REVOKE, on a window
 * @size: sizeof(struct ualink_revoke)
 * @flags: zero
 *
 * When it returns, no importer reads or changes the memory any more. Revoking
 * twice succeeds.
 */
struct ualink_revoke {
	__u32 size;
	__u32 flags;
};

/**
 * struct ualink_wait - UALINK_IOC_WAIT, on a window: sleep until a word changes
 * @size: sizeof(struct ualink_wait)
 * @flags: zero
 * @offset: of a naturally aligned little-endian word
 * @length: 4 or 8
 * @reserved: zero
 * @expected: sleep while the word has this value
 * @timeout_ns: how long, or UALINK_FOREVER
 * @value: out: the word, read with acquire order
 *
 * The word is looked at again after each store or atomic that the driver runs on
 * the window. The driver cannot see a CPU's store: follow that with
 * UALINK_IOC_WAKE. Fails with EKEYREVOKED if the word is unchanged and the window
 * is revoked.
 */
struct ualink_wait {
	__u32 size;
	__u32 flags;
	__aligned_u64 offset;
	__u32 length;
	__u32 reserved;
	__aligned_u64 expected;
	__aligned_u64 timeout_ns;
	__aligned_u64 value;
};

/**
 * struct ualink_wake - UALINK_IOC_WAKE, on a window or a local import
 * @size: sizeof(struct ualink_wake)
 * @flags: zero
 *
 * Every UALINK_IOC_WAIT that sleeps on the window returns success, whether its
 * word has changed or not. An import needs the write or the atomic right, and
 * gives EOPNOTSUPP unless it is UALINK_IMPORT_LOCAL.
 */
struct ualink_wake {
	__u32 size;
	__u32 flags;
};

/* Elements are little-endian. */
enum ualink_datatype {
	UALINK_INT32 = 1,
	UALINK_UINT32 = 2,
	UALINK_INT64 = 3,
	UALINK_UINT64 = 4,
	UALINK_FLOAT64 = 5,
	UALINK_FLOAT32 = 6,
	UALINK_BFLOAT16 = 7,
	UALINK_FLOAT16 = 8,
};

/* The bytes in an element, or zero for an unknown type. */
static inline unsigned int ualink_datatype_size(unsigned int type)
{
	switch (type) {
	case UALINK_BFLOAT16:
	case UALINK_FLOAT16:
		return 2;
	case UALINK_INT32:
	case UALINK_UINT32:
	case UALINK_FLOAT32:
		return 4;
	case UALINK_INT64:
	case UALINK_UINT64:
	case UALINK_FLOAT64:
		return 8;
	default:
		return 0;
	}
}

enum ualink_reduction {
	UALINK_SUM = 1,
	UALINK_PRODUCT = 2,
	UALINK_MIN = 3,
	UALINK_MAX = 4,
};

#define UALINK_MAX_SWITCHES	1024
#define UALINK_MAX_REDUCE_RANKS	128
#define UALINK_MAX_REDUCE_BYTES	0x400000U

/**
 * struct ualink_engines - reduction engines in the switches
 * @switches: one bit for each switch, by its position
 * @slots: how many chunks each engine works on at once for this vPod
 * @chunk: the bytes of data in one frame; a multiple of 8
 *
 * What a group can use is the AND of its ranks' @switches, and the least of the
 * other two. With no bit set, the other two are zero.
 */
struct ualink_engines {
	__aligned_u64 switches[UALINK_MAX_SWITCHES / 64];
	__u32 slots;
	__u32 chunk;
};

/**
 * struct ualink_find_engines - UALINK_IOC_ENGINES, on the device
 * @size: sizeof(struct ualink_find_engines)
 * @flags: zero
 * @timeout_ns: how long to wait for switches that are asked for the first time
 * @engines: out: those that this accelerator reaches, and that serve its vPod
 *
 * The result is what the switches last answered. They are asked again, in the
 * background, if that is old. An encrypted vPod has no engines.
 */
struct ualink_find_engines {
	__u32 size;
	__u32 flags;
	__aligned_u64 timeout_ns;
	struct ualink_engines engines;
};

/**
 * struct ualink_reduce - UALINK_IOC_REDUCE, on the device: an all-reduce by the switches
 * @size: sizeof(struct ualink_reduce)
 * @flags: zero
 * @group: a random number that the ranks share
 * @sequence: higher than in the group's last call
 * @send: the address of this rank's input
 * @receive: the address for the result; may equal @send
 * @length: bytes, in whole elements; from one element to UALINK_MAX_REDUCE_BYTES
 * @rank: below @ranks
 * @ranks: 2 to UALINK_MAX_REDUCE_RANKS
 * @type: &enum ualink_datatype
 * @op: &enum ualink_reduction
 * @reserved: zero
 * @engines: those to use
 *
 * All ranks call it at about the same time, with the same values but for @rank
 * and the addresses. It may succeed at some and fail at others, and a failure
 * leaves @receive as it was. It fails with EBUSY if an engine has no slot for it,
 * with ENETUNREACH if an engine is out of reach, with ESTALE if an engine refuses
 * a chunk, and with ETIMEDOUT if an engine or a rank is silent for two seconds.
 */
struct ualink_reduce {
	__u32 size;
	__u32 flags;
	__aligned_u64 group;
	__aligned_u64 sequence;
	__aligned_u64 send;
	__aligned_u64 receive;
	__aligned_u64 length;
	__u16 rank;
	__u16 ranks;
	__u8 type;
	__u8 op;
	__u16 reserved;
	struct ualink_engines engines;
};

#define UALINK_IOC_TYPE			0xBA

#define UALINK_IOC_QUERY		_IO(UALINK_IOC_TYPE, 0x00)
#define UALINK_IOC_CREATE_WINDOW	_IO(UALINK_IOC_TYPE, 0x01)
#define UALINK_IOC_CREATE_REGION	_IO(UALINK_IOC_TYPE, 0x02)
#define UALINK_IOC_IMPORT_WINDOW	_IO(UALINK_IOC_TYPE, 0x03)
#define UALINK_IOC_CREATE_QUEUE		_IO(UALINK_IOC_TYPE, 0x04)
#define UALINK_IOC_ENTER		_IO(UALINK_IOC_TYPE, 0x05)
#define UALINK_IOC_REVOKE		_IO(UALINK_IOC_TYPE, 0x06)
#define UALINK_IOC_WAIT			_IO(UALINK_IOC_TYPE, 0x07)
#define UALINK_IOC_WAKE			_IO(UALINK_IOC_TYPE, 0x08)
#define UALINK_IOC_ARM			_IO(UALINK_IOC_TYPE, 0x09)
#define UALINK_IOC_ATTACH		_IO(UALINK_IOC_TYPE, 0x0a)
#define UALINK_IOC_DETACH		_IO(UALINK_IOC_TYPE, 0x0b)
#define UALINK_IOC_CHECK_PINS		_IO(UALINK_IOC_TYPE, 0x0c)
#define UALINK_IOC_ENGINES		_IO(UALINK_IOC_TYPE, 0x0d)
#define UALINK_IOC_REDUCE		_IO(UALINK_IOC_TYPE, 0x0e)

#endif /* _UAPI_LINUX_UALINK_H */
