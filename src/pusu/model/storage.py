"""The model file. docs/formats.md describes it."""

import json
import os
import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy import ndarray

from pusu.errors import StorageError
from pusu.features.encoder import TOKENIZER_VERSION, Encoder, FeatureSettings
from pusu.features.inputs import label_order
from pusu.features.schema import Family, Field, Schema
from pusu.features.text.characters import TABLE_VERSION
from pusu.model.base.frozen import Base
from pusu.model.counts._table import MOST_LABELS
from pusu.model.counts.counts import SCRIPT_BITS, Counts
from pusu.model.counts.snapshot import Snapshot
from pusu.model.evidence.meaning import MEANING, Meaning
from pusu.model.evidence.members import BY_KIND, empty_sources
from pusu.model.evidence.source import SummedSource
from pusu.model.options import Options
from pusu.model.trained import LastTuning, TrainedModel
from pusu.model.tuning.calibration import Calibration
from pusu.starters import is_starter, starter_file

MAGIC = b"PUSU\r\n\x1a\n"  # as in PNG, the line endings show up a transfer in text mode
VERSION = 2
PREAMBLE = struct.Struct("<8sII")  # magic, format version, length of the header
CHECKSUM_SIZE = 8
TYPES = {
    "examples": ["<i8"],
    "scripts": ["<i8"],
    "totals": ["<i8"],
    "spellings": ["|u1"],
    "lengths": ["<u4"],
    "keys": ["<u8"],
    "rows": ["<u2", "<u4"],
    "starts": ["<u8"],
    "cells": ["<u4"],
}
OTHER_TYPES = ["<i8", "|u1"]  # of a source's sums, and of a base's file


class Stored(NamedTuple):
    """All that a model file holds. It shares nothing that can change with the model that it came from."""

    options: Options
    settings: FeatureSettings
    snapshot: Snapshot
    calibration: Calibration
    last_tuning: LastTuning
    metadata: dict[str, Any]
    embeds_base: bool = True  # if not, it only names its base

    @classmethod
    def of(cls, model: TrainedModel, metadata: dict[str, Any]) -> "Stored":
        """A model as it is now."""
        counts = model.counts
        return cls(
            model.options,
            counts.encoder.settings,
            counts.snapshot(),
            model.calibration,
            model.last_tuning,
            metadata,
        )

    def trained(self) -> TrainedModel:
        """The model again, which reads the snapshot's arrays in place."""
        counts = Counts.restored(Encoder(self.settings), self.snapshot)
        return TrainedModel(self.options, counts, self.calibration, self.last_tuning)


class StoredBase(Base):
    """A base that is read from a model file's bytes, and pickles as them."""

    def __reduce__(self) -> tuple[Any, ...]:
        return base_of, (self.content, self.name)


def base_of(content: ndarray, name: str) -> Base:
    """The base whose model file has these bytes."""
    model = parse(content, name).trained()
    model.counts.table.index()
    return StoredBase(name, content, model.scorer, model.judge, model.calibration_in_force)


def write(path: str | os.PathLike[str], stored: Stored) -> None:
    """Write a model file, all at once."""
    from pusu.atomic import replacing

    with replacing(path) as stream:
        stream.writelines(pieces(stored))


def pieces(stored: Stored) -> Iterator[bytes | memoryview]:
    """The file's bytes, in order."""
    checksum = xxhash.xxh3_64()
    for piece in _body(stored):
        checksum.update(piece)
        yield piece
    yield checksum.digest()


