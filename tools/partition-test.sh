#!/usr/bin/env bash
# Usage: sudo tools/partition-test.sh [REMOTE_TESTS]
#
# Repeats the tests of dead and unreachable processes across two network namespaces, over TLS. A
# bridge in a third joins them, and a partition is that bridge dropping every packet. The machine's
# own network is left alone. Run tools/test.sh first, or name the program that it builds.
set -euo pipefail
source "$(dirname "$0")/common.sh"

tests=${1:-$build_dir/tests/remote/remote_tests}
[[ -x $tests ]] || die "there is no $tests: build it with tools/test.sh -Dtests=remote"
((EUID == 0)) || die "making network namespaces needs root"
have ip || install_packages iproute2

near=tfe-near-$$ far=tfe-far-$$ switch=tfe-switch-$$
keys=$(mktemp -d)
clean_up() {
  for namespace in "$near" "$far" "$switch"; do ip netns delete "$namespace" 2>/dev/null || true; done
  rm -rf "$keys"
}
trap clean_up EXIT

ip netns add "$switch"
ip -n "$switch" link add name hub up type bridge

# plug_in NAMESPACE PORT ADDRESS
plug_in() {
  ip netns add "$1"
  ip -n "$switch" link add name "$2" up master hub type veth peer name wire netns "$1"
  ip -n "$1" address add "$3/24" dev wire
  ip -n "$1" link set dev wire up
  ip -n "$1" link set dev lo up
}

export TFE_TEST_NEAR_HOST=192.0.2.1 TFE_TEST_FAR_HOST=192.0.2.2
plug_in "$near" near "$TFE_TEST_NEAR_HOST"
plug_in "$far" far "$TFE_TEST_FAR_HOST"
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=tfe-test \
  -addext "subjectAltName=IP:$TFE_TEST_NEAR_HOST,IP:$TFE_TEST_FAR_HOST" \
  -keyout "$keys/key.pem" -out "$keys/certificate.pem" 2>/dev/null

export TFE_TEST_NAMESPACE=$far TFE_TEST_KEYS=$keys
export TFE_TEST_CUT="ip -n $switch link set dev far nomaster"
export TFE_TEST_MEND="ip -n $switch link set dev far master hub"
ip netns exec "$near" "$tests" '[processes]' --durations yes
