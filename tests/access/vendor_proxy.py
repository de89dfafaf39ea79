# SPDX-License-Identifier: Apache-2.0
"""Usage: vendor_proxy.py ADDRESS HOLDER SWITCH MANAGER

Stands for a vendor's switch: shows the holder's certificate, and passes on to one of ours.
"""

import asyncio
import ssl
import sys

address, holder, switch, manager = sys.argv[1:]
front = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=f"{manager}/ca.crt")
front.verify_mode = ssl.CERT_REQUIRED
front.load_cert_chain(f"{holder}/tls.crt", f"{holder}/tls.key")
front.maximum_version = ssl.TLSVersion.TLSv1_2
back = ssl.create_default_context(cafile=f"{manager}/ca.crt")
back.load_cert_chain(f"{manager}/tls.crt", f"{manager}/tls.key")


async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while data := await reader.read(1 << 16):
        writer.write(data)
    writer.close()


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    far_reader, far_writer = await asyncio.open_connection(*switch.split(":"), ssl=back)
    await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer), return_exceptions=True)


async def main() -> None:
    await (await asyncio.start_server(serve, *address.split(":"), ssl=front)).serve_forever()


asyncio.run(main())
