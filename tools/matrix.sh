#!/usr/bin/env bash
# Usage: tools/matrix.sh [CONFIGURATION...]
#
# Runs all the tests in configurations that CI only samples, each in build-matrix-NAME/. It is slow:
# run it after changing kernels, threads or memory. By default it runs every one of these:
#
#   address    Clang, C++23, AddressSanitizer and UndefinedBehaviorSanitizer
#   thread     Clang, C++20, ThreadSanitizer
#   baseline   GCC, C++23, without -march=native: on x86-64, SSE2 only
#   clang      Clang, C++20, optimised as a user would; also compiles every header alone
#   stress     the stress test for ten minutes under each sanitizer
set -euo pipefail
source "$(dirname "$0")/common.sh"

(($#)) || set -- address thread baseline clang stress
install_test_packages clang-19 libclang-rt-19-dev

for name; do
  if [[ $name == stress ]]; then
    for sanitizer in thread address,undefined; do
      heading "stress, $sanitizer"
      test_configuration "matrix-stress-${sanitizer%,*}" clang++-19 -Doptimization=0 \
        "-Db_sanitize=$sanitizer" -Dprecompiled_tests=false -Ddemo=disabled -Dtests=stress
      UBSAN_OPTIONS=halt_on_error=1 "${tested_dirs[-1]}/tests/stress_test" 600
    done
    continue
  fi
  case $name in
    address) setup=(clang++-19 -Dcpp_args=-std=c++23 -Doptimization=1 "-Db_sanitize=address,undefined") ;;
    thread) setup=(clang++-19 -Doptimization=1 -Db_sanitize=thread) ;;
    baseline) setup=(g++ -Dcpp_args=-std=c++23 -Dnative=false) ;;
    clang) setup=(clang++-19) ;;
    *) die "unknown configuration '$name': choose from address, thread, baseline, clang and stress" ;;
  esac
  heading "$name"
  test_configuration "matrix-$name" "${setup[@]}" -Ddemo=enabled
  if [[ $name == clang ]]; then
    python3 "$root/tests/build/check_builds.py" --every-header "${tested_dirs[-1]}"
  fi
done
report_tests "${tested_dirs[@]}"
