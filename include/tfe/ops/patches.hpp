#pragma once

// Copying each window of an image into a pixel's channels.

#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/ops/tile.hpp"
#include "tfe/ops/window_attrs.hpp"

namespace tfe {

/// The options of `extract_patches`.
struct PatchOptions {
  HeightWidth strides = 1;  ///< How far the window moves at a time.
  /// `Valid` or `Same`.
  Padding padding = Padding::Valid;
  HeightWidth dilations = 1;  ///< How far apart a patch's pixels are.
};

namespace ops {

struct ExtractImagePatches {
  static constexpr std::string_view name = "ExtractImagePatches";
  static constexpr std::string_view arguments = "images:T";
  static constexpr Saves saves = Saves::Shapes;
  /// The lists have an entry for each axis of NHWC images.
  struct Attrs {
    Ints ksizes{};
    Ints strides = {1, 1, 1, 1};
    Ints rates = {1, 1, 1, 1};
    Padding padding = Padding::Valid;
    void describe(auto& fields) {
      fields.required("ksizes", ksizes);
      fields.required("strides", strides);
      fields.required("rates", rates);
      fields.choice("padding", padding, {"VALID", "SAME"}, true);
    }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& images);

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op);
};

}  // namespace ops

namespace detail {

inline Result<WindowGeometry> patch_geometry(const ops::ExtractImagePatches::Attrs& attrs,
                                             const Shape& images) {
  TFE_TRY(check_per_axis(attrs.ksizes, "the window", DataFormat::NHWC));
  if (attrs.padding == Padding::Explicit) {
    return invalid_argument("patches take Padding::Valid or Same, got Explicit: use pad first");
  }
  return window_geometry({attrs.strides, attrs.rates, attrs.padding, {}, DataFormat::NHWC}, images,
                         {attrs.ksizes[1], attrs.ksizes[2]});
}

/// The adjoint of `ExtractImagePatches`: adds each patch to the pixels that it came from.
struct FoldPatches {
  static constexpr std::string_view name = "FoldPatches";
  static constexpr DTypeSet dtypes = dtypes::inexact;
  static constexpr Saves saves = Saves::Shapes;
  struct Attrs {
    ops::ExtractImagePatches::Attrs extract{};
    Shape images{};
    void describe_own(auto& fields) {
      extract.describe(fields);
      fields.attribute("images", images);
    }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& patches) {
    TFE_TRY(check_matches(patches, ops::ExtractImagePatches::shape(attrs.extract, attrs.images),
                          "the patches"));
    return attrs.images;
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return detail::invoke<ops::ExtractImagePatches>(attrs.extract, {}, op.dy());
  }
};

struct PatchOps : TypeList<ops::ExtractImagePatches, FoldPatches> {
  static PrecompiledTable precompiled();
};
template <MemberOf<PatchOps> Def>
struct OpFamily<Def> : std::type_identity<PatchOps> {};

}  // namespace detail

inline Result<Shape> ops::ExtractImagePatches::shape(const Attrs& attrs, const Shape& images) {
  const detail::WindowGeometry window = TFE_TRY(detail::patch_geometry(attrs, images));
  const std::int64_t channels =
      TFE_TRY(detail::multiply_sizes(window.rows.window * window.columns.window, window.channels));
  return detail::output_shape(window, channels, DataFormat::NHWC);
}

template <class Tensor>
Result<Tensor> ops::ExtractImagePatches::gradient(const Attrs& attrs, Backward<Tensor>& op) {
  return detail::invoke<detail::FoldPatches>({attrs, op.shape()}, {}, op.dy());
}

/// Turns each window of NHWC images into one pixel with all its channels, ordered by row, then
/// column, then channel. Padding gives zeros.
template <TensorLike X>
auto extract_patches(X&& images, HeightWidth window, const PatchOptions& options = {},
                     Location caller = Location::current()) {
  constexpr DataFormat format = DataFormat::NHWC;
  return detail::invoke<ops::ExtractImagePatches>(
      {detail::per_axis(window, format), detail::per_axis(options.strides, format),
       detail::per_axis(options.dilations, format), options.padding},
      {caller}, std::forward<X>(images));
}

}  // namespace tfe
