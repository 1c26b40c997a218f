io_tests = executable(
  'io_tests',
  'block_cache_test.cpp',
  'checkpoint_test.cpp',
  'dlpack_test.cpp',
  'file_system_test.cpp',
  'npy_test.cpp',
  'npz_test.cpp',
  'safetensors_test.cpp',
  cpp_args: '-DCHECKPOINT_OF_VERSION_1="@0@"'.format(
    meson.current_source_dir() / '../api/stored/checkpoint.safetensors',
  ),
  dependencies: [test_dep, tfe_io_dep],
  override_options: quick_to_build + parsed_once,
)
test('io', io_tests, args: catch2_args, suite: 'io', kwargs: test_settings)

# Python can't load a module that needs a sanitizer's runtime.
if get_option('b_sanitize') != 'none'
  subdir_done()
endif

# It also shows that tfe/io.hpp works alone, without exceptions or RTTI.
python_bridge = shared_module(
  'python_bridge',
  'python_bridge.cpp',
  dependencies: tfe_io_dep,
  override_options: quick_to_build + ['cpp_eh=none', 'cpp_rtti=false'],
  build_by_default: get_option('test_python') != '',
)
if get_option('test_python') != ''
  test(
    'python',
    find_program(get_option('test_python')),
    args: ['-B', files('python_test.py'), python_bridge],
    suite: 'io',
    kwargs: test_settings,
  )
endif
