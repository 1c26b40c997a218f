#include "tfe/cuda/calls/coordinates.hpp"

#include <algorithm>
#include <cstdint>
#include <span>
#include <type_traits>

#include "picks.cuh"

namespace tfe::detail::gpu {
namespace {

/// The sizes of an array's axes. Only an unusual rank needs an upload.
struct AxisSizes {
  static constexpr int most_inline = 8;

  ErrorCode assign(Queue& queue, std::span<const std::int64_t> sizes) {
    rank = static_cast<int>(sizes.size());
    if (rank <= most_inline) {
      std::copy(sizes.begin(), sizes.end(), few);
      return 0;
    }
    many = queue.upload(sizes.data(), rank);
    return many == nullptr ? out_of_memory : 0;
  }

  __device__ std::int64_t operator[](int axis) const {
    if (many != nullptr) return many[axis];
    // A parameter that is indexed by a variable may be copied to the stack.
    std::int64_t size = 0;
    TFE_DETAIL_UNROLL
    for (int each = 0; each < most_inline; ++each) size = each == axis ? few[each] : size;
    return size;
  }

  int rank = 0;
  std::int64_t few[most_inline] = {};
  const std::int64_t* many = nullptr;
};

__global__ void flatten_coordinates_kernel(Indices lists, std::int64_t count, AxisSizes sizes,
                                           FaultSink sink, std::int64_t* positions) {
  for (std::int64_t list = thread_index(); list < count; list += thread_count()) {
    std::int64_t position = 0;
    TFE_DETAIL_DONT_UNROLL
    for (int axis = 0; axis < sizes.rank; ++axis) {
      const std::int64_t size = sizes[axis];
      const std::int64_t index = index_at(lists, list * sizes.rank + axis);
      if (index < 0 || index >= size) {
        report(sink, list * sizes.rank + axis, index);
        position = -1;
        break;
      }
      position = position * size + index;
    }
    positions[list] = position;
  }
}

constexpr int search_lanes = 32;
constexpr int search_loads = 8;

/// Elements as words, of which a complex number has two.
template <class Word>
struct NonzeroSearch {
  explicit NonzeroSearch(const SearchedElements& elements)
      : words(static_cast<const Word*>(elements.data)),
        count(elements.count),
        stretches(elements.stretches),
        length(ceil_div(ceil_div(count, stretches), search_lanes) * search_lanes),
        is_complex(dtypes::complex.contains(elements.dtype)),
        mask(static_cast<Word>(Word(-1) >> (dtypes::inexact.contains(elements.dtype) ? 1 : 0))) {}

  /// Which of this lane's next `search_loads` elements are not zero, as bits.
  __device__ unsigned test(std::int64_t first, std::int64_t end) const {
    Word loaded[search_loads] = {};
    TFE_DETAIL_UNROLL
    for (int k = 0; k < search_loads; ++k) {
      const std::int64_t i = first + k * search_lanes;
      if (i >= end) continue;
      if (sizeof(Word) >= 4 && is_complex) {
        loaded[k] = static_cast<Word>(words[2 * i] | words[2 * i + 1]);
      } else {
        loaded[k] = words[i];
      }
    }
    unsigned found = 0;
    TFE_DETAIL_UNROLL
    for (int k = 0; k < search_loads; ++k) found |= ((loaded[k] & mask) != 0 ? 1U : 0U) << k;
    return found;
  }

  __device__ std::int64_t end_of(std::int64_t stretch) const {
    return (stretch + 1) * length < count ? (stretch + 1) * length : count;
  }

