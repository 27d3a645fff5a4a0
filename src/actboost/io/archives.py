"""Take a table out of its packing: compression, an archive or a Markdown code block."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import IO, Any

from actboost.errors import ActboostError
from actboost.io import limits
from actboost.io.cells import quote_some

_STREAMS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
_PAPERWORK = ("readme", "license", "licence")
_CODE_FENCE = re.compile(rb"```\w*(?=\r?\n)")


def unpack(data: bytes, name: str) -> tuple[bytes, str]:
    """Return the bytes inside any packing that `name` shows, and the extension that they have."""
    inner = PurePosixPath(name.lower().replace(".tgz", ".tar.gz"))
    try:
        if inner.suffix in _STREAMS:
            data = _contents(_STREAMS[inner.suffix](io.BytesIO(data)), name)
            inner = PurePosixPath(inner.stem)
        if inner.suffix == ".zip":
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                files = (part.filename for part in archive.infolist() if not part.is_dir())
                member = _only_table(files, name)
                data, inner = _contents(archive.open(member), name), PurePosixPath(member.lower())
        elif inner.suffix == ".tar":
            with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as tar:
                member = _only_table((part.name for part in tar if part.isfile()), name)
                file = tar.extractfile(member) or io.BytesIO()
                data, inner = _contents(file, name), PurePosixPath(member.lower())
    except _DAMAGE as error:
        raise _damaged(name, error) from None
    except RuntimeError as error:  # zipfile's answer to a password or an unknown compression
        cause = "has a password" if "password" in str(error) else f"cannot be opened ({error})"
        raise ActboostError(f"{name} {cause}. Unpack it, and name the table in it.") from None
    if fence := _CODE_FENCE.match(data):
        data = data[fence.end() :].rstrip().removesuffix(b"```")
    return data[:-1] if data.endswith(b"\n\x1a") else data, inner.suffix  # DOS ends a file so.


def _only_table(members: Iterable[str], name: str) -> str:
    skipped = (".", *_PAPERWORK)
    files = [file for file in members if not PurePosixPath(file.lower()).name.startswith(skipped)]
    if len(files) != 1:
        raise ActboostError(
            f"{name} holds {quote_some(files) or 'no table'}. "
            "Unpack it, and name the one table to read."
        )
    return files[0]


def _contents(file: IO[bytes], name: str) -> bytes:
    """Read it all. A first pass keeps nothing, so that a huge file is refused in little memory."""
    size = lines = 0
    try:
        with file:
            while block := file.read1(1 << 20):  # type: ignore[attr-defined]
                size, lines = size + len(block), lines + block.count(b"\n")
                limits.check_bytes(size, name)
            file.seek(0)
            return file.read(size)
    except _DAMAGE as error:
        raise _damaged(f"{name}, line {lines + 1}", error) from None


def _damaged(place: str, error: Exception) -> ActboostError:
    return ActboostError(
        f"{place}: the archive is damaged, or is not what its extension says ({error}). "
        "Copy or pack it again."
    )
