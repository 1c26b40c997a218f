#!/usr/bin/env bash
# Usage: tools/matrix.sh [CONFIGURATION...]
#
# Tests the toolchains, processors and sanitizers that CI leaves out or only samples, each in
# build-matrix-NAME/. It is slow. By default it runs every configuration in docs/portability.md.
set -euo pipefail
source "$(dirname "$0")/common.sh"

configurations=(newest-gcc newest-clang windows neon avx512 baseline clang headers address thread stress)
(($#)) || set -- "${configurations[@]}"
install_test_packages clang-19 libclang-rt-19-dev

strict=(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)

# check_user_build COMPILER...: a user's optimised program, without exceptions, in both standards.
check_user_build() {
  local standard
  for standard in 20 23; do
    "$@" "-std=c++$standard" -O2 "${strict[@]}" -fno-exceptions -fno-rtti -DWITH_FILES \
      -I "$root/include" "$root/tests/packaging/train.cpp" -lfmt -lz -pthread -o "$folder/train"
    [[ $(cd "$folder" && ./train) == 'slope 3.000' ]] || die "the user's build gave a wrong result"
  done
}

# with_newest COMPILER STANDARD FLAGS: tests with that compiler and the libraries in $prefix alone.
with_newest() {
  local compile=("$prefix/bin/$1" -isystem "$prefix/include" "${@:3}")
  local link=("-L$prefix/lib" "-Wl,-rpath,$prefix/lib")
  check_user_build "${compile[@]}" "${link[@]}"
  LDFLAGS=${link[*]} PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig:$prefix/share/pkgconfig:$folder \
    test_configuration "matrix-$name" "${compile[*]}" "-Dcpp_args=-std=c++$2" -Doptimization=0 \
    -Dio=enabled -Ddemo=disabled -Dcommand=disabled -Dgrpc=disabled -Dmpi=disabled -Dhttp=disabled \
    -Dtests=core,math,runtime,cpu,autodiff,io,function,graph,testing,api,conformance
}
newest_libraries=('eigen>=5' 'xsimd>=14' 'fmt>=12' cpp-expected nlohmann_json dlpack zlib)

newest_gcc() {
  local prefix=$conda_prefixes/newest-gcc
  install_from_conda "$prefix" gxx_linux-64 'catch2>=3' "${newest_libraries[@]}"
  with_newest x86_64-conda-linux-gnu-g++ 23
}

# conda-forge's builds of fmt and Catch2 3 are for libstdc++, so this takes headers alone.
newest_clang() {
  local prefix=$conda_prefixes/newest-clang
  install_from_conda "$prefix" clangxx libcxx-devel "${newest_libraries[@]}"
  [[ -f /usr/include/catch2/catch.hpp ]] || die "this needs the one header of Catch2 2"
  ln -sfn /usr/include/catch2 "$prefix/include/"
  printf 'Name: catch2\nDescription: its header\nVersion: 2.13\n' >"$folder/catch2.pc"
  with_newest clang++ 20 -stdlib=libc++ -DFMT_HEADER_ONLY
}

# Every part but those on libcurl, MPI and gRPC is compiled. Programs run if Wine is installed.
windows() {
  install_packages g++-mingw-w64-x86-64-posix libz-mingw-w64-dev
  local library program
  for library in fmt xsimd tl nlohmann dlpack eigen3/Eigen eigen3/unsupported; do
    ln -sfn "/usr/include/$library" "$folder/"
  done
  local compile=(x86_64-w64-mingw32-g++-posix -std=c++20 "${strict[@]}" -DFMT_HEADER_ONLY
    -I "$root/include" -isystem "$folder")
  printf '#include <%s>\n' windows.h tfe/{graph,graph_ops,checks,transforms,eigen,custom_op}.hpp \
    tfe/{async,devices,plugin,resources,monitoring}.hpp | "${compile[@]}" -fsyntax-only -xc++ - &
  for program in tests/packaging/train examples/files; do
    "${compile[@]}" -O2 -DWITH_FILES "$root/$program.cpp" -static -lz -o "$folder/${program##*/}.exe"
  done
  wait $!
  have wine || { note "It compiles. Without Wine, nothing ran." && return; }
  export WINEPREFIX=$folder/wine WINEDEBUG=-all
  [[ $(cd "$folder" && wine train.exe) == 'slope 3.000'* ]] || die "train.exe gave a wrong result"
  wine "$folder/files.exe"
}

# build_kernel_tests COMPILER...: links the tests of the vector kernels.
build_kernel_tests() {
  local sources=(cpu/{conv_loops,fused_loops,gemm,batch_math}_test ops/{attention,row_lengths}_test)
  # The libraries are all headers, so the host's copies serve any processor.
  local compile=("$@" -std=c++20 -Wall -Wextra -Wno-psabi -Werror -DFMT_HEADER_ONLY
    -I "$root/include" -I "$root/tests" -isystem /usr/include/eigen3 -idirafter /usr/include)
  printf '#include "%s.cpp"\n' "${sources[@]:0:3}" >"$folder/loops.cpp"
  printf '#include "%s.cpp"\n' "${sources[@]:3}" >"$folder/ops.cpp"
  "${compile[@]}" -O1 -c "$folder/ops.cpp" -o "$folder/ops.o" &
  "${compile[@]}" -O2 -c "$folder/loops.cpp" -o "$folder/loops.o"
  "${compile[@]}" -c "$root/tests/support/catch_main.cpp" -o "$folder/main.o"
  wait $!
  "$@" -static -pthread "$folder"/{loops,ops,main}.o -o "$folder/tests"
}

neon() {
  install_packages g++-aarch64-linux-gnu qemu-user
  build_kernel_tests aarch64-linux-gnu-g++
  qemu-aarch64 "$folder/tests"
}

avx512() {
  build_kernel_tests g++ -march=skylake-avx512
  grep -qw avx512bw /proc/cpuinfo || { note "It compiles. Without AVX-512, nothing ran." && return; }
  "$folder/tests"
}

every_test() { test_configuration "matrix-$name" "$@" -Ddemo=enabled; }

# The tests whose results can depend on the optimiser or on the processor.
numeric_tests() {
  test_configuration "matrix-$name" "$@" -Ddemo=disabled -Dgrpc=disabled -Dmpi=disabled \
    -Dtests=core,math,runtime,ops,cpu,autodiff,function,graph,conformance
}

baseline() {
  check_user_build g++
  numeric_tests g++ -Dcpp_args=-std=c++23 -Dnative=false
}

clang() {
  check_user_build clang++-19
  numeric_tests clang++-19
}

headers() {
  CXX=clang++-19 configure "$folder" -Dcuda=disabled
  python3 "$root/tests/build/check_builds.py" --every-header "$folder"
}

address() {
  every_test clang++-19 -Dcpp_args=-std=c++23 -Doptimization=0 -Db_sanitize=address,undefined
}

thread() { every_test clang++-19 -Doptimization=0 -Db_sanitize=thread; }

stress() {
  local sanitizer
  for sanitizer in thread address,undefined; do
    test_configuration "matrix-stress-${sanitizer%,*}" clang++-19 -Doptimization=0 \
      "-Db_sanitize=$sanitizer" -Dprecompiled_tests=false -Ddemo=disabled -Dtests=stress
    UBSAN_OPTIONS=halt_on_error=1 "${tested_dirs[-1]}/tests/stress_test" 600
  done
}

for name; do
  [[ " ${configurations[*]} " == *" $name "* ]] ||
    die "unknown configuration '$name': choose from ${configurations[*]}"
  heading "$name"
  folder=$(realpath -m "$build_dir-matrix-$name")
  mkdir -p "$folder"
  "${name//-/_}"
done
((${#tested_dirs[@]} == 0)) || report_tests "${tested_dirs[@]}"
