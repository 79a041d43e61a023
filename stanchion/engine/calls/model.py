"""What every request to a model shares: its reservation, its attempts and its charge."""

import random
from abc import abstractmethod
from datetime import timedelta
from typing import Any

from stanchion.domain import budget
from stanchion.domain.agents import ModelSettings, model_settings_of
from stanchion.domain.budget import Demand, Spend
from stanchion.domain.cards import Phase
from stanchion.domain.context import Context, EntryKind, message_tokens
from stanchion.domain.declarations import HookPoint
from stanchion.domain.failure import DEADLINE_EXCEEDED, INTERNAL_ERROR, Failure
from stanchion.domain.hooks import BadPatch
from stanchion.domain.messages import Message, ModelFailure, ModelRequest, Reply, Usage
from stanchion.domain.retries import seconds_to_wait
from stanchion.domain.steps import Verdict
from stanchion.domain.text import estimate_tokens
from stanchion.domain.truncation import cut_prompt
from stanchion.engine import operations
from stanchion.engine.calls.kind import Kind
from stanchion.engine.operations import Stage
from stanchion.engine.work import AskModel, Job, ModelAnswer, Outcome
from stanchion.store.events import messages
from stanchion.store.execution import contexts, runs
from stanchion.store.reviews import cards

# Of a request that the server found too long, the share that is taken to fit.
_SHARE_THAT_FITS = 0.75
_PRICED_TOKENS = 1000
_KEPT_FRAGMENT = 100_000


