# SPDX-License-Identifier: Apache-2.0
"""The stand-in's controls, and a second client of it that plays another manager."""

import os
import socket
import struct
from pathlib import Path

# As in daemon/node/amd/ifoe_abi.h.
SET_ID, SET_MEMBERS, SET_MODES, SET_PHASE, SET_ENABLED, RESET = 4, 5, 6, 9, 10, 11
SET_ADDRESS, SET_PEERS, SET_PATHS, SET_CIPHER, DROP_KEY = 18, 19, 21, 23, 25
PROVIDER, TENANT, SHOWTIME = 1, 2, 3
EVERY_IOCTL, AMDGPU_WRITES, EVERY_CALL = 253, 254, 255
NO_PPOD = 256

Attributes = dict[int, int | bytes]


def pack(attributes: Attributes) -> bytes:
    packed = b""
    for kind, value in attributes.items():
        data = struct.pack("I", value) if isinstance(value, int) else value
        packed += struct.pack("HH", 4 + len(data), kind) + data + bytes(-len(data) % 4)
    return packed


def request(family: int, command: int, attributes: Attributes) -> bytes:
    """The first answer: a reply, or else the acknowledgement."""
    body = struct.pack("BBH", command, 1, 0) + pack(attributes)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 16) as generic:
        generic.send(struct.pack("IHHII", 16 + len(body), family, 5, 1, 0) + body)
        return generic.recv(65536)


def family_id() -> int:
    reply = request(16, 3, {2: b"ifoe-cfg\0"})
    return struct.unpack_from("H", reply, reply.index(struct.pack("HH", 6, 1), 20) + 4)[0]


def mask(ids: list[int]) -> bytes:
    return sum(1 << n for n in ids).to_bytes(32, "little")


class Device:
    def __init__(self, number: int) -> None:
        self.number = number
        self.address = f"0000:0{number + 1}:00.1"
        self.controls = Path("/sys/kernel/debug/ifoe_standin", self.address)
        self.amdgpu = Path("/sys/kernel/ifoe_standin", self.address[:-1] + "0", "ualink")

    def state(self) -> dict[str, str]:
        return dict(line.split("=") for line in (self.controls / "state").read_text().split())

    def paths(self, peer: int) -> list[int]:
        return [int(port) for name, port in self.state().items()
                if name.startswith("path.") and name.endswith(f".{peer}")]

    def control(self, name: str, value: int) -> None:
        (self.controls / name).write_text(str(value))

    def has_hung(self) -> bool:
        return (self.controls / "hung").read_text() != "0\n"

    def write(self, command: int, attributes: Attributes | None = None) -> int:
        """Gives the errno."""
        answer = request(family_id(), command, {2: self.number, **(attributes or {})})
        return -struct.unpack_from("i", answer, 16)[0]

    def configure(self, own: int, vpod: int, members: list[int], reset: bool = True) -> None:
        steps: list[tuple[int, Attributes]] = [
            (RESET, {}), (SET_MODES, {4: 1, 5: 0, 6: 1, 9: 0}), (SET_ID, {5: own}),
            (SET_MEMBERS, {4: pack({1: 32, 2: mask(members), 3: mask([own])})}),
            (SET_PHASE, {9: TENANT}), (SET_ENABLED, {38: 32, 37: mask(members)}),
            (SET_PHASE, {9: SHOWTIME})]
        for command, attributes in steps if reset else steps[1:]:
            assert self.write(command, attributes) == 0, command
        self.control("ppod", own)
        for name, text in (("vpod_id", vpod), ("vpod_size", len(members)),
                           ("vpod_active_accels", " ".join(map(str, members))), ("commit", "true")):
            (self.amdgpu / "config" / name).write_text(str(text))


class AmdHardware:
    launcher = [os.path.join(os.path.dirname(__file__), "on-amd-host")]

    def __init__(self, guids: list[str], settings: str = "driver_timeout_seconds: 60\n") -> None:
        self.devices = [Device(number) for number in range(len(guids))]
        self.settings = f"backend: amd\n{settings}accelerators:\n" + "".join(
            f"- {{guid: {guid}, memory: 432GB, pci_address: {device.address}}}\n"
            for guid, device in zip(guids, self.devices))

    def writes(self) -> int:
        return sum(int(device.state()["writes"]) for device in self.devices)

    def configure_as_another_manager(self, own: int, vpod: int, members: list[int]) -> None:
        self.devices[0].configure(own, vpod, members)
