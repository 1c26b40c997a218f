#pragma once

// Cutting boxes out of images at a common size.

#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/ops/compare.hpp"
#include "tfe/ops/fill.hpp"
#include "tfe/ops/gather.hpp"
#include "tfe/ops/operators.hpp"
#include "tfe/ops/reshape.hpp"
#include "tfe/ops/resize.hpp"
#include "tfe/ops/slice.hpp"
#include "tfe/ops/squeeze.hpp"

namespace tfe {

/// How `crop_and_resize` reads between pixels.
enum class CropMethod : std::uint8_t { Bilinear, Nearest };

/// The options of `crop_and_resize`.
struct CropOptions {
  CropMethod method = CropMethod::Bilinear;  ///< How to read between pixels.
  /// What lies outside the image.
  float extrapolation_value = 0;
};

namespace detail {

struct CropAttrs {
  Ints size{};
  CropOptions options{};
  void describe(auto& fields) {
    fields.host_input("crop_size", size);
    fields.choice("method", options.method, {"bilinear", "nearest"});
    fields.attribute("extrapolation_value", options.extrapolation_value);
  }
};

/// Where the boxes' samples lie along one axis of the images. Each member broadcasts to
/// [boxes, height, width].
template <class Device>
struct CropSamples {
  using Floats = Result<TensorHandle<float, Device>>;

  /// `axis` is 0 for the height and 1 for the width, along which an image has `pixels`.
  CropSamples(const TensorHandle<float, Device>& boxes, const CropAttrs& attrs, int axis,
              std::int64_t pixels) {
    const std::int64_t count = attrs.size[axis];
    const Floats steps = count == 1 ? tfe::full({}, 0.5F, device_of(boxes))
                                    : tfe::range<float>(count, device_of(boxes)) / (count - 1);
    const Floats first = slice_along(Floats(boxes), 1, axis, 1);
    const Floats last = slice_along(Floats(boxes), 1, axis + 2, 1);
    // Scaling comes last, so that rounding never pushes the edge at 1 out of the image.
    const Floats unbounded = tfe::reshape((first + (last - first) * steps) * (pixels - 1),
                                          {-1, axis == 0 ? count : 1, axis == 0 ? 1 : count});
    inside =
        tfe::logical_and(tfe::greater_equal(unbounded, 0), tfe::less_equal(unbounded, pixels - 1));
    const Floats position = tfe::where(inside, unbounded, 0);
    below = tfe::cast<std::int64_t>(position);
    fraction = position - tfe::cast<float>(below);
  }

  [[nodiscard]] auto above() const {
    return below + tfe::cast<std::int64_t>(tfe::greater(fraction, 0));
  }

  [[nodiscard]] auto nearest() const {
    return below + tfe::cast<std::int64_t>(tfe::greater_equal(fraction, 0.5));
  }

  /// Interpolates between the values at `below` and `above()`, which have channels too.
  [[nodiscard]] Floats between(const Floats& low, const Floats& high) const {
    return low + (high - low) * tfe::expand_dims(fraction, -1);
  }

  Result<TensorHandle<bool, Device>> inside;
  Result<TensorHandle<std::int64_t, Device>> below;
  Floats fraction;
};

template <class Device>
Result<TensorHandle<float, Device>> sample_boxes(const CropAttrs& attrs,
                                                 const TensorHandle<float, Device>& images,
                                                 const TensorHandle<float, Device>& boxes,
                                                 const AnyTensor& box_images) {
  using Positions = Result<TensorHandle<std::int64_t, Device>>;
  // Floats count pixels exactly only this far.
  constexpr std::int64_t longest_side = 1 << 24;
  const Shape shape = TFE_TRY(full_shape(images));
  TFE_TRY(with_sides(shape, attrs.size, longest_side));
  const std::int64_t count = TFE_TRY(with_rank(box_images.shape(), 1, "the image indices"))[0];
  if (!may_equal(boxes.shape(), {count, 4})) {
    return invalid_argument(
        "boxes need 4 coordinates and an image index each, got shapes {} and {}", boxes.shape(),
        box_images.shape());
  }
  // Gathering checks the indices while they still count images.
  const Positions image = tfe::gather(tfe::range(shape[0], device_of(images)), box_images);
  const Positions first_row = tfe::reshape(image * shape[1], {-1, 1, 1});
  const auto pixels = tfe::reshape(images, {shape.num_elements(0, 3), shape[3]});
  const auto at = [&](const Positions& row, const Positions& column) {
    return tfe::gather(pixels, (first_row + row) * shape[2] + column);
  };
  const CropSamples<Device> rows(boxes, attrs, 0, shape[1]);
  const CropSamples<Device> columns(boxes, attrs, 1, shape[2]);
  const auto along = [&](const Positions& row) {
    return columns.between(at(row, columns.below), at(row, columns.above()));
  };
  return tfe::where(tfe::expand_dims(tfe::logical_and(rows.inside, columns.inside), -1),
                    attrs.options.method == CropMethod::Nearest
                        ? at(rows.nearest(), columns.nearest())
                        : rows.between(along(rows.below), along(rows.above())),
                    attrs.options.extrapolation_value);
}

}  // namespace detail

namespace ops {

struct CropAndResize {
  static constexpr std::string_view name = "CropAndResize";
  static constexpr std::string_view arguments =
      "image:T boxes:float32 box_ind:int32 crop_size:int32";
  static constexpr bool composite = true;
  static constexpr DTypeSet dtypes = dtypes::real;
  using Attrs = detail::CropAttrs;
  using Inputs = Args<arg::Same, float, arg::Index>;
  using Outputs = Args<float>;

  template <class Tensor, class Floats>
  static Result<Floats> compose(const Attrs& attrs, const Tensor& images, const Floats& boxes,
                                const AnyTensor& box_images) {
    return detail::sample_boxes(attrs, TFE_TRY(tfe::cast<float>(images)), boxes, box_images);
  }
};

}  // namespace ops

namespace detail {
struct CropOps : TypeList<ops::CropAndResize> {
  static PrecompiledTable precompiled();
};
template <MemberOf<CropOps> Def>
struct OpFamily<Def> : std::type_identity<CropOps> {};
}  // namespace detail

/// For each box, a float image of `size` sampled evenly from corner to corner of it, out of the
/// NHWC image that `box_images` names; an index out of range is an error. A row of `boxes` holds
/// floats y1, x1, y2, x2, where 0 and 1 are the centres of the first and last pixels. Corners in
/// the other order flip the crop. Gradients reach the images and, unless the method is `Nearest`,
/// the boxes.
template <TensorLike X, TensorLike Boxes, IndexLike Indices>
auto crop_and_resize(X&& images, Boxes&& boxes, Indices&& box_images, HeightWidth size,
                     const CropOptions& options = {}, Location caller = Location::current()) {
  return detail::invoke<ops::CropAndResize>({{size.height, size.width}, options}, {caller},
                                            std::forward<X>(images), std::forward<Boxes>(boxes),
                                            std::forward<Indices>(box_images));
}

}  // namespace tfe
