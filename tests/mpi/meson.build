mpirun = find_program('../../tools/mpirun.sh')
one_report = files('one_report.sh')

mpi_sources = files(
  'cluster_test.cpp',
  'collectives_test.cpp',
  'failure_test.cpp',
  'gradients_test.cpp',
  'store_test.cpp',
  'training_test.cpp',
)
mpi_test_deps = [test_dep, tfe_mpi_dep]
if is_variable('stand_in_dep')
  mpi_sources += files('cuda_test.cpp')
  mpi_test_deps += stand_in_dep
endif
mpi_tests = executable(
  'mpi_tests',
  mpi_sources,
  dependencies: mpi_test_deps,
  override_options: parsed_once + quick_to_build,
)

# Open MPI leaves much of its memory for the process's exit to free.
mpi_env = test_env + {'ASAN_OPTIONS': test_env['ASAN_OPTIONS'] + ':detect_leaks=0'}
mpi_settings = test_settings + {'env': mpi_env}

# The values are the number of ranks and the cases.
mpi_runs = {
  'mpi on two ranks': ['2', []],
  'mpi on three ranks': ['3', []],
  'mpi started by tfe': ['2', '[owned]'],
  'mpi started by the application': ['2', '[adopted]'],
}
foreach name, run : mpi_runs
  arguments = [run[0], one_report, mpi_tests, catch2_args, '--order', 'decl', run[1]]
  test(name, mpirun, args: arguments, suite: 'mpi', kwargs: mpi_settings)
endforeach

mpi_programs = {'api_mpi': '../api/mpi_collectives.cpp', 'mpi_example': '../../examples/mpi.cpp'}
foreach name, source : mpi_programs
  program = executable(
    name,
    source,
    dependencies: [kernels_dep, tfe_mpi_dep],
    override_options: quick_to_build,
  )
  test(name, mpirun, args: ['2', program], suite: 'mpi', kwargs: mpi_settings)
endforeach

if have_demo
  test(
    'mpi jobs',
    find_program('python3'),
    args: ['-B', files('jobs_test.py'), demo, mpi_tests],
    suite: 'mpi',
    kwargs: mpi_settings,
  )
endif
