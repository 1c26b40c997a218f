if suites.length() == 0
  subdir_done()
endif

# One Catch2 program for each folder.
unit_tests = {
  'core': [
    'core/float16_test.cpp',
    'core/pool_test.cpp',
    'core/result_test.cpp',
    'core/shape_test.cpp',
  ],
  'math': [
    'math/functions_test.cpp',
  ],
  'runtime': [
    'runtime/async_cancellation_test.cpp',
    'runtime/async_resources_test.cpp',
    'runtime/async_training_test.cpp',
    'runtime/cancellation_test.cpp',
    'runtime/context_test.cpp',
    'runtime/dispatch_test.cpp',
    'runtime/executor_test.cpp',
    'runtime/memory_test.cpp',
    'runtime/named_variable_test.cpp',
    'runtime/print_test.cpp',
    'runtime/queue_test.cpp',
    'runtime/rendezvous_test.cpp',
    'runtime/resource_manager_test.cpp',
    'runtime/tensor_test.cpp',
    'runtime/threads_test.cpp',
    'runtime/variable_test.cpp',
    'runtime/worker_pool_test.cpp',
  ],
  'ops': [
    'ops/attention_test.cpp',
    'ops/convolutions_test.cpp',
    'ops/custom_op_test.cpp',
    'ops/decompositions_test.cpp',
    'ops/diagonals_test.cpp',
    'ops/dropout_test.cpp',
    'ops/dynamic_op_test.cpp',
    'ops/einsum_test.cpp',
    'ops/elementwise_test.cpp',
    'ops/fft_test.cpp',
    'ops/index_ops_test.cpp',
    'ops/layers_test.cpp',
    'ops/math_functions_test.cpp',
    'ops/movement_test.cpp',
    'ops/normalization_test.cpp',
    'ops/random_test.cpp',
    'ops/reduce_test.cpp',
    'ops/resize_test.cpp',
    'ops/row_lengths_test.cpp',
    'ops/scan_test.cpp',
    'ops/segment_test.cpp',
    'ops/shape_ops_test.cpp',
    'ops/solvers_test.cpp',
    'ops/statistics_test.cpp',
    'ops/subscript_test.cpp',
    'ops/sweep_test.cpp',
  ],
  'cpu': [
    'cpu/batch_math_test.cpp',
    'cpu/conv_loops_test.cpp',
    'cpu/eigen_test.cpp',
    'cpu/fused_loops_test.cpp',
    'cpu/gemm_test.cpp',
  ],
  'autodiff': [
    'autodiff/custom_gradient_test.cpp',
    'autodiff/forward_test.cpp',
    'autodiff/recompute_test.cpp',
    'autodiff/tape_test.cpp',
    'autodiff/transforms_test.cpp',
  ],
  'devices': [
    'devices/custom_device_test.cpp',
    'devices/parallel_device_test.cpp',
    'devices/parallel_failure_test.cpp',
    'devices/parallel_training_test.cpp',
    'devices/together_test.cpp',
  ],
  'function': [
    'graph/control_flow_test.cpp',
    'graph/function_test.cpp',
  ],
  'testing': [
    'testing/check_gradients_test.cpp',
    'testing/check_op_test.cpp',
    'testing/golden_test.cpp',
    'testing/matchers_test.cpp',
  ],
  'train': [
    'train/optimizer_test.cpp',
  ],
}

# Where the kernels come from the library, optimising the tests around them only costs time.
quick_to_build = ['optimization=0']
parsed_once = ['unity=on', 'unity_size=9']

catch2_dep = dependency(
  'catch2',
  version: '>=2.13',
  include_type: 'system',
  default_options: ['tests=false', 'cpp_std=c++20', 'werror=false'],
)
# Without a `try` around each assertion, an exception ends its test case, which still fails.
catch2_dep = declare_dependency(compile_args: '-DCATCH_CONFIG_FAST_COMPILE', dependencies: catch2_dep)
catch2_main = static_library(
  'catch2_main',
  'support/catch_main.cpp',
  dependencies: catch2_dep,
  override_options: quick_to_build,
)
kernels_dep = get_option('precompiled_tests') ? tfe_precompiled_dep : tfe_dep
test_dep = declare_dependency(
  include_directories: '.',
  link_with: catch2_main,
  dependencies: [kernels_dep, catch2_dep],
)

test_settings = {'env': test_env, 'timeout': 900}
catch2_args = ['--warn', 'NoAssertions']

foreach folder, sources : unit_tests
  if folder in suites
    program = executable(
      folder + '_tests',
      sources,
      dependencies: test_dep,
      override_options: parsed_once + (folder == 'cpu' ? [] : quick_to_build),
    )
    test(folder, program, args: catch2_args, suite: folder, kwargs: test_settings)
  endif
endforeach

if 'io' in suites and tfe_io_dep.found()
  subdir('io')
endif

if 'graph' in suites and tfe_graph_dep.found()
  subdir('graph')
endif

if 'models' in suites and have_command
  subdir('models')
endif

if 'runtime' in suites
  subdir('devices/plugins')
endif

if 'http' in suites and tfe_http_dep.found()
  subdir('http')
