# Programs written against the public API, which pass by exiting with 0. They, and the files in
# stored/, are only ever added to.
api_programs = {'design_snippets': kernels_dep}
api_arguments = {'stored_files': [meson.current_source_dir() / 'stored', 'tests/api/scratch']}
if get_option('precompiled_tests')
  api_programs += {'derivatives_and_runtime': kernels_dep, 'every_op': kernels_dep}
  api_programs += tfe_graph_dep.found() ? {'stored_files': tfe_graph_dep} : {}
endif

foreach name, dep : api_programs
  test(
    name,
    executable('api_' + name, name + '.cpp', dependencies: dep, override_options: quick_to_build),
    args: api_arguments.get(name, []),
    suite: 'api',
    kwargs: test_settings,
  )
endforeach

if get_option('precompiled_tests') and tfe_http_dep.found() and mpi_dep.found() and grpc_dep.found()
  static_library(
    'api_names',
    'names.cpp',
    cpp_args: '-DTFE_PRECOMPILED',
    dependencies: [tfe_http_dep, tfe_mpi_dep, grpc_dep],
    override_options: quick_to_build,
  )
endif
