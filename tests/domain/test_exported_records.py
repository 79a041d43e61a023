import pytest
from pydantic import BaseModel

import stanchion
from stanchion.domain.flows.definition import Edge, FlowLimits, Node, StateKey

EXPORTED = [getattr(stanchion, name) for name in stanchion.__all__]
RECORDS = [each for each in EXPORTED if issubclass(each, BaseModel)] + [Edge, FlowLimits, Node, StateKey]


@pytest.mark.parametrize("record", RECORDS)
def test_a_public_record_offers_nothing_but_its_fields(record):
    """The reference lists only fields, and whatever else looks public would come to be relied on."""
    assert {name for name in dir(record) if not name.startswith("_")} - set(dir(BaseModel)) == set()
