# Stanchion on PostgreSQL and a Temporal server that persists to it. See docs/operations.md.
name: stanchion

x-password: &password ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to a long string of letters and digits}

x-stanchion: &stanchion
  image: stanchion
  pull_policy: never
  environment:
    STANCHION_DATABASE_URL: postgresql://stanchion@postgres/stanchion
    PGPASSWORD: *password
    TEMPORAL_ADDRESS: temporal:7233
    STANCHION_TEMPORAL_UI: http://localhost:8233
    STANCHION_DRAIN_SECONDS: 30
    # These come from the shell or from .env, if they are set there.
    STANCHION_MODEL:
    OPENAI_BASE_URL:
    OPENAI_API_KEY:
    ANTHROPIC_API_KEY:
    OTEL_EXPORTER_OTLP_ENDPOINT:
  volumes:
    - ${APP_FOLDER:-../examples/planner}:/app:ro
    - workspaces:/workspaces

x-server: &server
  <<: *stanchion
  restart: unless-stopped
  # Longer than the drain, so that SIGKILL never cuts it short.
  stop_grace_period: 45s
  depends_on:
    publish: { condition: service_completed_successfully }
    namespace: { condition: service_completed_successfully }
  healthcheck:
    test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8000/readyz"]
    interval: 10s
    timeout: 10s
    start_period: 30s

x-temporal-tools: &temporal-tools
  image: temporalio/admin-tools:1.30.1
  entrypoint: [/bin/sh, -euc]
  restart: on-failure:10

services:
  api:
    <<: *server
    command: [api, app.py, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *server
    command: [worker, app.py, --health-port, "8000"]
    deploy: { replicas: 3 }

  migrate:
    <<: *stanchion
    build: ..
    pull_policy: build
    command: [migrate]
    depends_on:
      postgres: { condition: service_healthy }

  publish:
    <<: *stanchion
    command: [publish, app.py]
    depends_on:
      migrate: { condition: service_completed_successfully }

  postgres:
    image: postgres:16
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: stanchion
      POSTGRES_PASSWORD: *password
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the server that initialises the volume answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, stanchion]
      interval: 5s
      start_period: 60s

  temporal-schema:
    <<: *temporal-tools
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: postgres
      SQL_PORT: 5432
      SQL_USER: stanchion
      SQL_PASSWORD: *password
    command:
      - |
        prepare() {
          temporal-sql-tool --db "$$1" create
          temporal-sql-tool --db "$$1" setup-schema -v 0.0
          temporal-sql-tool --db "$$1" update-schema -d "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        prepare temporal temporal
        prepare temporal_visibility visibility
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.30.1
    restart: unless-stopped
    environment:
      DB: postgres12
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: stanchion
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      # This cannot be changed once the server has started.
      NUM_HISTORY_SHARDS: 512
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic-config.yaml
    volumes: ["./dynamic-config.yaml:/etc/temporal/dynamic-config.yaml:ro"]
    healthcheck:
      test: [CMD, nc, -z, localhost, "7233"]
      interval: 5s
      start_period: 60s
    depends_on:
      temporal-schema: { condition: service_completed_successfully }

  namespace:
    <<: *temporal-tools
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    command:
      - |
        until temporal operator namespace describe --namespace default; do
          temporal operator namespace create --namespace default --retention 30d || sleep 2
        done
    depends_on:
      temporal: { condition: service_healthy }

  temporal-ui:
    image: temporalio/ui:2.34.0
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:8233:8080"]
    depends_on:
      temporal: { condition: service_healthy }

volumes:
  postgres:
  workspaces:
