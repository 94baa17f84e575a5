"""A project tool's arguments, read as leniently as those of Crewline's own tools."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, create_model

from crewline.core.requests.basic import AsList, Request
from crewline.project.tools import Schema

_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "object": dict}


def read_arguments(schema: Schema, given: Mapping[str, Any]) -> dict[str, Any]:
    required = schema.get("required", ())
    # By alias, since a parameter may have the name of one of the model's own attributes.
    fields: dict[str, Any] = {
        f"field{place}": (_type(each), Field(... if name in required else None, alias=name))
        for place, (name, each) in enumerate(schema["properties"].items())
    }
    request = create_model("Arguments", __base__=Request, **fields).read(given)
    return request.model_dump(by_alias=True, exclude_unset=True)


def _type(schema: Schema) -> Any:
    if "enum" in schema:
        return Literal[tuple(schema["enum"])]
    if schema["type"] == "array":
        return Annotated[list[_type(schema["items"])], AsList]  # type: ignore[misc]
    return _TYPES[schema["type"]]
