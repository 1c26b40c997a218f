#pragma once

// Cutting tensors apart and putting them together.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/runtime/invoke.hpp"

namespace tfe {

/// The options of `concat`.
struct ConcatOptions {
  std::int64_t axis = 0;  ///< The one to join along.
  /// For tfe's own use: names the members for calls by name.
  void describe(auto& fields) { fields.host_input("axis", axis); }
};

namespace detail {

/// `size` entries of `x` along one axis, from `begin`.
template <class Tensor>
Result<Tensor> slice_along(const Result<Tensor>& x, int axis, std::int64_t begin,
                           std::int64_t size);

/// The sum of two sizes, either of which may be unknown.
inline Result<std::int64_t> add_sizes(std::int64_t a, std::int64_t b) {
  std::int64_t total = Shape::unknown;
  if (a >= 0 && b >= 0 && __builtin_add_overflow(a, b, &total)) {
    return invalid_argument("the sum of sizes {} and {} overflows 64 bits", a, b);
  }
  return total;
}

}  // namespace detail

namespace ops {

struct Slice {
  static constexpr std::string_view name = "Slice";
  static constexpr std::string_view arguments = "input:T begin:Index size:Index";
  static constexpr Saves saves = Saves::Shapes;
  struct Attrs {
    Ints begin{};
    Ints size{};
    void describe(auto& fields) {
      fields.host_input("begin", begin);
      fields.host_input("size", size);
    }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    const auto rank = static_cast<int>(attrs.begin.size());
    if (attrs.size.size() != attrs.begin.size() || (x.has_rank() && x.rank() != rank)) {
      return invalid_argument("begin {} and size {} need one entry for each axis of shape {}",
                              attrs.begin, attrs.size, x);
    }
    Shape result = attrs.size;
    for (int axis = 0; axis < rank; ++axis) {
      const std::int64_t begin = attrs.begin[axis];
      const bool known = x.has_rank() && x[axis] >= 0;
      if (begin < 0 || result[axis] < -1 ||
          (known && (begin > x[axis] || result[axis] > x[axis] - begin))) {
        return invalid_argument("begin {} and size {} leave shape {} along axis {}", attrs.begin,
                                attrs.size, x, axis);
      }
      if (known && result[axis] == -1) result[axis] = x[axis] - begin;
    }
    return result;
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    Ints before_and_after;
    for (int axis = 0; axis < op.shape().rank(); ++axis) {
      before_and_after.push_back(attrs.begin[axis]);
      before_and_after.push_back(op.shape()[axis] - attrs.begin[axis] - op.output_shape()[axis]);
    }
    return pad(op.take_dy(), before_and_after);
  }
};

struct Pad {
  static constexpr std::string_view name = "Pad";
  static constexpr std::string_view arguments = "input:T paddings:Tpaddings";
  static constexpr Saves saves = Saves::Shapes;
  struct Attrs {
    /// Before and after the first axis, then the second, and so on.
    Ints paddings{};
    void describe(auto& fields) { fields.host_input("paddings", paddings); }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    const auto rank = static_cast<int>(attrs.paddings.size() / 2);
    if (attrs.paddings.size() % 2 != 0 || (x.has_rank() && x.rank() != rank) ||
        !Shape(attrs.paddings).is_known()) {
      return invalid_argument("each axis of shape {} needs two paddings of 0 or more, got {}", x,
                              attrs.paddings);
    }
    Shape result = TFE_TRY(detail::with_rank(x, rank, "the input"));
    for (int side = 0; side < 2 * rank; ++side) {
      result[side / 2] = TFE_TRY(detail::add_sizes(result[side / 2], attrs.paddings[side]));
    }
    return result;
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    Ints begin;
    for (int axis = 0; axis < op.shape().rank(); ++axis) begin.push_back(attrs.paddings[2 * axis]);
    return slice(op.take_dy(), begin, op.shape());
  }
};

struct ConcatV2 {
  static constexpr std::string_view name = "ConcatV2";
  static constexpr std::string_view arguments = "values:N*T axis:Tidx";
  static constexpr Saves saves = Saves::Shapes;
  using Attrs = ConcatOptions;

