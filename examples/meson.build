example_settings = {'suite': 'examples', 'env': test_env}

# Each is a header-only program, and a test that passes by exiting with 0.
examples = [
  'async',
  'cancellation',
  'context',
  'custom_ops/main',
  'data_parallel',
  'fit_ode',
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
    test(name, program, kwargs: example_settings)
  endforeach
endif

if 'examples' in suites and tfe_io_dep.found()
  foreach name : ['files', 'tutorial']
    program = executable(
      name,
      name + '.cpp',
      dependencies: tfe_io_dep,
      override_options: ['optimization=0'],
    )
    test(name, program, kwargs: example_settings)
  endforeach
endif

if 'examples' in suites and tfe_http_dep.found()
  program = executable(
    'remote_files',
    'remote_files.cpp',
    dependencies: tfe_http_dep,
    override_options: ['optimization=0'],
  )
  test('remote_files', program, kwargs: example_settings)
endif

# Those with `model_ops()` take minutes to compile without the libraries. The values are arguments.
graph_examples = {
  'export': [],
  'functions': [],
  'models': [],
  'saved_model': ['tests/models/mlp/saved_model'],
  'serving': ['tests/models/lstm/saved_model'],
}
if tfe_graph_dep.found() and re2_dep.found()
  graph_examples += {'text_model': ['tests/models/word_embedding/saved_model']}
endif
if 'examples' in suites and tfe_graph_dep.found()
  foreach name, arguments : graph_examples
    program = executable(
      name,
      name + '.cpp',
      dependencies: tfe_graph_dep,
      override_options: ['optimization=0'],
    )
    root = meson.project_source_root()
    test(name, program, args: arguments, workdir: root, kwargs: example_settings)
  endforeach
endif

# Header-only, with the table that the command prints for a model of text.
if 'examples' in suites and tfe_graph_dep.found() and re2_dep.found()
  model = meson.project_source_root() / 'tests/models/word_embedding'
  program = executable(
    'small_model',
    'small_model.cpp',
    cpp_args: '-DTFE_WITH_RE2',
    dependencies: [tfe_io_dep, re2_dep],
    override_options: ['optimization=0'],
  )
  arguments = [model / 'saved_model', model / 'inputs/text.npy']
  test('small_model', program, args: arguments, kwargs: example_settings)
endif

stb_dep = dependency('stb', required: false, include_type: 'system')
if 'examples' in suites and tfe_io_dep.found() and stb_dep.found()
  program = executable(
    'resnet18',
    'resnet18.cpp',
    dependencies: [tfe_precompiled_dep, tfe_io_dep, stb_dep],
    override_options: ['optimization=0'],
  )
  if get_option('test_python') != ''
    test(
      'resnet18',
      find_program(get_option('test_python')),
      args: ['-B', files('../tests/examples/resnet18_test.py'), program],
      timeout: 600,
      kwargs: example_settings,
    )
  endif
endif

if 'examples' in suites and tfe_remote_dep.found()
  settings = {'dependencies': tfe_remote_dep, 'override_options': ['optimization=0']}
  test('remote', executable('remote', 'remote.cpp', kwargs: settings), kwargs: example_settings)
  parameter_server = executable('parameter_server', 'parameter_server.cpp', kwargs: settings)
  if have_command
    test(
      'parameter_server',
      find_program('parameter_server.sh'),
      args: [tfe_command, parameter_server],
      kwargs: example_settings,
    )
  endif
endif

subdir('fashion_mnist')
subdir('plugin')
