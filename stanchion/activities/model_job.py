"""One attempt at a model request."""

import asyncio

from stanchion.domain.errors import StanchionError
from stanchion.domain.messages import ModelFailure, Reply
from stanchion.providers.catalog import Models
from stanchion.store.operations.work import AskModel, ModelAnswer


class ModelAttempt:
    def __init__(self, models: Models, job: AskModel) -> None:
        self._models, self._job = models, job
        self._chunks: list[str] = []

    async def make(self) -> ModelAnswer:
        seconds = self._job.first_output_seconds
        try:
            async with asyncio.timeout(seconds) as first_output:

                def on_output(text: str) -> None:
                    if not self._chunks and not first_output.expired():
                        first_output.reschedule(None)
                    self._chunks.append(text)

                return self._answer(await self._models.complete(self._job.request, on_output))
        except ModelFailure as failure:
            return self._answer(failure)
        except StanchionError as error:
            return self._answer(ModelFailure(error.message))
        except TimeoutError:
            remedy = "For a slow model, raise timeouts.first_output_seconds, or --seconds for a review."
            return self._answer(ModelFailure(f"The model sent nothing for {seconds:g} seconds. {remedy}"))

    def interrupted(self) -> ModelAnswer:
        return self._answer(None)

    def _answer(self, result: Reply | ModelFailure | None) -> ModelAnswer:
        if isinstance(result, Reply):
            return ModelAnswer(result, had_output=True)
        fragment = (result and result.fragment) or "".join(self._chunks)
        return ModelAnswer(result, had_output=bool(self._chunks), fragment=fragment)
