# SPDX-License-Identifier: Apache-2.0
"""What the environment chooses."""

import os
from pathlib import Path

from torch.distributed import DistBackendError

from .library import DeviceEntry, Reducer, list_devices


def _is_on_this_host(device: DeviceEntry) -> bool:
    name = Path(device.path.decode()).name
    try:
        host = int(Path("/sys/class/ualink", name, "netns").read_text())
        return host == Path("/proc/self/ns/net").stat().st_ino
    except OSError:
        return False


def choose_device(rank: int) -> str:
    """The path of UALINK_ACCEL, or else of this rank's share of the accelerators in a vPod."""
    devices = [device for device in list_devices() if device.vpod_id != 0]
    wanted = os.environ.get("UALINK_ACCEL")
    if wanted is not None:
        ids = ", ".join(str(device.accel_id) for device in devices) or "none"
        devices = [device for device in devices if str(device.accel_id) == wanted]
        if not devices:
            raise DistBackendError(f'ualink: UALINK_ACCEL is "{wanted}"; in a vPod here: {ids}')
    # Hosts may share a kernel. A container has a namespace of its own, and only its own devices.
    devices = [device for device in devices if _is_on_this_host(device)] or devices
    if not devices:
        raise DistBackendError(
            "ualink: no accelerator that this user may open is in a vPod; see 'ualctl vpod create'"
        )
    if len({device.vpod_id for device in devices}) > 1:
        raise DistBackendError("ualink: the accelerators are in several vPods; set UALINK_ACCEL")
    return str(devices[int(os.environ.get("LOCAL_RANK", rank)) % len(devices)].path.decode())


def choose_reducer() -> Reducer:
    name = os.environ.get("UALINK_REDUCE", "auto")
    if name.upper() not in Reducer.__members__:
        raise DistBackendError(f'ualink: UALINK_REDUCE is "{name}"; choose auto, switch or hosts')
    return Reducer[name.upper()]
