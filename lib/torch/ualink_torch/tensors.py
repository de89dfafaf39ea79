# SPDX-License-Identifier: Apache-2.0
"""Tensors as the plain memory that libualink takes."""

import torch
from torch import Tensor


def plain(tensor: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    """The tensor itself if its memory has its elements in order, and otherwise such a copy."""
    if not tensor.is_cpu or tensor.layout is not torch.strided:
        raise ValueError(f"ualink takes dense CPU tensors, not {tensor.layout} on {tensor.device}")
    if dtype is not None and dtype is not tensor.dtype:
        tensor = tensor.detach().to(dtype)
    if tensor.is_contiguous() and not tensor.is_conj() and not tensor.is_neg():
        return tensor
    return tensor.detach().resolve_conj().resolve_neg().contiguous()


def write_back(tensor: Tensor, memory: Tensor) -> None:
    """Gives the tensor the elements of what plain() made of it."""
    if memory is not tensor:
        # This mode allows a write to any tensor: one that needs a gradient, or was made in it.
        with torch.inference_mode():
            tensor.copy_(memory.view(tensor.shape))


def only(tensors: list[Tensor]) -> Tensor:
    if len(tensors) != 1:
        raise ValueError(f"ualink takes one tensor for each rank, not {len(tensors)}")
    return tensors[0]
