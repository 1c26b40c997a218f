kernel_sources = files(
  'activation.cpp',
  'arithmetic.cpp',
  'builtin_table.cpp',
  'cast.cpp',
  'compare.cpp',
  'contraction.cpp',
  'conv.cpp',
  'diagonals.cpp',
  'division.cpp',
  'eigh.cpp',
  'exponential.cpp',
  'fill.cpp',
  'fourier.cpp',
  'fuse.cpp',
  'images.cpp',
  'layers.cpp',
  'matmul.cpp',
  'movement.cpp',
  'pool.cpp',
  'powers.cpp',
  'program.cpp',
  'rearrange.cpp',
  'rectifiers.cpp',
  'reduce.cpp',
  'resources.cpp',
  'rounding.cpp',
  'scan.cpp',
  'scatter.cpp',
  'search.cpp',
  'segment.cpp',
  'shapes.cpp',
  'slicing.cpp',
  'softmax.cpp',
  'solvers.cpp',
  'statistics.cpp',
  'svd.cpp',
  'trace.cpp',
  'trigonometric.cpp',
  'update.cpp',
  'windows.cpp',
)

# A target of its own, since it sets a macro that must come before any header in a unity build.
tfe_runtime = static_library(
  'tfe_runtime',
  'runtime.cpp',
  cpp_args: '-DTFE_PRECOMPILED',
  dependencies: tfe_dep,
  build_by_default: false,
)

# Built only when something links it.
tfe_kernels = static_library(
  'tfe',
  kernel_sources,
  objects: tfe_runtime.extract_all_objects(recursive: false),
  cpp_args: '-DTFE_PRECOMPILED',
  dependencies: tfe_dep,
  build_by_default: false,
)

tfe_precompiled_dep = declare_dependency(
  compile_args: '-DTFE_PRECOMPILED',
  link_with: tfe_kernels,
  dependencies: tfe_dep,
)
