"""An --out may replace an earlier output of the same kind, and nothing else."""

import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Option

from llpbench.errors import InputError

Force = Annotated[bool, Option("--force", help="Replace --out even if llpbench did not write it.")]

_FIELD = r'("[^"]*"|[^,\n]*)'
_ENDS = "lower,upper,bound_lower,bound_upper"
_PREDICTIONS = re.compile(
    rf'({_FIELD},)?prediction(,probability|(,(?="?probability_){_FIELD}){{2,}})\n'
    rf'|.*,rows(,rate(,{_ENDS})?|(,(?="?(rate|(bound_)?(lower|upper))_){_FIELD}){{2,}})\n'
)
_REPORT = re.compile(
    r"% Needs \\usepackage\{booktabs,graphicx\}\n"  # LaTeX
    r"|\\documentclass\{article\}\n(.*\n){3}\\begin\{table\}\[(!ht|p)\]\n\\centering"
    r"|<!doctype html>\n(.*\n){5}<link rel=\"icon\" href=\"data:,\">"
    r"|table,(dataset,bagging,)?method,"  # CSV
    r"|(.+\n)+\n(## )?(\w.* on (held-out|the training) rows|Seconds for |Wins/losses of )"  # text
)


def is_model(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return all(re.fullmatch(r"model\.json|\d+\.npy", name) for name in archive.namelist())
    except zipfile.BadZipFile, NotImplementedError:
        return False


def is_predictions(path: Path) -> bool:
    return bool(_PREDICTIONS.match(_head(path)))


def is_rates(path: Path) -> bool:
    return bool(re.match(rf"({_FIELD},)?group,outcome,size,rate,{_ENDS}\n", _head(path)))


def is_figure(path: Path) -> bool:
    """Its metadata names llpbench as its maker."""
    return bool(re.search(rb"(Software\x00|/Creator \(|<dc:title>)llpbench", path.read_bytes()))


def is_report(path: Path) -> bool:
    return bool(_REPORT.match(_head(path)))


def require_csv(out: Path) -> None:
    if out.suffix.lower() in (".parquet", ".xlsx", ".gz", ".bz2", ".xz", ".zip"):
        raise InputError(f"{out} would be plain CSV. End its name in .csv.")


def check_output(
    out: Path, is_ours: Callable[[Path], bool], force: bool, *inputs: Path | None
) -> None:
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give --out a file name.")
    if not out.is_file():
        return
    if any(path and path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out} is an input, and would be overwritten. Give another --out.")
    if not force and out.stat().st_size and not is_ours(out):
        raise InputError(
            f"{out} exists, and is not an earlier output of this command. Give another --out, or "
            "--force to replace it."
        )


def _head(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(20_000)
