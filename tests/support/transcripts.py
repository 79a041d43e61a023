"""Context entries as a role could write them, for property tests, and what makes a request whole."""

from hypothesis import strategies as st

from stanchion.domain.context import Context, Entry, EntryKind


class Transcript:
    def __init__(self, question="Go."):
        self.entries = []
        self.add(EntryKind.SYSTEM, role="system", content="Be brief.")
        self.tell(EntryKind.QUESTION, question)

    @property
    def context(self):
        return Context().extended(self.entries)

    def add(self, kind, **body):
        self.entries.append(Entry((1, len(self.entries)), kind, body))
        return self.entries[-1].key

    def tell(self, kind, text):
        return self.add(kind, role="user", content=text)

    def batch(self, *results):
        ids = [f"c{len(self.entries)}.{at}" for at in range(len(results))]
        self.add(
            EntryKind.REPLY, role="assistant", tool_calls=[{"id": id_, "name": "f", "arguments": ""} for id_ in ids]
        )
        for id_, result in zip(ids, results, strict=True):
            self.add(EntryKind.RESULT, role="tool", content=result, tool_call_id=id_)

    def summarise(self, through, text="Summary."):
        self.add(EntryKind.SUMMARY, through=list(through), content=text)


def _texts(most):
    return st.builds(lambda letter, count: letter * count, st.sampled_from("ab文"), st.integers(1, most))


@st.composite
def transcripts(draw):
    transcript = Transcript(draw(_texts(300)))
    told = st.sampled_from([EntryKind.SUPPLEMENT, EntryKind.NOTE, EntryKind.FEEDBACK])
    for step in draw(st.lists(st.sampled_from(["batch", "batch", "batch", "tell", "edit", "summary"]), max_size=20)):
        if step == "batch":
            transcript.batch(*draw(st.lists(_texts(1000), min_size=1, max_size=4)))
        elif step == "tell":
            transcript.tell(draw(told), draw(_texts(3)))
        elif step == "edit":
            target = draw(st.sampled_from(transcript.entries)).key
            transcript.add(EntryKind.EDIT, target=list(target), content=draw(_texts(100)))
        elif transcript.entries[-1].kind is EntryKind.RESULT:
            transcript.summarise(transcript.entries[-1].key)
    return transcript


def assert_calls_are_answered(messages):
    """As providers demand: a reply's calls are followed at once by their results, and no result stands alone."""
    owed = []
    for message in messages:
        if message["role"] == "tool":
            assert owed and message["tool_call_id"] == owed.pop(0)
        else:
            assert not owed
            owed = [each["id"] for each in message.get("tool_calls") or []]
    assert not owed
