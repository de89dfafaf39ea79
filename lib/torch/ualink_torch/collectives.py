# SPDX-License-Identifier: Apache-2.0
"""The collectives on tensors. Each returns when it has ended."""

import ctypes
import functools
from collections.abc import Sequence
from typing import TypeAlias

import torch
from torch import Tensor
from torch.distributed import ReduceOp

from .library import Datatype, Group, Iovec, Reduction, lib
from .tensors import plain, write_back

Op: TypeAlias = ReduceOp.RedOpType

_DATATYPES = {
    torch.int32: Datatype.INT32,
    torch.uint32: Datatype.UINT32,
    torch.int64: Datatype.INT64,
    torch.uint64: Datatype.UINT64,
    torch.float64: Datatype.FLOAT64,
    torch.float32: Datatype.FLOAT32,
    torch.bfloat16: Datatype.BFLOAT16,
    torch.float16: Datatype.FLOAT16,
    torch.complex128: Datatype.FLOAT64,
    torch.complex64: Datatype.FLOAT32,
}
# These are reduced as int32.
_NARROW = (torch.bool, torch.int8, torch.uint8, torch.int16, torch.uint16)
_REDUCTIONS = {
    Op.SUM: Reduction.SUM,
    Op.AVG: Reduction.SUM,
    Op.PRODUCT: Reduction.PRODUCT,
    Op.MIN: Reduction.MIN,
    Op.MAX: Reduction.MAX,
}
_BITWISE = {Op.BAND: torch.bitwise_and, Op.BOR: torch.bitwise_or, Op.BXOR: torch.bitwise_xor}


@functools.cache
def _arithmetic(dtype: torch.dtype, op: Op) -> tuple[torch.dtype, int, Datatype, Reduction]:
    """The type to reduce in, the numbers in each element, and libualink's type and operation."""
    wide = torch.int32 if dtype in _NARROW else dtype
    if (
        wide not in _DATATYPES
        or op not in _REDUCTIONS
        or (dtype.is_complex and _REDUCTIONS[op] != Reduction.SUM)
        or (op == Op.AVG and not dtype.is_floating_point and not dtype.is_complex)
    ):
        raise ValueError(f"ualink cannot reduce {dtype} with {op.name}")
    return wide, 2 if dtype.is_complex else 1, _DATATYPES[wide], _REDUCTIONS[op]


def _reduce(group: Group, output: Tensor, source: Tensor, op: Op, scatters: bool) -> None:
    dtype, numbers, datatype, reduction = _arithmetic(output.dtype, op)
    receive = plain(output, dtype)
    send = receive if source is output else plain(source, dtype)
    function = lib.ualink_reduce_scatter if scatters else lib.ualink_all_reduce
    count = receive.numel() * numbers
    group.check(
        function(group.pointer, send.data_ptr(), receive.data_ptr(), count, datatype, reduction)
    )
    if op == Op.AVG:
        with torch.inference_mode():
            receive.div_(group.ranks)
    write_back(output, receive)


def _reduce_bits(group: Group, tensor: Tensor, op: Op) -> None:
    if tensor.is_floating_point() or tensor.is_complex():
        raise ValueError(f"ualink cannot reduce {tensor.dtype} with {op.name}")
    rows = tensor.new_empty(group.ranks, tensor.numel())
    all_gather(group, rows, tensor)
    write_back(tensor, functools.reduce(_BITWISE[op], rows))


def _check_blocks(whole: Tensor, block: Tensor, count: int) -> None:
    if whole.dtype != block.dtype or whole.numel() != block.numel() * count:
        raise ValueError(
            f"ualink: a tensor has {whole.numel()} elements of {whole.dtype}, "
            f"and needs {count} times {block.numel()} of {block.dtype}"
        )


def barrier(group: Group) -> None:
    group.check(lib.ualink_barrier(group.pointer))


def broadcast(group: Group, tensor: Tensor, root: int) -> None:
    memory = plain(tensor)
    group.check(lib.ualink_broadcast(group.pointer, memory.data_ptr(), memory.nbytes, root))
    if group.rank != root:
        write_back(tensor, memory)


def all_reduce(group: Group, tensor: Tensor, op: Op) -> None:
    if op in _BITWISE:
        _reduce_bits(group, tensor, op)
    else:
        _reduce(group, tensor, tensor, op, scatters=False)


