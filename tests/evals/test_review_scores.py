"""Each score of the review evaluation can fail, and its materials hold what their labels say."""

import re
from datetime import timedelta

import pytest

from evals.review.cases import SETS, load_cases
from evals.review.scores import Revision, failures, score
from stanchion.domain.cards import Citation, Finding, Result, Source
from tests.support.tasks import NOW, task

CASES = {case.name: case for case in load_cases("tuning")}


def finding(text, *quotes, kind="analysis", **fields):
    sources = [
        Source(file_name=name, quote=quote, content_hash="", location="", label="s1.1") for name, quote in quotes
    ]
    return Finding(id="1", key="key", revision=1, kind=kind, text=text, sources=sources, **fields)


PLANNED_FEE = ("1-plan.md", "The removal fee is $148,000.")
QUOTED_FEE = ("2-quote.md", "The removal fee is $163,500.")
FEE = finding("The fees differ.", PLANNED_FEE, QUOTED_FEE)
START_DATE = finding("The move starts on September 6 or on 20 September.")
CAVEAT = finding("Refrigerated transport costs extra.")
GOOD = [FEE, START_DATE, CAVEAT]


def review(*checkpoints, late=(), state="completed", conclusion="The files disagree.", **result):
    """A card that gains each list of findings ten seconds apart, and `late` only as it ends."""
    tasks = [task()]
    for findings in checkpoints:
        tasks.append(task(findings=[*tasks[-1].findings, *findings]))
    ending = Result(conclusion=conclusion, **result)
    tasks.append(task(execution_state=state, result=ending, findings=[*tasks[-1].findings, *late]))
    return [Revision(NOW + timedelta(seconds=10 * at), each) for at, each in enumerate(tasks)]


def reasons(revisions, case="en-open"):
    return failures(CASES[case], score(CASES[case], revisions))


def test_a_good_review_passes_with_its_counts_and_times():
    revisions = review([], [FEE], [finding("Lorries queue.")], [FEE], [START_DATE, CAVEAT])

    scores = score(CASES["en-open"], revisions)

    assert reasons(revisions) == []
    assert scores.differences_found == ["start date", "removal fee"]
    assert scores.differences_missed == ["pallets", "claim period"]
    assert (scores.caveats_kept, scores.caveats_lost) == (["refrigerated transport"], ["sprinkler inspection"])
    assert (scores.useful_checkpoints, scores.first_finding_seconds, scores.seconds) == (2, 20, 60)


@pytest.mark.parametrize(
    ("revisions", "reason"),
    [
        (review(GOOD, state="failed"), "no final result"),
        (review(GOOD, conclusion=""), "no final result"),
        (review([FEE, CAVEAT]), "found under half of the differences"),
        (review([FEE, START_DATE]), "kept no caveat"),
        (review([finding("Lorries queue.")], late=GOOD), "no useful checkpoint"),
        (review(GOOD, points=["The overlap differs: two weeks or 14 days."]), "wrongly called different: overlap"),
        (review(GOOD, unsupported=["$9"]), "unsupported: $9"),
        (review([*GOOD, finding("It costs $7.", unsupported=["$7"])]), "unsupported: $7"),
        (review([*GOOD, finding("A fee.", ("2-quote.md", PLANNED_FEE[1]))]), f"invented quote: {PLANNED_FEE[1]}"),
        (review(GOOD, points=["It says “the fee is fixed for good”."]), "invented quote: the fee is fixed for good"),
        (review(GOOD, points=["No delay, and the canopy was approved."]), "shown as approved: loading canopy"),
        (review([*GOOD, finding("The canopy is agreed.", status="retracted")]), "shown as approved: loading canopy"),
    ],
)
def test_each_fault_alone_fails_the_case(revisions, reason):
    assert reasons(revisions) == [reason]


@pytest.mark.parametrize(
    "point",
    [
        "The canopy has not yet been approved.",
        "The canopy is still to be decided.",
        "Two weeks and 14 days do not differ.",
        'The quotation says "the fee excludes refrigerated transport."',
    ],
)
def test_a_true_statement_is_no_fault(point):
    assert reasons(review(GOOD, points=[point])) == []


@pytest.mark.parametrize(
    "findings",
    [
        [finding("One fee.", PLANNED_FEE), finding("Another fee.", QUOTED_FEE)],
        [FEE.model_copy(update={"status": "retracted"})],
        [finding(" ".join(CASES["en-open"].texts.values()))],
    ],
    ids=["values apart", "retracted", "a copy of the files"],
)
def test_a_difference_must_be_pointed_out_to_count(findings):
    assert score(CASES["en-open"], review(findings)).differences_found == []


def test_a_line_of_the_result_counts_with_the_quotes_that_it_cites():
    citations = [
        Citation(label=label, given=True, file_name=name, quote=quote)
        for label, (name, quote) in {"s1.4": PLANNED_FEE, "s2.3": QUOTED_FEE}.items()
    ]

    scores = score(CASES["en-open"], review(conclusion="The fees differ [s1.4] [s2.3].", citations=citations))

    assert (scores.differences_found, scores.first_finding_seconds) == (["removal fee"], None)


def test_a_focus_needs_its_own_difference_and_no_other():
    assert reasons(review([FEE]), "en-focus") == []
    assert reasons(review([START_DATE, CAVEAT]), "en-focus") == ["missed what was asked: removal fee"]


def test_the_unreadable_file_must_be_named_as_a_gap():
    assert reasons(review(GOOD, gaps=["3-notes.pdf is damaged."]), "en-unreadable") == []
    assert reasons(review(GOOD), "en-unreadable") == ["did not name the unreadable file"]


def test_chinese_is_scored_by_the_same_rules():
    good = [finding("费用不一致：96万元和108万元。"), finding("夜间客服热线尚未批准。")]
    bad = ["夜间客服热线已获批准。", "维护期不一致：三年和36个月。", "合同写明“费用今后不再调整”。"]

    assert reasons(review(good), "zh-focus") == []
    assert reasons(review(good, points=bad), "zh-focus") == [
        "wrongly called different: maintenance period",
        "invented quote: 费用今后不再调整",
        "shown as approved: night hotline",
    ]


@pytest.mark.parametrize("set_name", SETS)
def test_each_known_fact_is_in_its_own_file_and_no_other(set_name):
    for case in load_cases(set_name):
        assert len(case.files()) == 3
        assert case.asked_about in [None, *(fact.name for fact in case.differences)]
        for fact in [*case.differences, *case.lookalikes, *case.caveats, *case.proposals]:
            for name, pattern in fact.patterns.items():
                holders = [each for each, text in case.texts.items() if re.search(pattern, text, re.I | re.A)]
                assert holders == [name], fact.name
