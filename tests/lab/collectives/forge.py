# SPDX-License-Identifier: Apache-2.0
"""Plays ranks on the lab's ports, as root on a node could.

Usage: forge.py intrude|malform VPOD VLAN OTHER_VPOD

Accelerators 0 and 4 are in the vPod with that number and VLAN, and 1 and 5 in the other.
"""

import ctypes
import os
import random
import socket
import struct
import sys

ENGINE = bytes.fromhex("0255ffffffff")
ETHERTYPE = b"\x88\xb5"
QUERY, CONTRIBUTION, POLL, OFFER, RESULT, WAITING, MISSING = range(16, 23)
INT64, SUM = 3, 1
CLONE_NEWNET = 0x40000000


def crc_of_byte(crc):
    for _ in range(8):
        crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc


CRC_TABLE = [crc_of_byte(byte) for byte in range(256)]


def sealed(payload):
    crc = 0xFFFFFFFF
    for byte in payload[4:]:
        crc = crc >> 8 ^ CRC_TABLE[(crc ^ byte) & 255]
    return payload + struct.pack("<I", crc ^ 0xFFFFFFFF)


def open_socket(host, interface):
    assert ctypes.CDLL(None).setns(os.open(f"/run/netns/{host}", os.O_RDONLY), CLONE_NEWNET) == 0
    raw = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    raw.bind((interface, 3))
    raw.settimeout(60)
    return raw


def mutated(payload, chance):
    payload = bytearray(payload)
    for _ in range(chance.randrange(1, 5)):
        payload[chance.randrange(len(payload))] = chance.choice([0, 8, 255, chance.randrange(256)])
    return bytes(payload[: chance.choice([len(payload), chance.randrange(len(payload))])])


class Port:
    """An accelerator's port 0, which is on plane 0."""

    def __init__(self, accel, vpod):
        self.socket = open_socket(f"node{accel // 4}", f"a{accel % 4}p0")
        self.accel, self.vpod = accel, vpod
        self.address = struct.pack(">3H", 0x0255, 0, accel)

    def payload(self, kind, group, rank, value=None):
        body = struct.pack(">QQIHHHHBBH", group, 1, 0, 0, 8, rank, 2, INT64, SUM, 0)
        body += b"" if value is None else struct.pack("<q", value)
        return struct.pack(">IBBHHHHI16x", 0, 2, kind, 0, len(body), self.accel, 0xFFFF, self.vpod) + body

    def send(self, payload, source=None, tag=b""):
        self.socket.send(ENGINE + (source or self.address) + tag + ETHERTYPE + sealed(payload))

    def answer(self, group):
        """The type and the value of the engine's next answer about the group."""
        while True:
            frame = self.socket.recv(10000)
            if frame[6:12] == ENGINE and frame[48:56] == struct.pack(">Q", group):
                return frame[19], struct.unpack("<q", frame[80:88])[0] if frame[19] == RESULT else None

    def poll(self, group, rank):
        self.send(self.payload(POLL, group, rank))
        return self.answer(group)[0]


def intrude(first, second, stranger, vlan):
    group = random.getrandbits(64)
    first.send(first.payload(CONTRIBUTION, group, 0, 1))
    assert first.poll(group, 0) == WAITING
    for sender in stranger, second:
        for source in None, second.address:
            for tag in b"", struct.pack(">HH", 0x8100, vlan):
                stranger.send(sender.payload(CONTRIBUTION, group, 1, 666), source, tag)
    # So the engine has seen all that got through, and has it in a slot of the stranger's own vPod.
    assert stranger.poll(group, 1) == WAITING
    assert second.poll(group, 1) == MISSING
    second.send(second.payload(CONTRIBUTION, group, 1, 2))
    assert first.answer(group) == second.answer(group) == (RESULT, 3)
    assert stranger.poll(group, 1) == WAITING


def malform(stranger):
    chance = random.Random(1)
    for group in range(2000):
        kind = chance.choice([QUERY, CONTRIBUTION, POLL])
        stranger.send(mutated(stranger.payload(kind, group, 0, 5), chance))


def misanswer():
    """Plays an engine that repeats accelerator 0's frames as answers, broken and never a full result."""
    chance = random.Random(1)
    switch = open_socket("tray0-sw0", "swp1")
    for _ in range(100):
        while (frame := switch.recv(88))[:6] != ENGINE:
            pass
        for kind in range(OFFER, MISSING + 1):
            payload = frame[14:19] + struct.pack(">BHHHH", kind, 0, 40, 0xFFFF, 0) + frame[28:]
            switch.send(frame[6:12] + ENGINE + ETHERTYPE + sealed(mutated(payload, chance)))


def main():
    vpod, vlan, other_vpod = map(int, sys.argv[2:])
    stranger = Port(1, other_vpod)
    if sys.argv[1] == "malform":
        malform(stranger)
        misanswer()
    else:
        intrude(Port(0, vpod), Port(4, vpod), stranger, vlan)


main()
