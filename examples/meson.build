# Each is a header-only program, and a test that passes by exiting with 0.
examples = [
  'async',
  'cancellation',
  'context',
  'custom_ops/main',
  'data_parallel',
  'linear_algebra',
  'logging_device',
  'monitoring',
  'quick_start',
  'resources',
  'runtime',
  'tensors',
  'training',
  'transforms',
]

if 'examples' in suites
  foreach name : examples
    # Unoptimised, as in a user's debug build; the demo covers the optimised one.
    program = executable(
      name.underscorify(),
      name + '.cpp',
      dependencies: tfe_dep,
      override_options: ['optimization=0'],
    )
    test(name, program, suite: 'examples')
  endforeach
endif

if 'examples' in suites and tfe_io_dep.found()
  program = executable(
    'files',
    'files.cpp',
    dependencies: tfe_io_dep,
    override_options: ['optimization=0'],
  )
  test('files', program, suite: 'examples')
endif

if 'examples' in suites and tfe_http_dep.found()
  program = executable(
    'remote_files',
    'remote_files.cpp',
    dependencies: tfe_http_dep,
    override_options: ['optimization=0'],
  )
  test('remote_files', program, suite: 'examples')
endif

subdir('fashion_mnist')
subdir('plugin')
