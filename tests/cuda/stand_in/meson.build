stand_in_sources = files(
  'arena.cpp',
  'cublas.cpp',
  'cudnn_algorithms.cpp',
  'cudnn_convolution.cpp',
  'cudnn_elements.cpp',
  'cudnn_objects.cpp',
  'cudnn_pooling.cpp',
  'device_calls.cpp',
  'fiber.cpp',
  'grid.cpp',
  'machine.cpp',
  'memory_calls.cpp',
  'stream_calls.cpp',
)
stand_in_tests = files(
  'cudnn_plans_test.cpp',
  'device_test.cpp',
  'graphs_test.cpp',
  'hand_over_test.cpp',
  'indexing_test.cpp',
  'movement_test.cpp',
  'reductions_test.cpp',
  'training_step_test.cpp',
  'updates_test.cpp',
)

# Meson picks a compiler by suffix, so each .cu file is included by a .cpp file.
as_host_source = generator(
  find_program('python3'),
  arguments: [
    '-c',
    'import os, sys; print(f"#include <{os.path.abspath(sys.argv[1])}>")',
    '@INPUT@',
  ],
  output: '@PLAINNAME@.cpp',
  capture: true,
)

stand_in_headers = include_directories('include')

stand_in_machine = static_library(
  'stand_in_machine',
  stand_in_sources,
  include_directories: stand_in_headers,
  dependencies: tfe_dep,
  build_by_default: false,
)

stand_in_kernels = static_library(
  'stand_in_kernels',
  as_host_source.process(cuda_kernel_sources),
  include_directories: stand_in_headers,
  dependencies: tfe_dep,
  override_options: quick_to_build,
  build_by_default: false,
)

stand_in_device = static_library(
  'stand_in_device',
  cuda_host_sources,
  objects: tfe_cuda_ops.extract_all_objects(recursive: false),
  include_directories: stand_in_headers,
  link_with: [stand_in_kernels, stand_in_machine],
  dependencies: tfe_dep,
  override_options: cuda_unity + quick_to_build,
  build_by_default: false,
)

# In the place of `tfe_cuda_dep`.
stand_in_dep = declare_dependency(
  compile_args: '-DTFE_WITH_CUDA',
  include_directories: stand_in_headers,
  link_with: stand_in_device,
  dependencies: tfe_dep,
)
