"""Tasks and sources for tests of the rules, with no store behind them."""

from datetime import UTC, datetime

from stanchion.domain.cards import Source, Task

NOW = datetime(2027, 1, 1, tzinfo=UTC)


def task(**fields):
    names = dict.fromkeys(("task_id", "conversation_id", "input_revision", "title", "goal"), "t")
    usual = {"attempt": 1, "execution_state": "running", "last_activity_at": NOW, "last_meaningful_update_at": NOW}
    return Task(**names | usual | fields)


def resolver(passages, file_name="plan.md", location="Schedule"):
    """Resolves the labels that are the keys of `passages`."""

    def resolve(label):
        if label not in passages:
            return "you were not given that passage."
        file = {"file_id": "f", "file_name": file_name, "content_hash": "h"}
        return Source(label=label, location=location, quote=passages[label], **file)

    return resolve
