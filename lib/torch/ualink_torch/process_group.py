# SPDX-License-Identifier: Apache-2.0
"""What init_process_group() and new_group() give."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from .backend import Backend
from .work import Work


def _direct(name: str) -> Callable[..., Work]:
    """A method that calls the back end itself, if it is called as torch.distributed does."""
    operation = getattr(Backend, name)

    def method(self: "ProcessGroup", *arguments: Any, **named: Any) -> Work:
        has_options = "opts" in named or (arguments and hasattr(arguments[-1], "asyncOp"))
        function = operation if has_options else getattr(dist.ProcessGroup, name)
        work: Work = function(self._backend if has_options else self, *arguments, **named)
        return work

    return method


class ProcessGroup(dist.ProcessGroup):
    """PyTorch's own class would do, but it wraps the Work of a back end that is written in Python.

    The wrapper never says that it has completed, nor who sent a message. So calls from Python go
    straight to the back end.
    """

    def __init__(self, store: dist.Store, rank: int, ranks: int, timeout: timedelta) -> None:
        super().__init__(store, rank, ranks)
        self._backend = Backend(store, rank, ranks, timeout)
        self._set_default_backend(self.BackendType.CUSTOM)
        self._register_backend(torch.device("cpu"), self.BackendType.CUSTOM, self._backend)
        self.send = self._backend.send
        self.recv = self._backend.recv
        self.recv_anysource = self._backend.recv_anysource

    def getBackendName(self) -> str:
        return self._backend.getBackendName()

    def reduced_bytes(self) -> dict[str, int]:
        """Of this rank's input to all-reduces, by who did the arithmetic."""
        info = self._backend.group.info()
        return {"switches": info.switch_bytes, "hosts": info.host_bytes}

    all_gather_single = _direct("all_gather_single")
    all_to_all_single = _direct("all_to_all_single")
    allgather = _direct("allgather")
    allreduce = _direct("allreduce")
    alltoall = _direct("alltoall")
    barrier = _direct("barrier")
    broadcast = _direct("broadcast")
    gather = _direct("gather")
    gather_single = _direct("gather_single")
    reduce = _direct("reduce")
    reduce_scatter = _direct("reduce_scatter")
    reduce_scatter_single = _direct("reduce_scatter_single")
    scatter = _direct("scatter")
