# These need every op, so they always link the libraries.
graph_tests = executable(
  'graph_tests',
  '../fuzz/replay_test.cpp',
  'bundle_test.cpp',
  'executor_test.cpp',
  'export_test.cpp',
  'formats_test.cpp',
  'fusion_test.cpp',
  'list_ops_test.cpp',
  'media_test.cpp',
  'model_files_test.cpp',
  'op_cases_test.cpp',
  'recurrence_test.cpp',
  'saved_model_test.cpp',
  'session_test.cpp',
  'text_test.cpp',
  'traced_graph_test.cpp',
  cpp_args: '-DTESTS_FOLDER="@0@"'.format(meson.project_source_root() / 'tests'),
  dependencies: [test_dep, tfe_graph_dep],
  override_options: quick_to_build + ['unity=on', 'unity_size=8'],
)
test('graph', graph_tests, args: catch2_args, suite: 'graph', kwargs: test_settings)

# Writes the models for tools/check_exports.py, which needs TensorFlow.
executable(
  'export_cases',
  'export_cases.cpp',
  dependencies: [test_dep.partial_dependency(includes: true), tfe_graph_dep],
  override_options: quick_to_build,
  build_by_default: false,
)
