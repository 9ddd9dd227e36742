"""The columns of a table: their types, units and valid values."""

import re
from typing import Literal, Self

from pydantic import model_validator

from mdml_assets.core.fields import Range, Section, Value


class Column(Section):
    """An input, a target or a column that is carried along."""

    type: Literal["number", "integer", "category", "text"] = "number"
    unit: str = ""  # as Pint reads it; empty for a pure number
    range: Range | None = None  # values outside it are invalid
    choices: list[str] = []
    scale: Literal["linear", "log"] = "linear"
    aliases: list[str] = []  # other headers that mean this column
    label: str = ""
    default: Value | None = None
    needed_with: list[str] = []  # a row that fills one of these columns does not get the default

    @property
    def numeric(self) -> bool:
        return self.type in ("number", "integer")

    def caption(self, name: str) -> str:
        """How an axis or a table names the column."""
        unit = (
            re.sub(r"\bu(?=[A-Za-z])", "µ", self.unit).replace("*", "·").replace("^3", "³").replace("^2", "²")
        )
        unit = re.sub(r"\bdeg([CF])\b", r"°\1", unit)
        return f"{self.label or name} ({unit})" if unit else self.label or name

    def lacking(self, name: str, word: str) -> str:
        """The reason for a row that has no value of this input, such as that it is "empty"."""
        need = f", and is needed with {' or '.join(self.needed_with)}" if self.needed_with else ""
        return f"{name} is {word}{need}"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.type == "category" and not self.choices:
            raise ValueError('a category needs its choices, such as choices = ["a", "b"]')
        if self.numeric and isinstance(self.default, str) and not re.fullmatch(r"[-+.\deE ]+", self.default):
            raise ValueError("the default must be a plain number, in the column's unit")
        return self
