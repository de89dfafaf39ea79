// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
#pragma once

// The numbers and layouts of AMD's ifoe-cfg driver, as far as the back end and the lab's stand-in
// use them. Documentation/hardware/support.md names the source that they follow. This is also
// kernel C.

#include <linux/ioctl.h>
#include <linux/types.h>

#define IFOE_FAMILY "ifoe-cfg"
#define IFOE_EVENT_GROUP "ifoe-cfg-mcgrp"
// The character device's name is this and the device's number.
#define IFOE_NODE_PREFIX "cbl-cfg-ifoe.cfg."

enum {
  IFOE_FAMILY_VERSION = 1,
  IFOE_MAX_PORTS = 144,
  IFOE_MAX_STATION_PORTS = 4,
  IFOE_MAX_PINGS = 255,
  IFOE_MAX_COUNTERS = 167,
  IFOE_MAX_CORRECTED_SYMBOLS = 15,
  IFOE_KEY_BYTES = 32,
  IFOE_TEXT_BYTES = 32,
};

enum ifoe_command {
  IFOE_CMD_CONNECT = 1,
  IFOE_CMD_GET_VERSION = 2,
  IFOE_CMD_GET_CONFIG = 3,
  IFOE_CMD_SET_ID = 4,
  IFOE_CMD_SET_MEMBERS = 5,
  IFOE_CMD_SET_MODES = 6,
  IFOE_CMD_GET_LIMITS = 7,
  IFOE_CMD_GET_PHASE = 8,
  IFOE_CMD_SET_PHASE = 9,
  IFOE_CMD_SET_ENABLED = 10,
  IFOE_CMD_RESET = 11,
  IFOE_CMD_LIST_STATIONS = 12,
  IFOE_CMD_LIST_PORTS = 13,
  IFOE_CMD_GET_STATION = 15,
  IFOE_CMD_GET_PORT = 17,
  IFOE_CMD_SET_ADDRESS = 18,
  IFOE_CMD_SET_PEERS = 19,
  IFOE_CMD_SET_PATHS = 21,
  IFOE_CMD_GET_PATHS = 22,
  IFOE_CMD_SET_CIPHER = 23,
  IFOE_CMD_SET_SEND_KEY = 24,
  IFOE_CMD_DROP_RECEIVE_KEY = 25,
  IFOE_CMD_SET_RECEIVE_KEY = 26,
  IFOE_CMD_GET_PEERS = 29,
};

// Each is a u32, unless it says otherwise.
enum ifoe_attribute {
  IFOE_A_CONFIG = 1,  // nest of IFOE_A_CONFIG_*
  IFOE_A_DEVICE = 2,
  IFOE_A_PCI_ADDRESS = 3,  // string
  IFOE_A_MEMBERS = 4,      // nest of IFOE_A_MEMBERS_*
  IFOE_A_ID = 5,
  IFOE_A_LIMITS = 6,    // nest of IFOE_A_LIMITS_*
  IFOE_A_FIRMWARE = 7,  // nest of IFOE_A_VERSION_*
  IFOE_A_PHASE = 9,     // in a reply, a nest with IFOE_A_CONFIG_PHASE
  IFOE_A_COUNT = 10,
  IFOE_A_STATION_GBPS = 11,
  IFOE_A_STATION_LABEL = 12,  // string
  IFOE_A_STATION = 13,
  IFOE_A_STATION_PHYSICAL = 14,
  IFOE_A_STATION_STATE = 15,
  IFOE_A_STATION_DOWN = 16,      // u8
  IFOE_A_STATION_ISOLATED = 17,  // u8
  IFOE_A_STATION_PORTS = 18,
  IFOE_A_PORT_LABEL = 19,  // string
  IFOE_A_PORT = 20,
  IFOE_A_PORT_IN_STATION = 21,
  IFOE_A_PORT_STATE = 22,
  IFOE_A_PORT_LINK_FLAGS = 25,  // u64
  IFOE_A_ADDRESS_TYPE = 29,
  IFOE_A_MAC = 30,  // 6 bytes
  IFOE_A_IP = 31,
  IFOE_A_PERMANENT_MAC = 32,  // 6 bytes
  IFOE_A_PEERS = 33,          // struct ifoe_peer[]
  IFOE_A_ENABLED = 37,        // bitmap
  IFOE_A_ENABLED_BYTES = 38,
  IFOE_A_RESUME = 39,  // u8
  IFOE_A_PATHS = 40,   // a port's number, as a u32, for each port of the station
  IFOE_A_CIPHER = 41,
  IFOE_A_KEY = 42,  // IFOE_KEY_BYTES
  IFOE_A_KEY_WORDS = 43,
  IFOE_A_KEY_SLOT = 44,
  IFOE_A_FIRST_STREAMS = 45,  // nest of IFOE_A_STREAMS_*; the station's other ports follow
  IFOE_A_TOTAL_PORTS = 81,
};

