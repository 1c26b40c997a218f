kernel_sources = files(
  'activation.cpp',
  'arithmetic.cpp',
  'cast.cpp',
  'compare.cpp',
  'conv.cpp',
  'division.cpp',
  'exponential.cpp',
  'fill.cpp',
  'matmul.cpp',
  'movement.cpp',
  'pool.cpp',
  'reduce.cpp',
  'softmax.cpp',
  'update.cpp',
)

# Built only when something links it.
tfe_kernels = static_library(
  'tfe',
  kernel_sources,
  cpp_args: '-DTFE_PRECOMPILED',
  dependencies: tfe_dep,
  build_by_default: false,
)

tfe_precompiled_dep = declare_dependency(
  compile_args: '-DTFE_PRECOMPILED',
  link_with: tfe_kernels,
  dependencies: tfe_dep,
)
