"""Looks up the receipt of a write whose outcome is unknown. It only reads, and it outlives the write's run."""

from temporalio import workflow

from stanchion.domain import steps
from stanchion.domain.steps import EffectRef
from stanchion.workflows.caller import Caller


@workflow.defn(name=steps.EFFECT_RECONCILIATION)
class EffectReconciliation(Caller):
    @workflow.run
    async def run(self, effect: EffectRef) -> None:
        await self.settle(steps.LOOK_UP, effect, "look up the receipt", may_continue_as_new=True)
