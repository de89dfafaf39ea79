# SPDX-License-Identifier: Apache-2.0
"""libualink's groups, through ctypes. <ualink/group.h> documents each call."""

import ctypes
import errno
from ctypes import c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from datetime import timedelta
from enum import IntEnum

from torch.distributed import DistBackendError

ANY_RANK = 2**32 - 1
FOREVER = 2**64 - 1
EXPLANATION_SIZE = 192


class Datatype(IntEnum):
    INT32 = 1
    UINT32 = 2
    INT64 = 3
    UINT64 = 4
    FLOAT64 = 5
    FLOAT32 = 6
    BFLOAT16 = 7
    FLOAT16 = 8


class Reduction(IntEnum):
    SUM = 1
    PRODUCT = 2
    MIN = 3
    MAX = 4


class Reducer(IntEnum):
    AUTO = 0
    SWITCH = 1
    HOSTS = 2


class Handle(ctypes.Structure):
    _fields_ = [("lo", c_uint64), ("hi", c_uint64)]


class DeviceEntry(ctypes.Structure):
    _fields_ = [
        ("path", ctypes.c_char * 32),
        ("guid", c_uint64),
        ("accel_id", c_uint32),
        ("vpod_id", c_uint32),
    ]


class Options(ctypes.Structure):
    _fields_ = [
        ("size", c_uint32),
        ("reducer", c_uint32),
        ("timeout_ns", c_uint64),
        ("step_bytes", c_uint64),
    ]


class Info(ctypes.Structure):
    _fields_ = [
        ("rank", c_uint32),
        ("ranks", c_uint32),
        ("local_peers", c_uint64),
        ("switch_bytes", c_uint64),
        ("host_bytes", c_uint64),
        ("switch_failures", c_uint64),
    ]


class Transfer(ctypes.Structure):
    _fields_ = [
        ("user_data", c_uint64),
        ("length", c_uint64),
        ("rank", c_uint32),
        ("tag", c_uint32),
    ]


class Iovec(ctypes.Structure):
    _fields_ = [("base", c_void_p), ("length", c_size_t)]


_REDUCING = [c_void_p, c_void_p, c_void_p, c_size_t, c_int, c_int]
_STARTING = [c_void_p, c_void_p, c_size_t, c_uint32, c_uint32, c_uint64]
# The result's type, and then those of the arguments.
_SIGNATURES: dict[str, list[type | None]] = {
    "strerror": [c_char_p, c_int],
    "device_list": [c_int, c_void_p, c_void_p],
    "device_open": [c_int, c_char_p, c_void_p],
    "device_close": [None, c_void_p],
    "group_create": [c_int, c_void_p, c_uint32, c_uint32, c_void_p, c_void_p],
    "group_handle": [Handle, c_void_p],
    "group_join": [c_int, c_void_p, Handle],
    "group_close": [None, c_void_p],
    "group_abort": [None, c_void_p],
    "group_set_timeout": [None, c_void_p, c_uint64],
    "group_explain": [None, c_void_p, c_int, c_char_p],
    "group_query": [c_int, c_void_p, c_void_p, c_size_t],
    "group_wake": [None, c_void_p],
    "barrier": [c_int, c_void_p],
    "broadcast": [c_int, c_void_p, c_void_p, c_size_t, c_uint32],
    "all_reduce": [c_int, *_REDUCING],
    "reduce_scatter": [c_int, *_REDUCING],
    "all_gather": [c_int, c_void_p, c_void_p, c_void_p, c_size_t],
    "all_to_all_v": [c_int, c_void_p, c_void_p, c_void_p],
    "start_send": [c_int, *_STARTING],
    "start_receive": [c_int, *_STARTING],
    "finish_transfer": [c_int, c_void_p, c_uint64, c_void_p],
}


def _load() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL("libualink.so.1")
        for name, (result, *arguments) in _SIGNATURES.items():
            function = getattr(library, f"ualink_{name}")
            function.restype, function.argtypes = result, arguments
    except (OSError, AttributeError) as error:
        raise ImportError(
            f"{error}; install this release's libualink, or add its folder to LD_LIBRARY_PATH"
        ) from None
    return library


lib = _load()


def _check(result: int, subject: str) -> None:
    if result != 0:
        raise DistBackendError(f"ualink: {subject}: {lib.ualink_strerror(result).decode()}")


def list_devices() -> list[DeviceEntry]:
    entries, count = ctypes.POINTER(DeviceEntry)(), c_size_t()
    _check(lib.ualink_device_list(ctypes.byref(entries), ctypes.byref(count)), "/dev")
    copies = [DeviceEntry.from_buffer_copy(entry) for entry in entries[: count.value]]
    ctypes.CDLL(None).free(entries)
    return copies


class Group:
    """One rank. Its window goes with the last reference, so no call can outlive it."""

    pointer = c_void_p()

    def __init__(self, path: str, rank: int, ranks: int, reducer: Reducer) -> None:
        self.rank, self.ranks = rank, ranks
        self._close = lib.ualink_group_close
        device, group = c_void_p(), c_void_p()
        _check(lib.ualink_device_open(path.encode(), ctypes.byref(device)), path)
        options = ctypes.byref(Options(ctypes.sizeof(Options), reducer))
        result = lib.ualink_group_create(device, rank, ranks, options, ctypes.byref(group))
        lib.ualink_device_close(device)
        _check(result, f"cannot make rank {rank} of {ranks} on {path}")
        self.pointer = group

    def __del__(self) -> None:
        self._close(self.pointer)

    def check(self, result: int) -> None:
        if result != 0:
            text = ctypes.create_string_buffer(EXPLANATION_SIZE)
            lib.ualink_group_explain(self.pointer, result, text)
            raise DistBackendError(f"ualink: {text.value.decode()}")

    def handle(self) -> bytes:
        return bytes(lib.ualink_group_handle(self.pointer))

    def join(self, next_handle: bytes) -> None:
        self.check(lib.ualink_group_join(self.pointer, Handle.from_buffer_copy(next_handle)))

    def abort(self) -> None:
        lib.ualink_group_abort(self.pointer)

    def set_timeout(self, timeout: timedelta) -> None:
        nanoseconds = timeout // timedelta(microseconds=1) * 1000
        lib.ualink_group_set_timeout(self.pointer, min(max(nanoseconds, 0), FOREVER))

    def info(self) -> Info:
        info = Info()
        self.check(lib.ualink_group_query(self.pointer, ctypes.byref(info), ctypes.sizeof(info)))
        return info

    def finish_transfer(self) -> Transfer | None:
        """None after a wake."""
        transfer = Transfer()
        result = lib.ualink_finish_transfer(self.pointer, FOREVER, ctypes.byref(transfer))
        if result == -errno.EAGAIN:
            return None
        self.check(result)
        return transfer
