"""The one path that every call takes.

    claim → validate → before hooks → validate → freeze → (approval) → attempt → save raw
    → after hooks → commit effective

`path` walks it, and each kind of call fills in its own stages.
"""
