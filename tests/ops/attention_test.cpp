#include <cmath>
#include <cstdint>
#include <stop_token>
#include <tfe/all_ops.hpp>
#include <tfe/async.hpp>

#include "support/tensors.hpp"

namespace attention_test {

using namespace test;
using Tensor = tfe::TensorHandle<float>;

/// The formula, in double.
tfe::Result<Tensor> spelled_out(const Tensor& q, const Tensor& k, const Tensor& v,
                                const Tensor& mask, double scale) {
  const auto wide = [](const Tensor& x) { return tfe::cast<double>(x); };
  const auto scores = tfe::matmul(wide(q), wide(k), {.transpose_b = true}) * scale + wide(mask);
  return tfe::cast<float>(tfe::matmul(tfe::softmax(scores), wide(v)));
}

TEST_CASE("attention follows its formula, in blocks or not") {
  const std::int64_t queries = GENERATE(1, 7, 200);
  const std::int64_t keys = GENERATE(3, 8, 45);
  const auto q = noise<float>({2, 3, queries, 9}, 1, -3, 3);
  const auto k = noise<float>({2, 3, keys, 9}, 2);
  const auto v = noise<float>({2, 3, keys, 17}, 3);
  const auto none = tfe::unwrap(tfe::zeros<float>({}));
  CHECK_THAT(tfe::attention(q, k, v), AllClose(spelled_out(q, k, v, none, 1.0 / 3)));
  for (const tfe::Shape& shape : {tfe::Shape{queries, keys}, tfe::Shape{2, 1, 1, keys},
                                  tfe::Shape{3, queries, 1}, tfe::Shape{4, 1, 1, 1, keys}}) {
    CAPTURE(queries, keys, shape);
    const auto mask = noise<float>(shape, 4);
    CHECK_THAT(tfe::attention(q, k, v, mask, {.scale = -0.7}),
               AllClose(spelled_out(q, k, v, mask, -0.7)));
  }
  const auto shared = noise<float>({keys, 9}, 5);
  CHECK_THAT(tfe::attention(q, shared, v), AllClose(spelled_out(q, shared, v, none, 1.0 / 3)));
}

TEST_CASE("a mask of -inf hides keys from attention") {
  const auto x = noise<float>({12, 8});
  const auto steps = tfe::range(12);
  const auto ahead = tfe::less(tfe::reshape(steps, {12, 1}), steps);
  const auto causal = tfe::attention(x, x, x, tfe::where(ahead, -infinity, tfe::zeros<float>({})));
  CHECK_THAT(tfe::slice(causal, {0}, {1}), AllClose(tfe::slice(x, {0}, {1})));
  CHECK(only(tfe::all(tfe::is_nan(tfe::attention(x, x, x, tfe::full<float>({}, -infinity))))));
}

TEST_CASE("attention doesn't hold all of its scores") {
  // They would take 16 MB.
  tfe::Context<tfe::Cpu> context({.threads = 1, .memory_limit = 4 << 20});
  const auto x = tfe::ones<float>({2000, 3}, context.device<tfe::Cpu>());
  CHECK_THAT(tfe::attention(x, x, x), AllClose(x));
}

TEST_CASE("attention scales its queries before their products can overflow") {
  const auto x = tfe::full<float>({8, 8}, 1e19);
  CHECK_THAT(tfe::attention(x, x, x), AllClose(x));
}

TEST_CASE("attention takes queries whose shape is still to be computed") {
  const auto x = noise<float>({9, 2});
  const auto marks = tfe::tensor<bool>({{true, true}, {false, true}});
  const auto attend = [&] {
    const auto rows = tfe::cast<float>(tfe::argwhere(marks));
    return tfe::attention(tfe::squeeze(tfe::expand_dims(rows, 0)), x, x);
  };
  const auto expected = tfe::unwrap(attend());
  tfe::Executor executor;
  const tfe::ExecutorScope scope(executor);
  CHECK(distance(elements(attend()), elements(expected)) < 1e-6);
}

TEST_CASE("attention has gradients for all operands") {
  const auto attend = [](auto q, auto k, auto v, auto mask) {
    return tfe::attention(q, k, v, mask);
  };
  CHECK_THAT(check_gradients(attend, noise({2, 3}, 1), noise({4, 3}, 2), noise({4, 2}, 3),
                             noise({2, 4}, 4)),
             IsOk());
  const auto x = noise<float>({9, 8});
  tfe::GradientTape tape;
  tape.watch(x);
  // Equal scores share each query's gradient evenly among the values.
  const auto level = tfe::zeros<float>({9, 8});
  CHECK_THAT(tape.gradient(tfe::sum(tfe::attention(level, level, x)), x),
             AllClose(tfe::ones<float>({9, 8})));
}

TEST_CASE("attention refuses shapes that don't fit, and can be cancelled") {
  const auto x = noise<float>({9, 8});
  check_invalid(tfe::attention(noise<float>({8}), x, x), "two axes or more");
  check_invalid(tfe::attention(x, noise<float>({9, 7}), x), "inner sizes differ");
  check_invalid(tfe::attention(x, x, x, noise<float>({8})), "broadcast");
  CHECK_THAT(tfe::attention(noise<float>({0, 8}), x, x), HasShape({0, 8}));
  std::stop_source stop;
  stop.request_stop();
  const tfe::StopScope scope(stop.get_token());
  check_fails(tfe::attention(x, x, x), tfe::Code::Cancelled, "Attention");
}

}  // namespace attention_test
