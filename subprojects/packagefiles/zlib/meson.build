project('zlib', 'c', version: '1.3.2', license: 'Zlib', default_options: ['werror=false'])

zlib_dep = declare_dependency(
  include_directories: '.',
  link_with: static_library(
    'z',
    'adler32.c',
    'compress.c',
    'crc32.c',
    'deflate.c',
    'gzclose.c',
    'gzlib.c',
    'gzread.c',
    'gzwrite.c',
    'infback.c',
    'inffast.c',
    'inflate.c',
    'inftrees.c',
    'trees.c',
    'uncompr.c',
    'zutil.c',
    c_args: '-DZ_HAVE_UNISTD_H',
  ),
)
