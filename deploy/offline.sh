#!/bin/sh
# Runs a command in a network namespace that has loopback, and no route out. What it mounts is its own.
[ "$(id -u)" = 0 ] || as_user="--map-current-user --keep-caps"
# shellcheck disable=SC2086
exec unshare --net --mount $as_user sh -c 'ip link set lo up && exec "$@"' - "$@"
