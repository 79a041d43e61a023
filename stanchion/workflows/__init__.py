"""Deterministic Temporal code. It passes ids and small decisions, never content."""
