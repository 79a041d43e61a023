"""Summarising the older part of a context, by the role's own model."""

from stanchion.domain import prompts
from stanchion.domain.compaction import SUMMARY_SHARE, compaction_messages
from stanchion.domain.context import EntryKind, message_tokens
from stanchion.domain.failure import Failure
from stanchion.domain.messages import Message, Reply
from stanchion.domain.steps import Verdict
from stanchion.store.operations import records
from stanchion.store.operations.model import ModelCall

_LONGEST_SUMMARY_TOKENS = 4000


class Compaction(ModelCall):
    def messages(self) -> list[Message]:
        instructions = self.release.agent.compaction_instructions
        made = compaction_messages(self.context, tuple(self.request["through"]), self.window, instructions)
        rewritten = self.request.get("rewritten", {})
        return [Message(role=each.role, content=rewritten.get(str(at), each.content)) for at, each in enumerate(made)]

    def input_tokens(self) -> int:
        return sum(map(message_tokens, self.messages()))

    def rewrite_messages(self, contents: dict[int, str]) -> None:
        self.amend(rewritten={**self.request.get("rewritten", {}), **{str(at): text for at, text in contents.items()}})

    def admit(self) -> None:
        self.amend(max_output_tokens=min(int(self.window * SUMMARY_SHARE), _LONGEST_SUMMARY_TOKENS))

    def save_reply(self, reply: Reply) -> None:
        if reply.message.content.strip():
            return super().save_reply(reply)
        records.settle_attempt(self.row, "failed")
        return self.fail("failed", Failure(code="model_error", message="The model gave no summary."))

    def commit(self) -> None:
        if self.row.error is None:
            summary = {"through": self.request["through"], "content": prompts.summary(self.reply.message.content)}
            self.change_context(EntryKind.SUMMARY, summary)
            self.role.undercount = 0

    def verdict(self) -> Verdict:
        return Verdict("done")
