#pragma once

// Random ops whose inputs fix their values: a seed, or in the V2 forms a key and a counter.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "tfe/graph/ops/random_gamma.hpp"
#include "tfe/graph/ops/random_stream.hpp"

namespace tfe {
namespace detail::randoms {

/// Base of an op whose seed is the input at `position`.
template <Giver give, std::size_t position = 1>
struct Seeded : composed::Op<Seeded<give, position>> {
  static Status compose(Composer& c) {
    const Stream stream = TFE_TRY(Stream::of_seed(c[position]));
    return give(c, {stream});
  }
};

inline Result<Stream> keyed_stream(const Composer& c) {
  TFE_TRY(check_algorithm(c[3]));
  const AnyTensor key = TFE_TRY(composed::host_input(c[1], {DType::UInt64}, "key"));
  const AnyTensor counter = TFE_TRY(composed::host_input(c[2], {DType::UInt64}, "counter"));
  if (key.shape() != Shape{1} || counter.rank() != 1 || counter.size() < 2) {
    return invalid_argument("it needs a key of shape [1] and a counter of shape [2], got {} and {}",
                            key.shape(), counter.shape());
  }
  using Words = View<const std::uint64_t>;
  return Stream{Words(key)[0], Words(counter)[0], Words(counter)[1]};
}

/// Base of an op whose key, counter and algorithm follow its first input.
template <Giver give>
struct Keyed : composed::Op<Keyed<give>> {
  static Status compose(Composer& c) {
    const Stream stream = TFE_TRY(keyed_stream(c));
    return give(c, {stream});
  }
};

template <Law law>
using SeededReals = Seeded<give_reals<law>>;
template <Law law>
using KeyedReals = Keyed<give_reals<law>>;

inline Status give_key_and_counter(Composer& c) {
  const auto give_words = [&](std::initializer_list<std::uint64_t> words) -> Status {
    const AnyTensor tensor = TFE_TRY(c.call.allocate(DType::UInt64, {words.size()}));
    std::ranges::copy(words, View<std::uint64_t>(tensor).begin());
    return c.give(tensor);
  };
  const Stream stream = TFE_TRY(Stream::of_seed(c[0]));
  TFE_TRY(give_words({stream.key}));
  return give_words({stream.low, stream.high});
}

}  // namespace detail::randoms

namespace ops {

struct StatelessRandomUniformV1 : detail::randoms::SeededReals<detail::randoms::Law::Uniform> {
  static constexpr std::string_view name = "StatelessRandomUniform";
  static constexpr std::string_view arguments = "shape:T seed:Tseed";
  static constexpr std::string_view results = "output:dtype";
};

struct StatelessRandomNormalV1 : detail::randoms::SeededReals<detail::randoms::Law::Normal> {
  static constexpr std::string_view name = "StatelessRandomNormal";
  static constexpr std::string_view arguments = "shape:T seed:Tseed";
  static constexpr std::string_view results = "output:dtype";
};

struct StatelessTruncatedNormal
    : detail::randoms::SeededReals<detail::randoms::Law::TruncatedNormal> {
  static constexpr std::string_view name = "StatelessTruncatedNormal";
  static constexpr std::string_view arguments = "shape:T seed:Tseed";
  static constexpr std::string_view results = "output:dtype";
};

struct StatelessRandomUniformIntV1 : detail::randoms::Seeded<detail::randoms::give_integers> {
  static constexpr std::string_view name = "StatelessRandomUniformInt";
  static constexpr std::string_view arguments = "shape:T seed:Tseed minval:dtype maxval:dtype";
  static constexpr std::string_view results = "output:dtype";
};

struct StatelessRandomUniformFullInt : detail::randoms::Seeded<detail::randoms::give_bits> {
  static constexpr std::string_view name = "StatelessRandomUniformFullInt";
  static constexpr std::string_view arguments = "shape:T seed:Tseed";
  static constexpr std::string_view results = "output:dtype";
};

struct StatelessMultinomial : detail::randoms::Seeded<detail::randoms::give_classes, 2> {
  static constexpr std::string_view name = "StatelessMultinomial";
  static constexpr std::string_view arguments = "logits:T num_samples:int32 seed:Tseed";
  static constexpr std::string_view results = "output:output_dtype";
};

struct StatelessRandomUniformV2 : detail::randoms::KeyedReals<detail::randoms::Law::Uniform> {
  static constexpr std::string_view name = "StatelessRandomUniformV2";
  static constexpr std::string_view arguments = "shape:Tshape key:uint64 counter:uint64 alg:int32";
  static constexpr std::string_view results = "output:dtype";
};

struct StatelessRandomNormalV2 : detail::randoms::KeyedReals<detail::randoms::Law::Normal> {
  static constexpr std::string_view name = "StatelessRandomNormalV2";
  static constexpr std::string_view arguments = "shape:Tshape key:uint64 counter:uint64 alg:int32";
  static constexpr std::string_view results = "output:dtype";
};

struct StatelessTruncatedNormalV2
    : detail::randoms::KeyedReals<detail::randoms::Law::TruncatedNormal> {
  static constexpr std::string_view name = "StatelessTruncatedNormalV2";
  static constexpr std::string_view arguments = "shape:Tshape key:uint64 counter:uint64 alg:int32";
  static constexpr std::string_view results = "output:dtype";
};

struct StatelessRandomUniformIntV2 : detail::randoms::Keyed<detail::randoms::give_integers> {
  static constexpr std::string_view name = "StatelessRandomUniformIntV2";
  static constexpr std::string_view arguments =
      "shape:Tshape key:uint64 counter:uint64 alg:int32 minval:dtype maxval:dtype";
  static constexpr std::string_view results = "output:dtype";
};

struct StatelessRandomUniformFullIntV2 : detail::randoms::Keyed<detail::randoms::give_bits> {
  static constexpr std::string_view name = "StatelessRandomUniformFullIntV2";
  static constexpr std::string_view arguments = "shape:Tshape key:uint64 counter:uint64 alg:int32";
  static constexpr std::string_view results = "output:dtype";
};

struct StatelessShuffle : detail::randoms::Keyed<detail::randoms::give_shuffled> {
  static constexpr std::string_view name = "StatelessShuffle";
  static constexpr std::string_view arguments = "value:T key:uint64 counter:uint64 alg:int32";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "GatherV2";
};

struct StatelessRandomGetKeyCounter : detail::composed::Op<StatelessRandomGetKeyCounter> {
  static constexpr std::string_view name = "StatelessRandomGetKeyCounter";
  static constexpr std::string_view arguments = "seed:Tseed";
  static constexpr std::string_view results = "key:uint64 counter:uint64";
  static Status compose(Composer& c) { return detail::randoms::give_key_and_counter(c); }
};

struct StatelessRandomGetKeyCounterAlg : detail::composed::Op<StatelessRandomGetKeyCounterAlg> {
  static constexpr std::string_view name = "StatelessRandomGetKeyCounterAlg";
  static constexpr std::string_view arguments = "seed:Tseed";
  static constexpr std::string_view results = "key:uint64 counter:uint64 alg:int32";
  static Status compose(Composer& c) {
    TFE_TRY(detail::randoms::give_key_and_counter(c));
    return c.give(c.integer(detail::randoms::philox_algorithm));
  }
};

struct StatelessRandomGetAlg : detail::composed::Op<StatelessRandomGetAlg> {
  static constexpr std::string_view name = "StatelessRandomGetAlg";
  static constexpr std::string_view arguments{};
  static constexpr std::string_view results = "alg:int32";
  static Status compose(Composer& c) {
    return c.give(c.integer(detail::randoms::philox_algorithm));
  }
};

struct StatelessRandomGammaV2 : detail::randoms::Seeded<detail::randoms::give_gamma> {
  static constexpr std::string_view name = "StatelessRandomGammaV2";
  static constexpr std::string_view arguments = "shape:T seed:Tseed alpha:dtype";
  static constexpr std::string_view results = "output:dtype";
};

struct StatelessRandomGammaV3 : detail::randoms::Keyed<detail::randoms::give_gamma> {
  static constexpr std::string_view name = "StatelessRandomGammaV3";
  static constexpr std::string_view arguments =
      "shape:shape_dtype key:uint64 counter:uint64 alg:int32 alpha:dtype";
  static constexpr std::string_view results = "output:dtype";
};

}  // namespace ops

namespace detail {
using StatelessDrawOps = TypeList<
    ops::StatelessRandomUniformV1, ops::StatelessRandomNormalV1, ops::StatelessTruncatedNormal,
    ops::StatelessRandomUniformIntV1, ops::StatelessRandomUniformFullInt, ops::StatelessMultinomial,
    ops::StatelessRandomUniformV2, ops::StatelessRandomNormalV2, ops::StatelessTruncatedNormalV2,
    ops::StatelessRandomUniformIntV2, ops::StatelessRandomUniformFullIntV2, ops::StatelessShuffle,
    ops::StatelessRandomGetKeyCounter, ops::StatelessRandomGetKeyCounterAlg,
    ops::StatelessRandomGetAlg, ops::StatelessRandomGammaV2, ops::StatelessRandomGammaV3>;
}  // namespace detail
}  // namespace tfe
