#!/bin/sh
# Runs parley as the owner of its home, so that the files which it writes into a
# mounted folder stay editable on the host.
set -eu

exec setpriv --reuid "$(stat -c %u "$PARLEY_HOME")" --regid "$(stat -c %g "$PARLEY_HOME")" --clear-groups parley "$@"
