#pragma once

// Cutting a tensor into a list of them, and stacking a list into one.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/ops/slice.hpp"
#include "tfe/ops/squeeze.hpp"

namespace tfe {

/// The options of `split` and `split_by_sizes`.
struct SplitOptions {
  /// The axis to cut.
  std::int64_t axis = 0;
};

/// The options of `stack` and `unstack`.
struct StackOptions {
  /// The axis of the stacked tensor that runs over the list.
  std::int64_t axis = 0;
  /// For tfe's own use: names the members for calls by name.
  void describe(auto& fields) { fields.attribute("axis", axis); }
};

namespace detail {

/// An empty tensor can be cut any number of times, and each part takes memory.
inline Status check_part_count(std::int64_t count, std::int64_t least) {
  constexpr std::int64_t most = 1 << 24;
  if (count >= least && count <= most) return {};
  return invalid_argument("the number of parts must be in [{}, {}], got {}", least, most, count);
}

template <class Tensor>
std::vector<Result<Tensor>> every_dy(const Backward<Tensor>& op) {
  std::vector<Result<Tensor>> all;
  all.reserve(static_cast<std::size_t>(op.num_outputs()));
  for (int output = 0; output < op.num_outputs(); ++output) all.push_back(op.dy(output));
  return all;
}

/// Base of the ops whose outputs are consecutive parts of their input along `attrs.axis`. Their
/// shape rules are templates so that a program which cuts nothing doesn't compile a vector of
/// shapes.
struct Cuts {
  static constexpr Saves saves = Saves::Shapes;
  using Inputs = Args<arg::Same>;
  using Outputs = Args<arg::List>;

  template <class Tensor>
  static Result<Tensor> gradient(const auto& attrs, Backward<Tensor>& op) {
    return tfe::concat(detail::every_dy(op), {attrs.axis});
  }
};

}  // namespace detail

namespace ops {

struct Split : detail::Cuts {
  static constexpr std::string_view name = "Split";
  static constexpr std::string_view arguments = "split_dim:int32 value:T";
  struct Attrs {
    std::int64_t axis = 0;
    std::int64_t num_split = 1;
    void describe(auto& fields) {
      fields.host_input("split_dim", axis);
      fields.required("num_split", num_split);
    }
  };

  template <class Shapes = std::vector<Shape>>
  static Result<Shapes> shape(const Attrs& attrs, const Shape& x) {
    TFE_TRY(detail::check_part_count(attrs.num_split, 1));
    Shape part = x;
    if (x.has_rank()) {
      std::int64_t& size = part[TFE_TRY(detail::checked_axis(attrs.axis, x))];
      if (size > 0 && size % attrs.num_split != 0) {
        return invalid_argument("axis {} of shape {} doesn't divide into {} equal parts",
                                attrs.axis, x, attrs.num_split);
      }
      if (size > 0) size /= attrs.num_split;
    }
    return Shapes(static_cast<std::size_t>(attrs.num_split), part);
  }
};

struct SplitV : detail::Cuts {
  static constexpr std::string_view name = "SplitV";
  static constexpr std::string_view arguments = "value:T size_splits:Tlen split_dim:int32";
  struct Attrs {
    Ints sizes{};
    std::int64_t axis = 0;
    std::int64_t num_split = 1;
    void describe(auto& fields) {
      fields.host_input("size_splits", sizes);
      fields.host_input("split_dim", axis);
      fields.required("num_split", num_split);
    }
  };

  template <class Shapes = std::vector<Shape>>
  static Result<Shapes> shape(const Attrs& attrs, const Shape& x) {
    TFE_TRY(detail::check_part_count(attrs.num_split, 1));
    if (std::cmp_not_equal(attrs.sizes.size(), attrs.num_split)) {
      return invalid_argument("num_split is {}, but the sizes are {}", attrs.num_split,
                              attrs.sizes);
    }
    Shapes parts(attrs.sizes.size(), x);
    if (!x.has_rank()) return parts;
    const int axis = TFE_TRY(detail::checked_axis(attrs.axis, x));
    std::int64_t given = 0;
    std::int64_t* inferred = nullptr;
    bool negative = false;
    for (std::size_t part = 0; part < parts.size(); ++part) {
      std::int64_t& size = parts[part][axis] = attrs.sizes[part];
      negative |= size < (inferred == nullptr ? -1 : 0);
      if (size < 0) inferred = &size;
      if (size > 0) given = TFE_TRY(detail::add_sizes(given, size));
    }
    if (negative || (x[axis] >= 0 && (inferred != nullptr ? given > x[axis] : given != x[axis]))) {
      return invalid_argument(
          "sizes {}, of which one may be -1, must add up to axis {} of shape {}", attrs.sizes,
          attrs.axis, x);
    }
    if (inferred != nullptr && x[axis] >= 0) *inferred = x[axis] - given;
    return parts;
  }
};

struct Pack {
  static constexpr std::string_view name = "Pack";
  static constexpr std::string_view arguments = "values:N*T";
  static constexpr Saves saves = Saves::Shapes;
  using Attrs = StackOptions;

