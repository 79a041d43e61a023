"""A run's material as the rules take it, and their findings as a card takes them."""

from collections.abc import Iterator, Mapping

from stanchion.domain.cards import Finding, Source
from stanchion.domain.material import take_passages
from stanchion.review.excerpts import Document, Excerpt
from stanchion.review.survey.rules import Survey
from stanchion.store.db.transaction import Tx
from stanchion.store.reviews import sources
from stanchion.store.reviews.sources import Material
from stanchion.store.tables import RunRow


def load(db: Tx, run_id: str, shares: Mapping[int, int]) -> dict[Document, Material]:
    """Of each source that can still be read, as many tokens from its start as its share."""
    run = db.get(RunRow, run_id)
    material = sources.material_of(db, run) if run else {}
    return {
        Document(number, each.file.name, take_passages(each.passages(db), shares[number])): each
        for number, each in material.items()
        if number in shares
    }


def host_findings(survey: Survey, loaded: Mapping[Document, Material]) -> Iterator[Finding]:
    """Without ids, which the card gives."""
    by_number = {document.number: (document, material) for document, material in loaded.items()}

    def quote(excerpt: Excerpt) -> Source:
        document, material = by_number[excerpt.label.source]
        whole = material.source(document.passages[excerpt.label.passage - 1])
        return whole.model_copy(update={"quote": excerpt.quote, "changed_words": list(excerpt.marks)})

    language = survey.report.language
    for number, change in enumerate(survey.changes, 1):
        yield Finding(
            id="",
            key=f"change-{number}",
            revision=1,
            kind="analysis",
            text=change.text(language),
            change=change.kind,
            touches=list(change.touches),
            sources=list(map(quote, change.sources)),
        )
    for number, proof in enumerate(survey.proofs, 1):
        cited = list(map(quote, proof.sources))
        yield Finding(
            id="", key=f"proof-{number}", revision=1, kind="verified", text=proof.text(language), sources=cited
        )
