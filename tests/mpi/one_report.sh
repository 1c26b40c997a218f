#!/usr/bin/env bash
# Usage, as a rank: one_report.sh PROGRAM [ARGUMENT...]
#
# Prints the program's output whole and only on rank 0 or a failure, so that each case counts once.
set -uo pipefail

output=$("$@" 2>&1)
status=$?
rank=${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-0}}
((rank == 0 && status == 0)) && printf '%s\n' "$output"
((status == 0)) || printf 'On rank %d:\n%s\n' "$rank" "$output"
exit "$status"
