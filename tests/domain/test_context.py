from hypothesis import given
from hypothesis import strategies as st

from stanchion.domain.context import Context, Entry, EntryKind, message_tokens
from tests.support.transcripts import Transcript, assert_calls_are_answered, transcripts


def texts(context):
    return [message.content for message in context.messages]


@given(transcripts(), st.data())
def test_a_cached_context_brought_up_to_date_equals_one_loaded_afresh(transcript, data):
    at = data.draw(st.integers(0, len(transcript.entries)))
    cached = Context().extended(transcript.entries[:at])

    assert cached.extended(transcript.entries[at:]) == transcript.context
    assert cached == Context().extended(transcript.entries[:at])


@given(transcripts())
def test_a_context_is_always_a_valid_request_of_known_size(transcript):
    context = transcript.context

    assert [item.kind for item in context.items[:2]] == [EntryKind.SYSTEM, EntryKind.QUESTION]
    assert context.tokens == sum(map(message_tokens, context.messages))
    assert_calls_are_answered([message.model_dump() for message in context.messages])


def test_the_instructions_come_before_the_history():
    earlier = Entry((0, 2), EntryKind.QUESTION, {"role": "user", "content": "Earlier."})

    assert texts(Context().extended([earlier, *Transcript().entries])) == ["Be brief.", "Earlier.", "Go."]


def test_a_note_that_was_edited_is_not_added_again():
    transcript = Transcript()
    note = transcript.tell(EntryKind.NOTE, "Card 4242.")
    transcript.add(EntryKind.EDIT, target=note, content="Card ****.")
    transcript.tell(EntryKind.NOTE, "Card 4242.")

    assert texts(transcript.context) == ["Be brief.", "Go.", "Card ****."]


def note_and_summary(*runs_with_the_note):
    """Run 2 summarises all that it need not keep."""
    notes = [Entry((run, 3), EntryKind.NOTE, {"role": "user", "content": "Note."}) for run in runs_with_the_note]
    return [*notes, Entry((2, 4), EntryKind.SUMMARY, {"content": "Summary.", "through": [2, 3], "kept_from": 2})]


def test_a_note_that_an_earlier_run_added_too_is_kept_as_this_runs():
    assert texts(Context().extended(note_and_summary(1, 2))) == ["Note.", "Summary."]


def test_a_note_that_was_summarised_can_be_added_again():
    again = Entry((2, 5), EntryKind.NOTE, {"role": "user", "content": "Note."})

    assert texts(Context().extended([*note_and_summary(1), again])) == ["Summary.", "Note."]


def test_a_summary_leaves_newer_patches_standing():
    transcript = Transcript()
    transcript.batch("old")
    through = transcript.entries[-1].key
    transcript.batch("recent")
    transcript.add(EntryKind.EDIT, target=transcript.entries[-1].key, content="recent, edited")
    transcript.add(EntryKind.EDIT, target=transcript.entries[1].key, content="Go, edited.")
    transcript.tell(EntryKind.NOTE, "Note.")

    transcript.summarise(through)

    assert texts(transcript.context) == ["Be brief.", "Go, edited.", "Summary.", "", "recent, edited", "Note."]
