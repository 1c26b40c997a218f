project('google-benchmark', 'cpp', version: '1.8.4', license: 'Apache-2.0')

headers_dep = declare_dependency(
  include_directories: 'include',
  compile_args: '-DBENCHMARK_STATIC_DEFINE',
  dependencies: dependency('threads'),
)

benchmark_library = static_library(
  'benchmark',
  'src/benchmark.cc',
  'src/benchmark_api_internal.cc',
  'src/benchmark_name.cc',
  'src/benchmark_register.cc',
  'src/benchmark_runner.cc',
  'src/check.cc',
  'src/colorprint.cc',
  'src/commandlineflags.cc',
  'src/complexity.cc',
  'src/console_reporter.cc',
  'src/counter.cc',
  'src/csv_reporter.cc',
  'src/json_reporter.cc',
  'src/perf_counters.cc',
  'src/reporter.cc',
  'src/statistics.cc',
  'src/string_util.cc',
  'src/sysinfo.cc',
  'src/timers.cc',
  cpp_args: '-DBENCHMARK_VERSION="v@0@"'.format(meson.project_version()),
  dependencies: headers_dep,
)

google_benchmark_dep = declare_dependency(link_with: benchmark_library, dependencies: headers_dep)
