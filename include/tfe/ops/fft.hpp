#pragma once

// Fourier transforms under NumPy's names, with its scaling: the inverse divides by the number of
// points. Every length takes O(n log n) time, and results keep the input's precision.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include "tfe/ops/complex.hpp"
#include "tfe/ops/fourier.hpp"
#include "tfe/ops/known_sizes.hpp"
#include "tfe/ops/reshape.hpp"

namespace tfe {

/// The options of the transforms along one axis.
struct FftOptions {
  /// The length of the signal. The end of the input is cut, or padded with zeros, to suit it.
  std::optional<std::int64_t> length{};
  std::int64_t axis = -1;  ///< The one to transform.
};

/// The options of the transforms along several axes.
struct FftNOptions {
  /// As `FftOptions::length`, for each of the last axes; or none.
  Ints lengths{};
};

namespace detail {

/// The lengths of a transform over the last `axes` of `x`: those `given`, or else what `x` implies.
inline Result<Ints> transform_lengths(Fourier kind, int axes, const Shape& x, const Ints& given) {
  TFE_TRY(check_transform_axes(axes, x));
  Ints lengths = given;
  if (given.empty()) {
    lengths = axes_of(x, x.rank() - axes, x.rank());
    std::int64_t& last = lengths.back();
    if (kind == Fourier::ToReal)
      last = 2 * std::clamp<std::int64_t>(last - 1, 0, longest_transform);
  }
  TFE_TRY(check_transform_lengths(axes, lengths));
  return lengths;
}

template <class Def, class X>
using TransformResult = Result<TensorHandle<
    std::conditional_t<Def::kind == Fourier::ToReal, RealOf<ElementOf<X>>, ComplexOf<ElementOf<X>>>,
    DeviceOf<X>>>;

template <class Def, class X>
TransformResult<Def, X> transform_last_axes(const X& x, const Ints& given, Location caller) {
  const auto input = TFE_TRY(handle_of(x, Def::name, caller));
  Ints last_axes;
  for (int axis = -Def::axes; axis < 0; ++axis) last_axes.push_back(axis);
  const Shape shape = TFE_TRY(shape_known_along(input, last_axes));
  const Result<Ints> lengths = transform_lengths(Def::kind, Def::axes, shape, given);
  if (!lengths) return attribute(lengths.error(), Def::name, caller);

  const Ints read = Def::kind == Fourier::ToReal ? half_spectrum(*lengths) : *lengths;
  const auto fitted = cut_or_pad<HandleOf<X>>(input, shape, with_last_sizes(shape, read), caller);
  typename Def::Attrs attrs;
  if constexpr (requires { attrs.fft_length; }) attrs.fft_length = *lengths;
  if constexpr (Def::kind == Fourier::FromReal || is_complex<ElementOf<X>>) {
    return detail::invoke<Def>(attrs, {caller}, fitted);
  } else {
    return detail::invoke<Def>(attrs, {caller}, tfe::make_complex(fitted, 0, caller));
  }
}

template <class Def, class X>
TransformResult<Def, X> transform_one_axis(const X& x, const FftOptions& options, Location caller) {
  const Ints lengths = options.length ? Ints{*options.length} : Ints();
  if (options.axis == -1) return transform_last_axes<Def>(x, lengths, caller);
  const auto input = TFE_TRY(handle_of(x, Def::name, caller));
  const Shape shape = TFE_TRY(ranked_shape(input));
  const int axis = TFE_TRY(attributed(checked_axis(options.axis, shape), Def::name, caller));
  const Ints swap = swap_with_last(axis, shape.rank());
  return tfe::transpose(
      transform_last_axes<Def>(tfe::transpose(input, swap, caller), lengths, caller), swap, caller);
}

template <class One, class Two, class Three, class X>
TransformResult<Three, X> transform_axes(const X& x, const Ints& lengths, Location caller) {
  const auto input = TFE_TRY(handle_of(x, Three::name, caller));
  const Shape shape = TFE_TRY(ranked_shape(input));
  const std::size_t axes = lengths.empty() ? shape.sizes().size() : lengths.size();
  if (axes <= 1) return transform_last_axes<One>(input, lengths, caller);
  if (axes == 2) return transform_last_axes<Two>(input, lengths, caller);
  if (axes == 3) return transform_last_axes<Three>(input, lengths, caller);
  const Status too_many = invalid_argument(
      "a transform spans at most 3 axes, got shape {} and lengths {}", shape, lengths);
  return attribute(too_many.error(), Three::name, caller);
}

}  // namespace detail

/// The discrete Fourier transform along one axis. A float or double input is taken as complex.
template <TensorLike X>
auto fft(const X& x, const FftOptions& options = {}, Location caller = Location::current()) {
  return detail::transform_one_axis<ops::FFT>(x, options, caller);
}

/// `fft` over the last two axes.
template <TensorLike X>
auto fft2(const X& x, const FftNOptions& options = {}, Location caller = Location::current()) {
  return detail::transform_last_axes<ops::FFT2D>(x, options.lengths, caller);
}

/// `fft` over as many last axes as there are lengths, or else over all; three at most.
template <TensorLike X>
auto fftn(const X& x, const FftNOptions& options = {}, Location caller = Location::current()) {
  return detail::transform_axes<ops::FFT, ops::FFT2D, ops::FFT3D>(x, options.lengths, caller);
}

/// The inverse of `fft`.
template <TensorLike X>
auto ifft(const X& x, const FftOptions& options = {}, Location caller = Location::current()) {
  return detail::transform_one_axis<ops::IFFT>(x, options, caller);
}

/// `ifft` over the last two axes.
template <TensorLike X>
auto ifft2(const X& x, const FftNOptions& options = {}, Location caller = Location::current()) {
  return detail::transform_last_axes<ops::IFFT2D>(x, options.lengths, caller);
}

/// `ifft` over as many last axes as there are lengths, or else over all; three at most.
template <TensorLike X>
auto ifftn(const X& x, const FftNOptions& options = {}, Location caller = Location::current()) {
  return detail::transform_axes<ops::IFFT, ops::IFFT2D, ops::IFFT3D>(x, options.lengths, caller);
}

/// The first length / 2 + 1 entries of the `fft` of a float or double tensor. The others are their
/// conjugates.
template <TensorLike X>
auto rfft(const X& x, const FftOptions& options = {}, Location caller = Location::current()) {
  return detail::transform_one_axis<ops::RFFT>(x, options, caller);
}

/// `rfft` over the last two axes. Only the last is halved.
template <TensorLike X>
auto rfft2(const X& x, const FftNOptions& options = {}, Location caller = Location::current()) {
  return detail::transform_last_axes<ops::RFFT2D>(x, options.lengths, caller);
}

/// `rfft` over as many last axes as there are lengths, or else over all; three at most.
template <TensorLike X>
auto rfftn(const X& x, const FftNOptions& options = {}, Location caller = Location::current()) {
  return detail::transform_axes<ops::RFFT, ops::RFFT2D, ops::RFFT3D>(x, options.lengths, caller);
}

/// The inverse of `rfft`. The length defaults to 2 * (bins - 1), so an odd one must be given. The
/// imaginary parts that a real signal can't have, at frequency 0 and length / 2, are ignored.
template <TensorLike X>
auto irfft(const X& x, const FftOptions& options = {}, Location caller = Location::current()) {
  return detail::transform_one_axis<ops::IRFFT>(x, options, caller);
}

/// `irfft` over the last two axes. Only the last is a half spectrum.
template <TensorLike X>
auto irfft2(const X& x, const FftNOptions& options = {}, Location caller = Location::current()) {
  return detail::transform_last_axes<ops::IRFFT2D>(x, options.lengths, caller);
}

/// `irfft` over as many last axes as there are lengths, or else over all; three at most.
template <TensorLike X>
auto irfftn(const X& x, const FftNOptions& options = {}, Location caller = Location::current()) {
  return detail::transform_axes<ops::IRFFT, ops::IRFFT2D, ops::IRFFT3D>(x, options.lengths, caller);
}

}  // namespace tfe
