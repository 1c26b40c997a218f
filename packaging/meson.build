# What `meson install` installs. The sources go too, since each user builds the compiled parts with
# their own standard and flags.
datadir = get_option('datadir')
install_subdir('../include/tfe', install_dir: get_option('includedir'))
install_subdir(
  '../src',
  install_dir: datadir / 'tfe',
  exclude_files: ['meson.build', 'cuda/meson.build', 'graph/meson.build', 'remote/meson.build'],
)
install_subdir('../docs', install_dir: datadir / 'doc/tfe', exclude_files: ['Doxyfile', 'api.dox'])
install_subdir('../examples', install_dir: datadir / 'doc/tfe')
install_data('../README.md', '../LICENSE', install_dir: datadir / 'doc/tfe')

# Each is there even if its library isn't, so that pkg-config names what is missing.
pkgconfig = import('pkgconfig')
packages = {
  'tfe': ['tensors, ops and gradients', ['fmt >= 9.1', 'xsimd >= 8.1', 'eigen3 >= 3.4']],
  'tfe-io': ['files, checkpoints and models', ['tfe', 'zlib', 'nlohmann_json >= 3.11']],
  'tfe-http': ['files at URLs', ['tfe-io', 'libcurl >= 7.85']],
  'tfe-mpi': ['collectives on Open MPI', ['tfe', 'ompi-cxx']],
  'tfe-remote': ['remote devices', ['tfe', 'grpc++ >= 1.51']],
}
foreach name, package : packages
  threads = name == 'tfe' ? ['-pthread'] : []
  pkgconfig.generate(
    name: name,
    description: 'Header-only C++20 eager runtime: ' + package[0],
    requires: package[1],
    libraries: threads,
    extra_cflags: name == 'tfe-mpi' ? ['-DTFE_WITH_MPI'] : threads,
    install_dir: datadir / 'pkgconfig',
  )
endforeach

config_dir = datadir / 'cmake/tfe'
include_dir = get_option('prefix') / get_option('includedir')
fs = import('fs')
if not fs.is_absolute(datadir) and not fs.is_absolute(get_option('includedir'))
  include_dir = get_option('includedir')
  foreach folder : config_dir.split('/')
    include_dir = '..' / include_dir
  endforeach
endif
foreach name : ['tfe-config.cmake', 'tfe-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: {'VERSION': meson.project_version(), 'INCLUDE_DIR': include_dir},
    format: 'cmake@',
    install_dir: config_dir,
  )
endforeach
install_data('tfe-targets.cmake', install_dir: config_dir)
