# NATS and a container for each service; docs/deployment.md is the guide.
# Put your own changes in compose.override.yaml, beside this file.
name: parley

x-container: &container
  image: ${COMPOSE_PROJECT_NAME}
  pull_policy: never
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  logging: {driver: json-file, options: {max-size: 10m, max-file: "3"}}
  depends_on:
    init: {condition: service_completed_successfully}

# A name with no value is passed on if .env or the shell sets it.
x-environment: &environment
  PARLEY_NATS: nats://nats:4222
  PARLEY_CREDENTIALS: /credentials
  PARLEY_LOG_FORMAT: ${PARLEY_LOG_FORMAT:-json}
  PARLEY_LOG_LEVEL:
  PARLEY_METRICS_LISTEN: ${PARLEY_METRICS_LISTEN-:9464}
  OTEL_SDK_DISABLED:
  OTEL_SERVICE_NAME:
  OTEL_RESOURCE_ATTRIBUTES:
  OTEL_TRACES_SAMPLER:
  OTEL_TRACES_SAMPLER_ARG:
  OTEL_EXPORTER_OTLP_ENDPOINT:
  OTEL_EXPORTER_OTLP_PROTOCOL:
  OTEL_EXPORTER_OTLP_HEADERS:
  OTEL_EXPORTER_OTLP_INSECURE:
  OTEL_EXPORTER_OTLP_TIMEOUT:
  OTEL_EXPORTER_OTLP_COMPRESSION:
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT:
  OTEL_EXPORTER_OTLP_TRACES_PROTOCOL:
  OTEL_EXPORTER_OTLP_TRACES_HEADERS:

x-service: &service
  <<: *container
  environment: *environment
  extra_hosts: ["host.docker.internal:host-gateway"]

x-health: &health
  interval: 5s
  timeout: 15s
  start_period: 3m

x-build: &build
  context: ..
  dockerfile: deploy/Dockerfile
  args: [GO_IMAGE, BASE_IMAGE, NODE_IMAGE, UV_IMAGE, NATS_IMAGE, NATS_CLI_IMAGE]

