#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tfe/graph/text/elements.hpp"
#include "tfe/graph/text/hashes.hpp"

namespace tfe {
namespace detail::text {

template <class Hash>
Result<NodeKernel> bucket_kernel(const NodeBinding& binding, Hash hash) {
  const std::int64_t buckets = TFE_TRY(binding.attr<std::int64_t>("num_buckets"));
  if (buckets < 1) return invalid_argument("num_buckets must be positive, got {}", buckets);
  return NodeKernel([hash, count = static_cast<std::uint64_t>(buckets)](NodeCall& call) {
    return map_strings(call, DType::Int64, [&](std::string_view text, Output& output) {
      return output.push(bytes_in(hash(text) % count));
    });
  });
}

/// A row of one string has that string's fingerprint; a longer one, that of its strings' own.
inline std::uint64_t row_fingerprint(const Elements& data, std::int64_t first, std::int64_t count) {
  if (data.dtype() != DType::String) return FarmHash::of(data.numbers(first, count));
  if (count == 1) return FarmHash::of(data[first]);
  std::string each;
  for (std::int64_t i = 0; i < count; ++i) each += bytes_in(FarmHash::of(data[first + i]));
  return FarmHash::of(each);
}

}  // namespace detail::text

namespace ops {

struct StringToHashBucket : detail::GraphOpBase {
  static constexpr std::string_view name = "StringToHashBucket";
  static constexpr std::string_view arguments = "string_tensor:string";
  static constexpr std::string_view results = "output:int64";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::text::bucket_kernel(binding, detail::text::murmur_hash);
  }
};

struct StringToHashBucketFast : detail::GraphOpBase {
  static constexpr std::string_view name = "StringToHashBucketFast";
  static constexpr std::string_view arguments = "input:string";
  static constexpr std::string_view results = "output:int64";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::text::bucket_kernel(binding, detail::text::FarmHash::of);
  }
};

struct StringToHashBucketStrong : detail::GraphOpBase {
  static constexpr std::string_view name = "StringToHashBucketStrong";
  static constexpr std::string_view arguments = "input:string";
  static constexpr std::string_view results = "output:int64";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const auto words = TFE_TRY(binding.attr<std::vector<std::int64_t>>("key"));
    if (words.size() != 2) {
      return invalid_argument("the key must be two integers, got {}", words.size());
    }
    const detail::text::SipKey key = {static_cast<std::uint64_t>(words[0]),
                                      static_cast<std::uint64_t>(words[1])};
    return detail::text::bucket_kernel(
        binding, [key](std::string_view text) { return detail::text::sip_hash(key, text); });
  }
};

struct Fingerprint : detail::GraphOpBase {
  static constexpr std::string_view name = "Fingerprint";
  static constexpr std::string_view arguments = "data:T method:string";
  static constexpr std::string_view results = "fingerprint:uint8";

  static Status run(detail::NodeCall& call) {
    namespace text = detail::text;
    const std::string_view method = TFE_TRY(text::one_string(call.inputs[1], "the method"));
    if (method != "farmhash64") {
      return invalid_argument("the method must be farmhash64, got {}", detail::in_quotes(method));
    }
    const text::Elements data = TFE_TRY(text::Elements::of(call.inputs[0]));
    if (data.shape().rank() == 0) return invalid_argument("the data can't be a scalar");
    const Shape shape = {data.shape()[0], 8};
    const std::int64_t width = data.shape().num_elements(1, data.shape().rank());
    text::Output output(call, DType::UInt8);
    TFE_TRY(output.reserve(shape));
    for (std::int64_t row = 0; row < shape[0]; ++row) {
      TFE_TRY(output.push(text::bytes_in(text::row_fingerprint(data, row * width, width))));
    }
    return output.finish(shape);
  }
};

}  // namespace ops

namespace detail {
using HashingOps = TypeList<ops::StringToHashBucket, ops::StringToHashBucketFast,
                            ops::StringToHashBucketStrong, ops::Fingerprint>;
}  // namespace detail

}  // namespace tfe
