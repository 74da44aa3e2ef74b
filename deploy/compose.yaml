# NATS and a container for each service; docs/deployment.md is the guide.
# Put your own changes in compose.override.yaml, beside this file.
name: parley

x-container: &container
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  logging: {driver: json-file, options: {max-size: 10m, max-file: "3"}}
  depends_on:
    init: {condition: service_completed_successfully}

x-service: &service
  <<: *container
  image: ${COMPOSE_PROJECT_NAME}
  pull_policy: never

x-build: &build
  context: ..
  dockerfile: deploy/Dockerfile
  args: [GO_IMAGE, BASE_IMAGE, NODE_IMAGE]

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
      - ./config:/var/lib/parley
      - nats:/nats
      - nats-credentials:/credentials/nats
      - auditor-credentials:/credentials/auditor
      - inbound-gateway-credentials:/credentials/inbound-gateway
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
    image: ${NATS_IMAGE:-nats:2.15.3}
    user: "10001:10001"
    command: [--config, /credentials/nats/nats.conf, --store_dir, /data]
    volumes:
      - nats-credentials:/credentials/nats:ro
      - nats:/data

  inbound-gateway:
    <<: *service
    command: [serve, inbound-gateway, --nats, "nats://nats:4222", --credentials, /credentials]
    # The same port inside and out, so that the addresses it prints work on the host.
    environment:
      PARLEY_LISTEN: 0.0.0.0:${PARLEY_PORT:-7420}
    ports: ["127.0.0.1:${PARLEY_PORT:-7420}:${PARLEY_PORT:-7420}"]
    healthcheck:
      test: [CMD, parley, health, "http://127.0.0.1:${PARLEY_PORT:-7420}"]
      interval: 3s
      start_period: 1m
    volumes:
      - inbound-gateway-credentials:/credentials/inbound-gateway:ro

  agent-runtime:
    <<: *service
    command: [serve, agent-runtime, --nats, "nats://nats:4222", --credentials, /credentials]
    env_file: [{path: .env, required: false}]
    extra_hosts: &host ["host.docker.internal:host-gateway"]
    volumes:
      - agent-runtime-credentials:/credentials/agent-runtime:ro

  tool-registry:
    <<: *service
    command: [serve, tool-registry, --nats, "nats://nats:4222", --credentials, /credentials]
    extra_hosts: *host
    volumes:
      - tool-registry-credentials:/credentials/tool-registry:ro

  mcp-host:
    <<: *service
    image: ${COMPOSE_PROJECT_NAME}-mcp-host
    build: {<<: *build, target: mcp-host}
    command: [serve, mcp-host, --nats, "nats://nats:4222", --credentials, /credentials]
    init: true
    extra_hosts: *host
    volumes:
      - mcp-host-credentials:/credentials/mcp-host:ro
      - mcp-host:/var/lib/parley
      - mcp-servers:/home/parley

  a2a-outbound:
    <<: *service
    command: [serve, a2a-outbound, --nats, "nats://nats:4222", --credentials, /credentials]
    extra_hosts: *host
    volumes:
      - a2a-outbound-credentials:/credentials/a2a-outbound:ro

  auth:
    <<: *service
    command: [serve, auth, --nats, "nats://nats:4222", --credentials, /credentials]
    volumes:
      - auth-credentials:/credentials/auth:ro
      - auth:/var/lib/parley

  vault:
    <<: *service
    command: [serve, vault, --nats, "nats://nats:4222", --credentials, /credentials]
    volumes:
      - vault-credentials:/credentials/vault:ro
      - vault:/var/lib/parley

  audit:
    <<: *service
    command: [serve, audit, --nats, "nats://nats:4222", --credentials, /credentials]
    volumes:
      - audit-credentials:/credentials/audit:ro
      - audit:/var/lib/parley

  config:
    <<: *service
    # Root only for as long as it takes to become the folder's owner.
    entrypoint: [parley-as-owner]
    user: "0:0"
    cap_add: [SETUID, SETGID]
    command: [serve, config, --nats, "nats://nats:4222", --credentials, /credentials]
    volumes:
      - config-credentials:/credentials/config:ro
      - ./config:/var/lib/parley

volumes:
  nats:
  vault:
  auth:
  audit:
  mcp-host:
  mcp-servers:
  nats-credentials:
  auditor-credentials:
  inbound-gateway-credentials:
  agent-runtime-credentials:
  tool-registry-credentials:
  mcp-host-credentials:
  a2a-outbound-credentials:
  auth-credentials:
  vault-credentials:
  audit-credentials:
  config-credentials:
