"""The JSON API's reference, drawn from its OpenAPI description."""

from typing import Any

from fastapi import APIRouter, Request, Response

from axlebox.dashboard.views import render
from axlebox.report.blocks import Block, Link, Section, Table, Text

router = APIRouter()

Schema = dict[str, Any]


@router.get("/api")
def reference(request: Request) -> Response:
    description = request.app.openapi()
    calls = [
        (f"{method.upper()} {path}", call)
        for path, methods in description["paths"].items()
        for method, call in methods.items()
    ]
    types = [
        Section(name, [*_prose(schema), _fields_table(schema)], anchor=name)
        for name, schema in description["components"]["schemas"].items()
        if "ValidationError" not in name
    ]
    blocks: list[Block] = [
        Text(
            "If the server has a token, send it in the header Authorization: Bearer TOKEN. A refusal has a "
            "status from 400 to 499 and says why in its detail field. Unknown values are null."
        ),
        Section("Calls", [_call_section(name, call) for name, call in calls]),
        Section("Types", types),
    ]
    return render("JSON API", blocks, tab="/api", actions=[Link("OpenAPI file", "/api/openapi.json")])


def _call_section(name: str, call: Schema) -> Section:
    rows = [
        _field_row(parameter["name"], parameter["schema"], parameter["required"])
        for parameter in call.get("parameters", ())
    ]
    for media_type, body in call.get("requestBody", {}).get("content", {}).items():
        rows.append(("(body)", _type(body["schema"]), "yes", media_type))
    status, answer = next(iter(call["responses"].items()))
    for body in answer.get("content", {}).values():
        rows.append(("(answer)", _type(body["schema"]), "", f"Status {status}"))
    return Section(name, [*_prose(call), Table(("Name", "Type", "Needed", "Meaning"), rows)])


def _fields_table(schema: Schema) -> Table:
    needed = schema.get("required", ())
    rows = [_field_row(name, field, name in needed) for name, field in schema.get("properties", {}).items()]
    return Table(("Field", "Type", "Needed", "Meaning"), rows)


def _field_row(name: str, schema: Schema, needed: bool) -> tuple[str, str | Link, str, str]:
    return name, _type(schema), "yes" if needed else "", schema.get("description", "")


def _prose(schema: Schema) -> list[Text]:
    return [Text(schema["description"].replace("`", ""))] if "description" in schema else []


def _type(schema: Schema) -> str | Link:
    """A type in words, as a link if it is, or holds, one of the named types."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return Link(name, f"#{name}")
    if "enum" in schema:
        return " | ".join(schema["enum"])
    for key, form, separator in (
        ("anyOf", "{}", " | "),
        ("prefixItems", "[{}]", ", "),
        ("items", "list of {}", ""),
    ):
        if key in schema:
            parts = [_type(part) for part in ([schema[key]] if key == "items" else schema[key])]
            text = form.format(
                separator.join(part.text if isinstance(part, Link) else part for part in parts)
            )
            return next((Link(text, part.target) for part in parts if isinstance(part, Link)), text)
    return "file" if "contentMediaType" in schema else schema.get("format") or schema.get("type", "any")
