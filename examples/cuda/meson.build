foreach name, backend : cuda_backends
  program = executable(
    'cuda_tour' + backend['suffix'],
    'main.cpp',
    backend['cu'].process('rms_norm.cu', 'squash.cu'),
    # One of the two shows that the CUDA library needs no precompiled one beside it.
    dependencies: [backend['dep'], name == 'GPU' ? tfe_precompiled_dep : tfe_dep],
    override_options: ['optimization=0'],
  )
  test('tour on the ' + name, program, suite: 'cuda', env: test_env)
endforeach
