#pragma once

// Resizing NHWC images. Shrinking samples the image, and doesn't smooth it first.

#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/ops/cast.hpp"
#include "tfe/ops/window_attrs.hpp"

namespace tfe {

/// How the pixels of a resized image lie over those of the original.
enum class PixelGrid : std::uint8_t {
  HalfPixelCenters,  ///< The images' outer edges coincide, as in `tf.image.resize`.
  AlignCorners,      ///< The centres of the corner pixels coincide.
  TopLeft,           ///< The centres of the first pixels coincide: the raw ops' default.
};

/// The options of `resize_bilinear`, `resize_bicubic` and `resize_nearest`.
struct ResizeOptions {
  PixelGrid grid = PixelGrid::HalfPixelCenters;  ///< How the two images' pixels line up.
};

namespace detail {

enum class ResizeFilter : std::uint8_t { Nearest, Linear, Cubic };

struct GridAttrs {
  bool align_corners = false;
  bool half_pixel_centers = false;
  void describe(auto& fields) {
    fields.attribute("align_corners", align_corners);
    fields.attribute("half_pixel_centers", half_pixel_centers);
  }
};

struct ResizeAttrs {
  /// The result's height and width.
  Ints size{};
  GridAttrs grid{};
  void describe(auto& fields) {
    fields.host_input("size", size);
    grid.describe(fields);
  }

  static ResizeAttrs of(HeightWidth sides, const ResizeOptions& options) {
    return {{sides.height, sides.width},
            {options.grid == PixelGrid::AlignCorners, options.grid == PixelGrid::HalfPixelCenters}};
  }

  /// The same grid, with the height and width of `images`.
  [[nodiscard]] ResizeAttrs back_to(const Shape& images) const {
    return {{images[1], images[2]}, grid};
  }
};

/// `images` with the height and width in `size`. No side, old or new, may exceed `longest`.
inline Result<Shape> with_sides(const Shape& images, const Ints& size, std::int64_t longest) {
  Shape result = TFE_TRY(with_rank(images, 4, "the images"));
  const auto in_range = [=](std::int64_t side) { return side >= 1 && side <= longest; };
  if (size.size() != 2 || !in_range(size[0]) || !in_range(size[1])) {
    return invalid_argument("the size must be a height and a width from 1 to {}, got {}", longest,
                            size);
  }
  for (const int axis : {1, 2}) {
    if (result[axis] != Shape::unknown && !in_range(result[axis])) {
      return invalid_argument("the images' height and width must be from 1 to {}, got shape {}",
                              longest, images);
    }
    result[axis] = size[axis - 1];
  }
  return result;
}

inline Result<Shape> resized_shape(const ResizeAttrs& attrs, const Shape& images) {
  if (attrs.grid.align_corners && attrs.grid.half_pixel_centers) {
    return invalid_argument("align_corners and half_pixel_centers can't both be set");
  }
  return with_sides(images, attrs.size, std::numeric_limits<std::int32_t>::max());
}

/// Resizing as a linear map, or the adjoint of resizing from `size` to the input's size.
struct Resample {
  static constexpr std::string_view name = "Resample";
  static constexpr DTypeSet dtypes = {DType::Float32, DType::Float64};
  static constexpr Saves saves = Saves::Shapes;
  struct Attrs {
    ResizeAttrs resize;
    ResizeFilter filter = ResizeFilter::Linear;
    bool adjoint = false;
    void describe_own(auto& fields) {
      resize.describe(fields);
      fields.choice("filter", filter, {"nearest", "linear", "cubic"});
      fields.attribute("adjoint", adjoint);
    }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& images) {
    return resized_shape(attrs.resize, images);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return invoke<Resample>({attrs.resize.back_to(op.shape()), attrs.filter, !attrs.adjoint}, {},
                            op.take_dy());
  }
};

template <ResizeFilter Filter>
struct Interpolates {
  static constexpr std::string_view arguments = "images:T size:int32";
  static constexpr bool composite = true;
  static constexpr DTypeSet dtypes = dtypes::real;
  using Attrs = ResizeAttrs;
  using Inputs = Args<arg::Same>;
  using Outputs = Args<float>;

  template <class Tensor>
  static Result<TensorHandle<float, DeviceOf<Tensor>>> compose(const Attrs& attrs,
                                                               const Tensor& images) {
    return invoke<Resample>({attrs, Filter}, {}, tfe::cast<float>(images));
  }
};

}  // namespace detail

namespace ops {

struct ResizeBilinear : detail::Interpolates<detail::ResizeFilter::Linear> {
  static constexpr std::string_view name = "ResizeBilinear";
};

struct ResizeBicubic : detail::Interpolates<detail::ResizeFilter::Cubic> {
  static constexpr std::string_view name = "ResizeBicubic";
};

struct ResizeBilinearGrad {
  static constexpr std::string_view name = "ResizeBilinearGrad";
  static constexpr std::string_view arguments = "grads:float32 original_image:T";
  static constexpr bool composite = true;
  static constexpr DTypeSet dtypes = dtypes::floating;
  using Attrs = detail::GridAttrs;
  using Inputs = Args<float, arg::Same>;
  using Outputs = Args<arg::Same>;

