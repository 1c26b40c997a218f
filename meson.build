# `cpp_std` has no default here: as a subproject, tfe must follow its consumer's standard, which
# decides what `tfe::Result` is.
project(
  'tfe',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0.0',
  default_options: ['optimization=2', 'debug=false', 'warning_level=3'],
)

cpp = meson.get_compiler('cpp')

standard_args = []
if not cpp.compiles('static_assert(__cplusplus >= 202002L, "");', name: 'C++20 or later')
  # With two dashes, because Meson warns about `-std=` in favour of `cpp_std`.
  standard_args = ['--std=c++20']
endif
add_project_arguments(standard_args, language: 'cpp')

warning_args = ['-Wconversion', '-Wshadow']
machine_args = get_option('native') ? cpp.get_supported_arguments('-march=native') : []
if not meson.is_subproject()
  add_project_arguments(warning_args, machine_args, language: 'cpp')
endif

libraries = [
  dependency('fmt', version: '>=9.1', include_type: 'system'),
  dependency('xsimd', version: '>=8.1', include_type: 'system'),
  dependency('eigen3', version: '>=3.4', include_type: 'system'),
  dependency('threads'),
]
if cpp.get_define('__cpp_lib_expected', prefix: '#include <version>', args: standard_args) == ''
  # Debian's package has no pkg-config file, so the header alone will do.
  libraries += dependency(
    'tl-expected',
    required: not cpp.has_header('tl/expected.hpp'),
    include_type: 'system',
  )
endif

tfe_dep = declare_dependency(include_directories: 'include', dependencies: libraries)
subdir('src')

# For tfe/io.hpp, beside either of the other two. It is not found if one of its libraries is missing.
io_option = get_option('io')
io_libraries = [
  dependency(
    'zlib',
    required: io_option,
    include_type: 'system',
    not_found_message: 'tfe-io needs it: on Debian, apt install zlib1g-dev',
  ),
  dependency(
    'nlohmann_json',
    version: '>=3.11',
    required: io_option,
    include_type: 'system',
    not_found_message: 'tfe-io needs it: on Debian, apt install nlohmann-json3-dev',
  ),
]
# DLPack has no pkg-config file.
if not cpp.has_header('dlpack/dlpack.h')
  io_libraries += dependency(
    'dlpack',
    required: io_option,
    include_type: 'system',
    not_found_message: 'tfe-io needs it: on Debian, apt install libdlpack-dev',
  )
endif
tfe_io_dep = declare_dependency(dependencies: [tfe_dep, io_libraries])
foreach library : io_libraries
  if not library.found()
    tfe_io_dep = dependency('', required: false)
  endif
endforeach

# For tfe/http.hpp: tfe_io_dep and libcurl, which only the system can supply with working TLS.
curl_dep = dependency(
  'libcurl',
  version: '>=7.85',
  required: get_option('http'),
  not_found_message: 'tfe-http needs libcurl: on Debian, apt install libcurl4-openssl-dev',
  include_type: 'system',
)
tfe_http_dep = dependency('', required: false)
if tfe_io_dep.found() and curl_dep.found()
  tfe_http_dep = declare_dependency(dependencies: [tfe_io_dep, curl_dep])
endif

# For tfe/graph.hpp, precompiled. Header-only, tfe_io_dep is enough.
tfe_graph_dep = dependency('', required: false)
if tfe_io_dep.found()
  subdir('src/graph')
endif

# For tfe/remote.hpp, precompiled. Header-only, tfe_dep and gRPC are enough.
grpc_dep = dependency(
  'grpc++',
  version: '>=1.51',
  required: get_option('grpc'),
  not_found_message: 'tfe-remote needs gRPC: on Debian, apt install libgrpc++-dev',
  include_type: 'system',
)
tfe_remote_dep = dependency('', required: false)
if grpc_dep.found()
  subdir('src/remote')
endif
with_grpc = grpc_dep.found() ? ['-DTFE_WITH_GRPC'] : []

subdir('src/cuda')

# For tfe/mpi.hpp, beside any of the others.
mpi_dep = dependency(
  'mpi',
  language: 'cpp',
  required: get_option('mpi'),
  not_found_message: 'tfe-mpi needs MPI: on Debian, apt install libopenmpi-dev',
  include_type: 'system',
)
tfe_mpi_dep = dependency('', required: false)
if mpi_dep.found()
  tfe_mpi_dep = declare_dependency(compile_args: '-DTFE_WITH_MPI', dependencies: [tfe_dep, mpi_dep])
endif

meson.override_dependency('tfe', tfe_dep)
meson.override_dependency('tfe-precompiled', tfe_precompiled_dep)
meson.override_dependency('tfe-io', tfe_io_dep)
meson.override_dependency('tfe-http', tfe_http_dep)
meson.override_dependency('tfe-graph', tfe_graph_dep)
meson.override_dependency('tfe-remote', tfe_remote_dep)
meson.override_dependency('tfe-cuda', tfe_cuda_dep)
meson.override_dependency('tfe-mpi', tfe_mpi_dep)

if meson.is_subproject()
  subdir_done()
endif

subdir('packaging')

suites = get_option('tests')
if 'all' in suites
  suites = [
    'core', 'math', 'runtime', 'ops', 'cpu', 'autodiff', 'train', 'devices', 'cuda', 'mpi', 'http',
    'remote', 'io', 'monitoring', 'function', 'graph', 'models', 'testing', 'stress', 'api',
    'examples', 'build', 'conformance',
  ]
endif

# The tests ask for more memory than there is, and start threads after fork, both on purpose.
test_env = {
  'ASAN_OPTIONS': 'allocator_may_return_null=1:detect_stack_use_after_return=1',
  'TSAN_OPTIONS': 'allocator_may_return_null=1:die_after_fork=0:halt_on_error=1:'
    + 'suppressions="@0@"'.format(meson.current_source_dir() / 'tests/thread_sanitizer.supp'),
  'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
}

subdir('tools')
subdir('examples')
subdir('tests')
if is_variable('cuda_backends')
  subdir('examples/cuda')
  subdir('benchmarks/cuda')
endif
if get_option('benchmarks')
  subdir('benchmarks')
endif
