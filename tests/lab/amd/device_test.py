# SPDX-License-Identifier: Apache-2.0
"""What the AMD back end leaves in the device, as the stand-in itself tells it."""

import errno
import shutil
import unittest
from pathlib import Path
from typing import Any

import standin as s
from harness import GUIDS, NodeTest, config, eventually, keys, pb, secret, set_cable, tpb


class AmdTest(NodeTest):
    hardware = s.AmdHardware(GUIDS, "driver_timeout_seconds: 600\n")
    device = hardware.devices[0]

    def expect(self, **lines: Any) -> None:
        state = self.device.state()
        self.assertEqual({name: state[name.replace("_", ".")] for name in lines},
                         {name: str(value) for name, value in lines.items()})

    def resets(self) -> int:
        return int(self.device.state()["resets"])

    def await_paths(self, *ports: int) -> None:
        eventually(lambda: self.device.paths(9) == [*ports], f"the paths to 9 take {ports}")

    def await_blocker(self, index: int, cause: str) -> Any:
        """With "", until there is none."""
        def matches() -> bool:
            actual = self.node.accelerators[index].blocker.cause
            return cause in actual if cause else not actual

        eventually(matches, f"accelerator {index} has the blocker '{cause}'")
        return self.node.accelerators[index].blocker

    def break_command(self, control: str, command: int) -> None:
        self.addCleanup(self.device.control, control, 0)
        self.device.control(control, command)


