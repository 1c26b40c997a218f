benchmark_dep = dependency('benchmark', include_type: 'system', default_options: ['werror=false'])
demo_headers = include_directories('../examples')

harness_dep = declare_dependency(
  link_with: static_library(
    'harness',
    'cases.cpp',
    'harness.cpp',
    include_directories: demo_headers,
    dependencies: benchmark_dep,
  ),
  dependencies: benchmark_dep,
)

# The second takes back -march=native, as in the build of a user who sets no flags.
baselines = {'x86_64': '-march=x86-64', 'aarch64': '-march=armv8-a'}
tfe_builds = {'tfe': [], 'tfe_default_flags': baselines.get(host_machine.cpu_family(), [])}
foreach name, flags : tfe_builds
  executable(
    'with_' + name,
    'with_tfe/array_ops.cpp',
    'with_tfe/prepare.cpp',
    'with_tfe/products.cpp',
    'with_tfe/steps.cpp',
    'with_tfe/traced.cpp',
    cpp_args: flags,
    include_directories: demo_headers,
    dependencies: [harness_dep, tfe_dep],
  )
endforeach

executable('machine_peaks', 'machine_peaks.cpp', dependencies: [harness_dep, dependency('threads')])

# A model's programs link nothing that they don't need, since their start is timed.
executable('model_tfe', 'model_harness.cpp', 'model_tfe.cpp', dependencies: tfe_graph_dep)

# Each runtime_NAME.cpp is a Google Benchmark program with its own main, which runtime.py runs.
runtime_benchmarks = [
  'async',
  'cancel',
  'counter',
  'parallel',
]
foreach name : runtime_benchmarks
  executable(
    'runtime_' + name,
    'runtime_@0@.cpp'.format(name),
    dependencies: [benchmark_dep, tfe_dep],
  )
endforeach

executable(
  'runtime_sharing',
  'runtime_sharing.cpp',
  dependencies: [benchmark_dep, tfe_precompiled_dep],
)
executable('growth', 'growth.cpp', dependencies: tfe_precompiled_dep)

if tfe_remote_dep.found()
  executable('remote_bench', 'remote/main.cpp', dependencies: tfe_remote_dep, build_by_default: false)
endif

if tfe_mpi_dep.found()
  executable(
    'mpi_scaling',
    'mpi/scaling.cpp',
    include_directories: demo_headers,
    dependencies: tfe_mpi_dep,
  )
endif

# compile_time.py builds the smallest_* programs itself, with a stopwatch.
foreach name, dep : {'header_only': tfe_dep, 'precompiled': tfe_precompiled_dep}
  executable('smallest_' + name, 'smallest_tfe.cpp', dependencies: dep, build_by_default: false)
endforeach

peers = {
  'libtorch': {
    'sources': ['with_libtorch/prepare.cpp', 'with_libtorch/steps.cpp'],
    'includes': ['include', 'include/torch/csrc/api/include'],
    'libraries': ['-ltorch', '-ltorch_cpu', '-lc10'],
  },
  'tensorflow': {
    'sources': ['with_tensorflow/prepare.cpp'],
    'includes': ['include'],
    'libraries': ['-ltensorflow', '-ltensorflow_framework'],
  },
}

foreach name, peer : peers
  prefix = get_option(name + '_prefix')
  if prefix == ''
    continue
  endif

  includes = []
  foreach folder : peer['includes']
    includes += '-isystem' + prefix / folder
  endforeach
  # A peer needs the newer C++ runtime in its own prefix, which is only loaded at run time.
  peer_dep = declare_dependency(
    compile_args: includes + '-DNDEBUG',
    link_args: ['-L' + prefix / 'lib', '-Wl,--allow-shlib-undefined'] + peer['libraries'],
  )

  executable(
    'with_' + name,
    peer['sources'],
    dependencies: [harness_dep, peer_dep],
    build_rpath: prefix / 'lib',
  )
  if name == 'libtorch'
    executable(
      'smallest_libtorch',
      'smallest_libtorch.cpp',
      dependencies: peer_dep,
      build_rpath: prefix / 'lib',
      build_by_default: false,
    )
  else
    executable(
      'model_tensorflow',
      'model_harness.cpp',
      'model_tensorflow.cpp',
      dependencies: [peer_dep, tfe_graph_dep.partial_dependency(includes: true)],
      build_rpath: prefix / 'lib',
    )
    executable(
      'runtime_async_tensorflow',
      'runtime_async_tensorflow.cpp',
      dependencies: [benchmark_dep, peer_dep],
      build_rpath: prefix / 'lib',
    )
  endif
endforeach

onnxruntime = get_option('onnxruntime_prefix')
if onnxruntime != ''
  executable(
    'model_onnxruntime',
    'model_harness.cpp',
    'model_onnxruntime.cpp',
    cpp_args: '-isystem' + onnxruntime / 'include',
    link_args: ['-L' + onnxruntime / 'lib', '-Wl,--allow-shlib-undefined', '-lonnxruntime'],
    build_rpath: onnxruntime / 'lib',
  )
endif
