"""llpbench rates."""

import sys
import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from llpbench.cli.models import Encoding, Level, Seed
from llpbench.cli.outputs import Force, check_output, is_figure, is_rates, require_csv
from llpbench.errors import InputError
from llpbench.files import atomic
from llpbench.text import printable

CREATOR = {"pdf": "Creator", "svg": "Creator", "png": "Software"}  # so that we know our own


def rates(
    table: Annotated[Path, Argument(help="A file with a line for each unit, such as a precinct.")],
    groups: Annotated[
        list[str], Option(metavar="A,B,C", help="The columns that count each group.")
    ],
    outcomes: Annotated[
        list[str], Option(metavar="X,Y", help="The columns that count each outcome.")
    ],
    id: Annotated[str | None, Option(metavar="COLUMN", help="It names the units.")] = None,
    size: Annotated[
        str | None, Option(metavar="COLUMN", help="The units' sizes, which shares need.")
    ] = None,
    covariate: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Something that the rates may depend on.")
    ] = None,
    among: Annotated[
        str | None, Option(metavar="X,Y", help="Give shares of these outcomes alone.")
    ] = None,
    gap: Annotated[
        str | None, Option(metavar="A,B", help="Also print one group's rates minus another's.")
    ] = None,
    level: Level = 0.95,
    out: Annotated[Path | None, Option(help="A CSV file to write the rates to.")] = None,
    units: Annotated[Path | None, Option(help="A CSV file to write each unit's rates to.")] = None,
    figure: Annotated[Path | None, Option(help="A .png, .pdf or .svg file to draw.")] = None,
    seed: Seed = 0,
    encoding: Encoding = "utf-8",
    force: Force = False,
) -> None:
    """Estimate each group's rates, with intervals and bounds, from one table of units."""
    outputs = [path for path in (out, units, figure) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("Give --out, --units and --figure each a file of its own.")
    kind = figure.suffix.lower()[1:] if figure else "png"
    if kind not in CREATOR:
        raise InputError("End --figure in .png, .pdf or .svg.")
    for path in outputs:
        check_output(path, is_figure if path == figure else is_rates, force, table)
    for path in filter(None, [out, units]):
        require_csv(path)
    from llpbench.analysis.layout import split_names
    from llpbench.analysis.rates import estimate, words
    from llpbench.analysis.rates.intervals import to_known_digits
    from llpbench.console import say
    from llpbench.io.readers import read_totals_files
    from llpbench.io.writers import write_csv, write_csv_file

    (lines,) = read_totals_files(table, encoding)
    found = estimate.rates(
        lines,
        ",".join(groups),
        ",".join(outcomes),
        id=id,
        size=size,
        covariates=covariate or (),
        among=among or (),
        level=level,
        seed=seed,
    )
    pair = split_names(gap or (), found.groups)
    if gap and len(pair) != 2:
        raise InputError("--gap needs two groups, as in --gap black,white.")
    gaps = found.gap(*pair) if gap else None

    if out or gap or sys.stdout.isatty():
        print(printable(str(found)))
    else:  # for the next program in a pipe
        write_csv([to_known_digits(found.summary)], sys.stdout)
        for caution in words.cautions(found.barely_known):
            say(caution)
    if gaps is not None:
        print(printable(f"\n{pair[0]} minus {pair[1]}\n{words.described_gap(gaps, level)}"))
    if out:
        write_csv_file([to_known_digits(found.summary)], out)
    if units:
        write_csv_file([to_known_digits(found.units)], units)
    if figure:
        with atomic(figure) as temporary, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
            found.plot().savefig(
                temporary, format=kind, dpi=170, metadata={CREATOR[kind]: "llpbench"}
            )
