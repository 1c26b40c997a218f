#!/usr/bin/env bash
# Usage: tools/check-packaging.sh [ROUTE...]
#
# Builds and runs a small training program outside the checkout, by each way of getting tfe:
#
#   plain      a compiler command with -I
#   installed  meson install, then pkg-config and CMake's find_package; and what a missing library says
#   wrap       a Meson subproject from a git wrap
#   fetch      CMake's FetchContent
#   archive    the archive from meson dist
#   parts      CMake's other targets, with CUDA if nvcc is there; slow, so only when it is named
set -euo pipefail
source "$(dirname "$0")/common.sh"

(($#)) || set -- plain installed wrap fetch archive
install_test_packages cmake git
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A repository with the working tree as it is now, committed or not.
mkdir "$work/tfe"
git -C "$root" ls-files -z --cached --others --exclude-standard |
  tar -C "$root" --null --ignore-failed-read -T - -c | tar -C "$work/tfe" -x
git -C "$work/tfe" init --quiet --initial-branch=main
git -C "$work/tfe" add --all
git -C "$work/tfe" -c user.name=tfe -c user.email=tfe@localhost commit --quiet --message=tfe

# Each route runs in a copy of the user's project, and stops at its first failure.

trains() { [[ $("$1") == 'slope 3.000' ]]; }

# stands_alone BUILD: the user's build has none of tfe's flags and none of its tests.
stands_alone() {
  if grep -E -- '-march|-Wconversion|-Wshadow|-O2' "$1/compile_commands.json"; then return 1; fi
  if ninja -C "$1" -t targets all | grep -E '_tests|tests/|examples/'; then return 1; fi
}

# with_cmake BUILD [OPTION...]
with_cmake() {
  cmake -G Ninja -S . -B "$@" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
  cmake --build "$1" --parallel "$jobs"
  stands_alone "$1"
  trains "$1/train"
}

# cmake_says TEXT [OPTION...]: configuring fails, with that text in the message.
cmake_says() {
  local log
  if log=$(cmake -G Ninja -S . -B "$(mktemp -d -p .)" "${@:2}" 2>&1); then return 1; fi
  tr -s ' \n' ' ' <<<"$log" | grep -F -- "$1"
}

# install_from SOURCE: into ./prefix, by way of another folder, since a prefix may be moved.
install_from() {
  meson setup setup "$1" --prefix="$PWD/first"
  meson install -C setup
  [[ -z $(find setup -name '*.o') ]]
  cp -r first prefix
  export PKG_CONFIG_PATH=$PWD/first/share/pkgconfig CMAKE_PREFIX_PATH=$PWD/prefix
}

# with_pkg_config PACKAGE [FLAG...]
with_pkg_config() {
  local flags
  read -ra flags <<<"$(pkg-config --cflags --libs "$1")"
  g++ -std=c++20 train.cpp -o train "${flags[@]}" "${@:2}"
  trains ./train
}

route_plain() {
  g++ -std=c++20 -O2 -march=native -I"$work/tfe/include" train.cpp -lfmt -pthread -o train
  trains ./train
}

route_installed() {
  install_from "$work/tfe"
  with_pkg_config tfe
  pkg-config --exists --print-errors tfe-io tfe-http tfe-mpi tfe-remote
  rm -r first
  with_cmake build -DMORE_TARGETS=tfe::io -DCMAKE_CXX_FLAGS=-DWITH_FILES
  local advice='tfe::io needs zlib, which Debian has as zlib1g-dev'
  cmake_says "$advice" -DCMAKE_DISABLE_FIND_PACKAGE_ZLIB=ON -DTFE_COMPONENTS=io
  cmake_says "$advice" -DCMAKE_DISABLE_FIND_PACKAGE_ZLIB=ON -DMORE_TARGETS=tfe::io
}

route_wrap() {
  mkdir subprojects
  printf '%s\n' '[wrap-git]' "url = file://$work/tfe" 'revision = main' '[provide]' \
    'dependency_names = tfe' >subprojects/tfe.wrap
  meson setup build --force-fallback-for=tfe
  meson compile -C build
  meson test -C build | grep 'No tests defined'
  meson introspect build --installed | grep -x '{}'
  # The libraries that it could build are listed too, with flags of their own.
  ninja -C build -t compdb cpp_COMPILER | grep 'train\.cpp' >build/compile_commands.json
  stands_alone build
  trains build/train
}

route_fetch() { with_cmake build "-DTFE_GIT=file://$work/tfe"; }

route_archive() {
  meson setup dist "$work/tfe"
  meson dist -C dist --formats gztar
  tar -xf dist/meson-dist/tfe-*.tar.gz
  install_from tfe-*/
  with_pkg_config tfe-io -DWITH_FILES
}

route_parts() {
  install_from "$work/tfe"
  local parts=(graph http mpi remote)
  if have nvcc; then parts+=(cuda); fi
  with_cmake build "-DTFE_COMPONENTS=$(IFS=';' && echo "${parts[*]}")" \
    "-DMORE_TARGETS=$(printf 'tfe::%s;' "${parts[@]}")" -DCMAKE_CXX_FLAGS=-DWITH_FILES
}

try_route() {
  cp -r "$root/tests/packaging" "$work/$1"
  cd "$work/$1"
  set -x
  "route_$1"
  touch passed
}

for route; do
  declare -F "route_$route" >/dev/null || die "there is no route named '$route': see the top of $0"
  while (($(jobs -r | wc -l) >= jobs)); do wait -n || true; done
  try_route "$route" >"$work/$route.log" 2>&1 &
done
wait

failed=0
for route; do
  [[ -f $work/$route/passed ]] && continue
  printf 'FAILED %s\n%s\n' "$route" "$(tail -n 40 "$work/$route.log")"
  failed=$((failed + 1))
done
echo "$(($# - failed)) passed, $failed failed"
((failed == 0))
