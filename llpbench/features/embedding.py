"""Texts and images as a pretrained model sees them. Each is computed once, and then cached."""

import hashlib
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from llpbench import extras
from llpbench.arrays import Array
from llpbench.console import Progress, say
from llpbench.errors import InputError, UnavailableError
from llpbench.features import images
from llpbench.features.words import texts_of
from llpbench.files import cache_folder, is_offline
from llpbench.io.pictures import Picture
from llpbench.io.pixels import table_of

DEFAULTS = {"text": "sentence-transformers/all-MiniLM-L6-v2", "image": "facebook/dinov2-small"}
BATCH = 32
RECIPE = b"1"  # raise it when `pretrained.py` gives other numbers, so that none is reused
_FILES = ["*.json", "*.safetensors", "*.txt", "*.model"]  # never a pickle, and never code


def embed(items: Iterable[Any], encoder: str | Path | None = None) -> Array:
    """(m, d) features of texts or images, for any estimator. It needs the `neural` extra.

    Parameters
    ----------
    items : strings, PIL images, or an array of shape (m, h, w) or (m, h, w, channels).
    encoder : a model's name on the Hugging Face hub, or its folder. The default is
        sentence-transformers/all-MiniLM-L6-v2 for text, and facebook/dinov2-small for images.

    Examples
    --------
    >>> AutoLLP().fit(embed(messages), bags, proportions).predict(embed(new_messages))
    """
    if isinstance(items, np.ndarray) and items.ndim > 2:
        cells = table_of(items, "items").iloc[:, 0]
    else:
        cells = pd.Series(np.fromiter([items] if isinstance(items, str) else items, object))
    kind = "image" if images.holds_images(cells) else "text"
    return Embedding.of(kind, str(encoder) if encoder else True)(cells)


@dataclass
class Embedding:
    kind: str  # text or image
    encoder: str
    digest: str  # of its files
    width: int = 0

    @classmethod
    def of(cls, kind: str, encoder: str | bool) -> Embedding:
        name = encoder if isinstance(encoder, str) else DEFAULTS[kind]
        name = str(local.resolve()) if (local := Path(name).expanduser()).is_dir() else name
        return cls(kind, name, _digest(locate(name)))

    @property
    def names(self) -> Iterable[int]:
        return range(self.width)

    def __call__(self, cells: pd.Series) -> Array:
        if _digest(folder := locate(self.encoder)) != self.digest:
            raise InputError(f"{self.encoder} has changed since the fit. Restore it, or fit again.")
        items = texts_of(cells) if self.kind == "text" else [*cells]
        keys = [hashlib.sha256(RECIPE + _content(item)).digest()[:16] for item in items]
        try:
            with closing(_cache(self.digest)) as store:
                vectors = self._vectors(dict(zip(keys, items, strict=True)), store, folder)
        except sqlite3.Error as error:
            raise InputError(f"Delete {_cache_file(self.digest)}, which failed: {error}.") from None
        values = np.array([np.frombuffer(vectors[key], np.float32) for key in keys])
        self.width = values.shape[-1]
        return values

    def _vectors(
        self, items: dict[bytes, Any], store: sqlite3.Connection, folder: Path
    ) -> dict[bytes, bytes]:
        query = "SELECT key, vector FROM vectors WHERE key = ?"
        vectors = dict(found for key in items for found in store.execute(query, [key]))
        missing = [key for key in items if key not in vectors]
        if not missing:
            return vectors
        say(f"Embedding {len(missing):,} {self.kind}s with {self.encoder}...")
        from llpbench.features.pretrained import encoder_of

        encode, progress = encoder_of(folder, self.kind), Progress("Embedded", len(missing))
        if self.kind == "text":  # a batch is padded to its longest
            missing.sort(key=lambda key: len(items[key]))
        for start in range(0, len(missing), BATCH):
            keys = missing[start : start + BATCH]
            new = dict(
                zip(keys, map(np.ndarray.tobytes, encode([items[k] for k in keys])), strict=True)
            )
            with store:
                store.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", new.items())
            vectors |= new
            progress(len(keys))
        return vectors


def locate(name: str) -> Path:
    """A model's folder. One on the hub is downloaded on first use."""
    extras.require("transformers", "A pretrained encoder")
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        found = try_to_load_from_cache(name, "config.json")
        if isinstance(found, str) and any(Path(found).parent.glob("*.safetensors")):
            return Path(found).parent
        if is_offline():
            raise OSError("LLPBENCH_OFFLINE forbids downloads")
        say(f"Downloading {name} from the Hugging Face hub...")
        return Path(
            snapshot_download(name, allow_patterns=_FILES, ignore_patterns=["onnx/*", "openvino/*"])
        )
    except Exception as error:  # the hub's client raises those of its HTTP library too
        reason = str(error).strip().partition("\n")[0][:200].removesuffix(".")
        raise UnavailableError(
            f"The encoder {name} is no folder, and could not be downloaded: {reason}."
        ) from None


def _digest(folder: Path) -> str:
    files = sorted(file for pattern in _FILES for file in folder.glob(pattern))
    if not any(file.suffix == ".safetensors" for file in files):
        raise InputError(f"{folder} holds no model in the safetensors format.")
    return _of_files(*((file, file.stat().st_mtime_ns) for file in files))


@cache
def _of_files(*files: tuple[Path, int]) -> str:
    """Model files store this, so the formula is part of their format."""
    digest = hashlib.sha256()
    for file, _ in files:
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:20]


def _content(item: Any) -> bytes:
    if isinstance(item, str):
        return item.encode(errors="replace")
    if isinstance(item, Picture):
        return item.content
    image = images.opened(item)
    return f"{image.size}".encode() + image.tobytes()


def _cache_file(digest: str) -> Path:
    return cache_folder() / "embeddings" / f"{digest}.sqlite"


def _cache(digest: str) -> sqlite3.Connection:
    """Only its owner may read it, since a text can be guessed from its embedding."""
    _cache_file(digest).parent.mkdir(0o700, parents=True, exist_ok=True)
    store = sqlite3.connect(_cache_file(digest), timeout=60)
    store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
    return store
