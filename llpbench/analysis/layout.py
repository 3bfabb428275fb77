"""What the user has said of the totals' columns. It holds for every table."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from llpbench.counting import AddedNoise
from llpbench.errors import InputError, quoted
from llpbench.io.tables import column_key

Names = str | Sequence[Any]


@dataclass
class Layout:
    """The fields are the options of `llpbench fit`. Several names may be joined by commas."""

    count: str | None = None
    classes: Names = ()
    long: Names = ()  # the column of classes, and that of their counts
    size: str | None = None
    where: Names | Mapping[str, Any] = ()  # COLUMN=VALUE, or a dict
    noise: str | None = None
    noisy: bool = False
    suppressed: str | Sequence[float] | None = None

    def __post_init__(self) -> None:
        if self.count and (self.classes or self.long):
            raise InputError("Give --count, or else --classes or --long.")
        if isinstance(self.where, Mapping):
            self.where = [f"{name}={value}" for name, value in self.where.items()]
        _ = self.added, self.hidden_range, self.wanted_values  # fail before any file is read

    @classmethod
    def among(cls, options: dict[str, Any]) -> Layout:
        if unknown := options.keys() - {one.name for one in fields(cls)}:
            raise TypeError(f"There is no option {min(unknown)!r}.")
        return cls(**options)

    @property
    def added(self) -> AddedNoise | None:
        if self.noise is not None:
            return None if self.noise == "none" else AddedNoise.parse(self.noise)
        return AddedNoise("laplace", math.nan) if self.noisy else None

    @property
    def has_unknown_noise(self) -> bool:
        return self.noisy and self.noise is None

    @property
    def hidden_range(self) -> tuple[float, float] | None:
        if (given := self.suppressed) is None:
            return None
        text = given if isinstance(given, str) else "-".join(map(str, given))
        found = re.fullmatch(r"\s*(\d+)\s*[-\u2013]\s*(\d*|inf)\s*", text)
        if not found or float(found[1]) > float(found[2] or "inf"):
            raise InputError(f"--suppressed should be a range such as 0-4 or 1-9, not {text!r}.")
        return float(found[1]), float(found[2] or "inf")

    @property
    def wanted_values(self) -> dict[str, list[str]]:
        wanted: dict[str, list[str]] = {}
        for one in [self.where] if isinstance(self.where, str) else self.where:
            name, equals, value = one.partition("=")
            if not equals:
                raise InputError(f"--where should be like office=Governor, not {one!r}.")
            wanted.setdefault(name, []).append(value)
        return wanted

    def for_each(self, tables: Sequence[Collection[Any]]) -> list[Layout]:
        """For tables with these columns. An option that names columns holds for those that have
        them, and `count` may name one for each."""
        counts = split_names(self.count or (), [name for own in tables for name in own])
        each = []
        for own in tables:
            named = (name for name in counts if column_key(name) in map(column_key, own))
            each.append(Layout().over(replace(self, count=next(named, self.count)), own))
        options = "count", "classes", "long", "size", "where"
        unused = any(getattr(self, o) and not any(getattr(one, o) for one in each) for o in options)
        return [self] * len(tables) if unused else each  # so that reading them names the mistake

    def over(self, earlier: Layout, columns: Collection[Any]) -> Layout:
        """With what was said for an `earlier` table, as far as this one has its columns."""
        present = {*map(column_key, columns), "sum", "rows"}

        def fits(names: Any) -> bool:
            return all(column_key(name) in present for name in split_names(names or (), columns))

        kept: dict[str, Any] = {"suppressed": self.suppressed or earlier.suppressed}
        named = self.count or self.classes or self.long
        if not named and fits(earlier.long or earlier.count or earlier.classes):
            kept |= {"count": earlier.count, "classes": earlier.classes, "long": earlier.long}
        if not self.size and fits(earlier.size):
            kept["size"] = earlier.size
        if not self.where and fits([*earlier.wanted_values]):
            kept["where"] = earlier.where
        if not (self.noise or self.noisy):
            kept |= {"noise": earlier.noise, "noisy": earlier.noisy}
        return replace(self, **kept)


def positions_of(among: Names, classes: Sequence[Any]) -> list[int]:
    """Of the classes that are asked for, or else of all."""
    names = [*map(str, classes)]
    asked = {column_key(name) for name in split_names(among, names)}
    found = [k for k, name in enumerate(names) if not asked or column_key(name) in asked]
    if len(found) < max(len(asked), 2):
        raise InputError(f"--among needs two or more of {quoted(names, 30)}.")
    return found


def split_names(names: Names, known: Collection[Any]) -> list[Any]:
    """Text is split at its commas, but for those within a `known` name, as in "Smith, J."."""
    if not isinstance(names, str):
        return [*names]
    keys, parts, found = {*map(column_key, known)}, names.split(","), []
    while parts:
        longest = (n for n in range(len(parts), 1, -1) if column_key(",".join(parts[:n])) in keys)
        length = next(longest, 1)
        found.append(",".join(parts[:length]).strip())
        del parts[:length]
    return found
