#!/bin/sh
# Run a command twenty times, and stop at its first failure.
for _ in $(seq 20); do "$@" || exit; done
