"""Who may use each route. A route that is missing here fails `test_rights.py`."""

from typing import NamedTuple

# `owner` made every record. `member` is in its project, `reviewer` too and has the approval's role, and so is `admin`.
# `outsider` has that role in another project.
PEOPLE = ("nobody", "outsider", "admin", "member", "reviewer", "owner")


class Rule(NamedTuple):
    """The people who succeed, and the status that each of the others gets if it is not 404."""

    allowed: set[str]
    refused: dict[str, int]

    def status_for(self, person):
        return "ok" if person in self.allowed else 401 if person == "nobody" else self.refused.get(person, 404)


OPEN = Rule(set(PEOPLE), {})
SIGNED_IN = Rule(set(PEOPLE) - {"nobody"}, {})
ADMIN = Rule({"admin"}, dict.fromkeys(PEOPLE, 403))
OWNER = Rule({"owner"}, {})
OWNER_OR_ADMIN = Rule({"owner", "admin"}, {})
PROJECT = Rule({"owner", "admin", "member", "reviewer"}, {})
OWNER_OF_A_SHARED_THING = Rule({"owner"}, dict.fromkeys(PROJECT.allowed, 403))
OWNER_OR_REVIEWER = Rule({"owner", "reviewer"}, {})
REVIEWER = Rule({"reviewer"}, {"owner": 403})

# What a list under SIGNED_IN holds is the caller's own, which the walk checks too.
_ROUTES = [
    (OPEN, "GET /healthz", "GET /readyz", "POST /sign-in"),
    (SIGNED_IN, "GET /me", "GET /agents", "GET /flows", "GET /flows/{name}/runs", "GET POST /files"),
    (SIGNED_IN, "GET /conversations", "GET /approvals", "GET /questions", "GET /effects", "GET /notices"),
    (SIGNED_IN, "GET /flows/{name}/input"),
    (SIGNED_IN, "GET /runs", "GET /usage"),
    (ADMIN, "GET /catalog", "GET /agents/{name}/releases/{version}", "GET /flows/{name}/releases/{version}"),
    (OWNER, "GET /questions/{question_id}", "PATCH /notices/{notice_id}"),
    (ADMIN, "GET /agents/{name}/deletion", "GET /flows/{name}/deletion"),
    (ADMIN, "POST /agents", "GET PUT DELETE /agents/{name}", "GET POST /agents/{name}/releases"),
    (ADMIN, "POST /flows", "GET PUT DELETE /flows/{name}", "GET POST /flows/{name}/releases"),
    (ADMIN, "GET /skills", "GET PUT DELETE /skills/{name}"),
    (ADMIN, "GET /schedules", "GET PUT DELETE /schedules/{name}"),
    (OWNER, "GET PUT PATCH DELETE /files/{file_id}", "GET /files/{file_id}/passages|content|deletion|pages/{number}"),
    (
        OWNER,
        "GET PATCH DELETE /conversations/{conversation_id}",
        "POST /conversations/{conversation_id}/messages|tasks|ag-ui",
    ),
    (OWNER, "GET /conversations/{conversation_id}/messages|runs|cards|events|stream|workspace|workspace/{path}"),
    (OWNER, "GET /conversations/{conversation_id}/sharing"),
    (OWNER, "GET /runs/{run_id}", "GET /runs/{run_id}/roles|roles/{role_id}/context|operations|batches|effects|graph"),
    (OWNER, "GET /runs/{run_id}/events|stream|workspace|workspace/{path}", "POST /questions/{question_id}/answer"),
    (OWNER, "POST /runs/{run_id}/fork", "GET /runs/{run_id}/recording"),
    (OWNER, "POST /conversations/{conversation_id}/grids|grids/estimate"),
    (SIGNED_IN, "GET /checklists", "PUT /checklists/{name}"),
    (PROJECT, "GET /checklists/{name}", "GET POST /checklists/{name}/examples"),
    (PROJECT, "GET /cards/{card_id}/rows", "PUT /cards/{card_id}/rows/{file_id}/cells/{key}"),
    (OWNER_OF_A_SHARED_THING, "DELETE /checklists/{name}"),
    (OWNER_OR_ADMIN, "POST /runs/{run_id}/stop"),
    (PROJECT, "POST /conversations", "POST /flows/{name}/runs", "GET /projects/{project}/cards|events|stream"),
    (PROJECT, "GET /cards/{card_id}", "GET /cards/{card_id}/export"),
    (PROJECT, "GET /memory/{scope}", "GET PUT DELETE /memory/{scope}/{key}"),
    (OWNER_OF_A_SHARED_THING, "PATCH /cards/{card_id}", "POST /cards/{card_id}/stop"),
    (OWNER_OR_REVIEWER, "GET /approvals/{approval_id}", "GET /effects/{effect_id}"),
    (OWNER_OR_REVIEWER, "POST /effects/{effect_id}/reconcile"),
    (REVIEWER, "POST /approvals/{approval_id}/decision", "POST /effects/{effect_id}/resolution"),
]


def _spelled_out(routes):
    """`GET PUT /a/b|c` stands for both methods on /a/b and on /a/c."""
    *methods, paths = routes.split()
    first, *others = paths.split("|")
    parent = first.rpartition("/")[0]
    return [(method, path) for method in methods for path in [first, *(f"{parent}/{other}" for other in others)]]


RIGHTS = {route: rule for rule, *groups in _ROUTES for routes in groups for route in _spelled_out(routes)}


def described_routes(http):
    """Each method and path of the OpenAPI description, without `/v1`, with its whole address."""
    root = http.base_url.copy_with(path="/")
    paths = http.get(root.join("/openapi.json")).json()["paths"]
    return {
        (method.upper(), path.removeprefix("/v1")): f"{str(root).rstrip('/')}{path}"
        for path, methods in paths.items()
        for method in methods
    }
