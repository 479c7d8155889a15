"""Reads a response body within a cap. httpx inflates each chunk whole, so a small one could fill the memory."""

import zlib
from collections.abc import AsyncIterator

import httpx

from gateway_common.errors import ToolError

ACCEPT_ENCODING = "gzip, deflate"
_STEP = 256 * 1024
_GZIP_MAGIC = b"\x1f\x8b"


async def read_capped(response: httpx.Response, max_bytes: int) -> AsyncIterator[bytes]:
    """Yield the decompressed body in pieces, and raise `too_large` as soon as it passes `max_bytes`."""
    chunks = _capped(response.aiter_raw(), max_bytes)
    for coding in reversed(response.headers.get_list("content-encoding", split_commas=True)[:4]):
        if coding.lower() in ("gzip", "x-gzip", "deflate"):
            chunks = _capped(_inflate(chunks), max_bytes)
        elif coding.lower() in ("br", "zstd", "compress"):
            raise ToolError("fetch_failed", f"The body is compressed with {coding}. Only {ACCEPT_ENCODING} are read.")
    async for chunk in chunks:
        yield chunk


async def unpacked(body: bytes, max_bytes: int) -> bytes:
    """What a gzip file such as `sitemap.xml.gz` holds, within the same cap. Any other body stays as it is."""

    async def whole() -> AsyncIterator[bytes]:
        yield body

    if not body.startswith(_GZIP_MAGIC):
        return body
    return b"".join([piece async for piece in _capped(_inflate(whole()), max_bytes)])


async def _capped(chunks: AsyncIterator[bytes], max_bytes: int) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in chunks:
        size += len(chunk)
        if size > max_bytes:
            advice = "Fetch something smaller, or raise max_body_bytes in this server's config."
            raise ToolError("too_large", f"The body is over {max_bytes:,} bytes. {advice}")
        yield chunk


async def _inflate(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    inflater = None
    pending = b""
    async for chunk in chunks:
        pending += chunk
        while inflater is not None or len(pending) >= 2:
            inflater = inflater or zlib.decompressobj(_window_bits(pending))
            try:
                piece = inflater.decompress(pending, _STEP)
            except zlib.error as error:
                raise ToolError("fetch_failed", "The compressed body is damaged. Try again.") from error
            yield piece
            if inflater.eof:
                pending, inflater = inflater.unused_data, None
                if not _GZIP_MAGIC.startswith(pending[:2]):
                    return  # Only another gzip member may follow; browsers ignore anything else.
            else:
                pending = inflater.unconsumed_tail
                if not pending and len(piece) < _STEP:
                    break
    if inflater is not None:
        raise ToolError("fetch_failed", "The compressed body was cut short. Try again.")


def _window_bits(start: bytes) -> int:
    """Go by the bytes, since servers send `deflate` both with and without its zlib header."""
    if start.startswith(_GZIP_MAGIC):
        return zlib.MAX_WBITS | 16
    has_zlib_header = start[0] & 0x0F == zlib.DEFLATED and int.from_bytes(start[:2]) % 31 == 0
    return zlib.MAX_WBITS if has_zlib_header else -zlib.MAX_WBITS
