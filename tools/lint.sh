#!/usr/bin/env bash
# Usage: tools/lint.sh [UNIT...]
#
# Checks the format and lint of the C++, shell and Python sources. Naming some of the units in
# tools/tidy.py limits clang-tidy to them, since that is the slow part.
set -euo pipefail
source "$(dirname "$0")/common.sh"

install_test_packages libbenchmark-dev clang-format-19 clang-tidy-19 clang-19 libclang-19-dev \
  llvm-19-dev shellcheck git
lint_dir=$(realpath -m "$build_dir-lint")
cd "$root"
# The CUDA sources are checked against the tests' stand-in, which every machine has.
configure "$lint_dir" -Ddemo=enabled -Dio=enabled -Dgrpc=enabled -Dmpi=enabled \
  -Dbenchmarks=true -Dcuda=disabled
# Brings the list of compile commands up to date.
build "$lint_dir" build.ninja >/dev/null

venv=$lint_dir/venv
# mypy reads the types of the packages that the tests import.
make_venv "$venv" tools/requirements.txt tests/io/requirements.txt

sources() { git ls-files --cached --others --exclude-standard "$@"; }
mapfile -t cpp_files < <(sources '*.cpp' '*.hpp' '*.ipp' '*.cu' '*.cuh' '*.c' '*.h')
mapfile -t shell_files < <(sources '*.sh' .ci/run)
mapfile -t python_files < <(sources '*.py')
mapfile -t typed_files < <(sources '*.py' ':!tests/conformance/generator')
((${#cpp_files[@]})) || die "no sources were found: this script needs a git checkout"

status=0
clang-format-19 --dry-run --Werror "${cpp_files[@]}" || status=1
shellcheck --external-sources --source-path=SCRIPTDIR "${shell_files[@]}" || status=1
"$venv/bin/ruff" format --no-cache --diff "${python_files[@]}" || status=1
"$venv/bin/ruff" check --no-cache "${python_files[@]}" || status=1
"$venv/bin/mypy" --cache-dir "$lint_dir/mypy" "${typed_files[@]}" || status=1
python3 tools/tidy.py --jobs "$jobs" "$lint_dir" "$@" || status=1
exit "$status"
