if suites.length() == 0
  subdir_done()
endif

# One Catch2 program for each folder.
unit_tests = {
  'cpu': [
    'cpu/conv_loops_test.cpp',
    'cpu/gemm_test.cpp',
  ],
}

# Each api/NAME.cpp is a program written as a user would, which passes by exiting with 0.
api_programs = [
  'design_snippets',
]

catch2_dep = dependency(
  'catch2',
  version: '>=2.13',
  include_type: 'system',
  default_options: ['tests=false', 'cpp_std=c++20', 'werror=false'],
)
catch2_main = static_library(
  'catch2_main',
  'support/catch_main.cpp',
  dependencies: catch2_dep,
  override_options: ['optimization=0'],
)
test_dep = declare_dependency(
  include_directories: '.',
  link_with: catch2_main,
  dependencies: [tfe_precompiled_dep, catch2_dep],
)

# The tests ask for more memory than there is, and start threads after fork, both on purpose.
test_env = {
  'ASAN_OPTIONS': 'allocator_may_return_null=1:detect_stack_use_after_return=1',
  'TSAN_OPTIONS': 'allocator_may_return_null=1:die_after_fork=0:halt_on_error=1',
  'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
}
test_settings = {'env': test_env, 'timeout': 900}
catch2_args = ['--warn', 'NoAssertions']

foreach folder, sources : unit_tests
  if folder in suites
    program = executable(folder + '_tests', sources, dependencies: test_dep)
    test(folder, program, args: catch2_args, suite: folder, kwargs: test_settings)
  endif
endforeach

if 'api' in suites
  foreach name : api_programs
    program = executable('api_' + name, 'api' / name + '.cpp', dependencies: tfe_precompiled_dep)
    test(name, program, suite: 'api', kwargs: test_settings)
  endforeach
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
  conformance = executable(
    'conformance',
    'conformance/main.cpp',
    include_directories: '.',
    dependencies: [tfe_precompiled_dep, json_dep],
    override_options: ['optimization=0'],
  )
  test(
    'conformance',
    conformance,
    args: files('conformance/cases.jsonl'),
    suite: 'conformance',
    kwargs: test_settings,
  )
endif
