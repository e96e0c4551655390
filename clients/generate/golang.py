"""Writes the Go library's methods and types, laid out as gofmt would."""

import json
import re

from model import Api, Field, Method, Schema, choices, is_optional

SCALARS = {"string": "string", "integer": "int", "number": "float64", "boolean": "bool"}
REFERENCES = {
    "Color": "string",
    "PathName": "string",
    "Text": "string",
    "Region": "Region",
    "TimeoutsLike": "Timeouts",
    "Variables": "map[string]string",
}
INITIALISMS = {"id", "pid", "url", "utf8"}
# Options for which 0 is not the same as leaving them out.
POINTERS = {"x", "y", "nth", "since", "head", "tail", "context", "padding", "quiet"}
KEYWORDS = {"type", "func", "range", "select"}


def exported(name: str) -> str:
    return "".join(it.upper() if it in INITIALISMS else it.title() for it in name.split("_"))


def go_type(schema: Schema) -> str:
    def one(choice: Schema) -> str:
        if "const" in choice:
            return "string"
        if "$ref" in choice:
            return REFERENCES.get(choice["$ref"], str(choice["$ref"]))
        if choice["type"] == "array":
            return "[]" + go_type(choice["items"])
        if choice["type"] == "object":
            return "map[string]any" if "additionalProperties" in choice else "Size"
        return SCALARS[choice["type"]]

    types = list(dict.fromkeys(one(it) for it in choices(schema) if it.get("type") != "null"))
    if len(types) == 2 and types[1] == "[]" + types[0]:
        return types[1]
    if len(types) != 1:
        return "any" if types else ""
    can_be_nil = is_optional(schema) and (types[0] == "int" or types[0][0].isupper())
    return "*" * can_be_nil + types[0]


def comment(text: str, indent: str = "") -> str:
    text = re.sub(r"`(\w+)`", lambda it: exported(it[1]) if it[1] != "needs_input" else it[1], text)
    return f"{indent}// {text}\n" if text else ""


def struct(name: str, description: str, fields: list[tuple[Field, str, str]]) -> str:
    """Blank lines keep gofmt from aligning the fields."""
    lines = [
        f"{comment(it.description, chr(9))}\t{exported(it.name)} {kind} `{tag}`\n"
        for it, kind, tag in fields
    ]
    return f"\n{comment(description)}type {name} struct {{\n{chr(10).join(lines)}}}\n"


def result_struct(name: str, description: str, fields: list[Field]) -> str:
    def kind(it: Field) -> str:
        plain = go_type(it.schema)
        return "*" + plain if not it.required and plain[0].isupper() else plain

    typed = [(it, kind(it), f'json:"{it.name}"') for it in fields]
    return struct(name, f"{name} is a result. {description}".strip(), typed)


def is_argument(it: Field) -> bool:
    """An optional number is an option, since Go cannot leave an argument out."""
    return it.required or go_type(it.schema) == "string"


def options_of(method: Method) -> list[tuple[Field, str, str]]:
    def option(it: Field) -> tuple[Field, str, str]:
        if it.name == "strict":
            it = Field("no_strict", it.schema, "Allow more than one match.", wire_name="no_strict")
        kind = go_type(it.schema)
        if it.name == "timeout":
            kind = "time.Duration"
            it = Field(it.name, it.schema, "Give up after this long.", wire_name=it.wire_name)
        return it, "*" * (kind == "int" and it.name in POINTERS) + kind, f'rpc:"{it.wire_name}"'

    numbers = [it for it in method.positional if not is_argument(it)]
    return [option(it) for it in numbers + method.options]


def function(method: Method, name: str, style: str) -> str:
    """`style` says where the options go: last, first, or nowhere."""
    given = [it for it in method.positional if is_argument(it)]
    names = [it.name + "Name" * (it.name in KEYWORDS) for it in given]
    declared = [f"{name} {go_type(it.schema)}" for name, it in zip(names, given, strict=True)]
    params = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in method.fixed.items()]
    for local, it in zip(names, given, strict=True):
        params.append(f'"{it.wire_name}": ' + (local if it.required else f"orNil({local})"))
    if rest := method.rest:
        declared.append(f"{rest.name} ...string")
        names.append(rest.name + "...")
        params.append(f'"{rest.wire_name}": {rest.name}')
    fields = f"map[string]any{{{', '.join(params)}}}"
    if style == "last":
        declared, names = [*declared, f"options ...{method.options_type}"], [*names, "options..."]
        fields = f"withOptions({fields}, options...)"
    elif style == "first":
        declared, names = [f"options {method.options_type}", *declared], ["options", *names]
        fields = f"withOptions({fields}, options)"
    kind = go_type(method.result)
    returned = "".join(f', "{it}"' for it in method.returned)
    inner = f"term.Session.{name}({', '.join(['term.t.Context()', *names])})"
    if kind:
        body = f'\treturn invoke[{kind}](ctx, s, "{method.rpc}", {fields}{returned})\n'
        fatal = f"\tresult, err := {inner}\n\tterm.must(err)\n\treturn result\n"
    else:
        body = f'\treturn s.Call(ctx, "{method.rpc}", {fields}, nil)\n'
        fatal = f"\tterm.must({inner})\n"
    with_context = ", ".join(["ctx context.Context", *declared])
    return (
        f"\n{comment(f'{name}: {method.description}')}"
        f"func (s *Session) {name}({with_context}) {f'({kind}, error)' if kind else 'error'} {{\n"
        f"{body}}}\n"
        f"\n// {name} is [Session.{name}], and ends the test if that fails.\n"
        f"func (term *Terminal) {name}({', '.join(declared)}) {kind + ' ' if kind else ''}{{\n"
        f"\tterm.t.Helper()\n{fatal}}}\n"
    )


def functions(method: Method) -> str:
    name = exported(f"{method.group}_{method.name}".lstrip("_"))
    if not options_of(method):
        return function(method, name, "none")
    if method.rest:
        return function(method, name, "none") + function(method, name + "With", "first")
    return function(method, name, "last")


def files(api: Api) -> dict[str, str]:
    head = "// Code generated by `python3 clients/generate`. DO NOT EDIT.\n\npackage shelluse\n\n"
    types = "".join(result_struct(name, *it) for name, it in api.types.items())
    for method in api.methods:
        if options := options_of(method):
            about = f"{method.options_type} are options. Each that has its zero value is left out."
            types += struct(method.options_type, about, options)
    methods = "".join(functions(it) for it in api.methods if it.name != "events")
    return {
        "go/types.go": f'{head}import "time"\n{types}',
        "go/methods.go": f'{head}import "context"\n{methods}',
    }