class Configuration(AmdTest):
    def test_the_phases_are_walked_to_a_working_vpod_and_back(self) -> None:
        self.expect(phase=s.PROVIDER, id=8, members="", address_1="02:55:00:40:00:08")
        self.node.configure(0, config(8, 7, [7, 8, 9, 10, 200]))
        self.expect(phase=s.SHOWTIME, id=8, members="7-10,200", local="8-9", enabled="7-10,200",
                    cipher=0, address_3="02:55:00:c0:00:08", peer_3_200="02:55:00:c0:00:c8")
        self.assertEqual(self.node.accelerators[0].ports[3].mac_address, 0x025500C00008)
        self.assertEqual((self.device.amdgpu / "vpod_active_accels").read_text(), "7 8 9 10 200\n")
        self.node.configure(0, config(8, 6, [8]))
        self.assertEqual((self.device.amdgpu / "vpod_id").read_text(), "6\n")
        self.assertEqual(self.node.accelerators[0].warning, "")
        self.node.configure(0, config(8))
        self.expect(phase=s.PROVIDER, members="")
        self.assertEqual((self.device.amdgpu / "vpod_id").read_text(), "0\n")
        self.assertIn("IDs below 256", self.node.attempt(0, config(8, 7, [8, 256])))

    def test_drains_and_exceptions_move_paths_without_a_reset(self) -> None:
        self.node.configure(0, config(8, 7, [8, 9, 10]))
        resets = self.resets()
        wanted = config(8, 7, [8, 9, 10], exceptions=[pb.PathException(peer_id=10, plane=192)])
        wanted.ports[0].drained = True
        self.node.configure(0, wanted)
        self.assertEqual(self.device.paths(9), [1, 1, 2, 3])
        self.assertEqual(self.device.paths(10), [1, 1, 2, 2])
        wanted = config(8, 7, [8, 9, 10])
        wanted.ports[2].drained = wanted.ports[3].drained = True
        self.node.configure(0, wanted)
        self.assertIn("still sends through station 1", self.node.accelerators[0].warning)
        self.assertEqual((self.device.paths(10), self.resets()), ([0, 1, 2, 3], resets))
        self.node.configure(0, config(8, 7, [8, 9]))
        self.assertEqual(self.resets(), resets + 1)

    def test_paths_follow_a_failure_and_its_repair(self) -> None:
        self.join()
        self.pull_cable(1)
        self.await_paths(0, 0, 2, 3)
        # With no port to move to, the firmware pauses the streams.
        self.device.control("time_out", 0)
        eventually(lambda: self.device.state()["paused.0"] == "0", "the streams are resumed")
        # The firmware moves streams off a port that has carrier, and the agent lets it.
        self.device.control("time_out", 2)
        set_cable(1, "up")
        self.await_paths(0, 1, 3, 3)
        self.node.start()
        self.join()
        self.assertEqual(self.device.paths(9), [0, 1, 3, 3])
        self.pull_cable(3)
        self.await_paths(0, 1, 2, 2)

    def test_a_key_is_rotated_live_and_never_sent_under_twice(self) -> None:
        def step(wanted: Any, key: int = 0, members: tuple[int, ...] = (8, 9)) -> Any:
            self.node.configure(0, config(8, 7, members, encryption=wanted), key)
            return self.node.held(0).encryption

        old, new, newer = (secret(key).hex() for key in (65, 66, 67))
        step(keys(65, 0, 0), 65)
        self.assertNotIn(self.device.state()["send"], ("", old))
        resets = self.resets()
        step(keys(65, 0, 65))
        step(keys(65, 66, 65), 66)
        self.expect(cipher=1, send=old, receive0=old, receive1=new)
        step(keys(65, 66, 66))
        step(keys(0, 66, 66))
        self.expect(send=new, receive0="", receive1=new, resets=resets)
        self.assertEqual(self.device.state()["send_slot"], "1")

        # The secret of a key that is half way is lost with the agent, so the key counts as missing.
        step(keys(67, 66, 66), 67)
        for record in Path(self.node.directory, "run").iterdir():
            self.assertNotIn(secret(67), record.read_bytes())
        self.node.start()
        self.assertEqual(self.node.held(0).encryption, keys(0, 66, 66))
        self.expect(send=new, receive0=newer)
        step(keys(0, 66, 66))
        self.expect(send=new, receive0="")

        self.assertEqual(step(keys(0, 66, 66), members=(8, 9, 10)), keys(0, 0, 0))
        self.assertNotIn(self.device.state()["send"], ("", new))

    def test_a_failure_leaves_the_old_paths_or_else_nothing(self) -> None:
        self.join()
        held, wanted = self.node.held(0), config(8, 7, [8, 9])
        wanted.ports[0].drained = True
        self.break_command("fail", s.SET_PATHS)
        self.assertIn("cannot set a station's paths", self.node.attempt(0, wanted))
        self.assertEqual(self.node.held(0), held)
        wanted = config(8, 7, [8, 9, 10])
        wanted.ports[0].drained = True
        self.device.control("fail", s.RESET)
        self.assertTrue(self.node.attempt(0, config(8, 7, [8, 9, 10])))
        self.assertEqual(self.node.held(0), held)
        self.device.control("fail", s.SET_PATHS)
        self.assertTrue(self.node.attempt(0, wanted))
        self.expect(phase=s.PROVIDER, members="")
        self.assertFalse(self.node.accelerators[0].HasField("config"))

    def test_amdgpu_must_drop_a_member_and_is_asked_again_to_add_one(self) -> None:
        self.join()
        held = self.node.held(0)
        self.break_command("fail", s.AMDGPU_WRITES)
        self.assertIn("cannot write", self.node.attempt(0, config(8)))
        self.assertEqual(self.node.held(0), held)
        self.node.configure(0, config(8, 7, [8, 9, 10]))
        self.assertIn("amdgpu does not take", self.node.accelerators[0].blocker.cause)
        self.device.control("fail", 0)
        self.node.configure(1, config(9, 7, [8, 9, 10]))
        self.await_blocker(0, "")

    def test_a_gpu_is_blocked_until_amdgpu_has_activated_it(self) -> None:
        other = self.hardware.devices[1]
        self.node.configure(0, config(8, 7, [8, 9]))
        self.assertEqual(self.await_blocker(0, "until accelerator 9 has the same").next_step, "")
        self.node.configure(1, config(9, 7, [8, 9]))
        self.await_blocker(0, "")

        self.node.configure(1, config(9))
        self.await_blocker(1, "still a peer of accelerator 8")
        self.addCleanup(other.control, "ppod", 9)
        other.control("ppod", s.NO_PPOD)
        self.node.configure(0, config(8, 7, [8]))
        self.assertIn("give every GPU", self.await_blocker(0, "is in no pPod").next_step)
        other.control("ppod", 9)
        self.await_blocker(0, "")
        self.assertEqual((self.device.amdgpu / "accel_state").read_text(), "active\n")

    def test_a_ping_that_hangs_holds_up_no_new_session(self) -> None:
        self.join()
        self.break_command("hang", s.EVERY_IOCTL)
        paths = tpb.AcceleratorPaths(accelerator_id=8, paths=[tpb.ProbedPath(peer_id=9)])
        eventually(lambda: self.node.requests, "the agent opens its stream of counters")
        self.node.requests.put(tpb.NodeRequest(
            task=tpb.Task(id=1, vpod_id=7, probe=tpb.ProbeTask(count=1, accelerators=[paths]))))
        eventually(self.device.has_hung, "the call hangs")
        hello = self.node.hello
        self.node.orders.put(None)
        eventually(lambda: self.node.hello is not hello, "the agent is back")

    def test_another_managers_unfinished_work_gets_a_warning(self) -> None:
        def warns(text: str) -> None:
            eventually(lambda: text in self.node.accelerators[0].warning, text)

        self.device.write(s.RESET)
        self.device.write(s.SET_MODES, {4: 1, 5: 0, 6: 1, 9: 0})
        self.device.write(s.SET_ID, {5: 8})
        self.device.write(s.SET_MEMBERS, {4: s.pack({1: 32, 2: s.mask([8, 9]), 3: s.mask([8])})})
        warns("carries no traffic")
        for phase in (s.TENANT, s.SHOWTIME):
            self.assertEqual(self.device.write(s.SET_PHASE, {9: phase}), 0)
        warns("not enabled")

    def test_the_record_counts_only_while_the_device_reads_back_the_same(self) -> None:
        self.join()
        self.assertEqual(self.device.write(s.RESET), 0)
        eventually(lambda: not self.node.accelerators[0].HasField("config"), "the reset is seen")
        self.join()
        self.node.stop()
        # All is as it was, but for the peers' addresses.
        self.device.write(s.RESET)
        for port in range(4):
            address = bytes([2, 0x55, 0, 64 * port, 0, 8])
            self.assertEqual(self.device.write(s.SET_ADDRESS, {20: port, 29: 1, 30: address}), 0)
        self.device.configure(8, 7, [8, 9], reset=False)
        before = self.hardware.writes()
        self.node.start()
        self.assertEqual([self.node.held(i).term for i in (0, 1)], [0, 5])
        self.assertEqual((self.node.held(0).vpod_id, self.hardware.writes()), (7, before))

    def test_programs_on_the_gpu_make_it_busy(self) -> None:
        self.join()
        self.assertEqual(self.node.accelerators[0].open_windows, 0)
        process = Path("/run/amd-class/kfd/kfd/proc/100")
        process.mkdir()
        self.addCleanup(shutil.rmtree, process)
        (process / "vram_1").write_text("4096\n")
        eventually(lambda: self.node.accelerators[0].open_windows == 1, "the program is seen")
        self.assertEqual(self.node.accelerators[1].open_windows, 0)

    def test_a_write_that_hangs_holds_up_no_other_accelerator(self) -> None:
        self.break_command("hang", s.SET_ENABLED)
        wanted = config(8, 7, [8, 9])
        self.node.send(0, wanted)
        eventually(self.device.has_hung, "the call hangs")
        self.node.configure(1, config(9, 7, [8, 9]))
        self.assertNotIn(wanted.generation, self.node.refusals)
        self.device.control("hang", 0)
        self.assertEqual(self.node.answer(0, wanted), "")

    def test_the_stand_in_refuses_what_the_driver_is_said_to(self) -> None:
        self.node.stop()
        self.addCleanup(self.node.start)
        write, enable = self.device.write, {38: 32, 37: s.mask([9])}
        self.assertEqual(write(s.SET_ENABLED, enable), errno.EBUSY)
        self.assertEqual(write(s.SET_PHASE, {9: s.SHOWTIME}), errno.ERANGE)
        self.assertEqual(write(s.SET_ADDRESS, {20: 0, 29: 2, 30: bytes(6)}), errno.EINVAL)
        self.assertEqual(write(s.SET_PHASE, {9: s.TENANT}), 0)
        self.assertEqual(write(s.SET_ENABLED, enable), errno.EINVAL)
        self.assertEqual(write(s.DROP_KEY, {44: 0}), errno.ENODEV)
        self.assertEqual(write(s.SET_PATHS), errno.EBUSY)
        self.assertEqual(write(s.SET_PHASE, {9: s.SHOWTIME}), 0)
        for command in (s.SET_ID, s.SET_MEMBERS, s.SET_MODES, s.SET_ADDRESS, s.SET_PEERS,
                        s.SET_ENABLED, s.SET_CIPHER):
            self.assertEqual(write(command), errno.EBUSY, command)


