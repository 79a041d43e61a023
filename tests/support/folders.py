"""Looking into folders that a worker may be cleaning. A run's temporary folder goes just after the run has ended."""

import os
from pathlib import Path


def paths_under(folder, pattern="*"):
    """Like `rglob`, which raises when a folder is removed as it is read."""
    found = (Path(parent, name) for parent, folders, files in os.walk(folder) for name in folders + files)
    return [path for path in found if path.match(pattern)]


def content_of(path):
    """A folder has none, nor has a file that has just gone."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, IsADirectoryError):
        return b""
