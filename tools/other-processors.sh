#!/usr/bin/env bash
# Usage: tools/other-processors.sh [neon] [avx512]
#
# Builds the tests of the vector kernels for instruction sets that this machine may lack. Those for
# NEON run under qemu. Those for AVX-512 run only if this processor has it.
set -euo pipefail
source "$(dirname "$0")/common.sh"

(($#)) || set -- neon avx512
# shellcheck disable=SC2119 # Only NEON needs further packages.
install_test_packages
sources=(cpu/{conv_loops,fused_loops,gemm,batch_math}_test ops/{attention,row_lengths}_test)

# build_tests FOLDER COMPILER...: links FOLDER/tests.
build_tests() {
  local folder=$1
  shift
  mkdir -p "$folder"
  # The libraries are all headers, so the host's copies serve any processor.
  local compile=("$@" -std=c++20 -Wall -Wextra -Wno-psabi -Werror -DFMT_HEADER_ONLY -I "$root/include"
    -I "$root/tests" -isystem /usr/include/eigen3 -idirafter /usr/include)
  printf '#include "%s.cpp"\n' "${sources[@]:0:3}" >"$folder/loops.cpp"
  printf '#include "%s.cpp"\n' "${sources[@]:3}" >"$folder/ops.cpp"
  "${compile[@]}" -O1 -c "$folder/ops.cpp" -o "$folder/ops.o" &
  "${compile[@]}" -O2 -c "$folder/loops.cpp" -o "$folder/loops.o"
  "${compile[@]}" -c "$root/tests/support/catch_main.cpp" -o "$folder/main.o"
  wait $!
  "$@" -static -pthread "$folder"/{loops,ops,main}.o -o "$folder/tests"
}

for name; do
  heading "$name"
  folder=$build_dir-$name
  case $name in
    neon)
      install_packages g++-aarch64-linux-gnu qemu-user
      build_tests "$folder" aarch64-linux-gnu-g++
      qemu-aarch64 "$folder/tests"
      ;;
    avx512)
      build_tests "$folder" g++ -march=skylake-avx512
      if grep -qw avx512bw /proc/cpuinfo; then
        "$folder/tests"
      else
        note "It compiles. This processor has no AVX-512, so nothing ran."
      fi
      ;;
    *) die "unknown instruction set '$name': choose from neon and avx512" ;;
  esac
done
