#!/bin/sh
# Runs as root before the services start: makes the credentials that are
# missing, and gives each volume to the user that needs it.
set -eu

parley=10001:10001

said=$(parley certs init /credentials "$@" 2>&1) || { echo "$said" >&2; exit 1; }
chown -R "$parley" /credentials/*

# config runs as the owner of its folder, so root's folder changes hands. Not so
# under a rootless engine, where root is the person who has to edit it.
read -r _ root_outside _ </proc/self/uid_map
case $root_outside:$(stat -c %u "$PARLEY_HOME") in
0:0 | 0:10001) [ ! -w "$PARLEY_HOME" ] || chown -R "$parley" "$PARLEY_HOME" ;;
esac
chown -R "$(stat -c %u:%g "$PARLEY_HOME")" /credentials/config
