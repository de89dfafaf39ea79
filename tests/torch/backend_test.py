# SPDX-License-Identifier: Apache-2.0
"""The PyTorch back end in the lab's small rack. Nothing here imports it: PyTorch must find it."""

import json
import os
import signal
import subprocess
import unittest
from pathlib import Path

import operations
import torch
import torch._dynamo  # The optimizers import it, and would do so in each rank.
import torch.distributed as dist
from torch_ranks import run_ranks
from torch_train import train

NODES = ["node0", "node0", "node1", "node1"]
STEPS = 12


def run(command):
    return subprocess.check_output(command.split(), text=True)


def setUpModule():
    # The longest timeout, so that a busy machine is no dead peer.
    Path("/sys/module/ualink_eth/parameters/timeout_ms").write_text("30000")
    run("ualctl vpod create job --accels 0,1,4,5 --timeout 120")


def counter(name):
    return json.loads(run("ualcfg -n node0 show 0"))["counters"][name]


class Operations(unittest.TestCase):
    def test_every_call(self):
        def work():
            dist.init_process_group("ualink")
            for function in operations.CHECKS:
                function(dist.get_rank())
            dist.destroy_process_group()
            return len(operations.CHECKS)

        self.assertEqual(run_ranks(NODES, work), [len(operations.CHECKS)] * 4)

    def test_bad_settings_are_named(self):
        def error_with(**settings):
            os.environ.update(settings)
            with self.assertRaises(RuntimeError) as raised:
                dist.init_process_group("ualink")
            return str(raised.exception)

        [text] = run_ranks(["node0"], lambda: error_with(UALINK_ACCEL="2"))
        self.assertIn('UALINK_ACCEL is "2"; in a vPod here: 0, 1, 4, 5', text)
        [text] = run_ranks(["node0"], lambda: error_with(UALINK_REDUCE="gpu"))
        self.assertIn("choose auto, switch or hosts", text)


class Training(unittest.TestCase):
    def losses(self, work):
        ranks = run_ranks(NODES, work)
        self.assertEqual(len(ranks[0]), STEPS)
        self.assertEqual(ranks, [ranks[0]] * 4)
        return ranks[0]

    def test_losses_match_gloos_and_repeat_exactly_through_a_tray_failure(self):
        def through_a_failure():
            losses = []
            for loss in train("ualink", STEPS):
                losses.append(loss)
                # The others go on meanwhile, and only lost frames tell anyone of it.
                if dist.get_rank() == 3 and len(losses) == STEPS // 3:
                    run("uallab fail tray tray1 --silent")
            return losses

        on_gloo = self.losses(lambda: list(train("gloo", STEPS)))
        sent = counter("tx_bytes")
        undisturbed = self.losses(lambda: list(train("ualink", STEPS)))
        self.assertGreater(counter("tx_bytes") - sent, STEPS * 100_000)
        resent = counter("tx_retransmits")
        self.addCleanup(run, "ualctl status --wait --expect-links 48 --timeout 300")
        self.addCleanup(run, "uallab restore all")
        disturbed = self.losses(through_a_failure)
        self.assertGreater(counter("tx_retransmits"), resent)

        print(f"\nGloo:   {on_gloo}\nUALink: {disturbed}")
        self.assertEqual(disturbed, undisturbed)
        torch.testing.assert_close(disturbed, on_gloo, rtol=1e-5, atol=0)
        self.assertLess(disturbed[-1], disturbed[0] / 2)

    def test_losses_are_the_same_when_the_switches_reduce(self):
        def in_the_switches():
            os.environ["UALINK_REDUCE"] = "switch"
            return list(train("ualink", STEPS))

        on_hosts = self.losses(lambda: list(train("ualink", STEPS)))
        self.addCleanup(run, "ualctl vpod set job --no-reduce --timeout 120")
        run("ualctl vpod set job --reduce --timeout 120")
        self.assertEqual(self.losses(in_the_switches), on_hosts)
        self.assertGreater(counter("reduced_bytes"), STEPS * 100_000)


class DeadRank(unittest.TestCase):
    def test_it_raises_in_a_backward_pass_a_collective_and_a_receive(self):
        def work():
            dist.init_process_group("ualink")
            rank, second, third = dist.get_rank(), dist.new_group(), dist.new_group()
            survivors = dist.new_group([0, 1, 3])
            model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2))
            loss = model(torch.ones(2)).sum()
            dist.barrier()
            if rank == 2:
                os.kill(os.getpid(), signal.SIGKILL)
            with self.assertRaises(RuntimeError) as raised:
                if rank == 0:
                    loss.backward()
                elif rank == 1:
                    dist.all_reduce(torch.ones(1), group=second)
                else:
                    dist.recv(torch.ones(1), 2, group=third)
            # A rank that ended now might be blamed in place of the dead one.
            dist.barrier(survivors)
            return str(raised.exception)

        errors = run_ranks(NODES, work)
        self.assertIsNone(errors.pop(2))
        for error in errors:
            self.assertIn("rank 2 on accelerator 4: it has ended", error)


if __name__ == "__main__":
    unittest.main(warnings="ignore")