class Timeout(AmdTest):
    hardware = s.AmdHardware(GUIDS, "driver_timeout_seconds: 4\n")

    def test_a_hung_accelerator_is_withdrawn_and_its_write_goes_no_further(self) -> None:
        self.break_command("hang", s.SET_ENABLED)
        self.assertIn("hung in the driver", self.node.attempt(0, config(8, 7, [8, 9])))
        eventually(lambda: 0 not in self.node.accelerators, "it is withdrawn")
        self.assertIn("hung in the driver", self.node.attempt(0, config(8)))
        self.node.configure(1, config(9, 7, [8, 9]))
        self.device.control("hang", 0)
        eventually(lambda: 0 in self.node.accelerators, "it is reported again")
        self.expect(phase=s.TENANT)
        self.assertEqual(self.node.held(0).term, 0)
        self.join()


class GlobalLock(AmdTest):
    """For a stand-in that runs its commands under the global generic netlink lock."""

    hardware = Timeout.hardware

    def test_all_are_withdrawn_and_come_back_as_they_were(self) -> None:
        self.join()
        hello, held, before = self.node.hello, self.node.held(1), self.hardware.writes()
        self.break_command("hang", s.EVERY_CALL)
        eventually(lambda: not self.node.accelerators, "both are withdrawn")
        self.assertIn("hung in the driver", self.node.attempt(1, config(9)))
        self.device.control("hang", 0)
        eventually(lambda: len(self.node.accelerators) == 2, "both are reported again")
        self.assertEqual((self.node.held(1), self.hardware.writes()), (held, before))
        self.assertIs(self.node.hello, hello, "the session has lasted")


if __name__ == "__main__":
    unittest.main()