def _body(stored: Stored) -> Iterator[bytes | memoryview]:
    snapshot = stored.snapshot
    arrays = {name: getattr(snapshot, name) for name in TYPES}
    arrays["spellings"] = np.frombuffer(snapshot.spellings.encode(errors="surrogatepass"), np.uint8)
    arrays["rows"] = snapshot.rows.astype("<u2" if len(snapshot.starts) <= 1 << 16 else "<u4", copy=False)
    sources = []
    for family, source in snapshot.sources.items():
        values, sums = source.stored()
        sources.append([*family, values, list(sums)])
        arrays |= {f"{len(sources)}.{name}": array for name, array in sums.items()}
    if stored.options.base is not None and stored.embeds_base:
        arrays["base"] = stored.options.base.content
    arrays = {
        name: np.ascontiguousarray(array, array.dtype.newbyteorder("<")) for name, array in arrays.items()
    }
    header = {
        "tokenizer_version": stored.settings.tokenizer_version,
        "character_table": stored.settings.table_version,
        "options": stored.options.to_json() | {"n_jobs": None},  # that one belongs to a machine
        "labels": snapshot.labels,
        "of_rows": snapshot.schema.of_rows,
        "fields": list(snapshot.schema.fields.values()),
        "sources": sources,
        "least_count": snapshot.least_count,
        "calibration": stored.calibration.to_json(),
        "tuned_on": sorted(stored.last_tuning.examples.items(), key=lambda pair: label_order(pair[0])),
        "changes": stored.last_tuning.changes,
        "metadata": stored.metadata,
        "arrays": [[name, array.dtype.str, array.shape] for name, array in arrays.items()],
    }
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    yield PREAMBLE.pack(MAGIC, VERSION, len(text)) + text
    for array in arrays.values():
        yield array.reshape(-1).view(np.uint8).data
        yield bytes(-array.nbytes % 8)


def read(path: str | os.PathLike[str]) -> Stored:
    """What a model file holds, or a starter."""
    return parse(content_of(path), path)


def content_of(path: str | os.PathLike[str]) -> ndarray:
    """A model file's bytes; of any other file, only the first few."""
    try:
        with (starter_file(path) if is_starter(path) else Path(path).expanduser()).open("rb") as stream:
            if not stream.peek(len(MAGIC)).startswith(MAGIC):  # it may be huge, or endless
                content = np.frombuffer(stream.read(len(MAGIC)), np.uint8)
            elif stream.seekable():
                content = np.fromfile(stream, np.uint8)
            else:
                content = np.frombuffer(stream.read(), np.uint8)
    except OSError as error:
        raise StorageError(f"cannot read the model {path}: {error.strerror}") from None
    return content


def parse(content: ndarray, name: object) -> Stored:
    """Read a whole file, given as aligned bytes. The arrays are views of it."""
    start = content[: PREAMBLE.size].tobytes()
    if not start.startswith(MAGIC):
        cut_short = MAGIC.startswith(start)
        raise StorageError(
            f"{name} is {'cut short' if cut_short else 'not a pusu model, or its start is damaged'}"
        )
    _, version, header_size = PREAMBLE.unpack(start.ljust(PREAMBLE.size, b"\0"))
    if version > VERSION:
        raise StorageError(
            f"{name} has format version {version}, and this pusu reads up to {VERSION}: it was written by a "
            "newer pusu, or is damaged. Upgrade pusu to open it"
        )
    if xxhash.xxh3_64_digest(content[:-CHECKSUM_SIZE].data) != content[-CHECKSUM_SIZE:].tobytes():
        raise StorageError(f"{name} is damaged or cut short: its checksum does not match")
    try:
        header = json.loads(content[PREAMBLE.size : PREAMBLE.size + header_size].tobytes())
        tokenizer_version = 1 if version == 1 else header["tokenizer_version"]
        if tokenizer_version > TOKENIZER_VERSION or header["character_table"] > TABLE_VERSION:
            raise StorageError(f"{name} uses a newer tokenizer than this pusu has. Upgrade pusu to open it")
        options = Options(**header["options"])
        arrays = _arrays(header, content[PREAMBLE.size + header_size : -CHECKSUM_SIZE])
        snapshot = _snapshot(header, arrays, _sources(header, arrays, version))
        if isinstance(meaning := snapshot.sources.get(MEANING), Meaning):
            options = replace(options, embeddings=meaning.embedder)
        if "base" in arrays:
            options = replace(options, base=base_of(arrays["base"], str(options.base)))
        _check_sources(snapshot, options)
        return Stored(
            options,
            options.settings._replace(
                tokenizer_version=tokenizer_version, table_version=header["character_table"]
            ),
            snapshot,
            Calibration.from_json(header["calibration"]),
            _last_tuning(header, snapshot, version),
            header["metadata"],
        )
    except (ValueError, KeyError, TypeError, IndexError, OverflowError, RecursionError) as error:
        raise StorageError(f"{name} is not a well-formed model: {error}") from None


