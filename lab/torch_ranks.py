# SPDX-License-Identifier: Apache-2.0
"""Runs PyTorch's ranks on the lab's nodes, with the environment that torchrun would give them.

They are forks of this process, because importing PyTorch is slow in emulation.
"""

import ctypes
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from typing import TypeVar

import torch

Result = TypeVar("Result")
CLONE_NEWNET = 0x40000000

torch.set_num_threads(1)


def _address_of(node: str) -> str:
    command = ["ip", "-n", node, "-4", "-brief", "address", "show", "mgmt0"]
    return subprocess.check_output(command, text=True).split()[2].split("/")[0]


def _be_rank(
    nodes: Sequence[str], rank: int, master: str, work: Callable[[], object], pipe: Connection
) -> None:
    with open(f"/run/netns/{nodes[rank]}") as namespace:
        if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET) != 0:
            raise OSError(ctypes.get_errno(), f"cannot enter {nodes[rank]}")
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "mgmt0")
    os.environ.update(
        RANK=str(rank),
        WORLD_SIZE=str(len(nodes)),
        LOCAL_RANK=str(nodes[:rank].count(nodes[rank])),
        MASTER_ADDR=master,
        MASTER_PORT="29500",
    )
    pipe.send(work())


def run_ranks(nodes: Sequence[str], work: Callable[[], Result]) -> list[Result | None]:
    """What `work` returns at each rank, or None where it raised or died."""
    context, master = multiprocessing.get_context("fork"), _address_of(nodes[0])
    ranks = []
    for rank in range(len(nodes)):
        reader, writer = context.Pipe(duplex=False)
        process = context.Process(target=_be_rank, args=(nodes, rank, master, work, writer))
        process.start()
        writer.close()
        ranks.append((process, reader))
    results: list[Result | None] = []
    for process, reader in ranks:
        try:
            results.append(reader.recv())
        except EOFError:
            results.append(None)
        process.join()
        if process.exitcode != 0:
            print(f"rank {len(results) - 1} ended with {process.exitcode}", file=sys.stderr)
    return results
