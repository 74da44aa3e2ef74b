# Three NATS servers, and replicas of every service but config:
#
#   docker compose -f compose.yaml -f compose.cluster.yaml up
#
# The stack has a name and volumes of its own, because a server that joins a
# cluster deletes the streams that it held alone.
name: parley-cluster

x-nats: &nats
  extends: {file: compose.yaml, service: nats}
  environment: &listen {NATS_CLUSTER_LISTEN: "0.0.0.0:6222"}

x-replicas: &replicas
  environment: &servers {PARLEY_NATS: &urls "nats://nats:4222,nats://nats-2:4222,nats://nats-3:4222"}
  deploy: {replicas: "${PARLEY_REPLICAS:-2}"}

services:
  init:
    command: [--nats-hosts, "nats-2,nats-3"]

  nats:
    environment: *listen
    command: [--name, nats-1, --config, /credentials/nats/cluster.conf, --store_dir, /data, --routes, &routes "nats://nats:6222,nats://nats-2:6222,nats://nats-3:6222"]
    volumes: ["nats-1:/data"]
  nats-2:
    <<: *nats
    image: ${COMPOSE_PROJECT_NAME}-nats-2
    command: [--name, nats-2, --config, /credentials/nats/cluster.conf, --store_dir, /data, --routes, *routes]
    volumes: ["nats-2:/data"]
  nats-3:
    <<: *nats
    image: ${COMPOSE_PROJECT_NAME}-nats-3
    command: [--name, nats-3, --config, /credentials/nats/cluster.conf, --store_dir, /data, --routes, *routes]
    volumes: ["nats-3:/data"]

  inbound-gateway: *replicas
  dashboard: *replicas
  agent-runtime: *replicas
  tool-registry: *replicas
  mcp-host: *replicas
  a2a-outbound: *replicas
  auth: *replicas
  vault: *replicas
  audit: *replicas
  config:
    environment: *servers
  restore:
    environment: *servers
    depends_on:
      nats-2: {condition: service_healthy}
      nats-3: {condition: service_healthy}
  inspect:
    environment: {NATS_URL: *urls}

volumes:
  nats-1:
  nats-2:
  nats-3:
