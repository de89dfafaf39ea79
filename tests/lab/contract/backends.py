# SPDX-License-Identifier: Apache-2.0
"""Runs the contract on each back end. A new one needs a class of each kind here."""

import json
import os
import subprocess
import unittest

import contract
from harness import GUIDS
from standin import AmdHardware


class UalinkHardware:
    launcher: list[str] = []
    settings = f"lldpd_socket: {os.getcwd()}/lldpd.socket\naccelerators:\n" + "".join(
        f"- {{guid: {guid}, memory: 432GB, ports_per_station: 2,"
        f" ports: [a{i}p0, a{i}p1, a{i}p2, a{i}p3]}}\n" for i, guid in enumerate(GUIDS))

    def writes(self) -> int:
        shown = json.loads(subprocess.check_output(["ualcfg", "show"]))
        return sum(one["config_writes"] for one in shown)

    def configure_as_another_manager(self, own: int, vpod: int, members: list[int]) -> None:
        subprocess.run(["ualcfg", "set", GUIDS[0], "--id", str(own), "--vpod", str(vpod),
                        "--members", ",".join(map(str, members))], check=True)


class Ualink(contract.Contract):
    hardware = UalinkHardware()


class Amd(contract.Contract):
    hardware = AmdHardware(GUIDS)


if __name__ == "__main__":
    unittest.main()
