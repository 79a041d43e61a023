"""Where the passages say less than the file shows, or may say it wrongly."""

from stanchion.domain.passages import ReadingWarning

_MESSAGES = {
    "no_text": "{name} has no readable text{where}.",
    "struck_text": "{name} has struck-out text{where}, which was left out.",
    "hidden_text": "{name} has hidden text{where}, which was left out.",
    "white_text": "{name} has white text, which was kept because it may stand on a picture or colour. Check that it "
    "can be seen on the page.",
    "barely_legible": "{name} is barely legible{where}, so words and figures may be wrong or missing. Check them "
    "against the page, or scan it again at 300 dpi.",
    "pen_marks": "{name} has words that are circled or may be crossed out{where}. They are given apart, each after its "
    "mark. Check them against the page.",
    "uncertain_encoding": "{name} has too little text to tell its encoding{where}, so letters outside ASCII may be "
    "wrong. Save it as UTF-8.",
    "uncertain_header": "{name} has a row under its column names{where} that was read as data, but may "
    "be a second row of names. If so, put each column's name in one cell.",
    "unread_picture": "{name} has pictures or drawings{where} that were not read. If they hold text, save them as "
    "pictures and upload those.",
    "unread_numbers": "{name} has automatic numbers that it does not record, so some clause numbers may be missing or "
    "wrong. Save it as a PDF, and use that.",
    "unread_boxes": "{name} has check boxes, but does not record which are ticked. Use the original, or a PDF of it.",
    "unread_controls": "{name} has form controls{where} that were not read, so a choice may be missing. Save the "
    "sheet as a PDF, and use that.",
    "cut_short": "{name} ends before its last part does, so text or attachments may be missing. Save it again from "
    "your mail program.",
}
# A picture of this size, about a fifth of an A4 page, is worth a warning.
LARGE_PICTURE_SQUARE_POINTS = 100_000
_MAX_NAMED_PLACES = 20


class Warnings:
    """One warning for each kind and file, which names the places."""

    def __init__(self) -> None:
        self._places: dict[tuple[str, str], dict[str, None]] = {}
        self._worded: list[ReadingWarning] = []

    def add(self, code: str, name: str, location: str) -> None:
        places = self._places.setdefault((code, name), {})
        if location:
            places[location] = None

    def add_worded(self, code: str, message: str) -> None:
        self._worded.append(ReadingWarning(code, message))

    def all(self) -> list[ReadingWarning]:
        placed = (
            ReadingWarning(code, _MESSAGES[code].format(name=name, where=_where(list(places))))
            for (code, name), places in self._places.items()
        )
        return [*placed, *self._worded]


def _where(places: list[str]) -> str:
    more = f" and {len(places) - _MAX_NAMED_PLACES} more" if len(places) > _MAX_NAMED_PLACES else ""
    return f" ({'; '.join(places[:_MAX_NAMED_PLACES])}{more})" if places else ""
