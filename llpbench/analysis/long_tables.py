"""A table with a line for each bag and class, as one with a column for each class."""

from dataclasses import replace

import pandas as pd

from llpbench.analysis.layout import Layout, split_names
from llpbench.analysis.matching import TOTAL, Matched
from llpbench.console import say
from llpbench.errors import InputError
from llpbench.features.spellings import loosely, named
from llpbench.io.tables import find_columns, source_of


def widened(matched: Matched, layout: Layout) -> Matched:
    lines, source = matched.lines, source_of(matched.lines)
    if len(names := split_names(layout.long, lines)) != 2:
        raise InputError("--long needs two columns: that of the classes, then of the counts.")
    of_class, of_count = find_columns(lines, names, source)
    classes = named(lines[of_class]).str.strip()
    matched.require(classes != "", f"{of_class!r} is empty. Name the class.")
    spelling = {loosely(name): name for name in classes.value_counts().index[::-1]}
    classes = classes.map(lambda name: spelling[loosely(name)])
    matched.require_once(classes, but=[of_class, of_count])

    bags = [matched.bag, *(cells for _, cells in matched.parts.items())]
    first = lines.index.to_series().groupby(bags, dropna=False).transform("first")
    wide = named(lines[of_count]).set_axis(pd.MultiIndex.from_arrays([first, classes])).unstack()
    if absent := wide.isna().sum(axis=None):
        taken = "suppressed" if layout.suppressed else "0"
        say(f"{source}: {absent:,} pairs of a bag and a class have no line, and count as {taken}.")
    wide = wide.fillna("*" if layout.suppressed else "0").rename_axis(index=None, columns=None)

    rest = lines.drop(columns=[of_class, of_count])
    of_bags = rest.columns[(rest.groupby(first).nunique() <= 1).all()]
    if not layout.classes:
        _require_one_contest(rest.drop(columns=of_bags), classes, source)
    beside = of_bags.difference(wide.columns)
    wide = wide.join(rest[beside].groupby(first).first())
    wide.attrs = lines.attrs
    return replace(matched, lines=wide, bag=matched.bag[wide.index], beside=[*beside])


def _require_one_contest(columns: pd.DataFrame, classes: pd.Series, source: str) -> None:
    """A column such as the office divides the classes into sets, of which none is a single one."""
    real = ~classes.map(TOTAL.fullmatch).astype(bool)
    for name, cells in columns[real].items():
        if cells.nunique() > classes.nunique():
            continue
        sets = pd.crosstab(cells, classes[real]) > 0
        if len(sets) > 1 and (sets.sum() == 1).all() and (sets.sum(axis=1) > 1).all():
            raise InputError(
                f"{source}: {name!r} may tell several contests apart. Choose one with --where "
                f"{name}=VALUE, or name the classes with --classes."
            )
