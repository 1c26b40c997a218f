# Built only when something links it.
tfe_remote = static_library(
  'tfe_remote',
  'cluster.cpp',
  'worker.cpp',
  dependencies: [tfe_precompiled_dep, grpc_dep],
  build_by_default: false,
)

tfe_remote_dep = declare_dependency(
  link_with: tfe_remote,
  dependencies: [tfe_precompiled_dep, grpc_dep],
)
