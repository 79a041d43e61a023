"""What a script may leave behind: links, pipes, sockets, and files that it has closed to their owner.

A Python tool gets the workspace as a plain path and would follow a link. A closed folder would escape screening.
All of this expects the workspace's lock to be held.
"""

import subprocess
from pathlib import Path


def marker_of(workspace: Path) -> Path:
    """It exists from before a script starts until its leftovers are cleared, and no script can reach it."""
    return workspace.with_name(f"{workspace.name}.uncleared")


def clear(workspace: Path, *temporary: Path) -> int:
    """Return the number of links, pipes and sockets that were removed. Temporary folders keep theirs."""
    closed = ["(", "-type", "d", "!", "-perm", "-700", "-o", "-type", "f", "!", "-perm", "-400", ")"]
    subprocess.run(["find", workspace, *temporary, *closed, "-exec", "chmod", "u+rwX", "{}", ";"])
    special = ["!", "-type", "d", "!", "-type", "f"]
    removal = subprocess.run(["find", workspace, *special, "-delete", "-printf", "."], stdout=subprocess.PIPE)
    if removal.returncode == 0:
        marker_of(workspace).unlink(missing_ok=True)
    return len(removal.stdout)
