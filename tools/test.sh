#!/usr/bin/env bash
# Usage: tools/test.sh [MESON_OPTION...]
#
# Installs what is missing, builds into build/, runs the tests and ends with "N passed, N failed".
# For example, -Dtests=core,ops picks folders of tests/; meson_options.txt lists the options.
# TFE_BUILD_DIR moves the build, and TFE_JOBS limits the processes run at once.
set -euo pipefail
source "$(dirname "$0")/common.sh"

# shellcheck disable=SC2119 # The tests need no further packages.
install_test_packages
python=$(realpath -m "$build_dir")/venv/bin/python
if ! make_venv "$build_dir/venv" "$root/tests/io/requirements.txt"; then
  note "NumPy and safetensors could not be installed; trying the system's Python for their test."
  python=python3
fi
if ! promtool=$(find_promtool "$build_dir/promtool"); then
  note "Prometheus's promtool could not be found, so its test is left out."
fi
options=(-Ddemo=enabled -Dio=enabled -Dhttp=enabled -Dcommand=enabled "-Dtest_python=$python")
options+=(-Dgrpc=enabled -Dmpi=enabled "-Dtest_promtool=$promtool")
if ! { configure "$build_dir" "${options[@]}" "$@" && build "$build_dir"; }; then
  note "The build failed, which counts as one failure."
  echo "0 passed, 1 failed"
  exit 1
fi
run_tests "$build_dir"
report_tests "$build_dir"
