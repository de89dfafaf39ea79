# SPDX-License-Identifier: Apache-2.0
"""Checks of torch.distributed's calls. Each runs at four ranks, on a group that is ready."""

import unittest
from datetime import timedelta

import torch
import torch.distributed as dist
from torch.distributed import ReduceOp
from torch.distributed import _functional_collectives as functional
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Partial, Shard

RANKS = 4
check = unittest.TestCase()


def of_rank(rank, *shape, dtype=torch.float32):
    """Any rank can make any other's tensor."""
    return (torch.randn(shape, generator=torch.Generator().manual_seed(rank)) * 5).to(dtype)


def of_all(*shape, dtype=torch.float32):
    return [of_rank(rank, *shape, dtype=dtype) for rank in range(RANKS)]


def in_order(operation, tensors):
    dtype = tensors[0].dtype
    wide = torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype
    result = tensors[0].to(wide)
    for tensor in tensors[1:]:
        result = operation(result, tensor.to(wide))
    return result.to(dtype)


def same(got, wanted):
    torch.testing.assert_close(got, wanted, rtol=0, atol=0)


def check_reductions_have_the_bits_of_rank_order(rank):
    floats = torch.float64, torch.float32, torch.bfloat16, torch.float16
    integers = torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8, torch.bool
    for op, operation, dtypes in (
        (ReduceOp.SUM, torch.add, (*floats, *integers, torch.complex64)),
        (ReduceOp.PRODUCT, torch.mul, floats + integers),
        (ReduceOp.MIN, torch.minimum, floats + integers),
        (ReduceOp.MAX, torch.maximum, floats + integers),
        (ReduceOp.BAND, torch.bitwise_and, (torch.int32,)),
        (ReduceOp.BOR, torch.bitwise_or, (torch.bool,)),
        (ReduceOp.BXOR, torch.bitwise_xor, (torch.uint8,)),
    ):
        for dtype in dtypes:
            tensors = of_all(RANKS * 33, dtype=dtype)
            wanted, block = in_order(operation, tensors), torch.empty(33, dtype=dtype)
            dist.reduce_scatter_single(block, tensors[rank], op)
            same(block, wanted.chunk(RANKS)[rank])
            dist.all_reduce(tensors[rank], op)
            same(tensors[rank], wanted)


def check_average_and_reduce(rank):
    total = in_order(torch.add, of_all(100_003))
    tensor = of_rank(rank, 100_003).requires_grad_()
    dist.all_reduce(tensor, ReduceOp.AVG)
    same(tensor.detach(), total / RANKS)
    tensor = of_rank(rank, 100_003)
    dist.reduce(tensor, dst=2)
    same(tensor, total if rank == 2 else of_rank(rank, 100_003))


def check_tensors_that_are_not_contiguous(rank):
    tensor = of_rank(rank, 6, 10)
    dist.all_reduce(tensor[:, ::2].t())
    same(tensor[:, ::2], in_order(torch.add, of_all(6, 10))[:, ::2])
    same(tensor[:, 1::2], of_rank(rank, 6, 10)[:, 1::2])
    dist.broadcast(tensor[:, 1::2], src=3)
    same(tensor[:, 1::2], of_rank(3, 6, 10)[:, 1::2])
    columns = torch.empty(3, RANKS * 2).t()
    dist.all_gather_single(columns, of_rank(rank, 3, 2).t())
    same(columns, torch.cat([each.t() for each in of_all(3, 2)]))


def check_gathers_and_scatters(rank):
    for dtype in (torch.bool, torch.uint8, torch.float16):
        tensors = of_all(7, dtype=dtype)
        whole = torch.empty(RANKS * 7, dtype=dtype)
        dist.all_gather_into_tensor(whole, tensors[rank])
        same(whole, torch.cat(tensors))
        parts = [torch.empty(7, dtype=dtype) for _ in tensors]
        dist.gather(tensors[rank], parts if rank == 1 else None, dst=1)
        dist.gather_single(tensors[rank], whole.zero_(), dst=1)
        if rank == 1:
            same([*parts, whole], [*tensors, torch.cat(tensors)])
        dist.scatter(parts[0], tensors if rank == 2 else None, src=2)
        same(parts[0], tensors[rank])
    uneven = [of_rank(other, other) for other in range(RANKS)]
    parts = [torch.empty_like(tensor) for tensor in uneven]
    dist.all_gather(parts, uneven[rank])
    same(parts, uneven)


def check_reduce_scatters(rank):
    total, block = in_order(torch.add, of_all(8)), torch.empty(2)
    dist.reduce_scatter_tensor(block, of_rank(rank, 8), ReduceOp.AVG)
    same(block, total.chunk(RANKS)[rank] / RANKS)
    for sizes in ([2, 2, 2, 2], [1, 0, 4, 3]):
        block = torch.empty(sizes[rank])
        dist.reduce_scatter(block, list(of_rank(rank, 8).split(sizes)))
        same(block, total.split(sizes)[rank])


def check_all_to_all(rank):
    got = torch.empty(8, 3)
    dist.all_to_all_single(got, of_rank(rank, 8, 3))
    same(got, torch.cat([tensor.chunk(RANKS)[rank] for tensor in of_all(8, 3)]))
    rows = [0, 1, 2, 5]
    wanted = [tensor.split(rows)[rank] for tensor in of_all(8, 3)]
    got = torch.empty(RANKS * rows[rank], 3)
    dist.all_to_all_single(got, of_rank(rank, 8, 3), [rows[rank]] * RANKS, rows)
    same(got, torch.cat(wanted))
    parts = [torch.empty_like(part) for part in wanted]
    dist.all_to_all(parts, list(of_rank(rank, 8, 3).split(rows)))
    same(parts, wanted)


