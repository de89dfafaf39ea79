/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Management of UALink accelerators over generic netlink.
 *
 * An accelerator is named by its GUID. It belongs to the network namespace that
 * created it, is visible only there, and goes away with it. Changes need
 * CAP_NET_ADMIN; reading needs nothing. Errors carry an extended ACK sentence.
 *
 * Requests are validated strictly: nests need NLA_F_NESTED, and unknown
 * attributes are refused. Integers are in host order. A "bitmap" is exactly
 * UALINK_BITMAP_BYTES long, with ID n in bit n % 8 of byte n / 8. One message
 * can be as long as UALINK_MAX_MESSAGE.
 */
#ifndef _UAPI_LINUX_UALINK_NETLINK_H
#define _UAPI_LINUX_UALINK_NETLINK_H

#define UALINK_GENL_NAME		"ualink"
#define UALINK_GENL_VERSION		1
#define UALINK_GENL_MCGRP_MONITOR	"monitor"

#define UALINK_MAX_STATIONS		36
#define UALINK_MAX_PORTS_PER_STATION	4
#define UALINK_MAX_PORTS		144
#define UALINK_BITMAP_BYTES		128
#define UALINK_MAX_AGENT_DATA		1024
#define UALINK_MAX_PROVIDER_NAME	15
#define UALINK_MAX_WEIGHT		255
#define UALINK_MAX_MESSAGE		49152
#define UALINK_MAX_PING_PATHS		256
#define UALINK_MAX_PING_COUNT		255
#define UALINK_MAX_PING_TIMEOUT_MS	5000
#define UALINK_SECRET_BYTES		32

/**
 * enum ualink_cmd - commands; all but an ACCEL_GET dump need UALINK_A_GUID
 * @UALINK_CMD_UNSPEC: unused
 * @UALINK_CMD_ACCEL_NEW: create an accelerator from PROVIDER, STATIONS and
 *	PORTS_PER_STATION. It has no ID and no vPod, and outlives the socket.
 *	EEXIST: the GUID is taken. ENOENT: no such provider.
 * @UALINK_CMD_ACCEL_DEL: delete it, whatever is open. ENODEV, here and below:
 *	no such accelerator.
 * @UALINK_CMD_ACCEL_GET: do or dump. The reply has every attribute from GUID to
 *	COUNTERS that has a value, with one PORT for each port, and CAN_ENCRYPT,
 *	ENCRYPTION, ENCAPSULATION, DOMAIN_ID and OLD_PEERS: the members whose last
 *	frame had an earlier version of the format. A dump that raced with NEW or
 *	DEL has NLM_F_DUMP_INTR.
 * @UALINK_CMD_ACCEL_SET: replace the whole configuration, or change nothing.
 *	Takes TERM and GENERATION, and optionally ID, VPOD, MEMBERS, AGENT_DATA,
 *	ENCAPSULATION, DOMAIN_ID and a PORT (INDEX, PLANE, DRAINED, WEIGHT, AVOID)
 *	for each port in use; what is left out returns to its default. In a vPod,
 *	ID is needed and must be in MEMBERS; outside one, MEMBERS must be empty. A
 *	PLANE needs an ID.
 *	On return, removed members have no access. A new ID or VPOD revokes every
 *	window and import. ESTALE: TERM is below the stored one. In a vPod it
 *	also takes ENCRYPTION, and SECRET_KEY with SECRET; see
 *	&enum ualink_encryption_attr. EOPNOTSUPP: the provider cannot encrypt.
 * @UALINK_CMD_PORT_BIND: takes one PORT with INDEX and IFINDEX, and attaches
 *	that Ethernet device in place of any other. IFINDEX 0 detaches. Repeating
 *	it changes nothing. A device that vanishes or leaves the namespace is
 *	detached. EBUSY: another port, or a bridge, bond or macvlan, has the
 *	device. ENXIO: no such device.
 * @UALINK_CMD_PORT_GET: dump only: for each port, GUID and one PORT, which here
 *	includes its COUNTERS
 * @UALINK_CMD_PEER_GET: dump only: GUID and one PEER for each member on another
 *	host that this accelerator has imported from or exported to
 * @UALINK_CMD_ACCEL_ADD_NTF: notification, shaped like ACCEL_GET's reply
 * @UALINK_CMD_ACCEL_CHANGE_NTF: the same, after each ACCEL_SET, and about 50 ms
 *	after WINDOWS or OLD_PEERS has changed
 * @UALINK_CMD_ACCEL_DEL_NTF: the same, with the last state
 * @UALINK_CMD_PORT_CHANGE_NTF: GUID and one PORT, whose IFINDEX, IFNAME, CARRIER
 *	or MTU has changed
 * @UALINK_CMD_PING: send PING_COUNT probes on each PATH (PORT, PEER), drained or
 *	not, and wait up to PING_TIMEOUT_MS after the last. The reply has GUID
 *	and each PATH, in order, with its result. Needs CAP_NET_ADMIN.
 *	EHOSTUNREACH: a PEER is not another member of the vPod. EOPNOTSUPP: the
 *	provider has no ping. EINTR: a signal came.
 * @__UALINK_CMD_COUNT: not a command
 */
