# The `stanchion` command, for `api`, `worker`, `migrate` and the rest. docs/operations.md shows how to add an app.
FROM python:3.11-slim-trixie AS build
WORKDIR /source
COPY . .
RUN pip install --no-cache-dir uv \
    && uv venv /opt/stanchion \
    && uv pip install --python /opt/stanchion --no-cache --compile-bytecode \
        --constraints requirements.lock pip ".[providers]"

FROM python:3.11-slim-trixie
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap curl tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home stanchion \
    && install --directory --owner stanchion --mode 0700 /data /workspaces
COPY --from=build /opt/stanchion /opt/stanchion
ENV PATH=/opt/stanchion/bin:$PATH \
    STANCHION_DATA=/data \
    STANCHION_WORKSPACES=/workspaces \
    STANCHION_LOG_FORMAT=json
USER 10001
WORKDIR /app
EXPOSE 8000
# tini passes SIGTERM on, and reaps what scripts and MCP servers leave behind.
ENTRYPOINT ["tini", "--", "stanchion"]
CMD ["api", "--host", "0.0.0.0"]
