zlib_dep = dependency('zlib', required: get_option('demo'), include_type: 'system')
cli11_dep = dependency('CLI11', required: get_option('demo'), include_type: 'system')
get_option('demo').require(tfe_io_dep.found(), error_message: 'its checkpoints need the feature io')
is_wanted = suites.length() > 0 or get_option('demo').enabled()
have_demo = is_wanted and zlib_dep.found() and cli11_dep.found() and tfe_io_dep.found()
if not have_demo
  subdir_done()
endif

# The parts that run no ops, which the demo shares with its tests.
demo_support_dep = declare_dependency(
  include_directories: '..',
  link_with: static_library(
    'fashion_mnist_support',
    'dataset.cpp',
    'generated_data.cpp',
    'idx.cpp',
    'interrupt.cpp',
    'progress.cpp',
    dependencies: [tfe_dep, zlib_dep],
  ),
  dependencies: zlib_dep,
)

demo = executable(
  'fashion_mnist',
  'main.cpp',
  'options.cpp',
  dependencies: [tfe_io_dep, tfe_cuda_dep, tfe_mpi_dep, demo_support_dep, cli11_dep],
  # Its tests train for whole epochs, which unoptimised takes longer than they may.
  override_options: get_option('optimization') == '0' ? ['optimization=1'] : [],
)
