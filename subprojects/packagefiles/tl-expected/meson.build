project('tl-expected', 'cpp', version: '1.3.1', license: 'CC0-1.0')

tl_expected_dep = declare_dependency(include_directories: 'include')
