cli11_dep = dependency('CLI11', required: get_option('command'), include_type: 'system')
have_command = cli11_dep.found() and get_option('command').require(tfe_graph_dep.found()).allowed()
if not have_command
  subdir_done()
endif

tfe_command = executable(
  'tfe',
  'command/main.cpp',
  'command/options.cpp',
  cpp_args: tfe_http_dep.found() ? ['-DTFE_WITH_HTTP'] : [],
  dependencies: [tfe_graph_dep, tfe_http_dep, cli11_dep],
  # The work is done in the libraries.
  override_options: ['optimization=0'],
  build_by_default: 'models' in suites,
)