// IFOE_CMD_SET_MODES takes the four modes at the top level, not in a nest.
enum {
  IFOE_A_CONFIG_FLAGS = 1,
  IFOE_A_CONFIG_ID = 2,
  IFOE_A_CONFIG_PHASE = 3,
  IFOE_A_CONFIG_VIRTUALIZATION = 4,
  IFOE_A_CONFIG_ENCAPSULATION = 5,
  IFOE_A_CONFIG_FAILOVER = 6,
  IFOE_A_CONFIG_CIPHER = 7,
  IFOE_A_CONFIG_ENABLED = 8,  // bitmap
  IFOE_A_CONFIG_LOOPBACK = 9,
};

enum { IFOE_A_MEMBERS_BYTES = 1, IFOE_A_MEMBERS_ALL = 2, IFOE_A_MEMBERS_LOCAL = 3 };
enum { IFOE_A_VERSION_MAJOR = 1, IFOE_A_VERSION_MINOR = 2, IFOE_A_VERSION_PATCH = 3 };

enum {
  IFOE_A_LIMITS_STATIONS = 1,
  IFOE_A_LIMITS_ACCELERATORS = 2,
  IFOE_A_LIMITS_STATION_PORTS = 3,
  IFOE_A_LIMITS_STATION_PATHS = 4,
};

enum {
  IFOE_A_STREAMS_PORT = 1,
  IFOE_A_STREAMS_FAULT = 2,  // u8
  IFOE_A_STREAMS_MOVED = 3,
  IFOE_A_STREAMS_PAUSED = 4,
};

enum ifoe_phase {
  IFOE_PHASE_PROVIDER = 1,
  IFOE_PHASE_TENANT = 2,
  IFOE_PHASE_SHOWTIME = 3,
  IFOE_PHASE_DIAGNOSTICS = 4,
};

// Values of the attributes above.
enum {
  IFOE_FLAG_HAS_ID = 1,
  IFOE_BARE_METAL = 1,
  IFOE_ENCAPSULATION_ETHERNET = 0,
  IFOE_FAILOVER_ON = 1,
  IFOE_LOOPBACK_OFF = 0,
  IFOE_CIPHER_NONE = 0,
  IFOE_CIPHER_AES_GCM_256 = 1,
  IFOE_ADDRESS_MAC = 1,
  IFOE_STATION_ACTIVE = 2,
  IFOE_PORT_ENABLED = 2,
  IFOE_LINK_UP = 1,
};

struct ifoe_peer {
  __u32 id;
  __u8 mac[6];
  __u16 padding;
  __u32 ip;
};

// Events have commands and attributes of their own.
enum ifoe_event { IFOE_EVENT_PHASE = 1, IFOE_EVENT_STATION = 2, IFOE_EVENT_PORT = 3 };

enum {
  IFOE_E_TIME = 1,   // nest of IFOE_E_TIME_*, which are u64
  IFOE_E_PHASE = 2,  // u64
  IFOE_E_LABEL = 3,  // string
  IFOE_E_INDEX = 4,
  IFOE_E_DOWN = 5,      // u8
  IFOE_E_ISOLATED = 6,  // u8
  IFOE_E_PORTS = 7,
  IFOE_E_FIRST_STREAMS = 8,  // as IFOE_A_FIRST_STREAMS
  IFOE_E_DEVICE = 12,
};

