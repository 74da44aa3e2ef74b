#!/bin/sh
# Runs as root while only NATS is up: restores a backup into each service's
# volume, and gives what it wrote to the user that needs it.
set -u

parley restore --homes /homes "$@"
status=$?

# A read-only configuration has been refused above, in better words.
[ ! -w /homes/config ] || chown -hR "$(stat -c %u:%g /homes/config)" /homes/config || status=1
chown -hR 10001:10001 /homes/mcp-host /homes/auth /homes/vault /homes/audit || status=1
exit $status
