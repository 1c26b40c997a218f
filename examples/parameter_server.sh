#!/usr/bin/env bash
# Usage: examples/parameter_server.sh [TFE CLIENT]
#
# Runs a worker and two clients of parameter_server.cpp, as three processes. By default the programs
# are those that tools/test.sh builds.
set -euo pipefail

build=$(dirname "$0")/../build
tfe=${1:-$build/tools/tfe} client=${2:-$build/examples/parameter_server}

# If one client fails, the other ends with the worker.
exec 3< <(exec "$tfe" worker)
worker=$!
trap 'kill "$worker"' EXIT
read -r _ _ address <&3 # "listening on HOST:PORT"

"$client" "$address" 0 &
first=$!
"$client" "$address" 1
wait "$first"
