# Each NAME.cpp is a header-only program, and a test that passes by exiting with 0.
examples = [
]

if 'examples' in suites
  foreach name : examples
    test(name, executable(name, name + '.cpp', dependencies: tfe_dep), suite: 'examples')
  endforeach
endif

subdir('fashion_mnist')
