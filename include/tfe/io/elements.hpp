#pragma once

// Brings elements from other layouts into tfe's own.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "tfe/core/element_bytes.hpp"
#include "tfe/io/source.hpp"
#include "tfe/runtime/read.hpp"
#include "tfe/runtime/stop_scope.hpp"
#include "tfe/runtime/wrap.hpp"

namespace tfe::detail {

/// The bytes in an element, or in one part of a complex one: the unit of alignment and byte order.
constexpr std::size_t part_size_of(DType dtype) {
  return size_of(dtype) / (dtypes::complex.contains(dtype) ? 2 : 1);
}

/// The bytes that a file's array must have.
inline Result<std::uint64_t> stored_size(DType dtype, const Shape& shape) {
  if (const Status possible = check_requested(shape); !possible) {
    return data_loss("{}", possible.error().message());
  }
  std::uint64_t size = 0;
  if (!__builtin_mul_overflow(shape.num_elements(), size_of(dtype), &size)) return size;
  return data_loss("the bytes of {} {} overflow 64 bits", dtype, shape);
}

/// A tensor's value in host memory, ready to be written. A failed operand's error is unchanged.
inline Result<AnyTensor> value_to_save(const Result<AnyTensor>& tensor, const FileCall& call,
                                       DTypeSet allowed = dtypes::all) {
  // A stop request would end the wait for a GPU, and saving is what programs do after one.
  const Uninterruptible whole_read;
  AnyTensor value = TFE_TRY(fetch(Operand(tensor), true, call.function, call.caller));
  if (allowed.contains(value.dtype())) return value;
  if (value.dtype() == DType::String) {
    return call(Result<AnyTensor>(invalid_argument("only save_npy saves a tensor of strings")));
  }
  return call(Result<AnyTensor>(invalid_argument("a {} handle can't be saved", value.dtype())));
}

/// Whether tfe can read these row-major elements where they are.
inline bool can_share(DType dtype, const std::byte* data, std::int64_t count) {
  if (reinterpret_cast<std::uintptr_t>(data) % part_size_of(dtype) != 0) return false;
  return dtype != DType::Bool ||
         std::all_of(data, data + count, [](std::byte flag) { return flag <= std::byte{1}; });
}

/// A host tensor, on no device yet, of the next row-major elements in `stream`.
inline Result<AnyTensor> read_elements(ByteStream& stream, DType dtype, const Shape& shape) {
  const std::string what = fmt::format("an array of {} {}", dtype, shape);
  TFE_TRY(stream.expect(TFE_TRY(stored_size(dtype, shape)), what));
  AnyTensor tensor = TFE_TRY(allocate_on_host(dtype, shape, nullptr));
  TFE_TRY(stream.read(element_bytes(tensor), what));
  normalise_bools(tensor);
  return tensor;
}

inline void swap_byte_order(const AnyTensor& fresh) {
  const std::span<std::byte> bytes = element_bytes(fresh);
  const std::size_t part = part_size_of(fresh.dtype());
  for (std::size_t at = 0; at < bytes.size(); at += part) {
    std::reverse(bytes.data() + at, bytes.data() + at + part);
  }
}

template <std::size_t Size>
void copy_spaced(std::byte* to, const std::byte* from, std::int64_t count, std::int64_t stride) {
  for (std::int64_t i = 0; i < count; ++i, to += Size) std::memcpy(to, from + i * stride, Size);
}

/// A row-major host tensor, on no device yet, of elements that lie `strides` elements apart.
inline Result<AnyTensor> gather_strided(DType dtype, const Shape& shape, const std::byte* first,
                                        const Ints& strides) {
  AnyTensor tensor = TFE_TRY(allocate_on_host(dtype, shape, nullptr));
  if (tensor.size() == 0) return tensor;
  constexpr std::array copiers = {copy_spaced<1>, copy_spaced<2>, copy_spaced<4>, copy_spaced<8>,
                                  copy_spaced<16>};
  const auto copy = copiers[static_cast<std::size_t>(std::countr_zero(size_of(dtype)))];
  const auto size = static_cast<std::int64_t>(size_of(dtype));
  const int last = shape.rank() - 1;
  const std::int64_t columns = last < 0 ? 1 : shape[last];
  const std::int64_t column_stride = columns == 1 ? 0 : strides[last] * size;
  const std::int64_t rows = tensor.size() / columns;

  // A band of columns at a time, so that a transposed source stays in the cache.
  constexpr std::int64_t band = 256;
  for (std::int64_t column = 0; column < columns; column += band) {
    for (std::int64_t row = 0; row < rows; ++row) {
      std::int64_t offset = column * column_stride;
      std::int64_t rest = row;
      for (int axis = last - 1; rest > 0; rest /= shape[axis--]) {
        offset += rest % shape[axis] * strides[axis] * size;
      }
      copy(element_bytes(tensor).data() + (row * columns + column) * size, first + offset,
           std::min(band, columns - column), column_stride);
    }
  }
  normalise_bools(tensor);
  return tensor;
}

/// The strides, in elements, of a row-major tensor whose shape can be counted.
inline Ints compact_strides(const Shape& shape) {
  Ints strides = shape.sizes();
  std::int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

}  // namespace tfe::detail
