# Build from the repository's top folder. The targets are `parley`, the default;
# `mcp-host`, which adds Node and uv for the servers that `npx` and `uvx` start;
# `nats`; and `inspect`, which has the NATS CLI.

ARG GO_IMAGE=golang:1.26-bookworm
ARG BASE_IMAGE=debian:bookworm-slim
ARG NODE_IMAGE=node:24-bookworm-slim
ARG UV_IMAGE=ghcr.io/astral-sh/uv:0.9
ARG NATS_IMAGE=nats:2.15.3
ARG NATS_CLI_IMAGE=natsio/nats-box:latest

FROM ${GO_IMAGE} AS build
ENV CGO_ENABLED=0 GOWORK=off
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -ldflags=-s -o /out/usr/local/bin/parley . \
 && install -m 755 deploy/init.sh /out/usr/local/bin/parley-init \
 && install -m 755 deploy/link.sh /out/usr/local/bin/parley-link \
 && install -m 755 deploy/restore.sh /out/usr/local/bin/parley-restore \
 && install -m 755 deploy/as-owner.sh /out/usr/local/bin/parley-as-owner \
 && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /out/etc/ssl/certs/ca-certificates.crt \
 && install -d /empty

# parley is the health check. It also makes an upgrade replace this container,
# which then reads the configuration that the new version has written.
FROM ${NATS_IMAGE} AS nats
COPY --from=build /out/usr/local/bin/parley /usr/local/bin/parley
COPY --from=build --chown=10001:10001 /empty /data
USER 10001:10001

FROM ${NATS_CLI_IMAGE} AS inspect
COPY --from=build /out/usr/local/bin/parley /usr/local/bin/parley
USER 10001:10001
WORKDIR /tmp
ENTRYPOINT ["sh"]
CMD []

FROM ${UV_IMAGE} AS uv

FROM ${NODE_IMAGE} AS mcp-host
RUN echo parley:x:10001:10001::/home/parley:/bin/sh >>/etc/passwd \
 && install -d -m 700 -o 10001 -g 10001 /var/lib/parley /home/parley
COPY --from=uv /uv /uvx /usr/local/bin/
COPY --from=build /out /
ENV PARLEY_HOME=/var/lib/parley HOME=/home/parley
USER 10001:10001
ENTRYPOINT ["parley"]

FROM ${BASE_IMAGE} AS parley
RUN install -d -m 700 -o 10001 -g 10001 /var/lib/parley
COPY --from=build /out /
ENV PARLEY_HOME=/var/lib/parley PARLEY_LISTEN=0.0.0.0:7420
USER 10001:10001
ENTRYPOINT ["parley"]
CMD ["up"]