def check_objects(rank):
    objects = [{"rank": other, "text": "x" * other} for other in range(RANKS)]
    got = [None] * RANKS
    dist.all_gather_object(got, objects[rank])
    check.assertEqual(got, objects)
    got = [None] * RANKS
    dist.gather_object(objects[rank], got if rank == 0 else None)
    dist.broadcast_object_list(got, src=0)
    check.assertEqual(got, objects)
    dist.scatter_object_list(got, objects, src=3)
    check.assertEqual(got[0], objects[rank])


def check_asynchronous_calls_keep_their_order(rank):
    total, tensor = in_order(torch.add, of_all(50_000)), of_rank(rank, 50_000)
    first = dist.all_reduce(tensor, async_op=True)
    second = dist.all_reduce(tensor, ReduceOp.MAX, async_op=True)
    dist.barrier()
    check.assertTrue(first.is_completed() and second.is_completed())
    same(second.get_future().wait(), [total])

    def nested(future):
        return dist.all_reduce(future.value()[0], async_op=True).get_future().wait()

    work = dist.all_reduce(torch.ones(1), async_op=True)
    same(work.get_future().then(nested).wait(), [torch.tensor([16.0])])


def check_calls_through_the_dispatcher(rank):
    total = in_order(torch.add, of_all(8))
    same(functional.all_reduce(of_rank(rank, 8), "sum", dist.group.WORLD) + 0, total)
    whole = functional.all_gather_tensor(of_rank(rank, 8), 0, dist.group.WORLD)
    same(whole + 0, torch.cat(of_all(8)))
    block = functional.reduce_scatter_tensor(of_rank(rank, 8), "sum", 0, dist.group.WORLD)
    same(block + 0, total.chunk(RANKS)[rank])
    tensor = of_rank(rank, 8)
    dist.group.WORLD.allreduce(tensor).wait()
    same(tensor, total)
    dist.monitored_barrier()


def check_sends_and_receives(rank):
    after, before = (rank + 1) % RANKS, (rank - 1) % RANKS
    long, short = torch.empty(300_001), torch.empty(3, 2).t()
    sends = [dist.isend(of_rank(rank, 300_001), after, tag=1)]
    sends.append(dist.isend(of_rank(rank, 2, 3), after, tag=2))
    dist.recv(short, before, tag=2)
    receive = dist.irecv(long, before, tag=1)
    for send in sends:
        send.wait()
    dist.barrier()
    receive.wait()
    check.assertTrue(receive.is_completed())
    same([long, short], [of_rank(before, 300_001), of_rank(before, 2, 3)])

    send = dist.P2POp(dist.isend, of_rank(rank, 2, 3), before)
    for work in dist.batch_isend_irecv([send, dist.P2POp(dist.irecv, short, after)]):
        work.wait()
    same(short, of_rank(after, 2, 3))
    if rank != 0:
        dist.send(of_rank(rank, 2, 3), 0, tag=3)
    for _ in range(RANKS - 1 if rank == 0 else 0):
        sender = dist.recv(short, tag=3)
        same(short, of_rank(sender, 2, 3))


def check_sub_groups(rank):
    for members in ([0, 3], [1, 2, 3], [2]):
        group = dist.new_group(members)
        if rank not in members:
            continue
        tensor = of_rank(rank, 9)
        dist.all_reduce(tensor, group=group)
        same(tensor, in_order(torch.add, [of_rank(member, 9) for member in members]))
        check.assertEqual(group.reduced_bytes(), {"switches": 0, "hosts": 36})
        dist.destroy_process_group(group)


def check_a_device_mesh_and_its_tensors(rank):
    mesh = init_device_mesh("cpu", (2, 2))
    check.assertEqual(dist.get_backend(mesh.get_group(0)), "ualink")
    tensor = DTensor.from_local(of_rank(rank, 3), mesh, [Shard(0), Partial()])
    parts = of_all(3)
    same(tensor.full_tensor(), torch.cat([parts[0] + parts[1], parts[2] + parts[3]]))


def check_refusals_leave_the_group_usable(rank):
    with check.assertRaisesRegex(ValueError, "cannot reduce torch.int32 with AVG"):
        dist.all_reduce(torch.ones(1, dtype=torch.int32), ReduceOp.AVG)
    with check.assertRaisesRegex(ValueError, "dense CPU tensors"):
        dist.all_reduce(torch.ones(1).to_sparse(), async_op=True).wait()
    with check.assertRaisesRegex(ValueError, "has 7 elements .* needs 4 times 2"):
        dist.all_gather_single(torch.empty(7), torch.ones(2))
    with check.assertRaisesRegex(RuntimeError, "split"):
        dist.split_group(split_ranks=[[0, 1], [2, 3]])
    if rank == 0:
        dist.send(torch.ones(2), 1)
    if rank == 1:
        with check.assertRaisesRegex(RuntimeError, "rank 0 sent 8 bytes, to a tensor of 4"):
            dist.recv(torch.ones(1), 0)
    dist.barrier()


def check_a_late_rank_and_another_call_are_named(rank):
    late, mistaken = dist.new_group([0, 2]), dist.new_group([1, 3])
    if rank == 0:
        with check.assertRaisesRegex(RuntimeError, "rank 1 on accelerator 4: .* timeout"):
            dist.barrier(late, timeout=timedelta(milliseconds=100))
    if rank in (1, 3):
        with check.assertRaisesRegex(RuntimeError, "its call is not that of another rank"):
            dist.all_reduce(torch.ones(rank), group=mistaken)
    dist.barrier()


CHECKS = [function for name, function in globals().items() if name.startswith("check_")]
