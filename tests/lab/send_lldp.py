#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Usage: send_lldp.py SECONDS PORT...

Announces a second, nameless LLDP sender on each port, as a NIC's firmware does. The far end
remembers it for SECONDS; 0 withdraws it.
"""
import socket
import struct
import sys

NEAREST_BRIDGE = b"\x01\x80\xc2\x00\x00\x0e"
ETHERTYPE = 0x88CC
END, CHASSIS_ID, PORT_ID, TIME_TO_LIVE = range(4)
CHASSIS_IS_MAC, PORT_IS_MAC = b"\x04", b"\x03"


def tlv(kind: int, value: bytes) -> bytes:
    return struct.pack("!H", kind << 9 | len(value)) + value


def announce(port: str, seconds: int) -> None:
    address = struct.pack("!HI", 0x02FE, socket.if_nametoindex(port))
    fields = (tlv(CHASSIS_ID, CHASSIS_IS_MAC + address), tlv(PORT_ID, PORT_IS_MAC + address),
              tlv(TIME_TO_LIVE, struct.pack("!H", seconds)), tlv(END, b""))
    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM) as sender:
        sender.sendto(b"".join(fields), (port, ETHERTYPE, 0, 0, NEAREST_BRIDGE))


if __name__ == "__main__":
    for name in sys.argv[2:]:
        announce(name, int(sys.argv[1]))
