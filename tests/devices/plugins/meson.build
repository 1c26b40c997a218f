# Each is named by the macro that gives the tests its path.
plugins = {
  'TOY_DEVICE': toy_device,
  'PROBE_PLUGIN': shared_module('probe', 'probe.c', kwargs: plugin_settings),
  'FAULTY_PLUGIN': shared_module('faulty', 'faulty.c', kwargs: plugin_settings),
}
foreach entry_point : ['VERSION', 'DEVICE']
  module = shared_module(
    'without_' + entry_point.to_lower(),
    'faulty.c',
    kwargs: plugin_settings + {'c_args': warning_args + ['-DWITHOUT_' + entry_point]},
  )
  plugins += {'PLUGIN_WITHOUT_' + entry_point: module}
endforeach

plugin_paths = []
plugin_modules = []
foreach macro, module : plugins
  plugin_paths += '-D@0@="@1@"'.format(macro, module.full_path())
  plugin_modules += module
endforeach

# A program of their own, because a plugin's devices appear in every later context.
program = executable(
  'plugin_tests',
  '../plugin_device_test.cpp',
  '../plugin_load_test.cpp',
  cpp_args: plugin_paths,
  dependencies: [test_dep, dl_dep],
  override_options: quick_to_build + parsed_once,
)
test(
  'plugins',
  program,
  args: catch2_args,
  depends: plugin_modules,
  suite: 'runtime',
  kwargs: test_settings,
)
