# SPDX-License-Identifier: Apache-2.0
"""An operation that has been started, as PyTorch's callers see it."""

from concurrent import futures
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import Tensor


class Work(dist.Work):
    def __init__(
        self,
        outcome: futures.Future[int | None],
        outputs: list[Tensor],
        timeout: timedelta | None = None,
    ) -> None:
        """A receive's outcome is the sender's rank. `timeout` is for a wait that gives none."""
        super().__init__()
        self._outcome, self._outputs, self._timeout = outcome, outputs, timeout

    def wait(self, timeout: timedelta | None = None) -> bool:
        timeout = timeout or self._timeout
        try:
            self._outcome.result(timeout.total_seconds() if timeout else None)
        except futures.TimeoutError:
            raise dist.DistBackendError(f"ualink: the call has not ended in {timeout}") from None
        return True

    def is_completed(self) -> bool:
        return self._outcome.done()

    def is_success(self) -> bool:
        return self.exception() is None

    def exception(self) -> BaseException | None:
        return self._outcome.exception() if self._outcome.done() else None

    def result(self) -> list[Tensor]:
        self.wait()
        return self._outputs

    def _source_rank(self) -> int | None:
        return self._outcome.result(0)

    def get_future(self) -> "torch.futures.Future[list[Tensor]]":
        ended = torch.futures.Future()
        # C++ sees an error only in a future whose callback raised it.
        future = ended.then(lambda _: self.result())
        self._outcome.add_done_callback(lambda _: ended.set_result(None))
        return future