def reduce(group: Group, tensor: Tensor, op: Op, root: int) -> None:
    all_reduce(group, tensor if group.rank == root else tensor.detach().clone(), op)


def reduce_scatter(group: Group, output: Tensor, source: Tensor, op: Op) -> None:
    _check_blocks(source, output, group.ranks)
    if op in _BITWISE:
        reduce_scatter_list(group, output, source.reshape(group.ranks, output.numel()).unbind(), op)
    else:
        _reduce(group, output, source, op, scatters=True)


def reduce_scatter_list(group: Group, output: Tensor, sources: Sequence[Tensor], op: Op) -> None:
    _check_one_for_each_rank(group, sources)
    _check_blocks(output, sources[group.rank], 1)
    sizes = [source.numel() for source in sources]
    whole = torch.cat([source.detach().reshape(-1) for source in sources])
    if len(set(sizes)) == 1 and op not in _BITWISE:
        _reduce(group, output, whole, op, scatters=True)
    else:
        all_reduce(group, whole, op)
        write_back(output, whole.split(sizes)[group.rank])


def all_gather(group: Group, output: Tensor, source: Tensor) -> None:
    _check_blocks(output, source, group.ranks)
    send, receive = plain(source), plain(output)
    group.check(
        lib.ualink_all_gather(group.pointer, send.data_ptr(), receive.data_ptr(), send.nbytes)
    )
    write_back(output, receive)


def _check_one_for_each_rank(group: Group, items: Sequence[object]) -> None:
    if len(items) != group.ranks:
        raise ValueError(f"ualink: a list has {len(items)} items, for {group.ranks} ranks")


def _iovecs(memories: Sequence[Tensor]) -> ctypes.Array[Iovec]:
    return (Iovec * len(memories))(*(Iovec(each.data_ptr(), each.nbytes) for each in memories))


def all_to_all_list(group: Group, outputs: Sequence[Tensor], sources: Sequence[Tensor]) -> None:
    _check_one_for_each_rank(group, outputs)
    _check_one_for_each_rank(group, sources)
    send, receive = [plain(source) for source in sources], [plain(output) for output in outputs]
    group.check(lib.ualink_all_to_all_v(group.pointer, _iovecs(send), _iovecs(receive)))
    for output, memory in zip(outputs, receive):
        write_back(output, memory)


def _split_rows(group: Group, tensor: Tensor, rows: list[int]) -> Sequence[Tensor]:
    if not rows and len(tensor) % group.ranks != 0:
        raise ValueError(f"ualink: {len(tensor)} rows do not divide among {group.ranks} ranks")
    return list(tensor.detach().split(rows or [len(tensor) // group.ranks] * group.ranks))


def all_to_all(
    group: Group, output: Tensor, source: Tensor, output_rows: list[int], source_rows: list[int]
) -> None:
    # One rank may give sizes where another gives none, so all take the way that allows any.
    all_to_all_list(
        group, _split_rows(group, output, output_rows), _split_rows(group, source, source_rows)
    )


def all_gather_list(group: Group, outputs: Sequence[Tensor], source: Tensor) -> None:
    all_to_all_list(group, outputs, [plain(source)] * group.ranks)


def _only_at(group: Group, root: int, tensor: Tensor) -> list[Tensor]:
    return [tensor if rank == root else torch.empty(0) for rank in range(group.ranks)]


def gather(group: Group, outputs: Sequence[Tensor], source: Tensor, root: int) -> None:
    if group.rank != root:
        outputs = [torch.empty(0)] * group.ranks
    all_to_all_list(group, outputs, _only_at(group, root, source))


def gather_single(group: Group, output: Tensor, source: Tensor, root: int) -> None:
    if group.rank != root:
        return gather(group, [], source, root)
    _check_blocks(output, source, group.ranks)
    memory = plain(output)
    gather(group, memory.detach().view(group.ranks, source.numel()).unbind(), source, root)
    write_back(output, memory)


def scatter(group: Group, output: Tensor, sources: Sequence[Tensor], root: int) -> None:
    if group.rank != root:
        sources = [torch.empty(0)] * group.ranks
    all_to_all_list(group, _only_at(group, root, output), sources)
