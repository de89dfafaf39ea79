# SPDX-License-Identifier: Apache-2.0
"""PyTorch's operations, with its names and arguments, on one group of libualink."""

import threading
from collections.abc import Callable
from concurrent import futures
from datetime import timedelta
from typing import Any

import torch.distributed as dist
from torch import Tensor
from torch._C._distributed_c10d import Backend as BackendBase

from . import collectives
from .library import Group
from .messages import Messenger
from .settings import choose_device, choose_reducer
from .tensors import only
from .work import Work

Tensors = list[Tensor]
# One of PyTorch's classes of options, which have no common base.
Options = Any


class Backend(BackendBase):
    """Collectives run in the order of their calls: in a thread, or in a caller that would wait."""

    # PyTorch recurses without end on these and on `options`, unless a subclass has them.
    supports_coalescing = supports_reconfigure = supports_shrinking = False
    supports_splitting = supports_time_estimate = supports_window = False

    def __init__(self, store: dist.Store, rank: int, ranks: int, timeout: timedelta) -> None:
        super().__init__(rank, ranks)
        group = Group(choose_device(rank), rank, ranks, choose_reducer())
        self._group: Group | None = group
        self.set_timeout(timeout)
        # A store may outlive a job, and a group's name may be used again.
        attempt = store.add(f"ualink/attempts/{rank}", 1)
        store.set(f"ualink/{attempt}/{rank}", group.handle())
        group.join(store.get(f"ualink/{attempt}/{(rank + 1) % ranks}"))

        self._lock = threading.Lock()  # held during a collective
        self._in_worker = threading.local()
        self._worker = futures.ThreadPoolExecutor(
            1, "ualink collectives", setattr, (self._in_worker, "is_set", True)
        )
        self._ended: futures.Future[int | None] = futures.Future()
        self._ended.set_result(None)
        self._last_queued = self._ended
        self._messenger: Messenger | None = None
        self._messenger_lock = threading.Lock()

    @property
    def group(self) -> Group:
        if self._group is None:
            raise dist.DistBackendError("ualink: the group was destroyed")
        return self._group

    @property
    def options(self) -> BackendBase.Options:
        return BackendBase.Options("ualink", self._timeout)

    def getBackendName(self) -> str:
        return "ualink"

    def set_timeout(self, timeout: timedelta) -> None:
        self._timeout = timeout
        self.group.set_timeout(timeout)

    def abort(self) -> None:
        if self._group:
            self._group.abort()
        self.shutdown()

    def shutdown(self) -> None:
        self._worker.shutdown()
        if self._messenger:
            self._messenger.close()
        self._group = self._messenger = None

    def _call(self, collective: Callable[..., None], group: Group, *arguments: object) -> None:
        with self._lock:
            collective(group, *arguments)

    def _run(
        self, opts: Options, outputs: Tensors, collective: Callable[..., None], *arguments: object
    ) -> Work:
        # A future's callback runs in the worker, and may wait for a collective of its own.
        in_worker = hasattr(self._in_worker, "is_set")
        if opts.asyncOp and not in_worker:
            self._last_queued = self._worker.submit(self._call, collective, self.group, *arguments)
            return Work(self._last_queued, outputs)
        if not in_worker:
            self._last_queued.exception()
        self._call(collective, self.group, *arguments)
        return Work(self._ended, outputs)

    def barrier(self, opts: Options) -> Work:
        return self._run(opts, [], self._barrier_within, opts.timeout)

    def monitored_barrier(self, opts: Options, wait_all_ranks: bool) -> None:
        self.barrier(opts).wait()

    def _barrier_within(self, group: Group, timeout: timedelta) -> None:
        group.set_timeout(timeout if timeout > timedelta() else self._timeout)
        try:
            collectives.barrier(group)
        finally:
            group.set_timeout(self._timeout)

    def broadcast(self, tensors: Tensors, opts: Options) -> Work:
        return self._run(opts, tensors, collectives.broadcast, only(tensors), opts.rootRank)

    def allreduce(self, tensors: Tensors, opts: Options) -> Work:
        return self._run(opts, tensors, collectives.all_reduce, only(tensors), opts.reduceOp.op)

    def reduce(self, tensors: Tensors, opts: Options) -> Work:
        op = opts.reduceOp.op
        return self._run(opts, tensors, collectives.reduce, only(tensors), op, opts.rootRank)

    def allgather(self, outputs: list[Tensors], sources: Tensors, opts: Options) -> Work:
        return self._run(opts, outputs[0], collectives.all_gather_list, outputs[0], only(sources))

    def all_gather_single(self, output: Tensor, source: Tensor, opts: Options) -> Work:
        return self._run(opts, [output], collectives.all_gather, output, source)

    def reduce_scatter(self, outputs: Tensors, sources: list[Tensors], opts: Options) -> Work:
        arguments = only(outputs), sources[0], opts.reduceOp.op
        return self._run(opts, outputs, collectives.reduce_scatter_list, *arguments)

    def reduce_scatter_single(self, output: Tensor, source: Tensor, opts: Options) -> Work:
        op = opts.reduceOp.op
        return self._run(opts, [output], collectives.reduce_scatter, output, source, op)

    def gather(self, outputs: list[Tensors], sources: Tensors, opts: Options) -> Work:
        own = outputs[0] if outputs else []
        return self._run(opts, own, collectives.gather, own, only(sources), opts.rootRank)

    def gather_single(self, output: Tensor, source: Tensor, opts: Options) -> Work:
        return self._run(opts, [output], collectives.gather_single, output, source, opts.rootRank)

    def scatter(self, outputs: Tensors, sources: list[Tensors], opts: Options) -> Work:
        own = sources[0] if sources else []
        return self._run(opts, outputs, collectives.scatter, only(outputs), own, opts.rootRank)

    def alltoall(self, outputs: Tensors, sources: Tensors, opts: Options) -> Work:
        return self._run(opts, outputs, collectives.all_to_all_list, outputs, sources)

    def all_to_all_single(
        self, output: Tensor, source: Tensor, out_rows: list[int], rows: list[int], opts: Options
    ) -> Work:
        return self._run(opts, [output], collectives.all_to_all, output, source, out_rows, rows)

    def allreduce_coalesced(self, tensors: Tensors, opts: Options) -> Work:
        calls = [(tensor, opts.reduceOp.op) for tensor in tensors]
        return self._run(opts, tensors, _in_turn, collectives.all_reduce, calls)

    def all_gather_single_coalesced(
        self, outputs: Tensors, sources: Tensors, opts: Options
    ) -> Work:
        calls = list(zip(outputs, sources, strict=True))
        return self._run(opts, outputs, _in_turn, collectives.all_gather, calls)

    def reduce_scatter_single_coalesced(
        self, outputs: Tensors, sources: Tensors, opts: Options
    ) -> Work:
        calls = [(*pair, opts.reduceOp.op) for pair in zip(outputs, sources, strict=True)]
        return self._run(opts, outputs, _in_turn, collectives.reduce_scatter, calls)

    def _transfer(self, sends: bool, tensors: Tensors, rank: int | None, tag: int) -> Work:
        with self._messenger_lock:
            self._messenger = self._messenger or Messenger(self.group)
        return Work(self._messenger.start(sends, only(tensors), rank, tag), tensors, self._timeout)

    def send(self, tensors: Tensors, to: int, tag: int) -> Work:
        return self._transfer(True, tensors, to, tag)

    def recv(self, tensors: Tensors, source: int, tag: int) -> Work:
        return self._transfer(False, tensors, source, tag)

    def recv_anysource(self, tensors: Tensors, tag: int) -> Work:
        return self._transfer(False, tensors, None, tag)


def _in_turn(group: Group, collective: Callable[..., None], calls: list[tuple[Any, ...]]) -> None:
    for arguments in calls:
        collective(group, *arguments)
