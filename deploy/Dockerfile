# Build from the repository's top folder. The targets are `parley`, the default,
# and `mcp-host`, which adds Node for the servers that `npx` starts.

ARG GO_IMAGE=golang:1.26-bookworm
ARG BASE_IMAGE=debian:bookworm-slim
ARG NODE_IMAGE=node:24-bookworm-slim

FROM ${GO_IMAGE} AS build
ENV CGO_ENABLED=0 GOWORK=off
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -ldflags=-s -o /out/usr/local/bin/parley . \
 && install -m 755 deploy/init.sh /out/usr/local/bin/parley-init \
 && install -m 755 deploy/as-owner.sh /out/usr/local/bin/parley-as-owner \
 && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /out/etc/ssl/certs/ca-certificates.crt

FROM ${NODE_IMAGE} AS mcp-host
RUN echo parley:x:10001:10001::/home/parley:/bin/sh >>/etc/passwd \
 && install -d -m 700 -o 10001 -g 10001 /var/lib/parley /home/parley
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
