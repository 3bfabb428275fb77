"""The options of `fit` and `predict` that say what the totals and the rows stand for."""

from typing import Annotated, Any

from typer import Option


def _of_totals(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel="What the totals' columns mean")


def _of_rows(help: str) -> Any:
    return Option(metavar="COLUMN", help=help, rich_help_panel="What a row stands for")


Count = Annotated[str | None, _of_totals("COLUMN", "It counts the positives.")]
Classes = Annotated[str | None, _of_totals("A,B,C", "These count the classes of one question.")]
Long = Annotated[
    str | None, _of_totals("CLASS,COUNT", "There is a line for each bag and class, in these.")
]
Size = Annotated[
    str | None,
    _of_totals("COLUMN", "The denominator, if the rows are a sample; `sum` adds up the classes."),
]
Where = Annotated[list[str] | None, _of_totals("COLUMN=VALUE", "Read only the lines that match.")]
Noise = Annotated[
    str | None, _of_totals("KIND:SCALE", "Added to each count: laplace:SCALE, gaussian:SD or none.")
]
Noisy = Annotated[
    bool,
    Option(
        "--noisy",
        help="Noise of an unknown scale was added.",
        rich_help_panel="What the totals' columns mean",
    ),
]
Suppressed = Annotated[
    str | None, _of_totals("LOW-HIGH", "The range of a count that is a star, a word or empty.")
]
Weight = Annotated[str | None, _of_rows("The row stands for that many like it.")]
SurveyWeight = Annotated[str | None, _of_rows("The row was sampled, and represents that many.")]
Labels = Annotated[str | None, _of_rows("The row's class where it is known; empty elsewhere.")]
