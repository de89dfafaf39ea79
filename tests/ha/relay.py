# SPDX-License-Identifier: Apache-2.0
"""Usage: relay.py HOST FROM_PORT:TO_PORT...

Passes connections on. While it is stopped by a signal, whoever dials through it is cut off.
"""

import asyncio
import contextlib
import functools
import sys

host = sys.argv[1]


async def copy(source, sink):
    with contextlib.suppress(OSError), contextlib.closing(sink):
        while data := await source.read(65536):
            sink.write(data)
            await sink.drain()


async def relay(port, reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        far_reader, far_writer = await asyncio.open_connection(host, port)
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))


async def main():
    for near, far in (pair.split(":") for pair in sys.argv[2:]):
        await asyncio.start_server(functools.partial(relay, far), host, near)
    await asyncio.Event().wait()


asyncio.run(main())
