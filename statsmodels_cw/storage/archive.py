"""A saved file: a zip archive of one JSON document and the arrays that it names."""

import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import numpy as np

from . import format_1
from .codec import Reader, Writer
from .saved import Saved
from .schema import SAVED
from .trust import UntrustedFileError, require_harmless

FORMAT = 2
_DOCUMENT = "statsmodels_cw.json"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError),
    *(LookupError, ValueError, TypeError, AttributeError),
)


def write(saved: Saved, path: str | os.PathLike[str]) -> None:
    """Write the whole file, or leave what stands at `path` as it is."""
    from .. import __version__

    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"There is no folder for {path}. Create it first.")
    if target.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file in it.")
    writer = Writer()
    fit = writer.plain(SAVED.write(saved))
    document = {"format": FORMAT, "release": __version__, "fit": fit}
    draft = target.with_name(f".{uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            try:
                if target.exists():  # a private file stays private
                    draft.chmod(target.stat().st_mode)
                _pack(file, document, writer.arrays)
                file.close()
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        if error.errno is None:
            raise
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None


def _pack(file: IO[bytes], document: dict[str, Any], arrays: list[np.ndarray]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        entry = zipfile.ZipInfo(_DOCUMENT)  # undated, so equal fits save alike
        archive.writestr(entry, json.dumps(document), zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    file.flush()
    os.fsync(file.fileno())


def read(path: str | os.PathLike[str], trusted: bool) -> Saved:
    """Return what `write` was given, or say what is wrong with the file."""
    with Path(path).expanduser().open("rb") as file:
        if _DOCUMENT.encode() not in file.read(64):  # the first entry's header
            raise ValueError(
                f"{path} is not a fit saved by statsmodels_cw, or is damaged. load "
                "reads only the files that results.save(path) writes."
            )
        try:
            with zipfile.ZipFile(file) as archive:
                document = json.loads(archive.read(_DOCUMENT))
                if document["format"] <= FORMAT:
                    return _unpack(archive, document, trusted)
        except UntrustedFileError as error:
            raise UntrustedFileError(f"{path}: {error}") from None
        except _DAMAGE as error:
            raise ValueError(
                f"{path} is damaged or incomplete ({error}). Restore it from a copy, "
                "or fit and save again."
            ) from error
    raise ValueError(
        f"{path} has format {document['format']}, from statsmodels_cw "
        f"{document['release']}; this release reads formats up to {FORMAT}. Upgrade "
        "statsmodels_cw."
    )


def _unpack(archive: zipfile.ZipFile, document: dict[str, Any], trusted: bool) -> Saved:
    if name := archive.testzip():
        raise zipfile.BadZipFile(f"the checksum of {name} is wrong")

    def array(number: int) -> np.ndarray:
        with archive.open(f"{number}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    if document["format"] == 1:
        return format_1.migrate(document["fit"], array, trusted)
    saved = SAVED.read(Reader(array, trusted).value(document["fit"]))
    for design in () if trusted else saved.data.encoder.designs:
        for factor in design.factors.values():
            require_harmless(factor)
    return saved
