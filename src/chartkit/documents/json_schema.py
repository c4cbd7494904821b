"""The base of the games' JSON schemas. Importing this loads pydantic."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict, model_validator


class Lenient(BaseModel):
    """Reads as the games do: a null field takes its default, and a number passes for text."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: object) -> object:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None}
        return data
