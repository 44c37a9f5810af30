"""A saved file: a zip archive of one JSON document and the arrays that it names."""

import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from .json_codec import Reader, Writer

FORMAT = 1
_DOCUMENT = "statsmodels_cw.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError)


def write(content: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """Write the whole file, or leave what stands at `path` as it is."""
    from .. import __version__

    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {target.parent}. Create it first.")
    writer = Writer()
    document = {"format": FORMAT, "release": __version__, "fit": writer.plain(content)}
    draft = target.with_name(f".{uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():  # a private file stays private
                draft.chmod(target.stat().st_mode)
            with zipfile.ZipFile(file, "w") as archive:
                entry = zipfile.ZipInfo(_DOCUMENT)  # undated, so equal fits save alike
                archive.writestr(entry, json.dumps(document), zipfile.ZIP_DEFLATED)
                for number, array in enumerate(writer.arrays):
                    with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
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
                    return _content(archive, document)
        except (*_DAMAGE, OSError, NotImplementedError, RuntimeError) as error:
            raise ValueError(
                f"{path} is damaged or incomplete ({error}). Restore it from a copy, "
                "or fit and save again."
            ) from error
    raise ValueError(
        f"{path} has format {document['format']}, from statsmodels_cw "
        f"{document['release']}; this release reads formats up to {FORMAT}. Upgrade "
        "statsmodels_cw."
    )


def _content(archive: zipfile.ZipFile, document: dict[str, Any]) -> dict[str, Any]:
    if name := archive.testzip():
        raise zipfile.BadZipFile(f"the checksum of {name} is wrong")

    def array(number: int) -> np.ndarray:
        with archive.open(f"{number}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    return Reader(array).value(document["fit"])
