"""A labelled dataset, as a config describes it: find it, read it, and shape it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, model_validator

from llpbench.arrays import Array, Matrix
from llpbench.datasets import download, simulated
from llpbench.datasets.catalogue import TARGET, Entry, catalogue, find_local
from llpbench.errors import InputError, UnavailableError, quoted, suggest
from llpbench.features.cells import CellReader
from llpbench.features.schema import Schema
from llpbench.features.spellings import factorize
from llpbench.files import cache_folder
from llpbench.io import pictures, pixels
from llpbench.io.readers import read_file
from llpbench.io.streams import split_part
from llpbench.io.tables import SparseTable, find_column, find_columns, stacked, usual_target
from llpbench.strict import Listed, Strict

MOST_CLASSES = 200


def _test_split(value: object) -> object:
    is_count = type(value) is int and value >= 2
    if not (is_count or value is None or value is False or isinstance(value, str | Path)):
        raise ValueError(
            "give a file, or a number of rows. For a share, use the protocol's holdout."
        )
    return value


class Source(Strict):
    """A catalogue name, or else one of `path`, `openml` and `simulate`."""

    name: str = Field(min_length=1)
    catalogue: str | None = None  # the catalogue's name, where it is not `name`
    path: Path | None = None
    openml: int | None = Field(default=None, gt=0)
    simulate: Literal["two_bags", "shifted_bags"] | None = None
    shift: float = 0
    target: str | None = None
    positive: Annotated[str, BeforeValidator(str)] | None = None
    header: bool = True
    encoding: str = "utf-8"
    drop: Annotated[list[str], Listed] = []
    categorical: Annotated[list[str], Listed] = []
    numeric: Annotated[list[str], Listed] = []  # codes that the catalogue takes for categories
    text: Annotated[list[str], Listed] = []
    # For a method that takes no images. Default: hog of picture files, and the pixels of arrays.
    images: Literal["hog", "pixels"] | None = None
    rows: int | None = Field(default=None, ge=2)  # keep only the first, and any test split
    # The official test split: a file, or the number of last rows. False leaves the catalogue's out.
    test: Annotated[Literal[False] | int | Path | None, BeforeValidator(_test_split)] = None

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        given = [key for key in ("catalogue", "path", "openml", "simulate") if getattr(self, key)]
        if len(given) > 1:
            raise ValueError(f"give only one of {' and '.join(given)}.")
        name = self.catalogue or self.name
        if given in ([], ["catalogue"]) and name not in catalogue():
            raise ValueError(
                f"{name!r} is not in the catalogue. {suggest(name, catalogue())} "
                "For your own data, give `path` or `openml`."
            )
        return self

    @property
    def entry(self) -> Entry | None:
        own = self.path or self.openml or self.simulate
        return None if own else catalogue()[self.catalogue or self.name]

    @property
    def has_test_split(self) -> bool:
        return bool(self.test if self.test is not None else self.entry and self.entry.test)

    @property
    def redrawn(self) -> bool:
        """Whether each repeat of an experiment gets new rows."""
        return self.simulate == "shifted_bags"

    def locate(self, fetch: bool = True, say: Callable[[str], object] = str) -> Path:
        """The file that the data comes from. It is downloaded if need be and if `fetch` allows."""
        if self.simulate:
            return Path(simulated.__file__)
        for key, path in [("path", self.path), ("test", self.test)]:
            if isinstance(path, Path) and not split_part(path)[0].exists():
                raise UnavailableError(f"{path} does not exist. Correct the `{key}`.")
        if self.path:
            return self.path
        entry = self.entry
        name = entry.name if entry else f"openml_{self.openml}"
        if found := find_local(name):
            return found
        if not fetch:
            raise UnavailableError(f"{name} has not been downloaded yet.")
        return download.download(name, entry.openml if entry else self.openml, entry, say)


@dataclass(frozen=True, eq=False)
class Dataset:
    features: (
        pd.DataFrame | Matrix
    )  # a typed table, with any texts and images as they are; or sparse
    labels: Array  # positions in `classes`
    classes: list[str]  # of two, the second is the positive one
    test_rows: int = 0  # so many of the last rows are the official test split
    views: dict[Any, Any] = field(default_factory=dict)  # see `views.py`


def load(source: Source, say: Callable[[str], object] = str, seed: int = 0) -> Dataset:
    """The seed is for a source that is `redrawn`."""
    entry = source.entry
    where = source.path or source.name
    table = _read(source, seed)
    if entry and not entry.images:
        download.check(table, entry, source.locate())
    if entry and entry.pixels and isinstance(table, pd.DataFrame) and pictures.IMAGE not in table:
        values = table.drop(columns=TARGET).to_numpy(np.float32).reshape(-1, *entry.pixels)
        table = pixels.table_of(values, source.name).assign(**{TARGET: table[TARGET].to_numpy()})
    table, test_rows = _with_test_split(table, source)
    if isinstance(table, SparseTable):
        if not np.isfinite(table.X.data).all():
            raise InputError(f"{where} holds missing or infinite values. Correct them.")
        return Dataset(table.X, *_labels(table.target, source.positive, where), test_rows)
    downloaded = source.openml and source.locate().parent == cache_folder()
    default = table.columns[-1] if downloaded else usual_target(table.columns)
    target = find_column(table, source.target or default, where)
    positive = source.positive or (entry.positive if entry and not source.target else None)
    labels, classes = _labels(table[target], positive, where)
    if test_rows:
        _require_shared_classes(table[target], test_rows, where)

    if source.path or source.openml:
        say(f"{source.name}: the target is {target!r}, with the classes {quoted(classes, 9)}.")
    dropped = find_columns(table, source.drop + (entry.drop if entry else []), where)
    features = table.drop(columns=[target, *dropped])

    def among_features(names: list[str]) -> set[str]:
        return {*find_columns(table, names, where)} & {*features}

    coded = among_features(source.categorical + (entry.categorical if entry else []))
    coded -= (numeric := among_features(source.numeric))
    if entry and entry.all_numeric:
        numeric = {*features} - coded
    # Levels are kept however rare, since they may name bags; each fold chooses its own.
    _, typed = Schema.fit(
        features,
        lambda message: say(f"{where}: {message}"),
        numeric=numeric,
        categorical=coded,
        text=among_features(source.text + (entry.text if entry else [])),
        contents=None,
        trust_numbers=bool(entry),
        fewest=1,
    )
    return Dataset(typed, labels, classes, test_rows)


def _read(source: Source, seed: int) -> pd.DataFrame | SparseTable:
    if source.simulate:
        return (
            simulated.shifted_bags(source.shift, seed) if source.redrawn else simulated.two_bags()
        )
    return _read_path(source.locate(), source)


def _read_path(path: Path, source: Source) -> pd.DataFrame | SparseTable:
    table = read_file(path, source.encoding, source.header, source.target)
    if isinstance(table, pd.DataFrame) and "names_images" in table.attrs:
        return table.drop(columns=pictures.FILE).rename(columns={pictures.FOLDER: TARGET})
    return table


def _with_test_split(table: Any, source: Source) -> tuple[Any, int]:
    """The rows that are used, and how many of the last are the official test split."""
    rows = len(table)
    held = source.entry.test if source.entry else 0
    end = rows - (source.test if source.test and isinstance(source.test, int) else held)
    if end < 2:
        raise InputError(f"{source.name} has only {rows:,} rows. Lower `test`.")
    train = _rows(table, slice(min(end, source.rows or end)))
    if not source.has_test_split:
        return train, 0
    if isinstance(source.test, Path):
        test = _read_path(source.test, source)
        return stacked(train, test, source.test), len(test)
    return stacked(train, _rows(table, slice(end, None)), source.name), rows - end


def _require_shared_classes(column: pd.Series, test_rows: int, where: object) -> None:
    """A test file that spells its labels otherwise would have classes of its own."""
    labels = _labels(column, None, where)
    train, test = ({labels[1][k] for k in {*part}} for part in np.split(labels[0], [-test_rows]))
    new = np.isin(labels[0][-test_rows:], labels[0][:-test_rows], invert=True)
    if new.mean() > 0.01:
        raise InputError(
            f"The test split has the labels {quoted(sorted(test - train))}, but the training rows "
            f"have {quoted(sorted(train))}. Spell them alike, and shuffle a file that is sorted."
        )


def _rows(table: pd.DataFrame | SparseTable, rows: slice) -> pd.DataFrame | SparseTable:
    if isinstance(table, SparseTable):
        return SparseTable(table.X[rows], table.target.iloc[rows])
    return table.iloc[rows]


def _labels(column: pd.Series, positive: str | None, where: object) -> tuple[Array, list[str]]:
    if column.isna().any():
        raise InputError(
            f"{where}, row {column.index[column.isna()][0]}: the target {column.name!r} is empty. "
            "Fill it in, or delete the row."
        )
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    parsed = None if declared else CellReader(column).parse(column)
    padded = column.astype("str").str.fullmatch(r"0\d+").any()
    if parsed and parsed.kind == "number" and not padded and pd.notna(parsed.any_values).all():
        column = pd.Series(parsed.any_values, name=column.name)  # +1 is 1, and sorts as a number
    codes, names = factorize(column)
    numbers = pd.api.types.is_float_dtype(column)
    classes = sorted(set(names[:-1]), key=float if numbers else str)
    measured = numbers and (column % 1 != 0).any()
    if measured or not 2 <= len(classes) <= MOST_CLASSES:
        raise InputError(
            f"{where}: the target {column.name!r} holds {quoted(classes, 3)}, which are not 2 to "
            f"{MOST_CLASSES} classes. Name the label column with `target`."
        )
    if unknown := {"?", "NA", "N/A", "NaN", "nan", "null", "NULL"} & {*classes} - {positive}:
        raise InputError(
            f"{where}: some labels are {quoted(unknown)}. Fill them in, or delete the rows."
        )
    if len({name.casefold() for name in classes}) < len(classes) and max(map(len, classes)) > 1:
        raise InputError(
            f"{where}: the classes {quoted(classes)} differ only in case. Use one form."
        )
    labels = pd.Index(classes).get_indexer(names)[codes]
    if positive is None:
        return labels, classes
    positive = next(
        (name for name in classes if name.casefold() == positive.casefold() and len(name) > 1),
        positive,
    )
    if positive not in classes:
        raise InputError(f"{where} has no class {positive!r}. {suggest(positive, classes)}")
    return (labels == classes.index(positive)).astype(np.int64), [f"not {positive}", positive]