  template <class Tensor, class Floats>
  static Result<Tensor> compose(const Attrs& attrs, const Floats& dy, const Tensor& images) {
    const Shape original =
        TFE_TRY(detail::with_rank(TFE_TRY(detail::full_shape(images)), 4, "the original images"));
    const Shape expected = {original[0], Shape::unknown, Shape::unknown, original[3]};
    TFE_TRY(detail::check_matches(dy.shape(), expected, "grads"));
    return tfe::cast<typename Tensor::value_type>(detail::invoke<detail::Resample>(
        {{{original[1], original[2]}, attrs}, detail::ResizeFilter::Linear, true}, {}, dy));
  }
};

struct ResizeNearestNeighborGrad {
  static constexpr std::string_view name = "ResizeNearestNeighborGrad";
  static constexpr std::string_view arguments = "grads:T size:int32";
  static constexpr bool composite = true;
  static constexpr DTypeSet dtypes =
      dtypes::floating | DTypeSet{DType::Int8, DType::Int32, DType::UInt8};
  using Attrs = detail::ResizeAttrs;
  using Inputs = Args<arg::Same>;
  using Outputs = Args<arg::Same>;

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const Tensor& dy) {
    using T = typename Tensor::value_type;
    // Integers add up exactly as doubles, and by way of int64 they wrap as their own sums would.
    using Wide = std::conditional_t<detail::is_integer<T>, double, detail::Computed<T>>;
    using Total = std::conditional_t<detail::is_integer<T>, std::int64_t, T>;
    return tfe::cast<T>(tfe::cast<Total>(detail::invoke<detail::Resample>(
        {attrs, detail::ResizeFilter::Nearest, true}, {}, tfe::cast<Wide>(dy))));
  }
};

struct ResizeNearestNeighbor {
  static constexpr std::string_view name = "ResizeNearestNeighbor";
  static constexpr std::string_view arguments = "images:T size:int32";
  static constexpr DTypeSet dtypes = dtypes::real;
  static constexpr Saves saves = Saves::Shapes;
  using Attrs = detail::ResizeAttrs;

  static Result<Shape> shape(const Attrs& attrs, const Shape& images) {
    return detail::resized_shape(attrs, images);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return detail::invoke<ResizeNearestNeighborGrad>(attrs.back_to(op.shape()), {}, op.take_dy());
  }
};

}  // namespace ops

namespace detail {
struct ResizeOps : TypeList<ops::ResizeBilinear, ops::ResizeBicubic, ops::ResizeBilinearGrad,
                            ops::ResizeNearestNeighbor, ops::ResizeNearestNeighborGrad, Resample> {
  static PrecompiledTable precompiled();
};
template <MemberOf<ResizeOps> Def>
struct OpFamily<Def> : std::type_identity<ResizeOps> {};
}  // namespace detail

/// NHWC images of any real dtype at another size, as floats, each from the 2 by 2 nearest pixels.
template <TensorLike X>
auto resize_bilinear(X&& images, HeightWidth size, const ResizeOptions& options = {},
                     Location caller = Location::current()) {
  return detail::invoke<ops::ResizeBilinear>(detail::ResizeAttrs::of(size, options), {caller},
                                             std::forward<X>(images));
}

/// The same from the 4 by 4 nearest, which can overshoot their range. As in TensorFlow, positions
/// are rounded to 1/1024 of a pixel, and the cubic's parameter is -0.5 for
/// `PixelGrid::HalfPixelCenters` and -0.75 otherwise.
template <TensorLike X>
auto resize_bicubic(X&& images, HeightWidth size, const ResizeOptions& options = {},
                    Location caller = Location::current()) {
  return detail::invoke<ops::ResizeBicubic>(detail::ResizeAttrs::of(size, options), {caller},
                                            std::forward<X>(images));
}

/// NHWC images at another size, in their own dtype, each pixel a copy of the nearest. For
/// `PixelGrid::TopLeft` it is the nearest that lies neither below nor to the right.
template <TensorLike X>
auto resize_nearest(X&& images, HeightWidth size, const ResizeOptions& options = {},
                    Location caller = Location::current()) {
  return detail::invoke<ops::ResizeNearestNeighbor>(detail::ResizeAttrs::of(size, options),
                                                    {caller}, std::forward<X>(images));
}

}  // namespace tfe
