#include <cmath>
#include <tfe/custom_op.hpp>
#include <tfe/testing.hpp>
#include <type_traits>
#include <vector>

#include "support/catch.hpp"

namespace op_checks {

enum class Bug {
  None,
  Tail,
  WritesPast,
  ReadsPast,
  ChangesInput,
  Threads,
  Aliasing,
  Empty,
  Rule,
  RuleShape
};

struct Elsewhere {
  static constexpr std::string_view name = "ELSEWHERE";
};

/// Twice a vector, with a choice of faults.
struct Twice {
  static constexpr std::string_view name = "Twice";
  static constexpr bool in_place = true;
  struct Attrs {
    Bug bug = Bug::None;
  };
  static tfe::Result<tfe::Shape> shape(const Attrs&, const tfe::Shape& x) {
    if (x.rank() != 1) return tfe::invalid_argument("x must be a vector, got shape {}", x);
    return x;
  }
  template <class Tensor>
  static tfe::Result<Tensor> gradient(const Attrs& attrs, const Tensor& dy, const Tensor&) {
    if (attrs.bug == Bug::RuleShape) return tfe::sum(dy);
    return dy * (attrs.bug == Bug::Rule ? 3 : 2);
  }
};

}  // namespace op_checks

template <>
struct tfe::Kernel<op_checks::Twice, tfe::Cpu, float> {
  static tfe::Status run(tfe::KernelContext& context, const op_checks::Twice::Attrs& attrs,
                         tfe::View<const float> x, tfe::View<float> y) {
    using op_checks::Bug;
    const std::int64_t size = x.size();
    if (attrs.bug == Bug::Empty && size == 0) return tfe::fail(tfe::Code::Internal, "no elements");
    const std::int64_t end = attrs.bug == Bug::Tail && size > 16 ? size / 16 * 16 : size;
    for (std::int64_t i = 0; i < end; ++i) {
      if (attrs.bug == Bug::Aliasing) y[i] = 0;
      y[i] = 2 * x[i];
    }
    if (size < 5) return {};
    if (attrs.bug == Bug::WritesPast) y[size] = 1;
    if (attrs.bug == Bug::ReadsPast) y[0] += x[size];
    if (attrs.bug == Bug::ChangesInput) const_cast<float&>(x[0]) = 7;
    if (attrs.bug == Bug::Threads && size > 1000) y[0] += static_cast<float>(context.threads());
    return {};
  }
};

template <>
struct tfe::Kernel<op_checks::Twice, op_checks::Elsewhere, float> {
  static tfe::Status run(tfe::KernelContext&, const op_checks::Twice::Attrs&,
                         tfe::View<const float> x, tfe::View<float> y) {
    for (std::int64_t i = 0; i < x.size(); ++i) y[i] = std::isinf(x[i]) ? 0 : 2 * x[i];
    return {};
  }
};

namespace op_checks {

using namespace tfe::testing;
using tfe::Code;

struct Softsign : tfe::Elementwise {
  static constexpr std::string_view name = "Softsign";
  static constexpr auto apply(auto x, auto gain) { return gain * x / (1 + tfe::math::abs(x)); }
};

struct TwoFaced : tfe::Elementwise {
  static constexpr std::string_view name = "TwoFaced";
  static constexpr auto apply(auto x) {
    if constexpr (std::is_floating_point_v<decltype(x)>)
      return x > 0 ? x : 0;
    else
      return tfe::math::select(x <= 0, x * 0, x);
  }
};

auto Reports(const char* text) { return FailsWith(Code::FailedPrecondition, text); }

tfe::Status check(Bug bug) { return check_op<Twice>({.attrs = {bug}}); }

TEST_CASE("check_op passes sound ops") {
  CHECK_THAT(check(Bug::None), IsOk());
  CHECK_THAT((check_op<Softsign, float>()), IsOk());
  CHECK_THAT((check_op<tfe::ops::ConcatV2, double>()), IsOk());
  CHECK_THAT((check_op<tfe::ops::Mul, int, tfe::bfloat16>()), IsOk());
}

TEST_CASE("check_op finds each planted bug at the smallest size that shows it") {
  CHECK_THAT(check(Bug::Tail), Reports("Twice with seed 1 on float32 [17]:\nits result depends"));
  CHECK_THAT(check(Bug::WritesPast), Reports("float32 [5] {") && Reports("writes outside"));
  CHECK_THAT(check(Bug::ReadsPast), Reports("float32 [5] {") && Reports("beyond an input"));
  CHECK_THAT(check(Bug::ChangesInput), Reports("it changes input 0"));
  CHECK_THAT(check(Bug::Threads), Reports("[70001]:\nit differs on several threads"));
  CHECK_THAT(check(Bug::Aliasing), Reports("float32 [1] {") && Reports("write over its inputs"));
  CHECK_THAT(check(Bug::Empty), FailsWith(Code::Internal, "float32 [0]"));
  CHECK_THAT(check(Bug::Rule), Reports("the gradient of input 0"));
  CHECK_THAT((check_op<Twice, Elsewhere>()), Reports("it differs on ELSEWHERE"));
  CHECK_THAT((check_op<TwoFaced, float>({.seed = 7})),
             Reports("with seed 7") && Reports("differs from apply on scalars"));
}

TEST_CASE("an op's errors under check_op name the caller's file") {
  CHECK_THAT(check(Bug::RuleShape), FailsWith(Code::InvalidArgument, "rule gave shape []") &&
                                        FailsWith(Code::InvalidArgument, "check_op_test.cpp:"));
  CHECK_THAT(check(Bug::Empty), FailsWith(Code::Internal, "check_op_test.cpp:"));
}

TEST_CASE("check_op takes shapes and a reference") {
  const auto times = [](float factor) {
    return [factor](const std::vector<tfe::AnyTensor>& x) {
      return std::vector<tfe::AnyTensor>{tfe::unwrap(tfe::as<float>(x[0]) * factor)};
    };
  };
  CHECK_THAT(check_op<Twice>({.reference = times(2)}), IsOk());
  CHECK_THAT(check_op<Twice>({.reference = times(2.001F)}), Reports("differs from the reference"));
  const auto matrices = [](std::int64_t size) { return std::vector<tfe::Shape>{{1, size}}; };
  CHECK_THAT(check_op<Twice>({.shapes = matrices}),
             FailsWith(Code::InvalidArgument, "refuses every shape"));
}

}  // namespace op_checks
