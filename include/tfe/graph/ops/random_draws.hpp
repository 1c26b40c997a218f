#pragma once

// Random ops with state. A node with a seed repeats TensorFlow's values from its first run on.

#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>

#include "tfe/core/system/process.hpp"
#include "tfe/graph/ops/random_gamma.hpp"
#include "tfe/graph/ops/random_stream.hpp"

namespace tfe {
namespace detail::randoms {

inline Result<NodeKernel> stateful_kernel(const NodeBinding& binding, Giver give) {
  const auto seed = static_cast<std::uint64_t>(TFE_TRY(binding.attr<std::int64_t>("seed", 0)));
  const auto seed2 = static_cast<std::uint64_t>(TFE_TRY(binding.attr<std::int64_t>("seed2", 0)));
  const auto progress = std::make_shared<Progress>();
  progress->start = {seed == 0 && seed2 == 0 ? fresh_seed() : seed, 0, seed2};
  return [attrs = binding.node.attrs, progress, give](NodeCall& call) {
    Composer composer(call, attrs);
    return give(composer, {.progress = progress.get()});
  };
}

template <Giver give>
struct Stateful : GraphOpBase {
  static constexpr Effects effects = Effects::ReadsState;
  static constexpr bool passes_tensors_on = true;
  static Result<NodeKernel> bind(const NodeBinding& binding) {
    return stateful_kernel(binding, give);
  }
};

template <Law law>
using StatefulReals = Stateful<give_reals<law>>;

/// Makes reading a generator's variable and moving it on one step.
TFE_DETAIL_PROCESS_WIDE inline std::mutex generator_mutex;

}  // namespace detail::randoms

namespace ops {

struct RandomUniform : detail::randoms::StatefulReals<detail::randoms::Law::Uniform> {
  static constexpr std::string_view name = "RandomUniform";
  static constexpr std::string_view arguments = "shape:T";
  static constexpr std::string_view results = "output:dtype";
};

struct RandomStandardNormal : detail::randoms::StatefulReals<detail::randoms::Law::Normal> {
  static constexpr std::string_view name = "RandomStandardNormal";
  static constexpr std::string_view arguments = "shape:T";
  static constexpr std::string_view results = "output:dtype";
};

struct TruncatedNormal : detail::randoms::StatefulReals<detail::randoms::Law::TruncatedNormal> {
  static constexpr std::string_view name = "TruncatedNormal";
  static constexpr std::string_view arguments = "shape:T";
  static constexpr std::string_view results = "output:dtype";
};

struct RandomUniformInt : detail::randoms::Stateful<detail::randoms::give_integers> {
  static constexpr std::string_view name = "RandomUniformInt";
  static constexpr std::string_view arguments = "shape:T minval:Tout maxval:Tout";
  static constexpr std::string_view results = "output:Tout";
};

struct RandomShuffle : detail::randoms::Stateful<detail::randoms::give_shuffled> {
  static constexpr std::string_view name = "RandomShuffle";
  static constexpr std::string_view arguments = "value:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "GatherV2";
};

struct Multinomial : detail::randoms::Stateful<detail::randoms::give_classes> {
  static constexpr std::string_view name = "Multinomial";
  static constexpr std::string_view arguments = "logits:T num_samples:int32";
  static constexpr std::string_view results = "output:output_dtype";
};

/// The state of a `tf.random.Generator`: two words of counter, and the key.
struct RngReadAndSkip : detail::composed::Op<RngReadAndSkip> {
  static constexpr std::string_view name = "RngReadAndSkip";
  static constexpr std::string_view arguments = "resource:resource alg:int32 delta:uint64";
  static constexpr std::string_view results = "value:int64";
  static constexpr std::string_view uses = "AssignVariableOp ReadVariableOp";
  static constexpr detail::Effects effects = detail::Effects::ChangesState;
  static Status compose(Composer& c) {
    using namespace detail::randoms;
    TFE_TRY(check_algorithm(c[1]));
    const auto count =
        static_cast<std::uint64_t>(TFE_TRY(detail::composed::integer_of(c[2], "delta")));
    const std::lock_guard lock(generator_mutex);
    const AnyTensor value = TFE_TRY(c("ReadVariableOp", {c[0]}, {{"dtype", DType::Int64}}));
    Ints state = TFE_TRY(detail::composed::integers_of(value, "the state"));
    if (state.size() != 3)
      return invalid_argument("the state needs 3 numbers, got {}", state.size());
    const Stream now = {0, static_cast<std::uint64_t>(state[0]),
                        static_cast<std::uint64_t>(state[1])};
    const Stream next = now.after(count * blocks_per_value);
    state[0] = static_cast<std::int64_t>(next.low);
    state[1] = static_cast<std::int64_t>(next.high);
    TFE_TRY(c.all("AssignVariableOp", {c[0], c.integers(state)}));
    return c.give(value);
  }
};

struct RandomGamma : detail::randoms::Stateful<detail::randoms::give_gamma> {
  static constexpr std::string_view name = "RandomGamma";
  static constexpr std::string_view arguments = "shape:S alpha:T";
  static constexpr std::string_view results = "output:T";
};

}  // namespace ops

namespace detail {
using RandomDrawOps = TypeList<ops::RandomUniform, ops::RandomStandardNormal, ops::TruncatedNormal,
                               ops::RandomUniformInt, ops::RandomShuffle, ops::Multinomial,
                               ops::RngReadAndSkip, ops::RandomGamma>;
}  // namespace detail
}  // namespace tfe
