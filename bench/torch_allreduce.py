# SPDX-License-Identifier: Apache-2.0
"""Usage, from measure-collectives: torch_allreduce.py RUNS SECONDS ROW...

Times dist.all_reduce of floats on four nodes, on the back ends ualink and gloo in turn.
"""

import sys
import time

import torch
import torch.distributed as dist
from torch_ranks import run_ranks

RANKS = 4
# Bytes, the unit, and how many of it make a second.
ROWS = {
    "torch_allreduce_small": (1 << 10, "us", 1e6),
    "torch_allreduce_large": (16 << 20, "ms", 1e3),
}


def time_calls(group: dist.ProcessGroup, size: int, calls: int) -> float:
    """The slowest rank's seconds for each call."""
    # Each call multiplies the sum by the ranks, and so zeros are all that stay finite.
    tensor = torch.zeros(size // 4)
    dist.barrier(group)
    began = time.perf_counter()
    for _ in range(calls):
        dist.all_reduce(tensor, group=group)
    seconds = torch.tensor((time.perf_counter() - began) / calls)
    dist.all_reduce(seconds, dist.ReduceOp.MAX, group)
    return float(seconds)


def measure(group: dist.ProcessGroup, size: int, seconds: float) -> float:
    ones = torch.ones(size // 4)
    dist.all_reduce(ones, group=group)
    if not ones.eq(RANKS).all():
        raise AssertionError("the sum is wrong")
    calls = 1
    while (each := time_calls(group, size, calls)) * calls < seconds / 2:
        calls = min(10 * calls, int(seconds / each) + 1)
    return each


def run_rank() -> list[str]:
    runs, seconds, names = int(sys.argv[1]), float(sys.argv[2]), sys.argv[3:]
    dist.init_process_group("ualink")
    sides = {"ours": dist.group.WORLD, "peer": dist.new_group(backend="gloo")}
    samples = []
    for name in names:
        size, unit, scale = ROWS[name]
        for side, group in [*sides.items()] * runs:
            samples.append(f"{name} {unit} {side} {measure(group, size, seconds) * scale}")
    dist.destroy_process_group()
    return samples


if __name__ == "__main__":
    lines = run_ranks([f"node{rank}" for rank in range(RANKS)], run_rank)[0]
    if lines is None:
        sys.exit("bench: a rank failed")
    print(*lines, sep="\n")
