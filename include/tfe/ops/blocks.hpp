#pragma once

// Moving blocks of an image's positions into its batch or its channels, and back.

#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/ops/borders.hpp"
#include "tfe/ops/window_attrs.hpp"

namespace tfe {

/// The options of `space_to_depth` and `depth_to_space`.
struct DepthBlockOptions {
  DataFormat data_format = DataFormat::NHWC;  ///< Where the channels are.
};

namespace detail {

/// Cuts axes into `factors`, permutes those, and merges them into the shape `merged`.
struct Regrouping {
  Shape factors;
  Ints perm;
  Shape merged;

  /// Undoes this, back to the shape `original`.
  [[nodiscard]] Regrouping inverse(const Shape& original) const {
    Regrouping back = {{}, perm, original};
    for (int axis = 0; axis < factors.rank(); ++axis) {
      back.factors.push_back(factors[perm[axis]]);
      back.perm[perm[axis]] = axis;
    }
    return back;
  }

  template <class Tensor>
  Result<Tensor> apply(const Result<Tensor>& x) const {
    return tfe::reshape(tfe::transpose(tfe::reshape(x, factors), perm), merged);
  }
};

/// How many blocks of `block` entries make up an axis.
inline Result<std::int64_t> count_blocks(const Shape& x, int axis, std::int64_t block) {
  if (x[axis] % block == 0) return x[axis] / block;
  return invalid_argument("axis {} of shape {} must be a multiple of {}", axis, x, block);
}

struct BatchBlockAttrs {
  Ints block_shape{};
  /// The paddings or crops before and after the first block axis, then the second, and so on.
  Ints margins{};

  /// The margins for every axis of `x`, if it is a batch that the blocks suit.
  [[nodiscard]] Result<Shape> all_margins(const Shape& x) const {
    const Shape block = block_shape;
    if (block.num_elements() <= 0 || block.rank() >= x.rank()) {
      return invalid_argument(
          "block sizes must be positive and follow the batch axis of {}, got {}", x, block);
    }
    if (margins.size() != 2 * block_shape.size() || !Shape(margins).is_known()) {
      return invalid_argument("each axis of block {} needs two margins of 0 or more, got {}", block,
                              margins);
    }
    Shape all = joined({0, 0}, margins);
    while (all.rank() < 2 * x.rank()) all.push_back(0);
    return all;
  }

  [[nodiscard]] Result<Regrouping> to_batch(const Shape& space) const {
    const auto axes = static_cast<int>(block_shape.size());
    const std::int64_t batch = TFE_TRY(multiply_sizes(space[0], Shape(block_shape).num_elements()));
    Regrouping plan = {{space[0]}, {}, {batch}};
    for (int axis = 1; axis <= axes; ++axis) {
      const std::int64_t blocks = TFE_TRY(count_blocks(space, axis, block_shape[axis - 1]));
      plan.factors = joined(plan.factors, {blocks, block_shape[axis - 1]});
      plan.perm.push_back(2 * axis);
      plan.merged.push_back(blocks);
    }
    plan.factors.push_back(space.num_elements(axes + 1, space.rank()));
    plan.perm.push_back(0);
    for (int axis = 0; axis <= axes; ++axis) plan.perm.push_back(2 * axis + 1);
    plan.merged = joined(plan.merged, axes_of(space, axes + 1, space.rank()));
    return plan;
  }

  [[nodiscard]] Result<Regrouping> to_space(const Shape& batch) const {
    Shape space = batch;
    space[0] = TFE_TRY(count_blocks(batch, 0, Shape(block_shape).num_elements()));
    for (int axis = 1; std::cmp_less_equal(axis, block_shape.size()); ++axis) {
      space[axis] = TFE_TRY(multiply_sizes(batch[axis], block_shape[axis - 1]));
    }
    TFE_TRY(check_requested(space));
    return TFE_TRY(to_batch(space)).inverse(space);
  }
};

/// The corner and the size of what is left of `whole` inside `margins`.
inline Status crop(const Shape& whole, const Shape& margins, Ints& begin, Ints& size) {
  for (int axis = 0; axis < whole.rank(); ++axis) {
    if (margins[2 * axis + 1] > whole[axis] - margins[2 * axis]) {
      return invalid_argument("crops {} and {} exceed axis {} of shape {}", margins[2 * axis],
                              margins[2 * axis + 1], axis, whole);
    }
    begin.push_back(margins[2 * axis]);
    size.push_back(whole[axis] - margins[2 * axis] - margins[2 * axis + 1]);
  }
  return {};
}

struct DepthBlockAttrs {
  std::int64_t block_size = 2;
  DataFormat data_format = DataFormat::NHWC;
  void describe(auto& fields) {
    fields.required("block_size", block_size);
    fields.choice("data_format", data_format, {"NHWC", "NCHW"});
  }

  [[nodiscard]] Result<Regrouping> to_depth(const Shape& space) const {
    const std::int64_t area = TFE_TRY(block_area(space));
    const std::int64_t rows = TFE_TRY(count_blocks(space, height_axis(), block_size));
    const std::int64_t columns = TFE_TRY(count_blocks(space, height_axis() + 1, block_size));
    const std::int64_t channels = space[channel_axis()];
    const std::int64_t depth = TFE_TRY(multiply_sizes(channels, area));
    if (data_format == DataFormat::NHWC) {
      return Regrouping{{space[0], rows, block_size, columns, block_size, channels},
                        {0, 1, 3, 2, 4, 5},
                        {space[0], rows, columns, depth}};
    }
    return Regrouping{{space[0], channels, rows, block_size, columns, block_size},
                      {0, 3, 5, 1, 2, 4},
                      {space[0], depth, rows, columns}};
  }

