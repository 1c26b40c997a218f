if 'examples' not in suites and 'runtime' not in suites
  subdir_done()
endif

add_languages('c', native: false)

# The C compiler may not be the C++ one's twin, and two sanitizer runtimes can't share a process.
plugin_settings = {
  'include_directories': include_directories('../../include'),
  'c_args': warning_args,
  'gnu_symbol_visibility': 'hidden',
  'override_options': ['c_std=c11', 'b_sanitize=none', 'unity=off'],
}
toy_device = shared_module('toy_device', 'toy_device.c', kwargs: plugin_settings)

# Older C libraries keep dlopen apart.
dl_dep = cpp.find_library('dl', required: false)

if 'examples' in suites
  program = executable(
    'plugin_example',
    'main.cpp',
    dependencies: [tfe_dep, dl_dep],
    override_options: ['optimization=0'],
  )
  test('plugin', program, args: toy_device.full_path(), depends: toy_device, kwargs: example_settings)
endif
