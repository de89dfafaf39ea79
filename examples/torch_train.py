# SPDX-License-Identifier: Apache-2.0
"""Trains a small model with DistributedDataParallel. Only the back end's name is UALink's.

torchrun --nproc-per-node 4 examples/torch_train.py
"""

from collections.abc import Iterator

import torch
import torch.distributed as dist
from torch import nn


def train(backend: str, steps: int) -> Iterator[float]:
    """Gives each step's loss, as the mean over the ranks."""
    dist.init_process_group(backend)
    # Each rank has its own data. DistributedDataParallel gives all the first rank's weights.
    torch.manual_seed(dist.get_rank())
    layers = nn.Linear(16, 256), nn.Tanh(), nn.Linear(256, 128), nn.Tanh(), nn.Linear(128, 1)
    model = nn.parallel.DistributedDataParallel(nn.Sequential(*layers))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.02)
    for _ in range(steps):
        inputs = torch.randn(16, 16)
        loss = nn.functional.mse_loss(model(inputs), inputs.sum(1, keepdim=True) / 2)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total = loss.detach()
        dist.all_reduce(total)
        yield total.item() / dist.get_world_size()
    dist.destroy_process_group()


if __name__ == "__main__":
    for step, mean_loss in enumerate(train("ualink", 20)):
        if dist.get_rank() == 0:
            print(f"step {step}: loss {mean_loss:.6f}")
