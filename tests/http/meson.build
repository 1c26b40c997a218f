http_tests = executable(
  'http_tests',
  'http_test.cpp',
  cpp_args: '-DSERVER_SCRIPT="@0@"'.format(meson.current_source_dir() / 'server.py'),
  dependencies: [test_dep, tfe_http_dep],
  override_options: quick_to_build,
)
test('http', http_tests, args: catch2_args, suite: 'http', kwargs: test_settings)
