"""A worker dies or stalls at each point, and another finishes. The run must equal a calm one, but for its `Loss`."""

import pytest

from tests.support.takeover import on_each_database
from tests.takeover.scenarios import SCENARIOS
from tests.takeover.traces import Loss, Trace

pytestmark = pytest.mark.timeout(300)

PUBLISH = "publish_work_checkpoint"
NOTHING = Loss()


def if_quick(loss):
    """A quick call's commit also claims the next step, which is then lost before it began. A slow one's does not."""
    return [NOTHING, loss]


def point(name, scenario, fault, loss=NOTHING, quick=None):
    return on_each_database(scenario, fault, loss, quick=quick, name=name.replace(" ", "_"))


# `in_commit` is passed for each hook's answer, for an optional hook's mark, and for the call's own answer.
KILLS = [
    *point("before the first claim", "hooked", "before_claim:model"),
    # A quick reply shares the claim's commit, and is then lost with it.
    *point("before a claim", "hooked", "before_claim:look", [NOTHING, Loss(["model"], repeated=["model"])]),
    *point("between hooks", "hooked", "before_hook:count", quick="sqlite"),
    *point("before a required hook", "hooked", "before_hook:screen", Loss(hooks=["screen"])),
    *point("inside a required hook", "hooked", "after_hook:mask", Loss(hooks=["mask"], repeated=["mask"])),
    *point("inside a hook", "hooked", "after_hook:count", Loss(hooks=["count"])),
    *point("after a deny", "hooked", "after_commit:look@2", if_quick(Loss(hooks=["brief"]))),
    *point("after a request is frozen", "hooked", "before_send:model", Loss(["model"])),
    *point("after a request is sent", "hooked", "after_send:model@2", Loss(["model"], repeated=["model"])),
    *point("after arguments are frozen", "hooked", "before_send:look", Loss(["look"])),
    *point("after a read is sent", "hooked", "after_send:look", Loss(["look"], repeated=["look flour in kg"])),
    *point("after raw", "hooked", "before_hook:audit"),
    *point("after an effective result", "hooked", "after_commit:look", if_quick(Loss(hooks=["brief"]))),
    *point("after the final answer", "hooked", "after_commit:model@3"),
    *point("in the commit of a decision", "hooked", "in_commit:look@3", Loss(hooks=["count"])),
    *point("in the commit of raw", "hooked", "in_commit:look@4", Loss(["look"], repeated=["look flour in kg"])),
    *point("in the commit of the ending", "hooked", "in_commit:model@6", Loss(["model"], repeated=["model"])),
    *point("in the commit of a batch", "planner", "in_commit:model", Loss(["model"], repeated=["model"])),
    *point("with a batch made", "planner", "after_commit:model"),
    *point("with one executor done", "planner", "before_send:look@2", Loss(["look"]), "postgresql"),
    *point("after a child ended", "planner", "before_claim:delegate@2"),
    *point("after a result was taken", "planner", "after_commit:delegate"),
    *point("during compaction", "reader", "after_send:compaction", Loss(["compaction"], repeated=["model"])),
    *point("after compaction", "reader", "after_commit:compaction"),
    *point("in the commit of a checkpoint", "review", f"in_commit:{PUBLISH}@2", Loss([PUBLISH]), "sqlite"),
    *point("after a checkpoint", "review", f"after_commit:{PUBLISH}", if_quick(Loss(["model"]))),
    *point("before the report of a task", "review", "after_commit:model@3"),
    *point("before a flow step", "flow", "before_step@2"),
    *point("after a flow step", "flow", "after_step@2", Loss(["give"])),
]
PAUSES = [
    *point("holding a reply", "hooked", "after_send:model", Loss(["model"], repeated=["model"])),
    *point("holding a decision", "hooked", "after_hook:count", Loss(hooks=["count"])),
    *point("holding a checkpoint", "review", f"after_send:{PUBLISH}", Loss([PUBLISH])),
    *point("holding a flow step", "flow", "before_step@2"),
    # On SQLite, a process that is paused inside a transaction holds the one write lock until it wakes or dies.
    point("holding a lock", "planner", "in_commit:look", Loss(["look"], repeated=["look salt"]))[1],
]


def assert_same_but_for(loss, trace, calm):
    for part, records in calm.records.items():
        assert trace.records[part] == records, part
    assert trace.loss_against(calm) in (loss if isinstance(loss, list) else [loss])


@pytest.mark.parametrize(("database_url", "scenario", "fault", "loss"), KILLS, indirect=["database_url"])
def test_a_killed_workers_run_ends_as_a_calm_one_does(scene, journal, calm_trace, scenario, fault, loss):
    worker = scene.start_worker(fault)
    calm, run = calm_trace(scenario), SCENARIOS[scenario](scene.stack)
    worker.wait_for_fault()

    scene.start_successor()

    assert_same_but_for(loss, Trace(run, journal), calm)


@pytest.mark.parametrize(("database_url", "scenario", "fault", "loss"), PAUSES, indirect=["database_url"])
def test_a_worker_that_wakes_after_its_takeover_changes_nothing(scene, journal, calm_trace, scenario, fault, loss):
    worker = scene.start_worker(fault, pause=True)
    calm, run = calm_trace(scenario), SCENARIOS[scenario](scene.stack)
    worker.wait_for_fault()
    scene.start_successor()
    run.ended()

    worker.wake()
    worker.drain()

    assert_same_but_for(loss, Trace(run, journal), calm)
