python = find_program(get_option('test_python') != '' ? get_option('test_python') : 'python3')
have_numpy = run_command(python, '-c', 'import numpy', check: false).returncode() == 0
if not have_numpy
  warning('The tests of whole models need a Python with NumPy: set test_python.')
  subdir_done()
endif

models = meson.current_source_dir()
run_cases = ['-B', files('../../tools/run_cases.py'), tfe_command]
tests = {
  'command': ['-B', files('../command/command_test.py'), tfe_command, models],
  'models': run_cases + [models],
  'models unoptimised': run_cases + [models, '--unoptimised'],
}
if get_option('more_models').length() > 0
  tests += {'more models': run_cases + get_option('more_models')}
endif
foreach name, arguments : tests
  test(name, python, args: arguments, suite: 'models', kwargs: test_settings)
endforeach
