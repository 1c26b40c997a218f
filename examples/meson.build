# Each is a header-only program, and a test that passes by exiting with 0.
examples = [
  'async',
  'cancellation',
  'custom_ops/main',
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

subdir('fashion_mnist')
