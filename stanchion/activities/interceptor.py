"""What a worker adds to every activity: its heartbeat timeout, and its place in the worker's load."""

from datetime import timedelta
from typing import Any

from temporalio import activity, worker, workflow

from stanchion.domain.steps import TAKE_SLOT, Batch, FlowRef, Step, Verdict
from stanchion.load import Load


class Interceptor(worker.Interceptor):
    def __init__(self, load: Load, heartbeat_timeout: timedelta) -> None:
        self._load, self._heartbeat_timeout = load, heartbeat_timeout

    def intercept_activity(self, next: worker.ActivityInboundInterceptor) -> worker.ActivityInboundInterceptor:  # noqa: A002
        return _Counted(next, self._load)

    def workflow_interceptor_class(
        self, _: worker.WorkflowInterceptorClassInput
    ) -> type[worker.WorkflowInboundInterceptor]:
        # Set here, since workflow code cannot read a setting. Replay does not compare an activity's timeouts.
        timeout = self._heartbeat_timeout

        class Outbound(worker.WorkflowOutboundInterceptor):
            def start_activity(self, call: worker.StartActivityInput) -> workflow.ActivityHandle[Any]:
                call.heartbeat_timeout = timeout
                return super().start_activity(call)

        class Inbound(worker.WorkflowInboundInterceptor):
            def init(self, outbound: worker.WorkflowOutboundInterceptor) -> None:
                super().init(Outbound(outbound))

        return Inbound


class _Counted(worker.ActivityInboundInterceptor):
    def __init__(self, inner: worker.ActivityInboundInterceptor, load: Load) -> None:
        super().__init__(inner)
        self._load = load

    async def execute_activity(self, call: worker.ExecuteActivityInput) -> Any:
        info, argument = activity.info(), call.args[0]
        # Only runs count. An observer that hangs, for one, must not keep them from beginning.
        if not isinstance(argument, Batch | Step | FlowRef) and info.activity_type != TAKE_SLOT:
            return await super().execute_activity(call)
        self._load.note_arrival(first_of=info.workflow_id if info.activity_id == "1" else None)
        self._load.take()
        try:
            verdict = await super().execute_activity(call)
        finally:
            self._load.give_back()
        self._load.note_finish()
        if _goes_on(argument, verdict):
            self._load.expect_activity()
        return verdict


def _goes_on(argument: object, verdict: Verdict) -> bool:
    """Whether the run has another activity to come at once. Otherwise it is over, or waits."""
    if isinstance(argument, FlowRef):
        return bool(verdict.visits) or verdict.has_more
    if verdict.next == "ended":
        return not verdict.ended_run_id  # Only an executor or a node has ended.
    return verdict.next in ("done", "compact", "delegate")