enum ualink_cmd {
	UALINK_CMD_UNSPEC,
	UALINK_CMD_ACCEL_NEW,
	UALINK_CMD_ACCEL_DEL,
	UALINK_CMD_ACCEL_GET,
	UALINK_CMD_ACCEL_SET,
	UALINK_CMD_PORT_BIND,
	UALINK_CMD_PORT_GET,
	UALINK_CMD_PEER_GET,
	UALINK_CMD_ACCEL_ADD_NTF,
	UALINK_CMD_ACCEL_CHANGE_NTF,
	UALINK_CMD_ACCEL_DEL_NTF,
	UALINK_CMD_PORT_CHANGE_NTF,
	UALINK_CMD_PING,
	__UALINK_CMD_COUNT
};

enum ualink_attr {
	UALINK_A_UNSPEC,
	UALINK_A_PAD,
	UALINK_A_GUID,			/* u64, not zero */
	UALINK_A_PROVIDER,		/* string: "eth" */
	UALINK_A_STATIONS,		/* u32, 1 to UALINK_MAX_STATIONS */
	UALINK_A_PORTS_PER_STATION,	/* u32, 1 to UALINK_MAX_PORTS_PER_STATION */
	UALINK_A_DEVICE_INDEX,		/* u32: the N of /dev/ualinkN */
	UALINK_A_TERM,			/* u64: the manager's term */
	UALINK_A_GENERATION,		/* u64: stored, never compared */
	UALINK_A_ID,			/* u16, 0 to 1023; absent: none */
	UALINK_A_VPOD,			/* u32; 0, the default: none */
	UALINK_A_MEMBERS,		/* bitmap; default empty */
	UALINK_A_AGENT_DATA,		/* binary, opaque, readable by anyone */
	UALINK_A_PORT,			/* nest of UALINK_A_PORT_*; repeats */
	UALINK_A_WINDOWS,		/* u32: windows that are not revoked */
	UALINK_A_IMPORTS,		/* u32: open imports that have not been cut off */
	UALINK_A_CONFIG_WRITES,		/* u64: ACCEL_SETs that succeeded */
	UALINK_A_COUNTERS,		/* nest of UALINK_CNT_*: all ports, and same-host access */
	UALINK_A_PEER,			/* nest of UALINK_A_PEER_* */
	UALINK_A_PATH,			/* nest of UALINK_A_PATH_*; repeats */
	UALINK_A_PING_COUNT,		/* u32, 1 to UALINK_MAX_PING_COUNT */
	UALINK_A_PING_TIMEOUT_MS,	/* u32, 1 to UALINK_MAX_PING_TIMEOUT_MS */
	UALINK_A_CAN_ENCRYPT,		/* flag: the provider takes ENCRYPTION */
	UALINK_A_ENCRYPTION,		/* nest of UALINK_A_ENCRYPTION_*; absent: plain frames */
	UALINK_A_SECRET_KEY,		/* u64: the ID of the key that SECRET is for */
	UALINK_A_SECRET,		/* binary, UALINK_SECRET_BYTES; never read back */
	UALINK_A_ENCAPSULATION,		/* u32: enum ualink_encapsulation */
	UALINK_A_OLD_PEERS,		/* bitmap; absent if empty */
	UALINK_A_DOMAIN_ID,		/* u64, for the query; absent in a request: unchanged */
	__UALINK_A_COUNT
};

