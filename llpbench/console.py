"""Progress and messages go to standard error, so that standard output holds only results."""

from functools import cache

from rich.console import Console

from llpbench.text import printable


@cache
def messages() -> Console:
    return Console(stderr=True, markup=False, highlight=False, emoji=False)


def say(text: str) -> None:
    messages().print(printable(text), soft_wrap=True)
