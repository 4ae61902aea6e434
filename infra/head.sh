#!/usr/bin/env bash
# Runs a Ray head and, beside it, the scheduler, whose runs must be on a Ray node. If either ends, so does the other,
# and whatever restarts containers brings back both.
# usage: head.sh CONFIG.toml RAY_START_COMMAND...
set -euo pipefail
config=$1
shift

scheduler=
stop() { # the scheduler first, so that its runs can still commit what they have finished
    for process in $scheduler $head; do
        kill "$process" 2>/dev/null || true
        wait "$process" || true
    done
    exit "$1"
}

is_up=${RAY_TMPDIR:-${TMPDIR:-/tmp}}/ray/ray_current_cluster # `ray start` writes it last
rm -f "$is_up"
"$@" &
head=$!
trap 'stop 0' TERM INT
until [[ -e $is_up ]]; do
    kill -0 "$head"
    sleep 1
done
pagemill schedule "$config" &
scheduler=$!
wait -n || true
stop 1
