# compare_gpu.py loads this. On the stand-in it serves only to try the harness, with --smoke.
foreach name, backend : cuda_backends
  shared_module(
    'tfe_gpu_bench' + backend['suffix'],
    'interface.cpp',
    'workloads.cpp',
    backend['cu'].process('bare_launch.cu'),
    include_directories: '../../examples',
    dependencies: [backend['dep'], tfe_precompiled_dep],
    override_options: ['unity=on'],
    build_by_default: name == 'GPU',
  )
endforeach
