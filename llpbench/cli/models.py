"""llpbench fit, predict and example."""

import sys
import warnings
from enum import StrEnum
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from llpbench.cli import totals
from llpbench.cli.outputs import Force, check_output, is_model, is_predictions, require_csv
from llpbench.errors import InputError
from llpbench.text import printable

Rows = Annotated[
    Path, Argument(help="A file with one row for each individual, or a folder of images.")
]
Threshold = StrEnum("Threshold", "model share")
Images = Annotated[Path | None, Option(help="The rows' images: a folder, an archive, IDX or .npz.")]
Seed = Annotated[int, Option(min=0, max=2**31)]
Level = Annotated[float, Option(help="The coverage of the intervals.")]
Encoding = Annotated[str, Option(metavar="NAME", help="Of the text files, such as cp1252.")]


def fit(
    rows: Rows,
    bag: Annotated[
        list[str],
        Option(
            metavar="KEY",
            help="The column that names the bags, or several: A,B. One for each table.",
        ),
    ],
    proportions: Annotated[
        list[Path], Option(help="A file of each bag's counts or shares. Repeat it for more tables.")
    ],
    out: Annotated[Path, Option(help="The model file to write.")],
    id: Annotated[
        str | None, Option(metavar="COLUMN", help="The column that names the rows.")
    ] = None,
    method: Annotated[str, Option(metavar="NAME", help="See `llpbench list methods`.")] = "auto",
    drop: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column to leave out.")
    ] = None,
    categorical: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column whose numbers are codes.")
    ] = None,
    numeric: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column of numbers to use, whatever it looks like."),
    ] = None,
    text: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column of free text, even if short.")
    ] = None,
    images: Images = None,
    embed: Annotated[
        bool, Option("--embed", help="Encode texts and images with a pretrained model.")
    ] = False,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="That model: on the Hugging Face hub, or a folder.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A key to use as a feature too.")
    ] = None,
    count: totals.Count = None,
    classes: totals.Classes = None,
    long: totals.Long = None,
    size: totals.Size = None,
    where: totals.Where = None,
    noise: totals.Noise = None,
    noisy: totals.Noisy = False,
    suppressed: totals.Suppressed = None,
    weight: totals.Weight = None,
    survey_weight: totals.SurveyWeight = None,
    labels: totals.Labels = None,
    seed: Seed = 0,
    encoding: Encoding = "utf-8",
    force: Force = False,
) -> None:
    """Train a classifier of rows from their bags' proportions, and say how far to trust it."""
    check_output(out, is_model, force, rows, images, *proportions)
    from llpbench.analysis.fit import fit_files
    from llpbench.console import say
    from llpbench.modelfile.archive import save

    def save_early(model: object) -> None:
        """So that an interrupted test loses no fit. A pipe can be written only once."""
        if out.is_file() or not out.exists():
            with warnings.catch_warnings(action="ignore"):
                save(model, out)

    model, trust = fit_files(
        rows,
        bag,
        proportions,
        id=id,
        method=method,
        drop=drop or (),
        categorical=categorical or (),
        count=count,
        classes=classes or (),
        long=long or (),
        size=size,
        where=where or (),
        noise=noise,
        noisy=noisy,
        suppressed=suppressed,
        weight=weight,
        survey_weight=survey_weight,
        labels=labels,
        keep=keep or (),
        seed=seed,
        numeric=numeric or (),
        text=text or (),
        images=images,
        embed=encoder or embed,
        encoding=encoding,
        before_test=save_early,
    )
    save(model, out)
    print(printable(str(trust)))
    say(f"Saved {out}.")


def predict(
    model: Annotated[Path, Argument(help="A file from `llpbench fit`.")],
    rows: Rows,
    proportions: Annotated[
        list[Path] | None, Option(help="Condition on these rows' known counts or shares.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="The CSV file to write.", show_default="standard output")
    ] = None,
    id: Annotated[
        str | None, Option(metavar="COLUMN", help="The column to copy.", show_default="as in fit")
    ] = None,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Give rates by subgroup, not a line a row.")
    ] = None,
    images: Images = None,
    level: Level = 0.95,
    threshold: Annotated[
        Threshold, Option(help="share: predict each class as often as the fitted totals held it.")
    ] = Threshold["model"],
    among: Annotated[
        str | None,
        Option(metavar="A,B", help="Give shares of these classes alone, such as voters'."),
    ] = None,
    bag: Annotated[
        list[str] | None,
        Option(metavar="KEY", help="Of each --proportions.", show_default="as in fit"),
    ] = None,
    count: totals.Count = None,
    classes: totals.Classes = None,
    long: totals.Long = None,
    size: totals.Size = None,
    where: totals.Where = None,
    noise: totals.Noise = None,
    noisy: totals.Noisy = False,
    suppressed: totals.Suppressed = None,
    weight: totals.Weight = None,
    survey_weight: totals.SurveyWeight = None,
    extrapolate: Annotated[
        bool, Option("--extrapolate", help="Go on though a column is unlike that of the fit.")
    ] = False,
    encoding: Encoding = "utf-8",
    force: Force = False,
) -> None:
    """Predict each row's class, or the rates in subgroups, as CSV."""
    if out:
        check_output(out, is_predictions, force, model, rows, *(proportions or ()))
        require_csv(out)
    from llpbench.console import never_silent, say

    with never_silent():
        from llpbench.analysis.model import TableModel
        from llpbench.analysis.predict import predict_file
        from llpbench.io.writers import write_csv, write_csv_file
        from llpbench.modelfile.archive import load

        loaded = load(model)
        if not isinstance(loaded, TableModel):
            raise InputError(
                f"{model} holds a bare estimator. Open it in Python, with llpbench.load."
            )
        if loaded.warning:
            say(f"Warning from fit: {loaded.warning}")
        tables = predict_file(
            loaded,
            rows,
            proportions=proportions,
            id=id,
            by=by or (),
            count=count,
            classes=classes or (),
            long=long or (),
            size=size,
            where=where or (),
            noise=noise,
            noisy=noisy,
            suppressed=suppressed,
            weight=weight,
            survey_weight=survey_weight,
            images=images,
            level=level,
            threshold=threshold,
            among=among or (),
            bag=bag or (),
            extrapolate=extrapolate,
            encoding=encoding,
        )
        if by:
            from llpbench.analysis.rates.intervals import to_known_digits

            tables = map(to_known_digits, tables)
        if out:
            write_csv_file(tables, out)
            return
        first = list(islice(tables, 1))
    # Rows that stream into a pipe are their own sign of life, and may wait there for a reader.
    write_csv(chain(first, tables), sys.stdout, terminal=sys.stdout.isatty())


def example(folder: Annotated[Path, Argument()] = Path()) -> None:
    """Write the tutorial's files: voters, and tables of their parties' totals."""
    from llpbench.analysis.example import write_example

    for path in write_example(folder):
        print(path)
