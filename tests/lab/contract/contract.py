# SPDX-License-Identifier: Apache-2.0
"""What node.proto asks of every back end. It names none: see backends.py."""

from collections.abc import Callable
from typing import Any

from harness import (GUIDS, PORTS, NodeTest, bitmap, config, eventually, keys, pb, secret,
                     set_cable)


class Contract(NodeTest):
    def answered(self, own: int, vpod: int, peer: int) -> list[int]:
        result = self.node.probe(own, vpod, peer)
        return [path.answered for probed in result.probed for path in probed.paths]

    def test_a_new_node_describes_itself(self) -> None:
        hello = self.first_hello
        self.assertEqual([(one.index, one.guid) for one in hello.accelerators], [*enumerate(GUIDS)])
        self.assertLessEqual(set(hello.capabilities),
                             {"lldp", "live-members", "live-paths", "live-drains", "encryption",
                              "udp"})
        self.assertTrue(hello.versions.get("driver") or hello.versions.get("firmware"))
        for one in hello.accelerators:
            self.assertFalse(one.HasField("config"))
            self.assertEqual(one.memory_bytes, 432 * 10**9)
            self.assertEqual([(port.index, port.station) for port in one.ports],
                             [(0, 0), (1, 0), (2, 1), (3, 1)])
        ports = [port for one in hello.accelerators for port in one.ports]
        self.assertEqual(len({port.name for port in ports}), 2 * PORTS)
        if "lldp" not in hello.capabilities:
            self.assertEqual(len({port.mac_address for port in ports} - {0}), 2 * PORTS)

    def test_all_of_a_configuration_is_reported(self) -> None:
        wanted = config(8, 70_000, [3, 8, 255], note=bytes(range(256)),
                        exceptions=[pb.PathException(peer_id=255, plane=64)])
        wanted.ports[0].weight = 255
        wanted.ports[2].drained = True
        wanted.ports[3].ClearField("plane")
        before = self.hardware.writes()
        self.node.configure(0, wanted)
        self.assertEqual(self.node.held(0), wanted)
        self.assertEqual(self.node.held(1).vpod_id, 0)
        self.assertGreater(self.hardware.writes(), before)

    def test_a_bad_configuration_is_refused_whole(self) -> None:
        mistakes: dict[str, Callable[[Any], Any]] = {
            "an older term": lambda c: setattr(c, "term", 4),
            "an ID past 1023": lambda c: setattr(c, "accelerator_id", 65536 + 8),
            "not its own member": lambda c: setattr(c, "members", bitmap([9])),
            "members without a vPod": lambda c: setattr(c, "vpod_id", 0),
            "long members": lambda c: setattr(c, "members", bitmap([8]) + b"\1"),
            "a long note": lambda c: setattr(c, "note", bytes(4096)),
            "a plane twice": lambda c: setattr(c.ports[1], "plane", 0),
            "a plane past 65534": lambda c: setattr(c.ports[1], "plane", 65535),
            "a weight past 255": lambda c: setattr(c.ports[1], "weight", 256),
            "too many ports": lambda c: c.ports.add(plane=1, weight=1),
            "a peer past 1023": lambda c: c.exceptions.add(peer_id=1024),
        }
        self.join()
        held, before = self.node.held(0), self.hardware.writes()
        for name, spoil in mistakes.items():
            wanted = config(8, 7, [8, 10])
            spoil(wanted)
            with self.subTest(name):
                self.assertTrue(self.node.attempt(0, wanted))
        self.assertTrue(self.node.attempt(0, config(8), guid="0x00000000000000ff"))
        self.assertEqual((self.node.held(0), self.hardware.writes()), (held, before))

    def test_configurations_take_effect_in_order(self) -> None:
        steps = [config(8, 7, [8, 9]), config(8), config(8, 6, [8]), config(8, 6, [8, 10])]
        for step in steps:
            self.node.send(0, step)
        self.assertEqual(self.node.answer(0, steps[-1]), "")
        self.node.configure(1, config(9))
        self.assertEqual(self.node.held(0), steps[-1])

    def test_carrier_is_followed(self) -> None:
        self.pull_cable(2)
        self.node.await_carrier(True, True, False, True)
        set_cable(2, "up")
        self.node.await_carrier(True, True, True, True)
        eventually(lambda: {port.speed_mbps for port in self.node.accelerators[0].ports} == {10**4},
                   "each port has its speed")

    def test_a_restart_writes_nothing_and_forgets_nothing(self) -> None:
        self.join()
        wanted = config(8, 7, [8, 9])
        wanted.ports[1].drained = True
        self.node.configure(0, wanted)
        before = self.hardware.writes()
        self.node.start()
        self.assertEqual(self.node.hello.accelerators[0].config, wanted)
        self.assertTrue(self.node.attempt(0, config(8, term=4)))
        eventually(lambda: self.answered(9, 7, 8) == [3] * PORTS, "probes are answered")
        self.assertEqual(self.hardware.writes(), before)

    def test_only_members_answer_probes_and_the_frames_are_counted(self) -> None:
        self.join()
        eventually(lambda: (0, 3) in self.node.counters, "counters arrive")
        before = self.node.counters[0, 3]
        eventually(lambda: self.answered(8, 7, 9) == [3] * PORTS, "probes are answered")
        eventually(lambda: self.node.counters[0, 3].rx_frames >= before.rx_frames + 3
                   and self.node.counters[0, 3].tx_bytes >= before.tx_bytes + 3 * 40,
                   "counters rise")
        self.node.configure(1, config(9))
        self.assertEqual(self.answered(8, 7, 9), [0] * PORTS)

    def test_udp_is_applied_or_refused_as_the_capability_says(self) -> None:
        self.join()
        self.assertTrue(self.node.attempt(0, config(8, 7, [8, 9], encapsulation=2)))
        for encapsulation in pb.ENCAPSULATION_UDP, pb.ENCAPSULATION_RAW:
            wanted = config(8, 7, [8, 9], encapsulation=encapsulation)
            if encapsulation == pb.ENCAPSULATION_UDP and "udp" not in self.node.hello.capabilities:
                self.assertIn("encapsulation", self.node.attempt(0, wanted))
                continue
            self.node.configure(0, wanted)
            self.assertEqual(self.node.held(0), wanted)
            eventually(lambda: self.answered(8, 7, 9) == [3] * PORTS, "probes are answered")

    def test_keys_come_and_go_by_their_ids(self) -> None:
        if "encryption" not in self.node.hello.capabilities:
            self.skipTest("it does not offer encryption")

        def step(wanted: Any, key: int = 0, vpod: int = 7) -> Any:
            self.node.configure(0, config(8, vpod, [8, 9], encryption=wanted), key)
            self.assertTrue(self.node.held(0).HasField("encryption"))
            return self.node.held(0).encryption

        self.assertEqual(step(keys(65, 0, 65)), keys(0, 0, 0), "a key without its secret")
        self.assertEqual(step(keys(66, 0, 0), key=66), keys(66, 0, 0))
        self.assertEqual(step(keys(66, 0, 66)), keys(66, 0, 66))
        self.assertEqual(step(keys(66, 67, 66), key=67), keys(66, 67, 66))
        self.assertEqual(step(keys(66, 67, 67)), keys(66, 67, 67))
        self.node.start()
        self.assertEqual(self.node.held(0).encryption, keys(66, 67, 67))
        self.assertEqual(step(keys(0, 67, 67)), keys(0, 67, 67))
        self.assertNotIn(secret(67), self.node.accelerators[0].SerializeToString())
        self.assertNotIn(secret(67).decode(), self.node.log())
        self.node.configure(0, config(8))
        self.assertEqual(step(keys(0, 67, 67), vpod=6), keys(0, 0, 0), "another vPod's key")

    def test_an_observer_reports_another_managers_work_and_writes_nothing(self) -> None:
        self.join()
        self.observe()
        self.hardware.configure_as_another_manager(20, 33, [20, 21])
        before = self.hardware.writes()
        eventually(lambda: self.node.held(0).vpod_id == 33, "the other manager's vPod is reported")
        self.assertEqual(self.node.held(0).accelerator_id, 20)
        self.assertEqual(self.node.held(0).members, bitmap([20, 21]))
        self.assertIn("only observes", self.node.attempt(1, config(9)))
        self.assertIn("only observes", self.node.probe(9, 7, 8).error)
        self.pull_cable(0)
        self.node.await_carrier(False, True, True, True)
        eventually(lambda: (1, 3) in self.node.counters, "counters arrive")
        self.assertEqual(self.node.held(1).vpod_id, 7)
        self.assertEqual(self.hardware.writes(), before)
