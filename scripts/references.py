"""The reference pages for commands and settings."""

import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.alias_generators import to_camel
from pydantic_core import to_jsonable_python

from carnet.cli.main import COMMANDS, load_command
from carnet.contracts.config import Config

NOTICE = "`make generate` writes this page from the code."
SHARED = ["--project", "--data", "--json"]


def every_command() -> Iterator[tuple[str, Any]]:
    def within(name: str, command: Any) -> Iterator[tuple[str, Any]]:
        for inner, each in getattr(command, "commands", {}).items():
            yield from within(f"{name} {inner}", each)
        if not hasattr(command, "commands"):
            yield name, command

    for name in COMMANDS:
        yield from within(f"carnet {name}", load_command(name))


def choices_of(parameter: Any) -> list[str]:
    kind = parameter.type_descriptor.annotation
    return [value for each in (kind, *get_args(kind)) if get_origin(each) is Literal for value in get_args(each)]


def _one_of(values: list[str]) -> str:
    return f" One of {', '.join(f'`{value}`' for value in values)}." if values else ""


def _cell(text: str | None) -> str:
    return " ".join((text or "").split()).replace("|", "\\|")


def commands() -> str:
    lines = [
        "# Commands",
        "",
        f"{NOTICE} Every client command also takes `--project`, `--data` and `--json`, which",
        "[Configuration](../start/configuration.md#the-command-line) explains.",
    ]
    for name, command in every_command():
        client = set(SHARED) <= {flag for each in command.params for flag in each.opts}
        own = [each for each in command.params if not (client and each.opts[0] in SHARED)]
        arguments = {each.name: each.name.upper() for each in own if each.param_type_name == "argument"}
        usage = [
            arguments[each.name] if each.required else f"[{arguments[each.name]}]"
            for each in own
            if each.name in arguments
        ]
        lines += ["", f"## `{' '.join([name, *usage])}`", "", _cell(command.help), ""]
        for each in own:
            called = arguments.get(each.name) or ", ".join([*each.opts, *each.secondary_opts])
            choices = _one_of(choices_of(each))
            default = f" Default: `{each.default}`." if each.default and not isinstance(each.default, bool) else ""
            if said := f"{_cell(each.help)}{choices}{default}".strip():
                lines.append(f"- `{called}`: {said}")
            elif each.name not in arguments:
                lines.append(f"- `{called}`")
    return "\n".join(lines).replace("\n\n\n", "\n\n").rstrip() + "\n"


def _blocks_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and get_origin(annotation) is None and issubclass(annotation, BaseModel):
        return [annotation]
    return [block for inner in get_args(annotation) for block in _blocks_in(inner)]


def _rows(block: type[BaseModel], within: str) -> Iterator[str]:
    schemas = block.model_json_schema(by_alias=False)["properties"]
    for name, field in block.model_fields.items():
        path = within + to_camel(name)
        if inner := _blocks_in(field.annotation):
            each = ".NAME" if schemas[name].get("type") == "object" else "[]" if "items" in schemas[name] else ""
            yield from dict.fromkeys(row for one in inner for row in _rows(one, f"{path}{each}."))
            continue
        kinds = schemas[name].get("anyOf", [schemas[name]])
        values = [value for kind in kinds for value in kind.get("enum", [kind["const"]] if "const" in kind else [])]
        default = json.dumps(to_jsonable_python(field.get_default(call_default_factory=True), serialize_unknown=True))
        choices = _one_of(values)
        shown = "required" if field.is_required() else f"`{default}`"
        yield f"| `{path}` | {shown} | {(_cell(field.description) + choices).strip()} |"


def settings() -> str:
    lines = [
        "# Settings",
        "",
        f"{NOTICE} [Configuration](../start/configuration.md) says where they go, and who may set them.",
    ]
    for name, field in Config.model_fields.items():
        lines += ["", f"## `{name}`", "", "| Setting | Default | Meaning |", "|---|---|---|"]
        lines += _rows(_blocks_in(field.annotation)[0], "")
    return "\n".join(lines) + "\n"
