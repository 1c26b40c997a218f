#include <cmath>
#include <cstdint>
#include <tfe/cuda.cuh>

namespace {

constexpr int warp_size = 32;
constexpr int rows_per_block = 8;

// A warp takes a row, so that it reads neighbours and adds up without shared memory.
template <class T>
__global__ void rms_norm(const T* x, const T* gain, T* y, std::int64_t rows, std::int64_t width,
                         float epsilon) {
  const std::int64_t lane = threadIdx.x % warp_size;
  for (std::int64_t row = tfe::cuda::thread_index() / warp_size; row < rows;
       row += tfe::cuda::thread_count() / warp_size) {
    const T* in = x + row * width;
    T squares = 0;
    for (std::int64_t i = lane; i < width; i += warp_size) squares += in[i] * in[i];
    for (int bit = 1; bit < warp_size; bit *= 2) squares += __shfl_xor_sync(~0U, squares, bit);
    const T rms = std::sqrt(squares / static_cast<T>(width) + epsilon);
    for (std::int64_t i = lane; i < width; i += warp_size) {
      y[row * width + i] = in[i] * gain[i] / rms;
    }
  }
}

}  // namespace

template <class T>
int launch_rms_norm(tfe::cuda::Stream stream, const T* x, const T* gain, T* y, std::int64_t rows,
                    std::int64_t width, float epsilon) {
  const std::int64_t blocks = (rows + rows_per_block - 1) / rows_per_block;
  return tfe::cuda::launch(rms_norm<T>, blocks, rows_per_block * warp_size, stream, x, gain, y,
                           rows, width, epsilon);
}

template int launch_rms_norm(tfe::cuda::Stream, const float*, const float*, float*, std::int64_t,
                             std::int64_t, float);
template int launch_rms_norm(tfe::cuda::Stream, const double*, const double*, double*, std::int64_t,
                             std::int64_t, float);
