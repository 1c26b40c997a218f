cuda_tests = files(
  'async_test.cpp',
  'autodiff_test.cpp',
  'cast_test.cpp',
  'convolutions_test.cpp',
  'custom_elementwise_test.cpp',
  'device_test.cpp',
  'dlpack_test.cpp',
  'elementwise_test.cpp',
  'faults_test.cpp',
  'files_test.cpp',
  'fills_test.cpp',
  'function_test.cpp',
  'gather_test.cpp',
  'huge_test.cpp',
  'layers_test.cpp',
  'models_test.cpp',
  'movement_test.cpp',
  'parallel_test.cpp',
  'pools_test.cpp',
  'products_test.cpp',
  'random_test.cpp',
  'reductions_test.cpp',
  'scatter_test.cpp',
  'sort_test.cpp',
  'testing_kit_test.cpp',
  'training_test.cpp',
  'variables_test.cpp',
)
cuda_test_kernels = files(
  'custom_elementwise.cu',
  'faulty_kernel.cu',
)

subdir('stand_in')

# What a CUDA program is built with. Without a GPU, those of the second kind skip themselves.
cuda_backends = {'stand-in': {'suffix': '_stand_in', 'dep': stand_in_dep, 'cu': as_host_source}}
if tfe_cuda_dep.found()
  cuda_backends += {'GPU': {'suffix': '', 'dep': tfe_cuda_dep, 'cu': tfe_nvcc}}
else
  skip = ['-c', 'print("skipped: the feature cuda is off"); raise SystemExit(77)']
  test('everything on the GPU', find_program('python3'), args: skip, suite: 'cuda')
endif

cuda_test_settings = {
  'cpp_args': '-DTESTS_FOLDER="@0@"'.format(meson.project_source_root() / 'tests'),
  'override_options': ['unity=on', 'unity_size=14'] + quick_to_build,
}

# These use neither kind's headers, so they are compiled once.
cuda_cases = static_library(
  'cuda_cases',
  cuda_tests,
  dependencies: [test_dep, tfe_graph_dep, demo_support_dep],
  kwargs: cuda_test_settings,
)

# Each tensor is then an allocation of its exact size, so that a stray access shows.
uncached = test_settings + {'env': test_env + {'TFE_CUDA_CACHE': '0'}}

# A joint step locks all its variables, and ThreadSanitizer's deadlock detector stops at 64 locks.
many_locks = test_settings + {
  'env': test_env + {'TSAN_OPTIONS': test_env['TSAN_OPTIONS'] + ':detect_deadlocks=0'},
}

foreach name, backend : cuda_backends
  on = ' on the ' + name
  program = executable(
    'cuda_tests' + backend['suffix'],
    name == 'GPU' ? [] : stand_in_tests,
    backend['cu'].process(cuda_test_kernels),
    link_whole: cuda_cases,
    dependencies: [test_dep, tfe_graph_dep, demo_support_dep, backend['dep']],
    kwargs: cuda_test_settings,
  )
  test('cuda' + on, program, args: catch2_args, suite: 'cuda', kwargs: many_locks)
  test('late fault' + on, program, args: '[late_fault]', suite: 'cuda', kwargs: test_settings)
  test('prompt fault' + on, program, args: '[prompt_fault]', suite: 'cuda', kwargs: test_settings)
  if name == 'GPU'
    test('no GPU', program, args: '[no_gpu]', env: 'CUDA_VISIBLE_DEVICES=-1', suite: 'cuda')
    arguments = ['-B', files('check_host_calls.py'), nvcc.full_path()]
    test('host calls', find_program('python3'), args: arguments, suite: 'cuda', kwargs: test_settings)
  endif

  program = executable(
    'blas_library_check' + backend['suffix'],
    'blas_library_check.cpp',
    dependencies: backend['dep'],
    override_options: quick_to_build,
  )
  test('loading cuBLAS for the ' + name, program, suite: 'cuda', env: test_env)

  if 'conformance' in suites
    runner = conformance
    if name != 'GPU'
      runner = executable(
        'conformance_stand_in',
        '../conformance/target.cpp',
        link_with: conformance_runner,
        dependencies: [conformance_dep, stand_in_dep],
        override_options: quick_to_build,
      )
    endif
    arguments = ['--device', 'cuda', conformance_cases, get_option('more_cases')]
    test('conformance' + on, runner, args: arguments, suite: 'cuda', kwargs: uncached)
  endif
endforeach

if 'models' in suites and have_command and have_numpy
  command = executable(
    'tfe_stand_in',
    '../../tools/command/device.cpp',
    dependencies: [command_dep, stand_in_dep],
    override_options: quick_to_build,
  )
  arguments = ['-B', files('../../tools/run_cases.py'), command, models, '--device', 'cuda']
  test('models on the stand-in', python, args: arguments, suite: 'cuda', kwargs: uncached)
endif