def _last_tuning(header: dict[str, Any], snapshot: Snapshot, version: int) -> LastTuning:
    if version == 1:
        return LastTuning(dict(zip(snapshot.labels, snapshot.examples.tolist(), strict=True)))
    return LastTuning({label: int(size) for label, size in header["tuned_on"]}, int(header["changes"]))


def _arrays(header: dict[str, Any], content: ndarray) -> dict[str, ndarray]:
    arrays, at = {}, 0
    for name, kind, shape in header["arrays"]:
        if kind not in TYPES.get(name, OTHER_TYPES):
            raise ValueError(f"{name} has the type {kind}")
        size = int(np.prod(shape)) * np.dtype(kind).itemsize
        array = content[at : at + size].view(kind).reshape(shape)
        arrays[name] = np.require(array, array.dtype.newbyteorder("="), "A")
        at += size + -size % 8
    return arrays


def _sources(header: dict[str, Any], arrays: dict[str, ndarray], version: int) -> dict[Family, SummedSource]:
    listed: list[list[Any]]
    if version == 1:
        listed = [[name, "gaussian", {"moments": moments}, []] for name, moments in header["moments"].items()]
    else:
        listed = header["sources"]
    sources = {}
    for number, (field, kind, values, names) in enumerate(listed, 1):
        sums = {name: arrays[f"{number}.{name}"] for name in names}
        source = BY_KIND[kind].restored(Family(field, kind), values, sums, len(header["labels"]))
        sources[source.family] = source
    return sources


def _check_sources(snapshot: Snapshot, options: Options) -> None:
    expected = {source.family for source in empty_sources(snapshot.schema, options.embeddings)}
    if set(snapshot.sources) != expected:
        raise ValueError("its sources of evidence do not agree with its columns and options")


def _snapshot(
    header: dict[str, Any], arrays: dict[str, ndarray], sources: dict[Family, SummedSource]
) -> Snapshot:
    fields = [Field(name, kind, tuple(map(tuple, edges))) for name, kind, edges in header["fields"]]
    snapshot = Snapshot(
        schema=Schema(fields, header["of_rows"]),
        labels=header["labels"],
        sources=sources,
        least_count=int(header["least_count"]),
        spellings=arrays["spellings"].tobytes().decode(errors="surrogatepass"),
        **{name: arrays[name] for name in TYPES if name != "spellings"},
    )
    _check(snapshot)
    return snapshot


def _check(snapshot: Snapshot) -> None:
    """The kernel trusts its arrays, and anyone can give a file a good checksum."""
    labels, families = len(snapshot.labels), len(snapshot.schema.families)
    keys, rows, starts, cells = snapshot.keys, snapshot.rows, snapshot.starts.view(np.int64), snapshot.cells
    within_row = np.ones(len(cells) + 1, bool)
    within_row[starts] = False
    sound = (
        len(set(snapshot.labels)) == labels <= MOST_LABELS
        and snapshot.examples.shape == (labels,)
        and (snapshot.examples > 0).all()
        and snapshot.scripts.shape == (len(SCRIPT_BITS), labels)
        and snapshot.totals.shape == (families, labels)
        and (snapshot.totals >= 0).all()
        and all(
            len(field.edges) == {"number": 2, "bins": 1}.get(field.kind, 0)
            for field in snapshot.schema.fields.values()
        )
        and snapshot.lengths.shape == (len(snapshot.lengths),)
        and snapshot.lengths.sum(dtype=np.int64) == len(snapshot.spellings)
        and keys.shape == rows.shape == (len(keys),)
        and (keys[1:] > keys[:-1]).all()
        and snapshot.family_edges()[[1, -1]].tolist() == [0, len(keys)]
        and (not len(rows) or rows.max() < len(starts) - 1)
        and starts.ndim == 1
        and starts[0] == 0
        and (np.diff(starts) > 0).all()
        and cells.shape == (starts[-1], 2)
        and (cells[:, 0] < labels).all()
        and (cells[1:, 0] > cells[:-1, 0])[within_row[1:-1]].all()
        and cells[:, 1].all()
    )
    if not sound:
        raise ValueError("its arrays do not agree with each other")
