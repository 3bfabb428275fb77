"""Read a YAML file into a pydantic model, and say where a mistake is."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from llpbench.errors import InputError, suggest

Place = Sequence[str | int]

MOST_BYTES = 1_000_000
MOST_VALUES = 500_000  # with every alias spelt out
DEEPEST = 30


class _Loader(yaml.SafeLoader):
    """Plain values as YAML 1.2 reads them: `1e-3` is a number, and `no` and `007` are text.
    A repeated key is an error."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"{key.value!r} is given twice", key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def read(path: Path) -> Any:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is too large to be a config. Is it a data file?")
        _require_small(path)
        return yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = " Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}.{hint}") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def validated[M: BaseModel](
    path: Path, content: Any, model: type[M], defaults: dict[str, Any]
) -> M:
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold the keys {', '.join(_required(model, defaults))}.")
    try:
        return model.model_validate(defaults | content)
    except ValidationError as error:
        # A mistyped key is also a missing one; the first says more.
        problems = sorted(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
        lines = [mistake(path, one["loc"], _explain(model, one)) for one in problems[:10]]
        raise InputError("\n".join(lines)) from None


def _require_small(path: Path) -> None:
    """A few aliases of aliases can stand for billions of values. Events can be counted first."""
    values, sizes = 0, dict[str | None, int]()
    opened: list[tuple[str | None, int]] = []  # each open collection's anchor, and `values` there
    for event in yaml.parse(path.read_bytes(), _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            sizes[event.anchor] = MOST_VALUES  # an alias inside its own anchor has no end
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = values - before
        values += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if values > MOST_VALUES or len(opened) > DEEPEST:
            raise InputError(
                f"{path} is too complex. A config may nest {DEEPEST} deep, and hold "
                f"{MOST_VALUES:,} values once its aliases are spelt out."
            )


def mistake(path: Path, place: Place, message: str) -> str:
    """The message, after the file, line and key that it is about."""
    node, found, line = yaml.compose(path.read_bytes(), _Loader), "", 0
    for step in place:
        if isinstance(node, yaml.SequenceNode) and step in range(len(node.value)):
            node, found = node.value[step], f"{found}[{step}]"
            line = node.start_mark.line
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == step:
                    node, line, found = value, key.start_mark.line, f"{found}.{step}"
    return f"{path}, line {line + 1}{found and ', ' + found[1:]}: {message}"


def _required(model: type[BaseModel], defaults: dict[str, Any]) -> list[str]:
    return [
        k for k, field in model.model_fields.items() if field.is_required() and k not in defaults
    ]


def _explain(model: type[BaseModel], problem: Any) -> str:
    *parents, key = problem["loc"] or [""]
    if problem["type"] == "extra_forbidden":
        for step in parents:
            if step in model.model_fields:
                model = _models_in(model.model_fields[step].annotation)[0]
        return f"unknown key {key!r}. {suggest(key, model.model_fields)}"
    if problem["type"] == "missing":
        return f"`{key}` is missing."
    if problem["type"] == "literal_error":
        choices = re.findall(r"'([^']*)'", problem["ctx"]["expected"])
        return f"{problem['input']!r} is not an option. {suggest(problem['input'], choices)}"
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    wanted = re.sub(r"a valid dictionary.*", "a mapping of keys to values", problem["msg"])
    return f"{wanted}; found {problem['input']!r:.60}."


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in _models_in(argument)]
