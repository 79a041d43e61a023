import pytest

from stanchion.domain.repetition import before_the_loop


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("It is late. " + "Ask Ana. " * 3 + "As", "It is late. Ask Ana."),
        (
            "Two fees.\n" + "- One is low.\n- One is high.\n" * 9 + "- One is low.\n- O",
            "Two fees.\n- One is low.\n- One is high.",
        ),
        ("".join(f"{number}. Check the fee\n" for number in range(1, 30)) + "30. Ch", "1. Check the fee"),
        ("费用不一致。" + "请核对，" * 20 + "请核", "费用不一致。请核对，"),
    ],
)
def test_a_loop_is_kept_once_with_all_before_it(text, kept):
    assert before_the_loop(text) == kept


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Ask Ana. Ask Ana. As",
        "Yes. Yes. Yes. Yes. The fee differs. It is",
        "".join(f"- Row {number} is fine.\n" for number in range(50)),
    ],
)
def test_text_that_still_says_something_new_is_no_loop(text):
    assert before_the_loop(text) is None
