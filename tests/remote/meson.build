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
remote_settings = test_settings + {'suite': 'remote'}
test('remote', remote_tests, args: catch2_args, depends: remote_peer, kwargs: remote_settings)

if get_option('b_sanitize') == 'none'
  # It needs 5 GB.
  test(
    'remote, past 2 GB',
    remote_tests,
    args: catch2_args + ['[huge]'],
    is_parallel: false,
    kwargs: remote_settings,
  )
endif

program = executable(
  'api_remote',
  '../api/remote_devices.cpp',
  dependencies: tfe_remote_dep,
  override_options: quick_to_build,
)
test('api_remote', program, kwargs: remote_settings)

if have_command and is_variable('parameter_server')
  test(
    'worker command',
    find_program('python3'),
    args: ['-B', files('../command/worker_test.py'), tfe_command, parameter_server],
    kwargs: remote_settings,
  )
endif
