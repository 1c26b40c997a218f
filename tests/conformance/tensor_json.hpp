#pragma once

// Tensors and attributes as the conformance cases spell them, and comparison with a tolerance.

#include <cmath>
#include <complex>
#include <nlohmann/json.hpp>
#include <string>
#include <tfe/all_ops.hpp>
#include <vector>

namespace conformance {

using Json = nlohmann::json;

inline double read_real(const Json& value) {
  return value.is_string() ? std::stod(value.get<std::string>()) : value.get<double>();
}

template <class T>
T read_element(const Json& value) {
  if constexpr (tfe::detail::is_complex<T>) {
    return T(std::complex<double>(read_real(value.at(0)), read_real(value.at(1))));
  } else if constexpr (std::is_integral_v<T>) {
    return value.get<T>();
  } else {
    return static_cast<T>(read_real(value));
  }
}

inline tfe::Result<tfe::AnyTensor> read_tensor(const Json& json) {
  const auto name = json.at("dtype").get<std::string>();
  const tfe::Shape shape = json.at("shape").get<std::vector<std::int64_t>>();
  const Json& values = json.at("values");
  TFE_TRY(tfe::detail::check_fills(static_cast<std::int64_t>(values.size()), shape));
  tfe::Result<tfe::AnyTensor> tensor = tfe::invalid_argument("unknown dtype {}", name);
  tfe::detail::visit_dtype(tfe::detail::dtype_named(name), [&]<class T>(std::type_identity<T>) {
    tensor = tfe::unwrap(tfe::edit(tfe::zeros<T>(shape), [&](tfe::View<T> elements) {
               for (std::size_t i = 0; i < values.size(); ++i)
                 elements[i] = read_element<T>(values[i]);
             })).erased();
  });
  return tensor;
}

inline tfe::Result<tfe::AttrValue> read_attr(const Json& json) {
  const std::string& kind = json.begin().key();
  const Json& value = json.begin().value();
  if (kind == "int") return tfe::AttrValue(value.get<std::int64_t>());
  if (kind == "float") return tfe::AttrValue(static_cast<float>(read_real(value)));
  if (kind == "bool") return tfe::AttrValue(value.get<bool>());
  if (kind == "string") return tfe::AttrValue(value.get<std::string>());
  if (kind == "type") return tfe::AttrValue(tfe::detail::dtype_named(value.get<std::string>()));
  if (kind == "ints") return tfe::AttrValue(value.get<std::vector<std::int64_t>>());
  if (kind == "floats") return tfe::AttrValue(value.get<std::vector<float>>());
  if (kind == "shape") return tfe::AttrValue(tfe::Shape(value.get<std::vector<std::int64_t>>()));
  return tfe::invalid_argument("unknown attribute kind {}", kind);
}

struct Tolerance {
  double relative;
  double absolute;
};

template <class T>
bool matches(T actual, T expected, Tolerance tolerance) {
  if constexpr (std::is_integral_v<T>) {
    return actual == expected;
  } else {
    const std::complex<double> a = tfe::detail::Computed<T>(actual);
    const std::complex<double> e = tfe::detail::Computed<T>(expected);
    const auto same = [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); };
    if (!std::isfinite(e.real()) || !std::isfinite(e.imag())) {
      return same(a.real(), e.real()) && same(a.imag(), e.imag());
    }
    return std::abs(a - e) <= tolerance.absolute + tolerance.relative * std::abs(e);
  }
}

/// Fails with the first difference.
inline tfe::Status compare(const std::string& what, const tfe::AnyTensor& actual, const Json& json,
                           Tolerance tolerance) {
  const tfe::AnyTensor expected = TFE_TRY(read_tensor(json));
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return tfe::fail(tfe::Code::Unknown, "{} is {} {}, expected {} {}", what, actual.dtype(),
                     actual.shape(), expected.dtype(), expected.shape());
  }
  tfe::Status status;
  tfe::detail::visit_dtype(actual.dtype(), [&]<class T>(std::type_identity<T>) {
    const auto got = tfe::unwrap(tfe::values(tfe::as<T>(actual)));
    const auto wanted = tfe::unwrap(tfe::values(tfe::as<T>(expected)));
    for (std::size_t i = 0; status && i < got.size(); ++i) {
      if (matches(got[i], wanted[i], tolerance)) continue;
      status = tfe::fail(tfe::Code::Unknown, "{} at {} is {:.17}, expected {}", what, i,
                         tfe::tensor<T>(got[i]), json["values"][i].dump());
    }
  });
  return status;
}

}  // namespace conformance
