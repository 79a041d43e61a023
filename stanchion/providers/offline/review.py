"""A background review: fetch what did not fit, publish findings a few at a time, then conclude."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from stanchion.domain.material import Label
from stanchion.domain.messages import Message
from stanchion.domain.reviewer import DEFAULT_GOAL
from stanchion.providers.offline.differences import find_differences
from stanchion.providers.offline.findings import Finding, from_difference, from_remark, with_answers
from stanchion.providers.offline.questions import Question
from stanchion.providers.offline.remarks import find_remarks
from stanchion.providers.offline.statements import Statement, not_shown, read_statements
from stanchion.providers.offline.transcript import PUBLISH, READ, SEARCH, Brief, Transcript, failed, say
from stanchion.providers.offline.wording import Wording, wording_for

# With one turn to fetch and one to conclude, these stay under the reviewer's caps.
MAX_FINDINGS = 11
PER_CHECKPOINT = 3
MAX_READS = 4
PAGE = 200
POINTS = 3
LONG_MATERIAL = 500


def next_message(transcript: Transcript, brief: Brief) -> Message:
    question = Question(brief.goal)
    hidden = not_shown(brief.material)
    fetched = transcript.results(SEARCH, READ)
    if hidden and not fetched and {SEARCH, READ} <= transcript.tools:
        return transcript.call(_fetches(question, hidden))

    statements = read_statements([brief.material, *fetched])
    words = wording_for(brief.material if brief.goal == DEFAULT_GOAL else brief.goal)
    found = _find(statements, question, words)
    chosen = _choose(found)
    published = transcript.results(PUBLISH)
    done = len(published) * PER_CHECKPOINT
    if done < len(chosen) and PUBLISH in transcript.tools:
        steps = [(PUBLISH, _checkpoint(chosen, start, words)) for start in range(done, len(chosen), PER_CHECKPOINT)]
        # Every turn reads the material again, so long material gets all its checkpoints in one.
        return transcript.call(steps if len(statements) > LONG_MATERIAL else steps[:1])

    seen = {statement.label for statement in statements}
    gaps = {
        words.more_found: len(found) > len(chosen),
        words.not_published: done < len(chosen) or any(map(failed, published)),
        words.not_read: any(
            Label(first.source, index) not in seen
            for first, last in hidden
            for index in range(first.passage, last.passage + 1)
        ),
    }
    answer = next((finding for finding in chosen if finding.answers), None)
    points = [finding for finding in chosen if finding is not answer][:POINTS]
    return say(
        words.space.join(
            [
                *_answer(question, answer, words),
                *_tally(found, question, len({label.source for label in seen}), words),
                words.notice,
            ]
        ),
        "\n".join(f"- {finding.cited()}" for finding in points),
        "\n".join(f"Gap: {gap}" for gap, applies in gaps.items() if applies),
    )


def _fetches(question: Question, hidden: list[tuple[Label, Label]]) -> list[tuple[str, dict[str, Any]]]:
    """A search for the question, and the next pages of each file in turn."""
    pages = sorted(
        (start - first.passage, Label(first.source, start), min(PAGE, last.passage - start + 1))
        for first, last in hidden
        for start in range(first.passage, last.passage + 1, PAGE)[:MAX_READS]
    )
    reads = [(READ, {"passage": str(label), "count": count}) for _, label, count in pages[:MAX_READS]]
    return [(SEARCH, {"query": question.query}), *reads] if question.terms else reads


def _find(statements: Sequence[Statement], question: Question, words: Wording) -> list[Finding]:
    """Everything found, with what the question asks about first."""
    findings = [from_difference(difference, words) for difference in find_differences(statements)]
    findings += [from_remark(remark, words) for remark in find_remarks(statements)]
    wanted = {"date": question.asks_when, "figure": question.asks_how_much}
    findings.sort(key=lambda each: not wanted.get(each.topic))
    return with_answers(findings, question.answers(statements, POINTS), words)


def _choose(found: list[Finding]) -> list[Finding]:
    """Topics take turns at the places on the card, so that many differences cannot hide an open decision."""
    topics: dict[str, list[int]] = {}
    for position, finding in enumerate(found):
        topics.setdefault(finding.topic, []).append(position)
    in_turns = [position for turn in zip_longest(*topics.values()) for position in turn if position is not None]
    return [found[position] for position in sorted(in_turns[:MAX_FINDINGS])]


def _checkpoint(chosen: list[Finding], done: int, words: Wording) -> dict[str, Any]:
    batch = chosen[done : done + PER_CHECKPOINT]
    return {
        "checkpoint_id": f"step-{done // PER_CHECKPOINT + 1}",
        "focus": words.focus[batch[0].topic],
        "findings": [finding.arguments(number) for number, finding in enumerate(batch, done + 1)],
    }


def _answer(question: Question, answer: Finding | None, words: Wording) -> list[str]:
    if answer:
        return [answer.as_answer(words)]
    return [words.no_match] if question.terms else []


def _tally(found: list[Finding], question: Question, files: int, words: Wording) -> list[str]:
    counts = Counter(finding.topic for finding in found)
    differences = words.tally({topic: counts[topic] for topic in ("date", "figure")})
    remarks = words.tally({topic: counts[topic] for topic in ("open", "caveat")})
    sentences = []
    if not differences:
        sentences.append(words.one_file if files == 1 else words.no_difference)
    else:
        if question.asks_when and not counts["date"]:
            sentences.append(words.no_date_difference)
        sentences.append(words.disagree.format(differences))
    if remarks:
        sentences.append(words.also.format(remarks))
    return sentences
