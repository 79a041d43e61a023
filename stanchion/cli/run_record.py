"""A run with all its roles and calls, as `inspect` and `evaluate` read it."""

from stanchion.cli.connection import every_item
from stanchion.client import AsyncClient
from stanchion.domain.views import RunRecord


async def fetch_record(client: AsyncClient, run_id: str) -> RunRecord:
    run = await client.get_run(run_id)
    # Before the roles, so that a run under way has no call whose role is missing.
    operations = await every_item(client.list_operations, run_id)
    roles = await every_item(client.list_roles, run_id)
    return RunRecord.model_validate({"run": run, "roles": roles, "operations": operations}, extra="ignore")