endif

if 'remote' in suites and tfe_remote_dep.found() and tfe_io_dep.found()
  subdir('remote')
endif

if 'monitoring' in suites
  subdir('monitoring')
endif

if 'stress' in suites
  program = executable(
    'stress_test',
    'stress/main.cpp',
    include_directories: '.',
    dependencies: kernels_dep,
    override_options: quick_to_build,
  )
  test('stress', program, suite: 'stress', kwargs: test_settings)
endif

if 'api' in suites
  subdir('api')
endif

if 'examples' in suites
  program = executable(
    'testing_example',
    '../examples/testing.cpp',
    dependencies: test_dep,
    override_options: quick_to_build,
  )
  test('testing', program, workdir: meson.project_source_root(), kwargs: example_settings)
endif

if 'examples' in suites and have_demo
  program = executable(
    'examples_tests',
    'examples/dataset_test.cpp',
    'examples/demo_test.cpp',
    'examples/idx_test.cpp',
    'examples/training_test.cpp',
    cpp_args: '-DDEMO_PROGRAM="@0@"'.format(demo.full_path()),
    dependencies: [test_dep, demo_support_dep],
  )
  test('demo', program, args: catch2_args, depends: demo, suite: 'examples', kwargs: test_settings)
endif

if 'conformance' in suites
  json_dep = dependency('nlohmann_json', include_type: 'system')
  conformance_dep = declare_dependency(include_directories: '.', dependencies: tfe_precompiled_dep)
  # All but the choice of device, which tests/cuda/ makes anew.
  conformance_runner = static_library(
    'conformance_runner',
    'conformance/main.cpp',
    dependencies: [conformance_dep, json_dep],
    override_options: quick_to_build,
  )
  conformance = executable(
    'conformance',
    'conformance/target.cpp',
    cpp_args: with_grpc,
    link_with: conformance_runner,
    dependencies: [conformance_dep, tfe_cuda_dep, tfe_remote_dep],
    override_options: quick_to_build,
  )
  conformance_cases = files('conformance/cases.jsonl')
  test(
    'conformance',
    conformance,
    args: conformance_cases,
    suite: 'conformance',
    kwargs: test_settings,
  )
  if tfe_remote_dep.found()
    test(
      'conformance on a worker',
      conformance,
      args: ['--device', 'remote', conformance_cases, get_option('more_cases')],
      suite: 'conformance',
      kwargs: test_settings,
    )
  endif
  if get_option('more_cases').length() > 0
    test(
      'more cases',
      conformance,
      args: get_option('more_cases'),
      suite: 'conformance',
      kwargs: test_settings,
    )
  endif
endif

if 'cuda' in suites and tfe_graph_dep.found() and have_demo
  subdir('cuda')
endif

if 'mpi' in suites and tfe_mpi_dep.found()
  subdir('mpi')
endif

if 'build' in suites
  describe_ops = executable(
    'describe_ops',
    '../tools/describe_ops.cpp',
    dependencies: tfe_precompiled_dep,
    override_options: quick_to_build,
  )
  test(
    'op reference',
    find_program('python3'),
    args: [files('../tools/op_reference.py'), '--check', describe_ops],
    suite: 'build',
  )
  hidden = {
    'dependencies': tfe_dep,
    'gnu_symbol_visibility': 'inlineshidden',
    'override_options': quick_to_build,
  }
  foreach shared, flags : {'values': [], 'types': ['-DSHARE_TYPES']}
    inner = shared_library(
      f'inner_@shared@',
      'build/two_libraries/inner.cpp',
      cpp_args: flags,
      kwargs: hidden,
    )
    outer = shared_library(
      f'outer_@shared@',
      'build/two_libraries/outer.cpp',
      cpp_args: flags,
      link_with: inner,
      kwargs: hidden,
    )
    test(
      f'two shared libraries share @shared@',
      executable(f'two_libraries_@shared@', 'build/two_libraries/main.cpp', link_with: outer),
      suite: 'build',
    )
  endforeach
  bits_header_only = executable('bits_header_only', 'build/bits.cpp', dependencies: tfe_dep)
  bits_precompiled = executable(
    'bits_precompiled',
    'build/bits.cpp',
    dependencies: tfe_precompiled_dep,
  )
  test(
    'Q2 same bits either way',
    find_program('python3'),
    args: [files('build/same_bits.py'), bits_header_only, bits_precompiled],
    suite: 'build',
  )
endif

if 'build' in suites and tfe_http_dep.found() and tfe_mpi_dep.found() and grpc_dep.found()
  frugal = executable(
    'frugal',
    'build/macros_first.cpp',
    'build/macros_last.cpp',
    dependencies: [tfe_http_dep, tfe_mpi_dep, grpc_dep],
    override_options: quick_to_build + ['cpp_eh=none', 'cpp_rtti=false', 'unity=off'],
  )
  test('frugal', frugal, suite: 'build', kwargs: test_settings)
  test(
    'builds',
    find_program('python3'),
    args: [files('build/check_builds.py'), meson.project_build_root()],
    suite: 'build',
    kwargs: test_settings,
  )
endif