  const Word* words;
  std::int64_t count, stretches, length;
  bool is_complex;
  /// Leaves out a float's sign.
  Word mask;
};

template <class Word>
__global__ void count_nonzero_kernel(NonzeroSearch<Word> search, std::int64_t* counts) {
  const unsigned lane = threadIdx.x % search_lanes;
  for (std::int64_t stretch = thread_index() / search_lanes; stretch < search.stretches;
       stretch += thread_count() / search_lanes) {
    const std::int64_t end = search.end_of(stretch);
    long long found = 0;
    TFE_DETAIL_DONT_UNROLL
    for (std::int64_t i = stretch * search.length; i < end; i += search_lanes * search_loads) {
      found += __popc(search.test(i + lane, end));
    }
    for (unsigned apart = search_lanes / 2; apart > 0; apart /= 2) {
      found += __shfl_down_sync(~0U, found, apart);
    }
    if (lane == 0) counts[stretch] = found;
  }
}

__device__ void write_coordinates(const AxisSizes& sizes, std::int64_t position,
                                  std::int64_t* list) {
  TFE_DETAIL_DONT_UNROLL
  for (int axis = sizes.rank - 1; axis > 0; --axis) {
    const std::int64_t size = sizes[axis];
    const std::int64_t rest = position / size;
    list[axis] = position - rest * size;
    position = rest;
  }
  list[0] = position;
}

template <class Word>
__global__ void list_nonzero_kernel(NonzeroSearch<Word> search, AxisSizes sizes,
                                    const std::int64_t* first_lists, std::int64_t* lists) {
  const unsigned lane = threadIdx.x % search_lanes;
  for (std::int64_t stretch = thread_index() / search_lanes; stretch < search.stretches;
       stretch += thread_count() / search_lanes) {
    const std::int64_t end = search.end_of(stretch);
    std::int64_t next = first_lists == nullptr ? 0 : first_lists[stretch];
    for (std::int64_t i = stretch * search.length; i < end; i += search_lanes * search_loads) {
      const unsigned found = search.test(i + lane, end);
      TFE_DETAIL_DONT_UNROLL
      for (int k = 0; k < search_loads; ++k) {
        const unsigned votes = __ballot_sync(~0U, static_cast<int>(found >> k & 1U));
        if ((found >> k & 1U) != 0) {
          const std::int64_t list = next + __popc(votes & ((1U << lane) - 1));
          write_coordinates(sizes, i + k * search_lanes + lane, lists + list * sizes.rank);
        }
        next += __popc(votes);
      }
    }
  }
}

/// Returns `body(search)`.
template <class Body>
ErrorCode with_search(const SearchedElements& elements, const Body& body) {
  const int parts = dtypes::complex.contains(elements.dtype) ? 2 : 1;
  return with_unit(bytes_of(1, elements.dtype) / parts, [&]<class Word>(Word) {
    // No word has 16 bytes.
    return body(
        NonzeroSearch<std::conditional_t<sizeof(Word) <= 8, Word, std::uint64_t>>(elements));
  });
}

}  // namespace

ErrorCode flatten_coordinates(Queue& queue, Indices lists, std::int64_t count,
                              std::span<const std::int64_t> sizes, FaultSink sink,
                              std::int64_t* positions) {
  AxisSizes axes;
  TFE_DETAIL_LAUNCHED(axes.assign(queue, sizes));
  return launch_each(queue, flatten_coordinates_kernel, count, lists, count, axes, sink, positions);
}

ErrorCode count_nonzero(Queue& queue, const SearchedElements& elements, std::int64_t* counts) {
  return with_search(elements, [&]<class Word>(const NonzeroSearch<Word>& search) {
    return launch_each(queue, count_nonzero_kernel<Word>, search.stretches * search_lanes, search,
                       counts);
  });
}

ErrorCode list_nonzero(Queue& queue, const SearchedElements& elements,
                       std::span<const std::int64_t> sizes, const std::int64_t* first_lists,
                       std::int64_t* lists) {
  AxisSizes axes;
  TFE_DETAIL_LAUNCHED(axes.assign(queue, sizes));
  return with_search(elements, [&]<class Word>(const NonzeroSearch<Word>& search) {
    return launch_each(queue, list_nonzero_kernel<Word>, search.stretches * search_lanes, search,
                       axes, first_lists, lists);
  });
}

}  // namespace tfe::detail::gpu
