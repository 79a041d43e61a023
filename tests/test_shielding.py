import asyncio
import gc

import pytest

from stanchion.shielding import shielded


def test_a_task_outlasts_its_cancelled_caller_and_its_error_reaches_no_log(caplog):
    ended = []

    async def scenario():
        async def fail():
            await release.wait()
            ended.append(True)
            raise ValueError("the words of a contract")

        release = asyncio.Event()
        task = asyncio.create_task(fail())
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(shielded(task), 0.001)
        release.set()
        await asyncio.wait([task])

    asyncio.run(scenario())
    gc.collect()

    assert (ended, caplog.text) == ([True], "")
