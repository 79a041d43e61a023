"""Weighs the signals, and decides what is good enough to be an answer."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from stanchion.domain.passages import Passage
from stanchion.review.answers.asked_value import asked_value
from stanchion.review.answers.document import Document, Sentence
from stanchion.review.answers.questions import Question, Word
from stanchion.review.answers.signals import Signal, topic_signals, word_signals
from stanchion.review.answers.values import Value
from stanchion.review.answers.words import Phrase

# Set on the tuning half of evals/answers.
_WORD_WEIGHTS = {
    "words": 0.6,
    "pairs": 0.15,
    "words_in_heading": 0.05,
    "words_only_above": 0.5,
    "words_in_passage": 0.15,
    "row_name": 0.6,
    "definition": 0.5,
}
_TOPIC_WEIGHTS = {"topic": 0.45, "topic_in_heading": 0.15, "hints": 0.4, "against": -0.35, "opening": 0.4}
# How much of the score a topic decides, if it accounts for none of the question's words and for all of them.
_TOPIC_SHARES = 0.5, 0.8
_VALUE_GAIN = 0.25
_LENGTH_LOSS = 0.08
_USUAL_LENGTH = 30
_HEADING_LOSS = 0.5
_LEAD_IN_LOSS = 0.1
_ENOUGH = 0.25
_ENOUGH_ON_A_TOPIC = 0.42
# With this share of the question's words, a sentence answers even if the question's topic was mistaken.
_ENOUGH_WORDS = 0.75
# Values are slow to find, so only the best sentences are read for them.
_READ_CLOSELY = 12


@dataclass(frozen=True)
class Answer:
    # The position of its document among those that were asked.
    document: int
    # The position of its sentence in that document.
    position: int
    passage: Passage
    quote: str
    # From 0 to about 1.5. It orders answers, and is no probability.
    score: float
    value: Value | None
    # False for a heading, and for a sentence that fits too poorly.
    is_good_enough: bool


def find_answers(
    question: Question, documents: Sequence[Document], limit: int = 5, frequencies: Mapping[Phrase, float] | None = None
) -> list[Answer]:
    """Best first. An empty list means "not found"."""
    ranked = rank_sentences(question, documents, limit + _READ_CLOSELY, frequencies)
    return [each for each in ranked if each.is_good_enough][:limit]


def rank_sentences(
    question: Question, documents: Sequence[Document], limit: int, frequencies: Mapping[Phrase, float] | None = None
) -> list[Answer]:
    """Whatever fits at all, best first and earliest among equals.

    If the documents are extracts, `frequencies` gives the share of all passages that have each word.
    """
    shares = _shares(question, documents, frequencies or {})
    fits = (fit for number, each in enumerate(documents) for fit in _fits(question, number, each, shares))
    best = heapq.nlargest(max(limit, _READ_CLOSELY), fits, key=lambda fit: fit.score)
    answers = [_as_answer(question, documents[fit.document], fit) for fit in best]
    return sorted(answers, key=lambda each: -each.score)[:limit]


@dataclass(slots=True)
class _Fit:
    document: int
    position: int
    score: float
    # The share of the question's words that the sentence has.
    words: float


def _shares(
    question: Question, documents: Sequence[Document], frequencies: Mapping[Phrase, float]
) -> dict[Word, float]:
    """Rare words count for more. One that no sentence has counts as much as the rarest."""
    total = sum(len(each.sentences) for each in documents)
    weights = {}
    for word in question.words:
        own = max(sum(len(each.text.having(word.phrase)) for each in documents), 1) / (total + 1)
        weights[word] = word.weight * math.log(1 + 1 / (frequencies.get(word.phrase) or own))
    whole = sum(weights.values())
    return {word: weight / whole for word, weight in weights.items()}


def _fits(question: Question, number: int, document: Document, shares: Mapping[Word, float]) -> Iterator[_Fit]:
    of_words = word_signals(question, document, shares)
    by_words = _weighed(of_words, _WORD_WEIGHTS)
    least, most = _TOPIC_SHARES
    accounted_for = max(question.topics.values(), default=0)
    topic_share = least + (most - least) * accounted_for
    by_topic: dict[int, float] = {}
    for topic in question.topics:
        for position, score in _weighed(topic_signals(topic, document), _TOPIC_WEIGHTS).items():
            by_topic[position] = max(score, by_topic.get(position, 0))
    for position in sorted(by_words.keys() | by_topic.keys()):
        damping = 1 + _LENGTH_LOSS * math.log((document.lengths[position] + _USUAL_LENGTH) / (2 * _USUAL_LENGTH))
        on_words = by_words.get(position, 0) / damping
        # The words alone may do better, where a topic's word is used in another sense: "licence revenue in 2027".
        score = max(on_words + topic_share * (by_topic.get(position, 0) - on_words), (1 - accounted_for) * on_words)
        sentence = document.sentences[position]
        if _is_bare_heading(question, sentence):
            score *= 1 - _HEADING_LOSS
        elif sentence.text.endswith(":"):
            score *= 1 - _LEAD_IN_LOSS
        yield _Fit(number, position, score, of_words["words"].get(position, 0))


def _weighed(signals: Mapping[str, Signal], weights: Mapping[str, float]) -> dict[int, float]:
    scores = defaultdict[int, float](float)
    for name, weight in weights.items():
        for position, strength in signals[name].items():
            scores[position] += weight * strength
    return scores


def _is_bare_heading(question: Question, sentence: Sentence) -> bool:
    """A line such as "Dated 3 May 2027" looks like a heading, but may be what is wanted."""
    if not sentence.is_heading or "title" in question.wants:
        return False
    return not any(each.kind != "number" and each.kind in question.wants for each in sentence.figures)


def _as_answer(question: Question, document: Document, fit: _Fit) -> Answer:
    sentence = document.sentences[fit.position]
    value, score = asked_value(question, document, sentence), fit.score
    if value or _holds_wanted_kind(question, sentence):
        score *= 1 + _VALUE_GAIN
    fits = score >= (_ENOUGH_ON_A_TOPIC if question.topics else _ENOUGH) or fit.words >= _ENOUGH_WORDS
    is_good_enough = fits and not _is_bare_heading(question, sentence)
    return Answer(fit.document, fit.position, sentence.passage, sentence.text, score, value, is_good_enough)


def _holds_wanted_kind(question: Question, sentence: Sentence) -> bool:
    """Several parties, or several columns of figures, answer although no one of them is the value."""
    if "party" in question.wants:
        return any(each.kind == "party" for each in sentence.names)
    return sentence.is_row and not question.topics and bool(sentence.figures)
