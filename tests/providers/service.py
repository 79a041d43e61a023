"""A local server in one provider's dialect, with `Models` pointed at it through the usual variables."""

import asyncio
import json
import os
import threading
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

import pytest

from stanchion.domain.messages import Message, ModelFailure, ModelRequest
from stanchion.providers.catalog import Models
from stanchion.settings import Settings
from tests.providers.dialects import DIALECTS, Turn
from tests.support.local_server import LocalServer
from tests.support.stalling import watching_stalls

KEY = "sk-test-0123456789abcdef"
MAX_REPLY_BYTES = 5000
OPENING = [Message(role="system", content="Be brief."), Message(role="user", content="Hello")]
_VENDORS = ("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "AWS_", "MISTRAL_", "GROQ_")


@dataclass
class Answer:
    frames: list[bytes]
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    # The connection closes before the body is complete.
    dropped: bool = False


class Service:
    """`seen`, `bodies` and `headers` are those of the last `ask`."""

    def __init__(self, dialect, runner):
        self.dialect, self._runner = dialect, runner
        self.models = None

    def ask(self, answer, messages=OPENING, **request):
        """The answer may be a function of the request's body."""
        self.answer, self.seen, self.bodies = answer, [], []
        request = ModelRequest(**{"model": self.dialect.model, "messages": messages, **request})
        reply = self._runner.run(self.models.complete(request, self.seen.append))
        self.dialect.parse(self.bodies[-1], self.headers)
        return reply

    def answer_to(self, body):
        answer = self.answer(body) if callable(self.answer) else self.answer
        if isinstance(answer, Answer):
            return answer
        return Answer(self.dialect.frames(answer) if isinstance(answer, Turn) else answer)

    def failure(self, answer, **request):
        with pytest.raises(ModelFailure) as caught:
            self.ask(answer, **request)
        return caught.value

    def sent(self, messages, **request):
        self.ask(Turn(("ok",)), messages, **request)
        [body] = self.bodies
        return body

    @contextmanager
    def in_a_worker(self):
        """Stalls are watched meanwhile."""
        complete = self.models.complete

        async def watched(*arguments):
            async with watching_stalls():
                return await complete(*arguments)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(self.models, "complete", watched)
            yield

    @contextmanager
    def using(self, variables):
        """New clients under other variables. None unsets one."""
        before = self.models
        with pytest.MonkeyPatch.context() as patch:
            for name, value in variables.items():
                patch.delenv(name, raising=False) if value is None else patch.setenv(name, value)
            self.models = Models(Settings(max_reply_bytes=MAX_REPLY_BYTES))
            try:
                yield
            finally:
                self._runner.run(self.models.aclose())
                self.models = before


def http_error(status, body, **headers):
    return Answer([json.dumps(body).encode()], status, {"Content-Type": "application/json", **headers})


@contextmanager
def serving(prefix, model=None):
    dialect = copy(DIALECTS[prefix])
    if model:
        dialect.path = dialect.path.replace(dialect.model.partition(":")[2], model.partition(":")[2])
        dialect.model = model
    with asyncio.Runner() as runner, LocalServer(("127.0.0.1", 0), _Handler) as server:
        service = server.service = Service(dialect, runner)
        service.url = f"http://127.0.0.1:{server.server_port}{service.dialect.base_path}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        # No SDK may find a developer's credentials, or look for any beyond this server.
        variables = dict.fromkeys(name for name in os.environ if name.startswith(_VENDORS)) | {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_SECRET_ACCESS_KEY": "test-secret",
            "AWS_REGION": "us-east-1",
            "NO_GCE_CHECK": "true",
            "no_proxy": "127.0.0.1",
            service.dialect.url_variable: service.url,
            service.dialect.key_variable: KEY,
        }
        try:
            with service.using(variables):
                yield service
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        service = self.server.service
        service.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        service.headers = self.headers
        is_route = self.path.partition("?")[0].endswith(service.dialect.path)
        answer = (
            service.answer_to(service.bodies[-1]) if is_route else http_error(404, {"message": f"No route {self.path}"})
        )
        body = b"".join(answer.frames)
        self.send_response_only(answer.status)
        usual = {"Content-Type": service.dialect.content_type, "Content-Length": len(body) + answer.dropped}
        for name, value in (usual | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)
