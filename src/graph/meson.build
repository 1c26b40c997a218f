# Without RE2, the ops on regular expressions are left out of the table.
re2_dep = dependency('re2', required: get_option('re2'), include_type: 'system')
graph_base_dep = declare_dependency(
  compile_args: re2_dep.found() ? ['-DTFE_WITH_RE2'] : [],
  dependencies: [tfe_precompiled_dep, tfe_io_dep, re2_dep],
)

# Built only when something links it.
tfe_graph = static_library(
  'tfe_graph',
  'export.cpp',
  'formats.cpp',
  'list_ops.cpp',
  'media_ops.cpp',
  'session.cpp',
  'sparse_ops.cpp',
  'state_ops.cpp',
  'text_ops.cpp',
  dependencies: graph_base_dep,
  build_by_default: false,
)

tfe_graph_dep = declare_dependency(link_with: tfe_graph, dependencies: graph_base_dep)
