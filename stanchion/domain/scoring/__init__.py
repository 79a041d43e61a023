"""Scoring a run by what is stored of it. Its events and its records are written apart, so each checks the other."""

from stanchion.domain.scoring.evidence import Evidence
from stanchion.domain.scoring.verdict import Score, score

__all__ = ["Evidence", "Score", "score"]
