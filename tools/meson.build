cli11_dep = dependency('CLI11', required: get_option('command'), include_type: 'system')
have_command = cli11_dep.found() and get_option('command').require(tfe_graph_dep.found()).allowed()
if not have_command
  subdir_done()
endif

# All but the choice of device, which tests/cuda/ makes anew. The work is done in tfe's libraries.
command_dep = declare_dependency(
  link_with: static_library(
    'tfe_command',
    'command/main.cpp',
    'command/options.cpp',
    'command/worker.cpp',
    cpp_args: (tfe_http_dep.found() ? ['-DTFE_WITH_HTTP'] : []) + with_grpc,
    dependencies: [tfe_graph_dep, tfe_http_dep, tfe_remote_dep, cli11_dep],
    override_options: ['optimization=0'],
    build_by_default: false,
  ),
  dependencies: [tfe_graph_dep, tfe_http_dep, tfe_remote_dep],
)

tfe_command = executable(
  'tfe',
  'command/device.cpp',
  dependencies: [command_dep, tfe_cuda_dep],
  override_options: ['optimization=0'],
  install: get_option('command').enabled(),
  build_by_default: get_option('command').enabled() or 'models' in suites or 'examples' in suites,
)
