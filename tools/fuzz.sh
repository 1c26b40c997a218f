#!/usr/bin/env bash
# Usage: tools/fuzz.sh [SECONDS] [READER...]
#
# Fuzzes each reader for SECONDS (600) under AddressSanitizer and UndefinedBehaviorSanitizer. The
# readers are protobuf, text, checkpoint, npy and safetensors; the default is all of them. Corpora,
# logs and findings stay in build-fuzz/. Keep a finding as a test in tests/fuzz/findings/READER/.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

if [[ ${1:-} == -h || ${1:-} == --help ]]; then
  sed -n '2,6s/^# \?//p' "$0"
  exit
fi

seconds=600
if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then
  seconds=$1
  shift
fi
all=(protobuf text checkpoint npy safetensors)
readers=("$@")
(($#)) || readers=("${all[@]}")
for reader in "${readers[@]}"; do
  [[ " ${all[*]} " == *" $reader "* ]] || die "there is no reader '$reader'; choose from: ${all[*]}"
done

dir=$build_dir-fuzz
fixtures=$root/tests/graph/formats

build_fuzzer() {
  local sources=("$root"/include/tfe/{core,runtime,io,graph/formats} "$root"/tests/{fuzz,graph/*.hpp})
  [[ -x $dir/fuzzer && -z $(find "${sources[@]}" -name '*pp' -newer "$dir/fuzzer") ]] && return
  install_packages clang-19 libclang-rt-19-dev libfmt-dev libexpected-dev nlohmann-json3-dev ||
    note "Going on with what is installed."
  heading "Building the fuzzer"
  clang++-19 -std=c++20 -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS \
    -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
    -I"$root/include" -I"$root/tests" "$root/tests/fuzz/fuzzer.cpp" -lfmt -o "$dir/fuzzer"
}

# seed READER DIR
seed() {
  local shard
  case $1 in
  protobuf) cp "$fixtures"/*.pb "$2" ;;
  text) cp "$fixtures"/*.pbtxt "$2" ;;
  npy) cp "$fixtures"/*.npy "$2" ;;
  safetensors) cp "$root"/tests/io/*.safetensors "$2" ;;
  checkpoint)
    for shard in "$fixtures"/*.data-*; do
      cat "${shard%.data-*}.index" "$shard" >"$2/${shard##*/}"
    done
    ;;
  esac
  [[ ! -d $root/tests/fuzz/findings/$1 ]] || cp "$root/tests/fuzz/findings/$1"/* "$2"
}

mkdir -p "$dir"
build_fuzzer

failed=0
for reader in "${readers[@]}"; do
  heading "Fuzzing $reader for $seconds s"
  mkdir -p "$dir/$reader"/{corpus,findings}
  seed "$reader" "$dir/$reader/corpus"
  # The largest allocation that a small file may cause is one repeated constant, of 256 MiB.
  if TFE_FUZZ_READER=$reader "$dir/fuzzer" "$dir/$reader/corpus" -max_total_time="$seconds" \
    -max_len=16384 -timeout=20 -malloc_limit_mb=300 -rss_limit_mb=2560 \
    -artifact_prefix="$dir/$reader/findings/" >"$dir/$reader/log" 2>&1; then
    tail -n 2 "$dir/$reader/log"
  else
    tail -n 60 "$dir/$reader/log"
    failed=$((failed + 1))
  fi
done
echo "$((${#readers[@]} - failed)) passed, $failed failed"
((failed == 0))