  [[nodiscard]] Result<Regrouping> to_space(const Shape& deep) const {
    const std::int64_t area = TFE_TRY(block_area(deep));
    Shape space = deep;
    space[channel_axis()] = TFE_TRY(count_blocks(deep, channel_axis(), area));
    for (const int axis : {height_axis(), height_axis() + 1}) {
      space[axis] = TFE_TRY(multiply_sizes(deep[axis], block_size));
    }
    return TFE_TRY(to_depth(space)).inverse(space);
  }

 private:
  [[nodiscard]] int height_axis() const { return data_format == DataFormat::NHWC ? 1 : 2; }
  [[nodiscard]] int channel_axis() const { return data_format == DataFormat::NHWC ? 3 : 1; }

  [[nodiscard]] Result<std::int64_t> block_area(const Shape& images) const {
    TFE_TRY(with_rank(images, 4, "the images"));
    if (block_size < 2)
      return invalid_argument("block_size must be at least 2, got {}", block_size);
    return multiply_sizes(block_size, block_size);
  }
};

}  // namespace detail

namespace ops {

struct SpaceToBatchND : detail::Rearranges {
  static constexpr std::string_view name = "SpaceToBatchND";
  static constexpr std::string_view arguments =
      "input:T block_shape:Tblock_shape paddings:Tpaddings";
  struct Attrs : detail::BatchBlockAttrs {
    void describe(auto& fields) {
      fields.host_input("block_shape", block_shape);
      fields.host_input("paddings", margins);
    }
  };

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const Tensor& x) {
    const Shape paddings = TFE_TRY(attrs.all_margins(TFE_TRY(detail::full_shape(x))));
    const Result<Tensor> padded = tfe::pad(x, paddings);
    return TFE_TRY(attrs.to_batch(TFE_TRY(detail::full_shape(TFE_TRY(padded))))).apply(padded);
  }
};

struct BatchToSpaceND : detail::Rearranges {
  static constexpr std::string_view name = "BatchToSpaceND";
  static constexpr std::string_view arguments = "input:T block_shape:Tblock_shape crops:Tcrops";
  struct Attrs : detail::BatchBlockAttrs {
    void describe(auto& fields) {
      fields.host_input("block_shape", block_shape);
      fields.host_input("crops", margins);
    }
  };

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const Tensor& x) {
    const Shape batch = TFE_TRY(detail::full_shape(x));
    const Shape crops = TFE_TRY(attrs.all_margins(batch));
    const detail::Regrouping plan = TFE_TRY(attrs.to_space(batch));
    Slice::Attrs kept;
    TFE_TRY(detail::crop(plan.merged, crops, kept.begin, kept.size));
    return detail::invoke<Slice>(kept, {}, plan.apply<Tensor>(x));
  }
};

struct SpaceToDepth : detail::Rearranges {
  static constexpr std::string_view name = "SpaceToDepth";
  static constexpr std::string_view arguments = "input:T";
  using Attrs = detail::DepthBlockAttrs;

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const Tensor& x) {
    return TFE_TRY(attrs.to_depth(TFE_TRY(detail::full_shape(x)))).apply(Result<Tensor>(x));
  }
};

struct DepthToSpace : detail::Rearranges {
  static constexpr std::string_view name = "DepthToSpace";
  static constexpr std::string_view arguments = "input:T";
  using Attrs = detail::DepthBlockAttrs;

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const Tensor& x) {
    return TFE_TRY(attrs.to_space(TFE_TRY(detail::full_shape(x)))).apply(Result<Tensor>(x));
  }
};

}  // namespace ops

namespace detail {
struct BlockOps
    : TypeList<ops::SpaceToBatchND, ops::BatchToSpaceND, ops::SpaceToDepth, ops::DepthToSpace> {
  static PrecompiledTable precompiled();
};
template <MemberOf<BlockOps> Def>
struct OpFamily<Def> : std::type_identity<BlockOps> {};
}  // namespace detail

/// Pads the axes after the first with zeros, as `pad` does, and cuts them into blocks. Each
/// position within a block then makes a batch of its own, and these are joined along the first
/// axis.
template <TensorLike X>
auto space_to_batch(X&& x, const Ints& block_shape, const Ints& paddings,
                    Location caller = Location::current()) {
  return detail::invoke<ops::SpaceToBatchND>({{block_shape, paddings}}, {caller},
                                             std::forward<X>(x));
}

/// The inverse of `space_to_batch`, whose paddings `crops` removes.
template <TensorLike X>
auto batch_to_space(X&& x, const Ints& block_shape, const Ints& crops,
                    Location caller = Location::current()) {
  return detail::invoke<ops::BatchToSpaceND>({{block_shape, crops}}, {caller}, std::forward<X>(x));
}

/// Turns each square of `block_size` pixels a side into one pixel with all their channels, ordered
/// by row, then column, then channel.
template <TensorLike X>
auto space_to_depth(X&& images, std::int64_t block_size, const DepthBlockOptions& options = {},
                    Location caller = Location::current()) {
  return detail::invoke<ops::SpaceToDepth>({block_size, options.data_format}, {caller},
                                           std::forward<X>(images));
}

/// The inverse of `space_to_depth`.
template <TensorLike X>
auto depth_to_space(X&& images, std::int64_t block_size, const DepthBlockOptions& options = {},
                    Location caller = Location::current()) {
  return detail::invoke<ops::DepthToSpace>({block_size, options.data_format}, {caller},
                                           std::forward<X>(images));
}

}  // namespace tfe
