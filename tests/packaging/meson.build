# A user's project. tools/check-packaging.sh gives it a subprojects/tfe.wrap.
project('consumer', 'cpp', default_options: ['cpp_std=c++20', 'debug=false'])

executable('train', 'train.cpp', dependencies: dependency('tfe'))
