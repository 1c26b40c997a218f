monitoring_tests = executable(
  'monitoring_tests',
  'metrics_test.cpp',
  'profiler_test.cpp',
  dependencies: [test_dep, dependency('nlohmann_json', include_type: 'system')],
  override_options: quick_to_build + parsed_once,
)
test('monitoring', monitoring_tests, args: catch2_args, suite: 'monitoring', kwargs: test_settings)

if get_option('test_promtool') != ''
  test(
    'promtool',
    monitoring_tests,
    args: catch2_args + ['[promtool]'],
    env: test_env + {'TFE_PROMTOOL': get_option('test_promtool')},
    suite: 'monitoring',
  )
endif
