"""Parameters as a config writes them: in grids, and as objects.

    {object: "module:Class", params: {...}}    is built anew for each model
    {function: "module:name"}                  is passed as it is

A parameter called `model.C` sets `C` in the `params` of the object `model`.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from llpbench.calls import imported
from llpbench.errors import InputError


def built(params: Mapping[str, Any]) -> dict[str, Any]:
    plain = {name: value for name, value in params.items() if "." not in name}
    for name in params:
        outer, _, inner = name.partition(".")
        if not inner:
            continue
        if not _reference(owner := plain.get(outer, {})) or "object" not in owner:
            raise InputError(f"{name!r} needs {outer!r} to be an `object` in `params`.")
        plain[outer] = owner | {"params": owner.get("params", {}) | {inner: params[name]}}
    return {name: _value(value) for name, value in plain.items()}


def references(value: Any) -> Iterator[str]:
    """Each "module:name" in a value, at any depth."""
    if reference := _reference(value):
        yield reference
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from references(part)


def grid_points(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Every combination, with the first key varying slowest."""
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def point_name(point: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={described(value)}" for key, value in point.items())


def described(value: Any) -> str:
    if reference := _reference(value):
        own = point_name(value.get("params", {}))
        return reference.partition(":")[2] + (f"({own})" if own else "")
    return f"{value:g}" if isinstance(value, float) else str(value)


def _reference(value: Any) -> Any:
    named = value.get("object", value.get("function")) if isinstance(value, dict) else None
    return named if isinstance(named, str) and ":" in named else None


def _value(value: Any) -> Any:
    if isinstance(value, list):
        return [*map(_value, value)]
    if not (reference := _reference(value)):
        return value
    if "object" not in value:
        return imported(reference)
    if foreign := value.keys() - {"object", "params"}:
        raise InputError(f"put {min(foreign)!r} under the `params` of {reference}.")
    return imported(reference)(**built(value.get("params", {})))
