"""A recurring run."""

from typing import Annotated, Self

from pydantic import Field, JsonValue, model_validator

from stanchion.domain.failure import Failure
from stanchion.domain.record import Record

_YEAR_SECONDS = 366 * 24 * 3600


class Schedule(Record):
    """When: `cron` in `time_zone`, or `every_seconds`. What: an `agent` with `text`, or a `flow` with `input`."""

    cron: str | None = None
    every_seconds: Annotated[int, Field(ge=1, le=_YEAR_SECONDS)] | None = None
    time_zone: str = "UTC"
    agent: str | None = None
    text: str = ""
    flow: str | None = None
    input: JsonValue = {}
    project: str | None = None
    paused: bool = False

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        if (self.cron is None) == (self.every_seconds is None):
            raise ValueError("give either cron or every_seconds")
        if (self.agent is None) == (self.flow is None) or (self.agent is not None and not self.text.strip()):
            raise ValueError("give either an agent and its text, or a flow")
        if self.text if self.agent is None else self.input != {}:
            raise ValueError("an agent takes text, and a flow takes input")
        return self


class ScheduleView(Schedule):
    name: str
    owner: str
    last_run_id: str | None
    # Why the last firing started nothing.
    last_error: Failure | None
