"""One attempt at a model request."""

import asyncio
import math

from stanchion import stalls
from stanchion.domain.errors import StanchionError
from stanchion.domain.messages import ModelFailure, Reply
from stanchion.engine.work import AskModel, Claim, ModelAnswer
from stanchion.providers.catalog import Models
from stanchion.review.reviewer import OFFLINE_MODEL
from stanchion.store.db.deltas import Delta, DeltaSender


class ModelAttempt:
    def __init__(self, models: Models, deltas: DeltaSender, claim: Claim, job: AskModel) -> None:
        self._models, self._deltas, self._claim, self._job = models, deltas, claim, job
        self._length = 0
        self._chunks: list[str] = []
        self._progress = asyncio.Event()

    async def make(self) -> ModelAnswer:
        try:
            return self._answer(await self._reply())
        except ModelFailure as failure:
            return self._answer(failure)
        except StanchionError as error:
            return self._answer(ModelFailure(error.message))
        except TimeoutError:
            return self._answer(self._silence())

    async def _reply(self) -> Reply:
        reply = asyncio.create_task(self._models.complete(self._job.request, self._on_output))
        reply.add_done_callback(lambda _: self._progress.set())
        try:
            while not reply.done():
                async with stalls.Timeout(self._patience):
                    await self._progress.wait()
                self._progress.clear()
            return reply.result()
        finally:
            if reply.cancel():
                await asyncio.gather(reply, return_exceptions=True)

    @property
    def _patience(self) -> float:
        if self._job.request.model == OFFLINE_MODEL:
            return math.inf  # It is this worker's own work, which load only makes slower.
        return self._job.silence_seconds if self._chunks else self._job.first_output_seconds

    def _on_output(self, text: str) -> None:
        self._progress.set()
        self._chunks.append(text)
        if text and self._job.is_live:
            self._pass_on(text)

    def _silence(self) -> ModelFailure:
        if self._chunks:
            cause = f"The model began its reply, and then sent nothing for {self._job.silence_seconds:g} seconds."
            remedy = "For a model that reasons long in silence, raise timeouts.silence_seconds."
        else:
            cause = f"The model sent nothing for {self._job.first_output_seconds:g} seconds."
            remedy = "For a slow model, raise timeouts.first_output_seconds, or --seconds for a review."
        return ModelFailure(f"{cause} {remedy}", retryable=True)

    def _pass_on(self, text: str) -> None:
        run_id, step, attempt = self._claim.run_id, self._claim.step, self._job.attempt
        delta = Delta(run_id=run_id, operation_id=step.operation_id, attempt=attempt, offset=self._length, text=text)
        self._deltas.send(step.scope_id, delta)
        self._length += len(text)

    def interrupted(self) -> ModelAnswer:
        return self._answer(None)

    def _answer(self, result: Reply | ModelFailure | None) -> ModelAnswer:
        if isinstance(result, Reply):
            return ModelAnswer(result, had_output=True)
        fragment = (result and result.fragment) or "".join(self._chunks)
        return ModelAnswer(result, had_output=bool(self._chunks), fragment=fragment)
