"""llpbench run, report and check."""

import shlex
import shutil
import sys
import textwrap
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from llpbench.cli.outputs import Force, check_output, is_report
from llpbench.errors import InputError
from llpbench.files import atomic, write_text
from llpbench.text import printable

Format = StrEnum("Format", "text markdown latex csv html")
FigureFormat = StrEnum("FigureFormat", "pdf png")
RunFolder = Annotated[Path | None, Argument(help="A run's folder.", show_default="the latest run")]
Only = Annotated[
    list[str] | None,
    Option(metavar="KEY=VALUE", help="Only this dataset, bagging, method, repeat or fold."),
]
_BY_SUFFIX = {".md": "markdown", ".tex": "latex", ".csv": "csv", ".html": "html"}


def _terminal() -> dict[str, Any]:
    return {"width": shutil.get_terminal_size((160, 0)).columns, "styled": sys.stdout.isatty()}


def _chosen(only: list[str] | None) -> dict[str, list[str]]:
    chosen: dict[str, list[str]] = {}
    for item in only or []:
        key, equals, value = item.partition("=")
        if not equals:
            raise InputError(f"--only takes KEY=VALUE, as in dataset=adult; found {item!r}.")
        chosen.setdefault(key.strip(), []).append(value.strip())
    return chosen


def run(
    config: Annotated[str, Argument(help="A YAML file, or the name of a shipped config.")],
    out: Annotated[
        Path | None, Option(help="The run's folder.", show_default="results/runs/NAME")
    ] = None,
    jobs: Annotated[
        int | None, Option("--jobs", "-j", help="Jobs at once.", show_default="one a core")
    ] = None,
    only: Only = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List the work, and do none.")] = False,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="A dask scheduler.")] = None,
    debug: Annotated[
        bool, Option("--debug", help="Run in this process, for breakpoint(); stop at a failure.")
    ] = False,
) -> None:
    """Run an experiment and print its main table. Run it again to resume."""
    from llpbench.console import say
    from llpbench.experiment import runner

    chosen = _chosen(only)
    if dry_run:
        rows = runner.dry_run(config, out, chosen)
        cells = Counter(
            (row["dataset"], row["bagging"], row["method"], row["status"]) for row in rows
        )
        for (*names, status), count in cells.items():
            print(printable("\t".join([*names, f"{count} {status}"])))
        totals = Counter(row["status"] for row in rows)
        say(f"{len(rows):,} jobs: " + ", ".join(f"{n:,} {status}" for status, n in totals.items()))
        return

    try:
        done = runner.run(config, out, jobs=jobs, only=chosen, scheduler=scheduler, debug=debug)
    except KeyboardInterrupt, OSError:
        say("Stopped. Finished jobs are stored; run the same command to go on.")
        raise
    from llpbench.experiment.choosing import matching
    from llpbench.report.render import render

    if not done.results.empty:
        print(render(done, tables=[done.metric], **_terminal()), end="")
    say(f"For every table: llpbench report {shlex.quote(str(done.folder))}")
    failed = done.results[done.results.status == "failed"]
    for key, values in chosen.items():
        failed = failed.loc[matching(failed[key], values, done.sweeps)]
    raise Exit(int(len(failed) > 0))


def report(
    run_dirs: Annotated[
        list[Path] | None, Argument(help="One run's folder, or several.", show_default="the latest")
    ] = None,
    only: Only = None,
    format: Annotated[Format | None, Option(show_default="text, or as --out ends")] = None,
    out: Annotated[Path | None, Option(help="Write to this file.")] = None,
    table: Annotated[
        list[str] | None,
        Option(
            help="A metric (see `llpbench list metrics`), wins, leaderboard, inverted or spread."
        ),
    ] = None,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="The score by which wins and figures compare.")
    ] = None,
    published: Annotated[
        bool, Option("--published", help="Set the paper's numbers beside ours.")
    ] = False,
    standalone: Annotated[
        bool, Option("--standalone", help="Make LaTeX a whole document.")
    ] = False,
    figures: Annotated[Path | None, Option(help="Also save the figures in this folder.")] = None,
    figure_format: FigureFormat = FigureFormat["pdf"],
    force: Force = False,
) -> None:
    """Print the tables of a run, or of several together. A run may be partial, or still going."""
    from llpbench.console import say
    from llpbench.experiment.layout import OWN_FILES, latest_run
    from llpbench.experiment.results import Run
    from llpbench.report.render import render

    first, *others = run_dirs or [latest_run()]
    done = Run.load(first, *others, only=_chosen(only)).judged_by(metric)
    folders = [folder.resolve() for folder in (done.folder, *done.joined)]
    if out and out.name in OWN_FILES and out.resolve().parent in folders:
        raise InputError(f"{out} is part of the run. Give another --out.")
    if out and out.suffix.lower() in (".yaml", ".yml", ".pdf", ".png", ".xlsx", ".parquet", ".gz"):
        raise InputError(f"A report is text. End --out in .txt, {', '.join(_BY_SUFFIX)}.")
    if out:
        check_output(out, is_report, force)
    kind = format or _BY_SUFFIX.get(out.suffix.lower() if out else "", "text")
    options = {} if out else _terminal()
    text = render(
        done, kind, tables=table or (), published=published, standalone=standalone, **options
    )
    if out:
        write_text(out, text)
    else:
        print(text, end="")
    if figures:
        from llpbench.report.figures import pictures

        drawn = list(pictures(done, figure_format))
        for picture in drawn:
            with atomic(figures / picture.name) as temporary:
                temporary.write_bytes(picture.content)
            say(f"{figures / picture.name}: {picture.caption}")
        if not drawn:
            say("This run has no figures.")


def check(run_dir: RunFolder = None) -> None:
    """Test a run against the published numbers and our reference run."""
    from llpbench.console import say
    from llpbench.experiment.layout import latest_run
    from llpbench.experiment.results import Run
    from llpbench.report import claims

    done = Run.load(run_dir or latest_run())
    verdicts = claims.check(done)
    for verdict in verdicts:
        print(printable(f"{verdict.status:8} {verdict.claim} ({verdict.found})"))
        if verdict.status in (claims.FAILED, claims.KNOWN_GAP):
            print(textwrap.indent(textwrap.fill(verdict.reason, 90), " " * 9))
    counts = Counter(verdict.status for verdict in verdicts)
    print(", ".join(f"{counts[s]} {s}" for s in claims.STATUSES))
    if counts[claims.NOT_RUN] == len(verdicts):
        why = "Run more of it." if verdicts else "Claims exist only for the shipped configs."
        say(f"Nothing could be checked in {done.name}. {why}")
    raise Exit(int(not claims.passed(verdicts)))