  static Result<Shape> shape(const Attrs& attrs, std::span<const Shape> parts) {
    if (parts.empty()) return invalid_argument("there must be at least one tensor to stack");
    const Shape* fullest = parts.data();
    for (const Shape& part : parts) {
      if (!detail::may_equal(part, *fullest)) {
        return invalid_argument("shapes must be equal, got {} and {}", *fullest, part);
      }
      if (!fullest->has_rank() || part.is_known()) fullest = &part;
    }
    return detail::with_new_axis(*fullest, attrs.axis, std::ssize(parts));
  }

  template <class Tensor>
  static Result<std::vector<Tensor>> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return unstack(op.dy(), attrs);
  }
};

struct Unpack : detail::Cuts {
  static constexpr std::string_view name = "Unpack";
  static constexpr std::string_view arguments = "value:T";
  struct Attrs {
    std::int64_t num = 0;
    std::int64_t axis = 0;
    void describe(auto& fields) {
      fields.required("num", num);
      fields.attribute("axis", axis);
    }
  };

  template <class Shapes = std::vector<Shape>>
  static Result<Shapes> shape(const Attrs& attrs, const Shape& x) {
    Shape part = x;
    if (x.has_rank()) {
      const int axis = TFE_TRY(detail::checked_axis(attrs.axis, x));
      if (!detail::may_equal(x[axis], attrs.num)) {
        return invalid_argument("axis {} of shape {} must have size {}", attrs.axis, x, attrs.num);
      }
      part = detail::joined(detail::axes_of(x, 0, axis), detail::axes_of(x, axis + 1, x.rank()));
    }
    TFE_TRY(detail::check_part_count(attrs.num, 0));
    return Shapes(static_cast<std::size_t>(attrs.num), part);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return detail::invoke_on_list<Pack>({attrs.axis}, {}, detail::every_dy(op));
  }
};

}  // namespace ops

namespace detail {
struct SplitOps : TypeList<ops::Split, ops::SplitV, ops::Pack, ops::Unpack> {
  static PrecompiledTable precompiled();
};
template <MemberOf<SplitOps> Def>
struct OpFamily<Def> : std::type_identity<SplitOps> {};
}  // namespace detail

/// Cuts an axis into a vector of `count` equal parts. Contiguous parts share the buffer.
template <TensorLike X>
auto split(X&& x, std::int64_t count, const SplitOptions& options = {},
           Location caller = Location::current()) {
  return detail::invoke<ops::Split>({options.axis, count}, {caller}, std::forward<X>(x));
}

/// The same into parts of the given sizes. One may be -1, and takes what the others leave.
template <TensorLike X>
auto split_by_sizes(X&& x, const Ints& sizes, const SplitOptions& options = {},
                    Location caller = Location::current()) {
  return detail::invoke<ops::SplitV>({sizes, options.axis, std::ssize(sizes)}, {caller},
                                     std::forward<X>(x));
}

/// Joins a range of tensors of one shape along a new axis.
template <detail::TensorRange Range>
auto stack(const Range& tensors, const StackOptions& options = {},
           Location caller = Location::current()) {
  return detail::invoke_on_list<ops::Pack>(options, {caller}, tensors);
}

/// The same for a braced list: `stack({a, b}, {.axis = 1})`.
template <TensorLike X>
auto stack(std::initializer_list<X> tensors, const StackOptions& options = {},
           Location caller = Location::current()) {
  return tfe::stack(std::span<const X>(tensors), options, caller);
}

/// The same for a list that mixes handles and `Result`s: `stack<float>({a, b * 2})`.
template <Element T, DeviceType Device = Cpu>
auto stack(std::initializer_list<std::type_identity_t<Result<TensorHandle<T, Device>>>> tensors,
           const StackOptions& options = {}, Location caller = Location::current()) {
  return tfe::stack(std::span(tensors.begin(), tensors.size()), options, caller);
}

/// The entries along an axis, each without that axis: the inverse of `stack`.
template <TensorLike X>
Result<std::vector<detail::HandleOf<X>>> unstack(X&& x, const StackOptions& options = {},
                                                 Location caller = Location::current()) {
  const auto tensor = TFE_TRY(detail::handle_of(std::forward<X>(x), ops::Unpack::name, caller));
  Result<std::int64_t> count = tensor.dim(options.axis);
  if (!count || *count < 0) count = TFE_TRY(detail::resolve(tensor)).dim(options.axis);
  return detail::invoke<ops::Unpack>(
      {TFE_TRY(detail::attributed(count, ops::Unpack::name, caller)), options.axis}, {caller},
      tensor);
}

}  // namespace tfe
