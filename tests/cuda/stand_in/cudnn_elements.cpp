// Reading, writing and walking the tensors that cuDNN's descriptors describe.

#include <cstdint>
#include <type_traits>

#include "cudnn_objects.hpp"
#include "tfe/core/float16.hpp"

namespace stand_in {
namespace {

template <class Body>
auto with_cudnn_type(cudnnDataType_t type, const Body& body) {
  switch (type) {
    case CUDNN_DATA_DOUBLE: return body(double{});
    case CUDNN_DATA_HALF: return body(tfe::float16{});
    case CUDNN_DATA_BFLOAT16: return body(tfe::bfloat16{});
    default: return body(float{});
  }
}

/// Calls `visit(offset)` for each element, channels last.
template <class Visit>
void for_each_offset(const cudnnTensorStruct& tensor, const Visit& visit) {
  const auto& [batch, channels, depth, height, width] = tensor.sizes;
  const std::array<int, 5>& step = tensor.strides;
  for (int n = 0; n < batch; ++n) {
    for (int d = 0; d < depth; ++d) {
      for (int h = 0; h < height; ++h) {
        for (int w = 0; w < width; ++w) {
          const int pixel = n * step[0] + d * step[2] + h * step[3] + w * step[4];
          for (int c = 0; c < channels; ++c) visit(pixel + c * step[1]);
        }
      }
    }
  }
}

}  // namespace

void for_each_tap(const cudnnTensorStruct& x, const cudnnTensorStruct& y, const Slides& slides,
                  const std::array<int, 3>& window,
                  const std::function<void(std::size_t, std::size_t, std::size_t)>& visit) {
  // Extends the position of an input and of a tap by one axis, for each tap that is inside.
  const auto along = [&](std::size_t axis, int output, std::int64_t input, int tap,
                         const auto& next) {
    const auto [pad, stride, dilation] = slides[axis];
    const int size = x.sizes[axis + 2];
    for (int t = 0; t < window[axis]; ++t) {
      const std::int64_t at = std::int64_t{output} * stride + std::int64_t{t} * dilation - pad;
      if (at >= 0 && at < size) next(input * size + at, tap * window[axis] + t);
    }
  };
  const int pixels = y.sizes[0] * y.sizes[2] * y.sizes[3] * y.sizes[4];
  for (int pixel = 0; pixel < pixels; ++pixel) {
    const int line = pixel / y.sizes[4];
    const int plane = line / y.sizes[3];
    along(0, plane % y.sizes[2], plane / y.sizes[2], 0, [&](std::int64_t in_plane, int tap_plane) {
      along(1, line % y.sizes[3], in_plane, tap_plane, [&](std::int64_t in_line, int tap_line) {
        along(2, pixel % y.sizes[4], in_line, tap_line, [&](std::int64_t input, int tap) {
          visit(static_cast<std::size_t>(input), static_cast<std::size_t>(pixel),
                static_cast<std::size_t>(tap));
        });
      });
    });
  }
}

double scale_at(const void* scale, cudnnDataType_t type) {
  return type == CUDNN_DATA_DOUBLE ? *static_cast<const double*>(scale)
                                   : *static_cast<const float*>(scale);
}

}  // namespace stand_in

std::size_t cudnnTensorStruct::count() const {
  std::size_t count = 1;
  for (const int size : sizes) count *= static_cast<std::size_t>(size);
  return count;
}

stand_in::Range cudnnTensorStruct::range(const void* data) const {
  return {data, count() * stand_in::with_cudnn_type(type, [](auto zero) { return sizeof zero; })};
}

std::vector<double> cudnnTensorStruct::read(const void* data) const {
  std::vector<double> values(count());
  double* next = values.data();
  stand_in::with_cudnn_type(type, [&]<class T>(T) {
    stand_in::for_each_offset(*this, [&](int at) { *next++ = static_cast<const T*>(data)[at]; });
  });
  return values;
}

void cudnnTensorStruct::write(const std::vector<double>& values, double alpha, double beta,
                              void* data) const {
  const double* next = values.data();
  stand_in::with_cudnn_type(type, [&]<class T>(T) {
    stand_in::for_each_offset(*this, [&](int at) {
      T& element = static_cast<T*>(data)[at];
      element = static_cast<T>(alpha * *next++ + (beta == 0 ? 0 : beta * element));
    });
  });
}
