# SPDX-License-Identifier: Apache-2.0
"""The torch.distributed back end "ualink". PyTorch finds it by the package's entry point."""

import torch.distributed as dist

from .process_group import ProcessGroup

__all__ = ["ProcessGroup", "register"]


def register() -> None:
    dist.Backend.register_backend("ualink", ProcessGroup, devices=["cpu"])