services:
  init:
    image: ${COMPOSE_PROJECT_NAME}
    pull_policy: never
    build: {<<: *build, target: parley}
    entrypoint: [parley-init]
    user: "0:0"
    cap_drop: [ALL]
    cap_add: [CHOWN, DAC_OVERRIDE]
    network_mode: none
    volumes:
      - &config ${PARLEY_CONFIG_DIR:-./config}:/var/lib/parley:${PARLEY_CONFIG_MODE:-rw}
      - nats-credentials:/credentials/nats
      - auditor-credentials:/credentials/auditor
      - inspector-credentials:/credentials/inspector
      - inbound-gateway-credentials:/credentials/inbound-gateway
      - dashboard-credentials:/credentials/dashboard
      - agent-runtime-credentials:/credentials/agent-runtime
      - tool-registry-credentials:/credentials/tool-registry
      - mcp-host-credentials:/credentials/mcp-host
      - a2a-outbound-credentials:/credentials/a2a-outbound
      - auth-credentials:/credentials/auth
      - vault-credentials:/credentials/vault
      - audit-credentials:/credentials/audit
      - config-credentials:/credentials/config

  nats:
    <<: *container
    image: ${COMPOSE_PROJECT_NAME}-nats
    build: {<<: *build, target: nats}
    command: [--config, /credentials/nats/nats.conf, --store_dir, /data]
    healthcheck: {<<: *health, test: [CMD, /usr/local/bin/parley, health, nats, --credentials, /credentials]}
    stop_grace_period: 30s
    volumes:
      - nats-credentials:/credentials/nats:ro
      - nats:/data

  # Prints the way into the dashboard, once Parley is ready.
  link:
    <<: *container
    restart: "no"
    entrypoint: [parley-link]
    environment:
      PARLEY_URL: http://inbound-gateway:${PARLEY_PORT:-7420}
    depends_on:
      inbound-gateway: {condition: service_healthy}
    volumes:
      - auth:/var/lib/parley:ro

  # The one published port, which leads to each gateway in turn. It is the same
  # inside and out, so that the addresses which Parley prints work on the host.
  port:
    <<: *container
    command: [balance, "0.0.0.0:${PARLEY_PORT:-7420}", "inbound-gateway:${PARLEY_PORT:-7420}"]
    ports: ["127.0.0.1:${PARLEY_PORT:-7420}:${PARLEY_PORT:-7420}"]
    healthcheck: &ready {<<: *health, test: [CMD, parley, health, "http://127.0.0.1:${PARLEY_PORT:-7420}"]}
    depends_on:
      # `up --wait` takes a container that has exited for a failure, unless another waits for that.
      link: {condition: service_completed_successfully}

  # `docker compose run --rm inspect` is a shell with the NATS CLI and a read-only user.
  inspect:
    <<: *container
    profiles: [tools]
    image: ${COMPOSE_PROJECT_NAME}-inspect
    build: {<<: *build, target: inspect}
    restart: "no"
    depends_on: {}
    environment:
      NATS_URL: nats://nats:4222
      NATS_CERT: /inspector/cert.pem
      NATS_KEY: /inspector/key.pem
      NATS_CA: /inspector/ca.pem
      XDG_CONFIG_HOME: /tmp
    volumes:
      - inspector-credentials:/inspector:ro

  # `docker compose run --rm restore` puts a backup in place; docs/backup.md has the steps.
  # Like init, it holds every credential, and only for as long as it runs.
  restore:
    <<: *container
    profiles: [tools]
    restart: "no"
    entrypoint: [parley-restore]
    user: "0:0"
    cap_add: [CHOWN, DAC_OVERRIDE]
    environment: *environment
    depends_on:
      nats: {condition: service_healthy}
    volumes:
      - ${PARLEY_CONFIG_DIR:-./config}:/homes/config:${PARLEY_CONFIG_MODE:-rw}
      - mcp-host:/homes/mcp-host
      - auth:/homes/auth
      - vault:/homes/vault
      - audit:/homes/audit
      - inbound-gateway-credentials:/credentials/inbound-gateway:ro
      - dashboard-credentials:/credentials/dashboard:ro
      - agent-runtime-credentials:/credentials/agent-runtime:ro
      - tool-registry-credentials:/credentials/tool-registry:ro
      - mcp-host-credentials:/credentials/mcp-host:ro
      - a2a-outbound-credentials:/credentials/a2a-outbound:ro
      - auth-credentials:/credentials/auth:ro
      - vault-credentials:/credentials/vault:ro
      - audit-credentials:/credentials/audit:ro
      - config-credentials:/credentials/config:ro

  inbound-gateway:
    <<: *service
    command: [serve, inbound-gateway]
    environment:
      <<: *environment
      PARLEY_LISTEN: 0.0.0.0:${PARLEY_PORT:-7420}
    healthcheck: *ready
    volumes:
      - inbound-gateway-credentials:/credentials/inbound-gateway:ro

  dashboard:
    <<: *service
    command: [serve, dashboard]
    healthcheck: {<<: *health, test: [CMD, parley, health, dashboard]}
    volumes:
      - dashboard-credentials:/credentials/dashboard:ro

  agent-runtime:
    <<: *service
    command: [serve, agent-runtime]
    healthcheck: {<<: *health, test: [CMD, parley, health, agent-runtime]}
    env_file: [{path: .env, required: false}]
    volumes:
      - agent-runtime-credentials:/credentials/agent-runtime:ro

  tool-registry:
    <<: *service
    command: [serve, tool-registry]
    healthcheck: {<<: *health, test: [CMD, parley, health, tool-registry]}
    stop_grace_period: 30s
    volumes:
      - tool-registry-credentials:/credentials/tool-registry:ro

  mcp-host:
    <<: *service
    image: ${COMPOSE_PROJECT_NAME}-mcp-host
    build: {<<: *build, target: mcp-host}
    command: [serve, mcp-host]
    healthcheck: {<<: *health, test: [CMD, parley, health, mcp-host]}
    init: true
    stop_grace_period: 30s
    volumes:
      - mcp-host-credentials:/credentials/mcp-host:ro
      - mcp-host:/var/lib/parley
      - mcp-servers:/home/parley

  a2a-outbound:
    <<: *service
    command: [serve, a2a-outbound]
    healthcheck: {<<: *health, test: [CMD, parley, health, a2a-outbound]}
    volumes:
      - a2a-outbound-credentials:/credentials/a2a-outbound:ro

  auth:
    <<: *service
    command: [serve, auth]
    healthcheck: {<<: *health, test: [CMD, parley, health, auth]}
    volumes:
      - auth-credentials:/credentials/auth:ro
      - auth:/var/lib/parley

  vault:
    <<: *service
    command: [serve, vault]
    healthcheck: {<<: *health, test: [CMD, parley, health, vault]}
    volumes:
      - vault-credentials:/credentials/vault:ro
      - vault:/var/lib/parley

  audit:
    <<: *service
    command: [serve, audit]
    healthcheck: {<<: *health, test: [CMD, parley, health, audit]}
    volumes:
      - audit-credentials:/credentials/audit:ro
      - audit:/var/lib/parley

  config:
    <<: *service
    # Root only for as long as it takes to become the folder's owner.
    entrypoint: [parley-as-owner]
    user: "0:0"
    cap_add: [SETUID, SETGID]
    command: [serve, config]
    healthcheck: {<<: *health, test: [CMD, parley-as-owner, health, config]}
    volumes:
      - config-credentials:/credentials/config:ro
      - *config

volumes:
  nats:
  vault:
  auth:
  audit:
  mcp-host:
  mcp-servers:
  nats-credentials:
  auditor-credentials:
  inspector-credentials:
  inbound-gateway-credentials:
  dashboard-credentials:
  agent-runtime-credentials:
  tool-registry-credentials:
  mcp-host-credentials:
  a2a-outbound-credentials:
  auth-credentials:
  vault-credentials:
  audit-credentials:
  config-credentials:
