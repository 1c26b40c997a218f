#!/usr/bin/env bash
# Usage: tools/api-reference.sh
#
# Builds the API reference into build-docs/html/, and fails if anything public is undocumented.
set -euo pipefail
source "$(dirname "$0")/common.sh"

have doxygen || install_packages doxygen || die "Doxygen is needed: see https://www.doxygen.nl"
TFE_API_REFERENCE=$(realpath -m "$build_dir-docs")
# The filter starts once for each header, so it should be no wrapper script.
TFE_PYTHON="$(python3 -c 'import sys; print(sys.executable)') -S"
export TFE_API_REFERENCE TFE_PYTHON
cd "$root"
doxygen docs/Doxyfile
note "The API reference starts at $TFE_API_REFERENCE/html/index.html"
