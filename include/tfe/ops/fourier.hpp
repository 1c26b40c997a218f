#pragma once

// Discrete Fourier transforms over the last one, two or three axes. Each is a multiple of the
// adjoint of its inverse, which gives the gradients.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/ops/arithmetic.hpp"
#include "tfe/ops/fill.hpp"
#include "tfe/ops/slice.hpp"

namespace tfe {
namespace detail {

enum class Fourier : std::uint8_t { Forward, Inverse, FromReal, ToReal };

/// Lets the square of an index fit in 64 bits.
inline constexpr std::int64_t longest_transform = (std::int64_t{1} << 31) - 1;

/// The frequencies that determine the spectrum of `length` real numbers.
constexpr std::int64_t real_bins(std::int64_t length) { return length == 0 ? 0 : length / 2 + 1; }

inline Status check_transform_axes(int axes, const Shape& x) {
  if (!x.has_rank() || x.rank() >= axes) return {};
  return invalid_argument("the input must have {} or more axes, got shape {}", axes, x);
}

inline Status check_transform_lengths(int axes, const Ints& lengths) {
  const auto in_range = [](std::int64_t n) { return n >= 0 && n <= longest_transform; };
  if (std::cmp_equal(lengths.size(), axes) && std::ranges::all_of(lengths, in_range)) return {};
  return invalid_argument("it takes {} lengths from 0 to {}, got {}", axes, longest_transform,
                          lengths);
}

/// `x` with its last axes of `sizes`.
inline Shape with_last_sizes(const Shape& x, const Ints& sizes) {
  return joined(axes_of(x, 0, x.rank() - static_cast<int>(sizes.size())), sizes);
}

/// The sizes of the last axes of the half spectrum of a real signal.
inline Ints half_spectrum(Ints lengths) {
  lengths.back() = real_bins(lengths.back());
  return lengths;
}

/// Checks a real transform that reads `read` entries along the last axes, and makes `made`.
inline Result<Shape> real_transform_shape(const Shape& x, const Ints& read, const Ints& made) {
  if (!x.has_rank()) return x;
  const Shape least = with_last_sizes(x, read);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x[axis] > 0 && x[axis] < least[axis]) {
      return invalid_argument("fft_length needs last axes of at least {}, got shape {}", read, x);
    }
  }
  return with_last_sizes(x, made);
}

/// Cuts or pads with zeros the end of each axis of `x`, whose shape is `from`. A size that is
/// unknown must be so in both shapes.
template <class Tensor>
Result<Tensor> cut_or_pad(Result<Tensor> x, const Shape& from, const Shape& to, Location caller) {
  ops::Slice::Attrs kept;
  Ints paddings;
  for (int axis = 0; axis < from.rank(); ++axis) {
    kept.begin.push_back(0);
    kept.size.push_back(std::min(from[axis], to[axis]));
    paddings.push_back(0);
    paddings.push_back(to[axis] - kept.size.back());
  }
  if (kept.size != from.sizes()) x = detail::invoke<ops::Slice>(kept, {caller}, std::move(x));
  if (kept.size != to.sizes()) x = tfe::pad(std::move(x), paddings, caller);
  return x;
}

/// A weight for each bin of a half spectrum: `paired` for those that stand for a mirror image too.
template <class Complex, class Device>
auto bin_weights(std::int64_t length, double single, double paired, const Device& device) {
  using Real = RealOf<Complex>;
  auto extra = tfe::full<Complex>({(length - 1) / 2}, static_cast<Real>(paired - single), device);
  return tfe::add(tfe::pad(std::move(extra), {1, 1 - length % 2}), static_cast<Real>(single));
}

template <Fourier Kind, int Axes>
struct Transform {
  static constexpr Fourier kind = Kind;
  static constexpr int axes = Axes;
  static constexpr Saves saves = Saves::Shapes;
};

template <Fourier Kind, int Axes, class Reverse>
struct ComplexTransform : Transform<Kind, Axes> {
  static constexpr std::string_view arguments = "input:Tcomplex";
  static constexpr DTypeSet dtypes = dtypes::complex;
  using Attrs = NoAttrs;

  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& x) {
    TFE_TRY(check_transform_axes(Axes, x));
    if (x.is_known()) {
      TFE_TRY(check_transform_lengths(Axes, axes_of(x, x.rank() - Axes, x.rank())));
    }
    return x;
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    const Shape& x = op.shape();
    const auto points = static_cast<RealOf<typename Tensor::value_type>>(
        std::max<std::int64_t>(x.num_elements(x.rank() - Axes, x.rank()), 1));
    return tfe::multiply(detail::invoke<Reverse>(attrs, {}, op.dy()),
                         Kind == Fourier::Forward ? points : 1 / points);
  }
};

template <Fourier Kind>
struct RealTransformAttrs {
  Ints fft_length{};
  /// It follows from the input's dtype, but a call by name may state it.
  std::optional<DType> output{};
  void describe(auto& fields) {
    fields.host_input("fft_length", fft_length);
    fields.attribute(Kind == Fourier::FromReal ? "Tcomplex" : "Treal", output);
  }
};

