"""The tutorial's files, made from the shipped `senc_precincts`."""

from pathlib import Path

import pandas as pd

from llpbench.datasets.catalogue import TARGET
from llpbench.datasets.source import Source
from llpbench.errors import InputError
from llpbench.files import write_text
from llpbench.io.readers import read_table

COUNTIES = ["Bladen", "Duplin"]  # two of the eight, so that the tutorial runs in seconds


def write_example(folder: Path) -> list[Path]:
    voters = read_table(Source(name="senc_precincts").locate())
    voters = voters[voters.county.isin(COUNTIES)].astype(str).sample(frac=1, random_state=0)
    voters = voters.sort_values("precinct", kind="stable")  # the order says nothing about the party
    party = voters.pop(TARGET)
    counts, races = (
        pd.crosstab(voters.precinct, party),
        pd.crosstab([voters.county, voters.race], party),
    )
    voters.insert(0, "voter", range(1, len(voters) + 1))
    files = {
        folder / "voters.csv": voters.to_csv(index=False, lineterminator="\n"),
        folder / "precincts.csv": counts.to_csv(lineterminator="\n"),
        folder / "units.csv": pd.crosstab(voters.precinct, voters.race)
        .join(counts)
        .to_csv(lineterminator="\n"),
        folder / "races.csv": races.to_csv(lineterminator="\n"),
    }
    for path, text in files.items():
        if path.exists() and path.read_bytes() != text.encode():
            raise InputError(f"{path} exists already. Name another folder.")
    for path, text in files.items():
        write_text(path, text)
    return list(files)
