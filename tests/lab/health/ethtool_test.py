# SPDX-License-Identifier: Apache-2.0
"""Fills a module's memory with random readings, which ethtool and the agent then both decode."""

import os
import random
import re
import subprocess
import unittest
from pathlib import Path
from typing import Any

from harness import GUIDS, Node, eventually

# Where each half of the memory begins in the stand-in, less the offset that it has in the module.
SECOND_ADDRESS, PAGE_0, PAGE_1 = 128, 128, 256


class OneCard:
    launcher: list[str] = []
    settings = (f"lldpd_socket: {os.getcwd()}/lldpd.socket\n"
                f"accelerators: [{{guid: {GUIDS[0]}, ports: [optics0, plain]}}]\n")


class HealthNode(Node):
    ports: Any = None

    def _take_report(self, report: Any) -> None:
        for sample in report.samples.accelerators:
            if sample.HasField("health"):
                self.ports = sample.port_health


class Transceivers(unittest.TestCase):
    def setUp(self) -> None:
        self.node = HealthNode(OneCard())  # type: ignore[arg-type]
        self.addCleanup(self.node.close)
        self.random = random.Random(1)

    def plug(self, fields: dict[int, int]) -> tuple[Any, str]:
        """What the agent reports, and what ethtool prints. Every other byte is a random letter."""
        memory = bytearray(self.random.choices(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ", k=20 * 128))
        for offset, value in fields.items():
            memory[offset] = value
        Path("/sys/kernel/debug/optics_standin").write_bytes(memory)
        self.node.start()
        eventually(lambda: self.node.ports, "the agent reports its ports' health")
        printed = subprocess.check_output(["ethtool", "-m", "optics0"], text=True)
        return self.node.ports[0], printed

    def check(self, fields: dict[int, int], received: str, sent: str) -> None:
        port, printed = self.plug(fields)

        def values(label: str, pattern: str) -> list[str]:
            found = re.findall(rf"^\s*{label}\s*: {pattern}", printed, re.MULTILINE)
            self.assertTrue(found, f"no {label} in {printed}")
            return found

        self.assertEqual([port.serial], values("Vendor SN", r"(\w+)"))
        self.assertEqual([port.part_number], values("Vendor PN", r"(\w+)"))
        degrees = values("Module temperature", r"(\S+) degrees C")[0]
        self.assertAlmostEqual(port.temperature_c, float(degrees), delta=0.011)
        for ours, label in ((port.rx_power_dbm, received), (port.tx_power_dbm, sent)):
            weakest = min(map(float, values(label, r"\S+ mW / (\S+) dBm")))
            self.assertAlmostEqual(ours, weakest, delta=0.011)

    def test_sfp_below_freezing(self) -> None:
        self.check({0: 0x03, 1: 0x04, 92: 0x68, SECOND_ADDRESS + 96: 0xF6},
                   "Receiver signal average optical power", "Laser output power")

    def test_qsfp(self) -> None:
        self.check({0: 0x11, 2: 0, PAGE_0 + 147: 0, PAGE_0 + 220: 0x0C},
                   r"Rcvr signal avg optical power ?\(Channel \d\)",
                   r"Transmit avg optical power \(Channel \d\)")

    def test_cmis(self) -> None:
        self.check({0: 0x18, 2: 0, 85: 2, PAGE_0 + 210: 0, PAGE_1 + 142: 0, PAGE_1 + 159: 3,
                    PAGE_1 + 160: 7},
                   r"Rcvr signal avg optical power \(Channel \d\)",
                   r"Transmit avg optical power \(Channel \d\)")

    def test_a_copper_cable_has_no_light_and_veth_has_nothing(self) -> None:
        port, printed = self.plug({0: 0x11, 2: 4, 22: 0, 23: 0, PAGE_0 + 147: 0xA0})
        self.assertIn(port.serial, printed)
        self.assertEqual([field.name for field, _ in port.ListFields()],
                         ["serial", "part_number", "corrected_blocks", "uncorrectable_blocks"])
        counts = subprocess.check_output(["ethtool", "-I", "--show-fec", "optics0"], text=True)
        self.assertRegex(counts, rf"corrected_blocks: {port.corrected_blocks}\b")
        self.assertRegex(counts, rf"uncorrectable_blocks: {port.uncorrectable_blocks}\b")
        self.assertEqual(self.node.ports[1].ListFields(), [])


if __name__ == "__main__":
    unittest.main()
