# The tests build these for their stand-in too, so they are listed even without the toolkit.

# These include none of CUDA's headers.
cuda_op_sources = files(
  'broadcast_map.cpp',
  'custom_kernels.cpp',
  'kernel_table.cpp',
  'ops/convolutions.cpp',
  'ops/elementwise.cpp',
  'ops/fills.cpp',
  'ops/indexing.cpp',
  'ops/layers.cpp',
  'ops/movement.cpp',
  'ops/pools.cpp',
  'ops/products.cpp',
  'ops/reductions.cpp',
  'ops/shapes.cpp',
  'ops/variables.cpp',
)
cuda_host_sources = files(
  'assign.cpp',
  'blas.cpp',
  'blas_library.cpp',
  'checks.cpp',
  'cuda_device.cpp',
  'cudnn/arranged_conv.cpp',
  'cudnn/average.cpp',
  'cudnn/conv_plan.cpp',
  'cudnn/described_conv.cpp',
  'cudnn/library.cpp',
  'cudnn/plan_cache.cpp',
  'device.cpp',
  'exchange.cpp',
  'gpu.cpp',
  'launch.cpp',
  'loans.cpp',
  'memory.cpp',
  'staging.cpp',
  'stream.cpp',
)
cuda_kernel_sources = files(
  'faults.cu',
  'kernels/assign.cu',
  'kernels/avg_pool.cu',
  'kernels/bands.cu',
  'kernels/cast.cu',
  'kernels/coordinates.cu',
  'kernels/copy.cu',
  'kernels/elementwise_activations.cu',
  'kernels/elementwise_arithmetic.cu',
  'kernels/elementwise_complex.cu',
  'kernels/elementwise_functions.cu',
  'kernels/elementwise_logic.cu',
  'kernels/fill.cu',
  'kernels/gather.cu',
  'kernels/in_top_k.cu',
  'kernels/layer_norm.cu',
  'kernels/max_pool.cu',
  'kernels/pad.cu',
  'kernels/parts.cu',
  'kernels/random.cu',
  'kernels/reduce.cu',
  'kernels/scan.cu',
  'kernels/scatter.cu',
  'kernels/segments.cu',
  'kernels/softmax.cu',
  'kernels/sort.cu',
  'kernels/updates.cu',
)

# Each file is short beside the headers that they all parse.
cuda_unity = ['unity=on', 'unity_size=20']

tfe_cuda_ops = static_library(
  'tfe_cuda_ops',
  cuda_op_sources,
  dependencies: tfe_dep,
  override_options: cuda_unity,
  build_by_default: false,
)

tfe_cuda_dep = dependency('', required: false)
cuda_option = get_option('cuda')
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: cuda_option)
if not nvcc.found()
  subdir_done()
endif

cuda_libraries = [
  dependency(
    'cuda',
    version: '>=12',
    modules: ['cudart', 'cublas'],
    required: cuda_option,
    include_type: 'system',
  ),
]
if not cuda_libraries[0].found()
  subdir_done()
endif

# cuDNN is installed apart, into the toolkit or into the system.
toolkit = import('fs').parent(import('fs').parent(nvcc.full_path()))
cudnn = cpp.find_library('cudnn', dirs: [toolkit / 'lib64', toolkit / 'lib'], required: cuda_option)
cuda_libraries += cudnn
if not cudnn.found()
  subdir_done()
endif
cudnn_major = cpp.get_define('CUDNN_MAJOR', prefix: '#include <cudnn.h>', dependencies: cuda_libraries)
if cuda_option.require(
  cudnn_major.version_compare('>=9'),
  error_message: 'it needs cuDNN 9, and found ' + cudnn_major,
).disabled()
  subdir_done()
endif

capabilities = get_option('gpu_architectures')
nvidia_smi = find_program('nvidia-smi', required: false)
if capabilities.length() == 0 and nvidia_smi.found()
  found = run_command(nvidia_smi, '--query-gpu=compute_cap', '--format=csv,noheader', check: false)
  foreach capability : found.returncode() == 0 ? found.stdout().replace('.', '').split() : []
    capabilities += capability in capabilities ? [] : [capability]
  endforeach
endif

nvcc_args = ['-std=c++20', '-O3', '--expt-relaxed-constexpr', '-Xcompiler=-fPIC']
# With PTX beside the machine code, so that newer GPUs run it too.
foreach capability : capabilities.length() > 0 ? capabilities : ['80']
  nvcc_args += '-gencode=arch=compute_@0@,code=[sm_@0@,compute_@0@]'.format(capability)
endforeach
nvcc_args += '-Xfatbin=-compress-all'
if get_option('werror')
  nvcc_args += '-Werror=all-warnings'
endif
nvcc_args += ['-I' + meson.project_source_root() / 'include', '@EXTRA_ARGS@']
nvcc_args += ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@']

# Turns .cu files into objects. Meson's own language `cuda` overlooks edited headers in version 1.0.
ccache = find_program('ccache', required: false)
tfe_nvcc = generator(
  ccache.found() ? ccache : nvcc,
  arguments: (ccache.found() ? [nvcc.full_path()] : []) + nvcc_args,
  output: '@PLAINNAME@.o',
  depfile: '@PLAINNAME@.d',
)

# Built only when something links it.
tfe_cuda = static_library(
  'tfe_cuda',
  cuda_host_sources,
  tfe_nvcc.process(cuda_kernel_sources),
  objects: tfe_cuda_ops.extract_all_objects(recursive: false),
  cpp_args: '-DTFE_LOAD_CUBLAS',
  dependencies: [tfe_dep, cuda_libraries, dependency('dl')],
  override_options: cuda_unity,
  build_by_default: false,
)

tfe_cuda_dep = declare_dependency(
  compile_args: '-DTFE_WITH_CUDA',
  link_with: tfe_cuda,
  dependencies: [tfe_dep, cuda_libraries],
)