#define UALINK_A_MAX (__UALINK_A_COUNT - 1)

/*
 * How an accelerator sends its frames. It accepts both kinds, under the same
 * checks, so a change disturbs no traffic. The Ethernet addresses are the same
 * in both, and the host needs no IP address or route.
 */
enum ualink_encapsulation {
	UALINK_ENCAPSULATION_RAW,	/* the default: an EtherType of its own */
	UALINK_ENCAPSULATION_UDP,
};

/*
 * With this nest, even an empty one, the accelerator sends and accepts only
 * encrypted frames. A key is named by a public ID; 0, the default, is no key.
 *
 * A key that its slot holds already stays as it is. One that the slot does not
 * hold is made from the request's SECRET, or else left out, which is no error:
 * ACCEL_GET shows what is held. A new ID or VPOD empties both slots first.
 * Turning encryption on counts as a new VPOD; turning it off needs one.
 */
enum ualink_encryption_attr {
	UALINK_A_ENCRYPTION_UNSPEC,
	UALINK_A_ENCRYPTION_PAD,
	UALINK_A_ENCRYPTION_SLOT0_KEY,	/* u64; frames under either key are accepted */
	UALINK_A_ENCRYPTION_SLOT1_KEY,	/* u64 */
	UALINK_A_ENCRYPTION_SEND_KEY,	/* u64: one of those two; without it nothing is sent */
	__UALINK_A_ENCRYPTION_COUNT
};

#define UALINK_A_ENCRYPTION_MAX (__UALINK_A_ENCRYPTION_COUNT - 1)

/*
 * With provider "eth", a port on plane P of accelerator I has the address
 * 02:55:PP:PP:II:II, both numbers big-endian, and reaches peer X at the address
 * of (P, X). The device's own address is left alone. No two ports of an
 * accelerator share a plane.
 *
 * A port that is drained, or avoids a peer, starts no traffic towards that peer,
 * but still receives and answers.
 */
enum ualink_port_attr {
	UALINK_A_PORT_UNSPEC,
	UALINK_A_PORT_INDEX,		/* u32: station * ports per station + port */
	UALINK_A_PORT_PLANE,		/* u16; absent: the port is unused */
	UALINK_A_PORT_DRAINED,		/* flag */
	UALINK_A_PORT_WEIGHT,		/* u32, 1 (default) to UALINK_MAX_WEIGHT: share of frames */
	UALINK_A_PORT_AVOID,		/* bitmap: peers not to send to here; absent if empty */
	UALINK_A_PORT_IFINDEX,		/* u32; absent, like the next three, while detached */
	UALINK_A_PORT_IFNAME,		/* string */
	UALINK_A_PORT_CARRIER,		/* u8: 1 if the device is up and has carrier */
	UALINK_A_PORT_MTU,		/* u32 */
	UALINK_A_PORT_COUNTERS,		/* nest of UALINK_CNT_* */
	__UALINK_A_PORT_COUNT
};

#define UALINK_A_PORT_MAX (__UALINK_A_PORT_COUNT - 1)

enum ualink_peer_attr {
	UALINK_A_PEER_UNSPEC,
	UALINK_A_PEER_ID,		/* u16 */
	UALINK_A_PEER_MEMORY,		/* u32: bytes of kernel memory held for it now */
	UALINK_A_PEER_ACTIVE,		/* flag: traffic of late, in either direction */
	UALINK_A_PEER_RTT_US,		/* u32; like the next two, only while sending to it */
	UALINK_A_PEER_WINDOW,		/* u32: congestion window, in frames */
	UALINK_A_PEER_PATHS,		/* binary: one enum ualink_path_state byte a port */
	UALINK_A_PEER_COUNTERS,		/* nest of UALINK_CNT_*, up to PATH_RECOVERIES */
	__UALINK_A_PEER_COUNT
};

#define UALINK_A_PEER_MAX (__UALINK_A_PEER_COUNT - 1)

