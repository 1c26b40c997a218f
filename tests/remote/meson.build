remote_peer = executable(
  'remote_peer',
  'peer.cpp',
  include_directories: '..',
  dependencies: tfe_remote_dep,
  override_options: quick_to_build,
)

remote_tests = executable(
  'remote_tests',
  'cancellation_test.cpp',
  'cluster_test.cpp',
  'device_test.cpp',
  'failure_test.cpp',
  'protocol_test.cpp',
  'security_test.cpp',
  'sharing_test.cpp',
  cpp_args: '-DPEER_PROGRAM="@0@"'.format(remote_peer.full_path()),
  dependencies: [test_dep, tfe_remote_dep, tfe_io_dep],
  override_options: parsed_once + quick_to_build,
)
test('remote', remote_tests, args: catch2_args, depends: remote_peer, suite: 'remote', kwargs: test_settings)

if get_option('b_sanitize') == 'none'
  # It needs 5 GB.
  test('remote, past 2 GB', remote_tests, args: catch2_args + ['[huge]'], is_parallel: false, suite: 'remote', kwargs: test_settings)
endif