template <Fourier Kind, int Axes, class Reverse>
struct RealTransform : Transform<Kind, Axes> {
  static constexpr bool from_real = Kind == Fourier::FromReal;
  static constexpr std::string_view arguments =
      from_real ? "input:Treal fft_length:int32" : "input:Tcomplex fft_length:int32";
  static constexpr DTypeSet dtypes =
      from_real ? DTypeSet{DType::Float32, DType::Float64} : dtypes::complex;
  using Attrs = RealTransformAttrs<Kind>;
  using Outputs = Args<std::conditional_t<from_real, arg::ComplexPair, arg::RealPart>>;

  static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    const Ints& lengths = attrs.fft_length;
    TFE_TRY(check_transform_axes(Axes, x));
    TFE_TRY(check_transform_lengths(Axes, lengths));
    const Ints bins = half_spectrum(lengths);
    return real_transform_shape(x, from_real ? lengths : bins, from_real ? bins : lengths);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    using T = typename Tensor::value_type;
    using Complex = ComplexOf<T>;
    if (op.output_shape().num_elements() == 0) return tfe::zeros<T>(op.shape(), op.device());
    const Ints& lengths = attrs.fft_length;
    const auto points = static_cast<double>(Shape(lengths).num_elements());
    if constexpr (from_real) {
      auto weights = bin_weights<Complex>(lengths.back(), points, points / 2, op.device());
      auto spectrum = tfe::multiply(op.template dy<Complex>(), weights);
      return cut_or_pad(detail::invoke<Reverse>({lengths}, {}, spectrum),
                        with_last_sizes(op.shape(), lengths), op.shape(), {});
    } else {
      auto weights = bin_weights<Complex>(lengths.back(), 1 / points, 2 / points, op.device());
      auto spectrum = detail::invoke<Reverse>({lengths}, {}, op.template dy<RealOf<T>>());
      return cut_or_pad(tfe::multiply(std::move(spectrum), weights),
                        with_last_sizes(op.shape(), half_spectrum(lengths)), op.shape(), {});
    }
  }
};

}  // namespace detail

namespace ops {

struct IFFT;
struct IFFT2D;
struct IFFT3D;
struct IRFFT;
struct IRFFT2D;
struct IRFFT3D;

struct FFT : detail::ComplexTransform<detail::Fourier::Forward, 1, IFFT> {
  static constexpr std::string_view name = "FFT";
};

struct IFFT : detail::ComplexTransform<detail::Fourier::Inverse, 1, FFT> {
  static constexpr std::string_view name = "IFFT";
};

struct FFT2D : detail::ComplexTransform<detail::Fourier::Forward, 2, IFFT2D> {
  static constexpr std::string_view name = "FFT2D";
};

struct IFFT2D : detail::ComplexTransform<detail::Fourier::Inverse, 2, FFT2D> {
  static constexpr std::string_view name = "IFFT2D";
};

struct FFT3D : detail::ComplexTransform<detail::Fourier::Forward, 3, IFFT3D> {
  static constexpr std::string_view name = "FFT3D";
};

struct IFFT3D : detail::ComplexTransform<detail::Fourier::Inverse, 3, FFT3D> {
  static constexpr std::string_view name = "IFFT3D";
};

struct RFFT : detail::RealTransform<detail::Fourier::FromReal, 1, IRFFT> {
  static constexpr std::string_view name = "RFFT";
};

struct IRFFT : detail::RealTransform<detail::Fourier::ToReal, 1, RFFT> {
  static constexpr std::string_view name = "IRFFT";
};

struct RFFT2D : detail::RealTransform<detail::Fourier::FromReal, 2, IRFFT2D> {
  static constexpr std::string_view name = "RFFT2D";
};

struct IRFFT2D : detail::RealTransform<detail::Fourier::ToReal, 2, RFFT2D> {
  static constexpr std::string_view name = "IRFFT2D";
};

struct RFFT3D : detail::RealTransform<detail::Fourier::FromReal, 3, IRFFT3D> {
  static constexpr std::string_view name = "RFFT3D";
};

struct IRFFT3D : detail::RealTransform<detail::Fourier::ToReal, 3, RFFT3D> {
  static constexpr std::string_view name = "IRFFT3D";
};

}  // namespace ops

namespace detail {
struct FourierOps
    : TypeList<ops::FFT, ops::IFFT, ops::FFT2D, ops::IFFT2D, ops::FFT3D, ops::IFFT3D, ops::RFFT,
               ops::IRFFT, ops::RFFT2D, ops::IRFFT2D, ops::RFFT3D, ops::IRFFT3D> {
  static PrecompiledTable precompiled();
};
template <MemberOf<FourierOps> Def>
struct OpFamily<Def> : std::type_identity<FourierOps> {};
}  // namespace detail

}  // namespace tfe
