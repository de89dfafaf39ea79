# SPDX-License-Identifier: Apache-2.0
"""Sends and receives. libualink moves them only while it is called, so a thread keeps calling."""

import itertools
import queue
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field

from torch import Tensor
from torch.distributed import DistBackendError

from .library import ANY_RANK, Group, Transfer, lib
from .tensors import plain, write_back


@dataclass
class _Request:
    sends: bool
    tensor: Tensor
    memory: Tensor
    rank: int
    tag: int
    outcome: Future[int | None] = field(default_factory=Future)


class Messenger:
    def __init__(self, group: Group) -> None:
        self._group = group
        self._numbers = itertools.count()
        self._new: queue.SimpleQueue[_Request | None] = queue.SimpleQueue()
        self._started: dict[int, _Request] = {}
        self._thread = threading.Thread(target=self._run, name="ualink messages", daemon=True)
        self._thread.start()

    def start(self, sends: bool, tensor: Tensor, rank: int | None, tag: int) -> Future[int | None]:
        """A receive with no rank takes a message from any."""
        if rank is not None and (rank == self._group.rank or not 0 <= rank < self._group.ranks):
            raise ValueError(f"ualink: {rank} is no other rank of a group of {self._group.ranks}")
        request = _Request(sends, tensor, plain(tensor), ANY_RANK if rank is None else rank, tag)
        self._tell(request)
        return request.outcome

    def close(self) -> None:
        self._tell(None)
        self._thread.join()

    def _tell(self, request: _Request | None) -> None:
        self._new.put(request)
        lib.ualink_group_wake(self._group.pointer)

    def _run(self) -> None:
        while True:
            if self._started and self._new.empty():
                self._await_transfer()
            elif request := self._new.get():
                self._start(request)
            else:
                return self._fail_all(DistBackendError("ualink: the group was destroyed"))

    def _start(self, request: _Request) -> None:
        function = lib.ualink_start_send if request.sends else lib.ualink_start_receive
        number, memory = next(self._numbers), request.memory
        result = function(
            self._group.pointer, memory.data_ptr(), memory.nbytes, request.rank, request.tag, number
        )
        try:
            self._group.check(result)
            self._started[number] = request
        except DistBackendError as error:
            request.outcome.set_exception(error)

    def _await_transfer(self) -> None:
        try:
            transfer = self._group.finish_transfer()
        except DistBackendError as error:
            return self._fail_all(error)
        if transfer:
            request = self._started.pop(transfer.user_data)
            try:
                request.outcome.set_result(None if request.sends else _deliver(request, transfer))
            except RuntimeError as error:
                request.outcome.set_exception(error)

    def _fail_all(self, error: Exception) -> None:
        while self._started:
            self._started.popitem()[1].outcome.set_exception(error)


def _deliver(request: _Request, transfer: Transfer) -> int:
    if transfer.length > request.memory.nbytes:
        raise DistBackendError(
            f"ualink: rank {transfer.rank} sent {transfer.length} bytes, "
            f"to a tensor of {request.memory.nbytes}"
        )
    write_back(request.tensor, request.memory)
    return int(transfer.rank)
