"""What routes are given."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Concatenate, Literal, ParamSpec, TypeVar

from fastapi import APIRouter, Depends, Header, Query, Request
from pydantic import BaseModel

from stanchion.api.intake import SignedInRoute
from stanchion.api.state import runtime_of, write_slots_of
from stanchion.api.write_slots import WriteSlots
from stanchion.domain.access import Principal
from stanchion.domain.schemas import digest
from stanchion.runtime import Runtime
from stanchion.store.db.pages import Paging
from stanchion.store.db.transaction import Tx
from stanchion.store.events import idempotency
from stanchion.store.events.idempotency import RequestKey
from stanchion.store.people import access
from stanchion.store.people.visibility import Visibility

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def signed_in_router(tag: str) -> APIRouter:
    return APIRouter(route_class=SignedInRoute, tags=[tag])


def _seen(db: Tx, principal: Principal, work: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Result:
    """Every answer passes through here, so no route can forget to hide what rests on a closed source."""
    return Visibility(db, principal).shown(work(db, principal, *args, **kwargs))


@dataclass(frozen=True)
class _Caller:
    runtime: Runtime
    principal: Principal
    write_slots: WriteSlots

    async def read(
        self,
        work: Callable[Concatenate[Tx, Principal, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        return await self.runtime.database.read(_seen, self.principal, work, *args, **kwargs)

    async def write(
        self,
        work: Callable[Concatenate[Tx, Principal, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        async with self.write_slots.taken_by(self.principal.name):
            return await self.runtime.write(_seen, self.principal, work, *args, **kwargs)


@dataclass(frozen=True)
class _Command(_Caller):
    """A POST. With an Idempotency-Key, a repeat gets the first answer and changes nothing."""

    key: RequestKey | None
    answer_type: type[BaseModel]

    def about(self, content: object) -> "_Command":
        """For a body that is not JSON: say what makes two requests the same."""
        return replace(self, key=self.key and RequestKey(self.key.id, digest(content)))

    async def earlier_answer(self) -> Any:
        """Lets a route skip slow work that comes before its transaction."""
        return self.key and await self.runtime.database.read(idempotency.earlier_answer, self.key)

    async def run(self, command: Callable[[Tx, Principal], BaseModel]) -> Any:
        def run_once(db: Tx, principal: Principal) -> BaseModel:
            return self.answer_type.model_validate(idempotency.run_once(db, self.key, lambda _: command(db, principal)))

        return await self.write(run_once)


async def _caller(request: Request) -> _Caller:
    return _Caller(runtime_of(request), request.state.principal, write_slots_of(request))


async def _command(request: Request, idempotency_key: Annotated[str | None, Header(max_length=255)] = None) -> _Command:
    principal, key = request.state.principal, None
    if idempotency_key:
        key = RequestKey(
            digest([principal.name, request.scope["path"], idempotency_key]), digest(request.state.json or {})
        )
    return _Command(runtime_of(request), principal, write_slots_of(request), key, request.scope["route"].response_model)


async def _paging(
    cursor: str | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    order: Literal["oldest", "newest"] = "oldest",
) -> Paging:
    return Paging(cursor, limit, newest_first=order == "newest")


async def _require_admin(request: Request) -> None:
    access.require_admin(request.state.principal)


Caller = Annotated[_Caller, Depends(_caller)]
Command = Annotated[_Command, Depends(_command)]
PageWanted = Annotated[Paging, Depends(_paging)]
ADMIN_ONLY = [Depends(_require_admin)]