enum { IFOE_E_TIME_SECONDS = 1, IFOE_E_TIME_NANOSECONDS = 2 };

// The character device. A field that ends in "_ptr" is a pointer, so this is for 64-bit hosts.

struct ifoe_connect {
  char pci_address[IFOE_TEXT_BYTES];
  __s32 device;
};

enum { IFOE_COUNTERS_OF_PORTS = 4, IFOE_COUNTERS_OF_FEC = 6 };

enum ifoe_counter_id {
  IFOE_TX_BYTES = 0x4000001,
  IFOE_TX_FRAMES = 0x4000004,
  IFOE_TX_ABORTED = 0x4000006,
  IFOE_RX_BYTES = 0x4001001,
  IFOE_RX_FRAMES = 0x4001004,
  IFOE_RX_DROPPED = 0x4001007,
  IFOE_RX_BAD_FCS = 0x4001009,
  // This plus N counts the blocks in which N symbols were corrected.
  IFOE_FEC_HISTOGRAM = 0x6001001,
  IFOE_FEC_UNCORRECTABLE = 0x6001011,
};

struct ifoe_counter {
  __u64 id;
  __u64 value;
};

struct ifoe_counted_part {
  char label[IFOE_TEXT_BYTES];
  __u32 index;
  __u32 count;
  __u64 counters_ptr;  // room for IFOE_MAX_COUNTERS
};

struct ifoe_counter_set {
  __u32 category;
  __u64 generation;
  __s64 seconds;
  __s64 nanoseconds;
  __u32 count;
  __u64 parts_ptr;  // room for IFOE_MAX_PORTS
};

struct ifoe_read_counters {
  __u64 sets_ptr;  // by category
  __s32 device;
};

struct ifoe_choose_counters {
  __u32 categories;  // a bit for each
  __s32 device;
};

struct ifoe_new_ping {
  __s32 device;
  __u8 one_peer;
  __u8 one_port;
  __u8 as_requests;
  __u8 as_responses;
  __u8 as_other_traffic;
  __u32 peer;
  __u32 port;
  __u32 count;
  // The driver fills in the rest.
  __u32 peers;
  __u32 ports;
  __u32 handle;
};

struct ifoe_ping_handle {
  __s32 device;
  __u32 handle;
};

enum { IFOE_PING_NOT_RUN = 1 };

struct ifoe_port_result {
  __u8 lost_requests;
  __u8 lost_responses;
  __u8 lost_others;
  __u8 flags;
};

struct ifoe_peer_result {
  __u32 id;
  __u64 ports_ptr;
};

// With no room for peers and ports, it gives only the progress and the room that is needed.
struct ifoe_read_ping {
  __s32 device;
  __u32 handle;
  __u32 peers;
  __u32 ports;
  __u64 peers_ptr;
  __u8 complete;
  __u32 progress;
  __u32 total;
};

#define IFOE_IOC_READ_COUNTERS _IOR('#', 0x09, struct ifoe_read_counters)
#define IFOE_IOC_CHOOSE_COUNTERS _IOW('#', 0x0a, struct ifoe_choose_counters)
#define IFOE_IOC_FREE_COUNTERS _IOW('#', 0x0b, __s32)
#define IFOE_IOC_NEW_PING _IOWR('#', 0x0d, struct ifoe_new_ping)
#define IFOE_IOC_START_PING _IOW('#', 0x0e, struct ifoe_ping_handle)
#define IFOE_IOC_READ_PING _IOWR('#', 0x0f, struct ifoe_read_ping)
#define IFOE_IOC_END_PING _IOW('#', 0x10, struct ifoe_ping_handle)
#define IFOE_IOC_CONNECT _IOWR('#', 0x11, struct ifoe_connect)
