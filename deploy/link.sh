#!/bin/sh
# Prints the dashboard's address: a one-time link while there is no administrator.
# The published port waits for this, so a failure is only reported.

if link=$(PARLEY_TOKEN=$(cat "$PARLEY_HOME/data/owner.token") parley users login-link --first); then
	echo "Parley is ready. Open $link"
else
	echo "No link could be made; \`parley users login-link\` makes one." >&2
fi
