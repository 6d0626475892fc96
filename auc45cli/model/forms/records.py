"""This module holds the parts of the model file that several forms use. pydantic checks each type and range."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field

from auc45cli.data.schema import Schema, count_categories
from auc45cli.errors import require
from auc45cli.model.conditions import Condition

Index = Annotated[int, Field(ge=0, lt=2**31)]
RowCount = Annotated[int, Field(ge=0, lt=2**40)]
Weight = Annotated[float, Field(ge=0, le=1e150)]


class Record(BaseModel):
    """A record is one JSON object in the model file. It refuses unknown keys, and converts no types.

    An optional key that was never set is left out of the file, so that earlier releases can open a model without it.
    """

    model_config = ConfigDict(
        strict=True, extra="forbid", allow_inf_nan=False, defer_build=True, serialize_by_alias=True
    )


class ConditionRecord(Record):
    """This record stores a `Condition`."""

    column: Index
    missing: bool
    low: float | None
    high: float | None
    values: list[Index] | None
    negated: bool

    @classmethod
    def from_condition(cls, condition: Condition) -> Self:
        """Return the record that stores a condition."""
        values = None if condition.values is None else sorted(condition.values)
        return cls.model_validate(vars(condition) | {"values": values})

    def to_condition(self, schema: Schema) -> Condition:
        """Return the stored condition. Raise ValueError if it does not fit the schema."""
        require(self.column < len(schema.columns), "a condition refers to an unknown column")
        n_categories = count_categories(schema.columns[self.column])
        if self.values is None:
            require(not n_categories and not self.negated, "a condition on a nominal column lists no categories")
            return Condition(self.column, self.missing, self.low, self.high)
        require(self.low is None and self.high is None, "a condition has both categories and bounds")
        require(max(self.values, default=-1) < n_categories, "a condition lists an unknown category")
        return Condition(self.column, self.missing, values=frozenset(self.values), negated=self.negated)