class ModelCall(Kind):
    """`row.arguments` is the request, with its messages by reference: they are the role's context."""

    before = "before_model"
    after = "after_model"
    _context: Context | None = None

    @property
    def request(self) -> dict[str, Any]:
        return self.arguments

    def amend(self, **changes: Any) -> None:
        self.row.arguments = {**self.request, **changes}

    @property
    def context(self) -> Context:
        if self._context is None:
            # Cached only once committed: a rollback would leave entries in it that never were.
            self.db.after_commit.append(self._cache_context)
        known = self._context or self.host.contexts.get(self.role.id) or Context()
        self._context = contexts.brought_up_to_date(self.db, self.run, self.role, known)
        return self._context

    @property
    def window(self) -> int:
        # The context already loaded will do, and cannot be brought up to date once the reply's calls are open.
        return min(stated := super().window, (self._context or self.context).windows.get(self.row.name, stated))

    @property
    def model_settings(self) -> ModelSettings:
        return model_settings_of(self.release.agent, self.release.role(self.role.executor))

    @property
    def output_schema(self) -> dict[str, Any] | None:
        return None

    @property
    def first_output_seconds(self) -> float:
        return self.run.first_output_seconds or self.release.agent.timeouts.first_output_seconds

    def _cache_context(self) -> None:
        if self.role.is_open and self._context is not None:
            self.host.contexts.put(self.role.id, self._context)
        else:
            self.host.contexts.drop(self.role.id)

    @abstractmethod
    def messages(self) -> list[Message]: ...

    @abstractmethod
    def input_tokens(self) -> int: ...

    @abstractmethod
    def rewrite_messages(self, contents: dict[int, str]) -> None: ...

    @abstractmethod
    def can_shrink_to(self, window: int) -> bool:
        """Whether compaction could fit the request into this window."""

    @property
    def reply(self) -> Reply:
        return Reply.model_validate(self.row.effective)

    def shown_to_hooks(self, point: HookPoint) -> dict[str, Any]:
        shown = {"name": self.row.name, "arguments": self._hook_arguments()}
        if point == self.before:
            return shown
        message = self.reply.message
        return {**shown, "result": message.content, "tool_calls": [call.model_dump() for call in message.tool_calls]}

    def _hook_arguments(self) -> dict[str, Any]:
        return {
            "model": self.row.name,
            "messages": [{"role": message.role, "content": message.content} for message in self.messages()],
            "tools": self.request["tools"],
            "max_output_tokens": self.request.get("max_output_tokens"),
        }

    def patch_arguments(self, changes: dict[str, Any]) -> None:
        present = self._hook_arguments()
        wanted = {**present, **changes}
        if wanted.keys() != present.keys() or wanted["model"] != present["model"]:
            raise BadPatch("A hook may change only messages, tools and max_output_tokens of a model request.")
        tools, cap = wanted["tools"], wanted["max_output_tokens"]
        if not isinstance(tools, list) or any(name not in present["tools"] for name in tools):
            raise BadPatch("A hook may take tools out of a request, but not add any.")
        if cap != present["max_output_tokens"] and not (
            isinstance(cap, int) and 0 < cap <= (present["max_output_tokens"] or cap)
        ):
            raise BadPatch("A hook may only lower max_output_tokens, to a whole number above 0.")
        self.rewrite_messages(_changed_contents(present["messages"], wanted["messages"]))
        self.amend(tools=[name for name in present["tools"] if name in tools], max_output_tokens=cap)

    def patch_result(self, result: Any) -> None:
        if not isinstance(result, str):
            raise BadPatch("The result of a model call is its text, so Patch(result=...) takes a string.")
        reply = self.reply
        patched = reply.model_copy(update={"message": reply.message.model_copy(update={"content": result})})
        self.row.patched = {"value": patched.model_dump(mode="json", exclude_defaults=True)}

    def attempt(self) -> Job | Verdict | None:
        if self.row.not_before and self.row.not_before > self.db.now:
            return self.wait((self.row.not_before - self.db.now).total_seconds())
        if self.row.not_before:
            self.row.not_before = None
            self._show_wait(None)
        grant = budget.grant(self.accounts, self._demand())
        if isinstance(grant, str):
            return self.wait()
        if isinstance(grant, Failure):
            self.fail("failed", grant)
            return None
        operations.reserve(self.db, self.run, self.role, self.row, grant.reservation)
        if grant.output_cap is not None:
            self.amend(max_output_tokens=grant.output_cap)
        self.begin_attempt()
        request = ModelRequest(
            model=self.row.name,
            messages=self.messages(),
            tools=[self.tools[name].spec for name in self.request["tools"]],
            max_output_tokens=self.request.get("max_output_tokens"),
            temperature=self.model_settings.temperature,
            reasoning_effort=self.model_settings.reasoning_effort,
            output_schema=self.output_schema,
        )
        silence_seconds = self.release.agent.timeouts.silence_seconds
        speaks_to_the_user = self.row.kind == "model" and self.role.parent_id is None and self.run.kind == "foreground"
        # Text that a hook may yet change or deny must not be seen first.
        is_live = speaks_to_the_user and not self.release.hooks_at(None, self.after)
        return AskModel(request, self.first_output_seconds, silence_seconds, len(self.row.attempts), is_live)

    def longest_reply(self) -> int:
        # An eighth of the window is surely free below the point at which a context is compacted. The input is only
        # estimated, so not all the rest is taken.
        return min(max(self.window // 8, (self.window - self.input_tokens()) // 2), budget.LONGEST_REPLY_TOKENS)

    def _demand(self) -> Demand:
        tokens = self.input_tokens()
        most = self.request.get("max_output_tokens") or self.longest_reply()
        if not any(account.limits.cost_usd for account in self.accounts):
            return Demand(tokens, most)
        input_cost = self.host.cost(self.row.name, Usage(input_tokens=tokens))
        with_output = self.host.cost(self.row.name, Usage(input_tokens=tokens, output_tokens=_PRICED_TOKENS))
        return Demand(tokens, most, input_cost, ((with_output or 0) - (input_cost or 0)) / _PRICED_TOKENS)

    def save(self, outcome: Outcome) -> None:
        assert isinstance(outcome, ModelAnswer)
        operations.release(self.db, self.run, self.role, self.row)
        result = outcome.result
        if outcome.had_output and (supplements := self.request.get("supplements")):
            messages.mark_seen(self.db.session, supplements, self.run.id)
        if isinstance(result, Reply):
            self._charge(result.usage or self._estimate(message_tokens(result.message)))
            if failure := cut_prompt(self.messages(), self.input_tokens(), result.usage):
                operations.settle_attempt(self.row, "failed", error=failure)
                return self.fail("failed", failure)
            return self.save_reply(result)
        if outcome.had_output:
            self._charge(self._estimate(estimate_tokens(outcome.fragment)))
        fragment = outcome.fragment[:_KEPT_FRAGMENT] or None
        if result is None:
            operations.settle_attempt(self.row, "cancelled", fragment=fragment)
            return self.cancel(self.halt or INTERNAL_ERROR)
        failure = Failure(code=result.code, message=result.message)
        operations.settle_attempt(self.row, "failed", error=failure, fragment=fragment)
        if result.code == "context_overflow":
            self._lower_the_window()
        return self._retry_or_fail(result, failure)

    def _lower_the_window(self) -> None:
        """Then whatever comes next is compacted first."""
        if self.can_shrink_to(window := int(self.input_tokens() * _SHARE_THAT_FITS)):
            self.change_context(EntryKind.WINDOW, {"model": self.row.name, "tokens": window})
            self.amend(lowered_window=window)

    def save_reply(self, reply: Reply) -> None:
        self.save_raw(reply.model_dump(mode="json", exclude_defaults=True))

    def _retry_or_fail(self, cause: ModelFailure, failure: Failure) -> None:
        retry, failures = self.release.agent.retry, sum(attempt.status == "failed" for attempt in self.row.attempts)
        seconds = seconds_to_wait(retry, failures, cause.retry_after, random.random()) if cause.retryable else None
        if seconds is None:
            tried = f" It was tried {failures} times." if failures > 1 else ""
            return self.fail("failed", Failure(code=failure.code, message=failure.message + tried))
        deadline = runs.deadline_of(self.run, self.role)
        assert deadline is not None
        if seconds >= (deadline - self.db.now).total_seconds():
            message = f"{failure.message} The time limit would pass before the next attempt."
            return self.fail("failed", Failure(code=DEADLINE_EXCEEDED.code, message=message))
        self.row.not_before, self.row.stage = self.db.now + timedelta(seconds=seconds), Stage.ATTEMPT
        attempt = f"Attempt {failures + 1} of {retry.max_attempts} follows after {seconds:.0f} s."
        return self._show_wait(f"Waiting for the model. {attempt} {failure.message}")

    def _show_wait(self, label: str | None) -> None:
        operations.announce(self.db, self.run, self.row, "operation.updated")
        if self.run.kind == "task":
            phase = Phase(id="retrying", label=label, observed_at=self.db.now) if label else None
            cards.revise(self.db.session, self.run, cards.card_of(self.db.session, self.run), phase=phase)

    def _estimate(self, output_tokens: int) -> Usage:
        return Usage(input_tokens=self.input_tokens(), output_tokens=output_tokens, estimated=True)

    def _charge(self, usage: Usage) -> None:
        spend = Spend(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cost_usd=self.host.cost(self.row.name, usage),
            estimated=usage.estimated,
        )
        self.row.usage = spend.plus(self.row.usage) if self.row.usage else spend
        operations.charge(self.db, self.run, self.role, spend)


def _changed_contents(present: list[dict[str, str]], wanted: Any) -> dict[int, str]:
    if not (
        isinstance(wanted, list)
        and len(wanted) == len(present)
        and all(
            isinstance(new, dict)
            and isinstance(new.get("content"), str)
            and {**new, "content": ""} == {**old, "content": ""}
            for old, new in zip(present, wanted, strict=True)
        )
    ):
        raise BadPatch("A hook may change only the content of messages. To add one, use Patch(context=...).")
    return {at: new["content"] for at, new in enumerate(wanted) if new["content"] != present[at]["content"]}