enum ualink_path_attr {
	UALINK_A_PATH_UNSPEC,
	UALINK_A_PATH_PORT,		/* u32: its index */
	UALINK_A_PATH_PEER,		/* u16: its ID */
	UALINK_A_PATH_SENT,		/* u32; none are without a plane, carrier or send key */
	UALINK_A_PATH_ANSWERED,		/* u32 */
	UALINK_A_PATH_RTT_US,		/* u32: the shortest; absent if none was timed */
	UALINK_A_PATH_QUEUE_OUT,	/* u32: bytes of the deepest queue signalled, if any */
	UALINK_A_PATH_QUEUE_BACK,	/* u32: the same on the way back */
	__UALINK_A_PATH_COUNT
};

#define UALINK_A_PATH_MAX (__UALINK_A_PATH_COUNT - 1)

enum ualink_path_state {
	UALINK_PATH_UNUSED,		/* no plane, device or carrier; drained; avoided */
	UALINK_PATH_UP,
	UALINK_PATH_SUSPECT,		/* a probe is checking it */
	UALINK_PATH_DOWN,		/* probes go unanswered */
	UALINK_PATH_LOSSY,		/* held off: it loses far more than the others */
	UALINK_PATH_SLOW,		/* held off: it takes far longer than the others */
};

/* Each is a u64 that only rises. A peer's start again when it leaves the vPod. */
enum ualink_counter {
	UALINK_CNT_UNSPEC,
	UALINK_CNT_PAD,
	UALINK_CNT_TX_FRAMES,
	UALINK_CNT_TX_BYTES,
	UALINK_CNT_RX_FRAMES,		/* passed the checks of sender, and CRC or tag */
	UALINK_CNT_RX_BYTES,
	UALINK_CNT_TX_LOST,		/* requests judged lost, on the port that sent them */
	UALINK_CNT_TX_RETRANSMITS,	/* requests sent again, on the port that did so */
	UALINK_CNT_TX_PROBES,
	UALINK_CNT_RX_DUPLICATES,	/* repeated or canceled requests; not run */
	UALINK_CNT_RX_REORDERED,	/* requests that a later one had overtaken */
	UALINK_CNT_PATH_FAILURES,	/* paths that turned DOWN, LOSSY or SLOW */
	UALINK_CNT_PATH_RECOVERIES,	/* and that came back */
	UALINK_CNT_TX_DROPPED,		/* the device refused the frame */
	UALINK_CNT_NO_MEMORY,		/* frames dropped for lack of memory */

	/* Refusals, by reason. */
	UALINK_CNT_RX_MALFORMED,
	UALINK_CNT_RX_BAD_CRC,
	UALINK_CNT_RX_UNSUPPORTED,	/* unknown version, type or flag */
	UALINK_CNT_RX_WRONG_DESTINATION, /* address, VLAN or ID is not this port's */
	UALINK_CNT_RX_BAD_SOURCE,	/* the source address does not fit the source ID */
	UALINK_CNT_RX_WRONG_VPOD,
	UALINK_CNT_RX_NOT_MEMBER,
	UALINK_CNT_RX_BAD_CONTEXT,	/* from before a restart or a change of vPod */
	UALINK_CNT_RX_NO_CREDIT,
	UALINK_CNT_RX_BAD_HANDLE,	/* imports of, and transactions on, no window */
	UALINK_CNT_RX_BAD_ACCESS,	/* out of range, misaligned or without the right */

	/* In an encrypted vPod. */
	UALINK_CNT_RX_NOT_ENCRYPTED,
	UALINK_CNT_RX_NO_KEY,		/* its key slot is empty */
	UALINK_CNT_RX_BAD_TAG,		/* damaged, forged, or under another key */
	UALINK_CNT_RX_REPLAYED,		/* its counter was seen, or is too old to tell */
	UALINK_CNT_RX_OLD_INCARNATION,	/* its sender has since been heard with a later one */
	UALINK_CNT_RX_KEY_BACKLOG,	/* too many wait for their sender's key to be derived */
	UALINK_CNT_TX_NO_KEY,		/* frames not sent for lack of a send key */

	/* Reduction in the switches. */
	UALINK_CNT_REDUCED_BYTES,	/* of results */
	UALINK_CNT_REDUCE_FAILURES,	/* calls that left their work to the hosts */
	__UALINK_CNT_COUNT
};

#define UALINK_CNT_MAX (__UALINK_CNT_COUNT - 1)

#endif /* _UAPI_LINUX_UALINK_NETLINK_H */