  static Result<Shape> shape(const Attrs& attrs, std::span<const Shape> parts) {
    if (parts.empty()) return invalid_argument("there must be at least one tensor to join");
    for (const Shape& part : parts) {
      if (!part.has_rank()) return Shape::unknown_rank();
    }
    const int axis = TFE_TRY(detail::checked_axis(attrs.axis, parts[0]));
    Shape result = parts[0];
    std::int64_t total = 0;
    result[axis] = Shape::unknown;
    for (const Shape& part : parts) {
      if (!detail::may_equal(part, result)) {
        return invalid_argument("shapes may differ only along axis {}, got {} and {}", axis,
                                parts[0], part);
      }
      total = TFE_TRY(detail::add_sizes(total, part[axis]));
    }
    result[axis] = total;
    return result;
  }

  template <class Tensor>
  static Result<std::vector<Tensor>> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    const int axis = detail::from_front(attrs.axis, op.output_shape().rank());
    std::vector<Tensor> gradients(static_cast<std::size_t>(op.num_inputs()));
    std::int64_t begin = 0;
    for (int part = 0; part < op.num_inputs(); ++part) {
      const std::int64_t size = op.input_shape(part)[axis];
      if (op.wants(part)) {
        gradients[static_cast<std::size_t>(part)] =
            TFE_TRY(detail::slice_along(op.dy(), axis, begin, size));
      }
      begin += size;
    }
    return gradients;
  }
};

}  // namespace ops

namespace detail {
struct SliceOps : TypeList<ops::Slice, ops::Pad, ops::ConcatV2> {
  static PrecompiledTable precompiled();
};
template <MemberOf<SliceOps> Def>
struct OpFamily<Def> : std::type_identity<SliceOps> {};
}  // namespace detail

/// The box of `size` elements from `begin`. A size of -1 runs to the end, and axes past the ends of
/// the lists are taken whole. A box that is contiguous, such as a run of rows, shares the buffer.
template <TensorLike X>
Result<detail::HandleOf<X>> slice(X&& x, Ints begin, Ints size,
                                  Location caller = Location::current()) {
  auto tensor = TFE_TRY(detail::handle_of(std::forward<X>(x), ops::Slice::name, caller));
  const int rank = TFE_TRY(detail::ranked_shape(tensor)).rank();
  while (begin.size() == size.size() && std::cmp_less(begin.size(), rank)) {
    begin.push_back(0);
    size.push_back(-1);
  }
  return detail::invoke<ops::Slice>({std::move(begin), std::move(size)}, {caller}, tensor);
}

/// Surrounds `x` with zeros: `paddings` gives how many before and after the first axis, then the
/// second, and so on.
template <TensorLike X>
auto pad(X&& x, const Ints& paddings, Location caller = Location::current()) {
  return detail::invoke<ops::Pad>({paddings}, {caller}, std::forward<X>(x));
}

/// Joins a range of tensors along one axis. Their other sizes must agree.
template <detail::TensorRange Range>
auto concat(const Range& tensors, const ConcatOptions& options = {},
            Location caller = Location::current()) {
  return detail::invoke_on_list<ops::ConcatV2>(options, {caller}, tensors);
}

/// The same for a braced list: `concat({a, b}, {.axis = 1})`.
template <TensorLike X>
auto concat(std::initializer_list<X> tensors, const ConcatOptions& options = {},
            Location caller = Location::current()) {
  return detail::invoke_on_list<ops::ConcatV2>(options, {caller}, tensors);
}

/// The same for a list that mixes handles and `Result`s: `concat<float>({a, b * 2})`.
template <Element T, DeviceType Device = Cpu>
auto concat(std::initializer_list<std::type_identity_t<Result<TensorHandle<T, Device>>>> tensors,
            const ConcatOptions& options = {}, Location caller = Location::current()) {
  return detail::invoke_on_list<ops::ConcatV2>(options, {caller}, tensors);
}

template <class Tensor>
Result<Tensor> detail::slice_along(const Result<Tensor>& x, int axis, std::int64_t begin,
                                   std::int64_t size) {
  Ints begins;
  Ints sizes;
  for (int before = 0; before <= axis; ++before) {
    begins.push_back(before == axis ? begin : 0);
    sizes.push_back(before == axis ? size : -1);
  }
  return tfe::slice(x, std::move(begins), std::move(sizes));
}

}  // namespace tfe
