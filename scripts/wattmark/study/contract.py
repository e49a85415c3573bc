"""`accept`: the limits that a contract sets for each node."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from wattmark.options import Section, Text
from wattmark.typed_numbers import typed_number

PowerScope = Literal["whole_node", "cpu+gpu", "gpu", "cpu"]


def _as_typed(value: Any) -> Any:
    """A contract's figure is copied as it is printed, such as 480,000."""
    if isinstance(value, bool):
        raise ValueError(f"{str(value).lower()} is no number. Give the contract's figure")
    try:
        return typed_number(value) if isinstance(value, str) else value
    except ValueError as error:
        raise ValueError(f"{value[:40]!r} {error}") from None


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


Figure = Annotated[float, BeforeValidator(_as_typed)]


class Limit(Section):
    """Each rule holds for every result that it matches."""

    workload: Text
    """The workload's name in the config."""
    system: Text | None = None
    """The one system that the rule holds for. When absent: every system."""
    where: dict[str, Annotated[Text, BeforeValidator(_as_text)]] = {}
    """Settings that a result must have, such as `{mode: training, gpus: 8}`. When absent: every result."""
    metric: Text | None = None
    """The metric to judge, as `summary.csv` names it. When absent: the headline."""
    min: Figure | None = None
    """The lowest value that passes, in the unit that `summary.csv` shows."""
    max: Figure | None = None
    """The highest value that passes."""
    max_power_w: Annotated[Figure, Field(gt=0)] | None = None
    """The highest mean power over the timed work that passes."""
    power_scope: PowerScope = "whole_node"
    """What `max_power_w` covers. `gpu` means the GPUs in use."""

    @model_validator(mode="after")
    def _sets_a_limit(self) -> "Limit":
        if self.min is None and self.max is None and self.max_power_w is None:
            raise ValueError(f"the rule for {self.workload} has no limit. Add `min`, `max` or `max_power_w`")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"the rule for {self.workload} has a `min` above its `max`. Swap them")
        return self
