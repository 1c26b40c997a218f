#include <algorithm>
#include <fstream>
#include <functional>
#include <latch>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <tfe/monitoring.hpp>
#include <tfe/transforms.hpp>
#include <thread>

#include "support/temporary_folder.hpp"
#include "support/tensors.hpp"

namespace profiler_test {

/// An op whose kernel runs whatever a test wants, and gives zeros.
struct Visit {
  static constexpr std::string_view name = "Visit \"here\"";
  static constexpr bool differentiable = false;
  struct Attrs {
    std::function<void()> action;
  };
  static tfe::Result<tfe::Shape> shape(const Attrs&, const tfe::Shape& x) { return x; }
};

struct Doubled {
  static constexpr std::string_view name = "Doubled";
  static constexpr bool composite = true;
  using Inputs = tfe::Args<tfe::arg::Same>;
  struct Attrs {};
  static tfe::Result<tfe::Shape> shape(const Attrs&, const tfe::Shape& x) { return x; }
  template <class Tensor>
  static tfe::Result<Tensor> compose(const Attrs&, const Tensor& x) {
    return x + x;
  }
};

}  // namespace profiler_test

template <>
struct tfe::Kernel<profiler_test::Visit, tfe::Cpu, float> {
  static Status run(KernelContext&, const profiler_test::Visit::Attrs& attrs, View<const float>,
                    View<float> y) {
    attrs.action();
    std::fill(y.begin(), y.end(), 0.0f);
    return {};
  }
};

namespace profiler_test {
namespace {

using Catch::Matchers::ContainsSubstring;
using nlohmann::json;
using tfe::unwrap;
using tfe::monitoring::Profiler;
using tfe::monitoring::ProfileRow;
using tfe::monitoring::TraceSpan;

std::uint32_t this_line(tfe::Location caller = tfe::Location::current()) { return caller.line(); }

ProfileRow row_at(const Profiler& profiler, std::uint32_t line, std::string_view op,
                  std::string_view derivative_of = "") {
  INFO(profiler.table());
  const std::vector<ProfileRow> rows = profiler.rows();
  const auto found = std::find_if(rows.begin(), rows.end(), [&](const ProfileRow& row) {
    return row.line == line && row.op == op && row.derivative_of == derivative_of;
  });
  REQUIRE(found != rows.end());
  return *found;
}

TEST_CASE("A profile has a row per op and source line, the longest first") {
  const auto x = unwrap(tfe::tensor<float>({1, 2, 3}));
  Profiler profiler;
  const std::uint32_t line = this_line();
  for (int i = 0; i < 3; ++i) unwrap(x + x);
  const auto mismatch = x + tfe::tensor<float>({1, 2});
  profiler.stop();
  CHECK(x * x);

  const ProfileRow row = row_at(profiler, line + 1, "AddV2");
  CHECK(row.file == __FILE__);
  CHECK(row.calls == 3);
  CHECK(row.failures == 0);
  CHECK(row.output_bytes == 36);
  CHECK(row.time.count() > 0);
  CHECK(row_at(profiler, line + 2, "AddV2").failures == 1);
  REQUIRE(profiler.rows().size() == 2);
  CHECK(profiler.rows()[0].time >= profiler.rows()[1].time);
  CHECK_THAT(profiler.table(),
             ContainsSubstring(fmt::format("AddV2  {}:{}\n", __FILE__, line + 1)));
  CHECK_THAT(profiler.table(1), ContainsSubstring("and 1 more"));
}

TEST_CASE("Derivatives, and the ops of a composite, are put at the user's line") {
  const auto x = unwrap(tfe::tensor<float>({1, 2, 3}));
  const Profiler profiler;
  tfe::GradientTape tape;
  tape.watch(x);
  const std::uint32_t line = this_line();
  const auto square = x * x;
  const auto loss = tfe::call<Doubled>(square);
  CHECK(tape.gradient(loss, x));
  tfe::ForwardAccumulator accumulator(x, x);
  const std::uint32_t forward_line = this_line();
  unwrap(x * x);

  CHECK(row_at(profiler, line + 1, "Mul").calls == 1);
  CHECK(row_at(profiler, line + 1, "MulNoNan", "Mul").calls == 2);
  CHECK(row_at(profiler, line + 2, "AddV2").calls == 1);
  CHECK(row_at(profiler, forward_line + 1, "MulNoNan", "Mul").calls > 0);
  for (const ProfileRow& row : profiler.rows()) CHECK(row.file == __FILE__);
  CHECK_THAT(profiler.table(100), ContainsSubstring("MulNoNan (d Mul)"));
}

TEST_CASE("The trace is JSON, with users' text escaped and events nested on their threads") {
  const auto x = unwrap(tfe::tensor<float>({1}));
  const TraceSpan too_early("early");
  const Profiler profiler;
  CHECK(json::parse(profiler.trace()).at("traceEvents").empty());
  {
    const TraceSpan span("a\\\"\n\x01é\xff");
    CHECK(tfe::Op<Visit>({.action = [&] { unwrap(x + x); }})(x));
  }
  std::jthread([&] { unwrap(x * x); }).join();

  const test::TemporaryFolder folder;
  CHECK(profiler.save_trace(folder.path() / "trace.json"));
  test::check_fails(profiler.save_trace(folder.path() / "no/trace.json"), tfe::Code::NotFound,
                    "Profiler::save_trace");
  const json events = json::parse(std::ifstream(folder.path() / "trace.json")).at("traceEvents");
  REQUIRE(events.size() == 4);
  const auto nanoseconds = [&](std::size_t event, const char* key) {
    return std::llround(1000 * events[event].at(key).get<double>());
  };
  CHECK(events[0].at("name") == "a\\\"\n\x01é\\xff");
  CHECK(events[1].at("name") == "Visit \"here\"");
  CHECK(events[2].at("args").at("status") == "OK");
  for (std::size_t inner = 1; inner < 3; ++inner) {
    CHECK(events[inner].at("ph") == "X");
    CHECK(events[inner].at("tid") == events[0].at("tid"));
    CHECK(nanoseconds(inner, "ts") + nanoseconds(inner, "dur") <=
          nanoseconds(inner - 1, "ts") + nanoseconds(inner - 1, "dur"));
  }
  CHECK(events[3].at("tid") != events[0].at("tid"));

  // The table counts the inner op's time only once.
  std::chrono::nanoseconds total{};
  for (const ProfileRow& row : profiler.rows()) total += row.time;
  CHECK(total.count() == nanoseconds(1, "dur") + nanoseconds(3, "dur"));
}

TEST_CASE("A profiler's memory is bounded, and its table still counts every op") {
  const auto x = unwrap(tfe::tensor<float>({1}));
  const Profiler profiler({.max_events = 4, .max_rows = 1});
  for (int i = 0; i < 5; ++i) {
    CHECK(x + x);
    CHECK(x * x);
    CHECK(x + x);
  }
  CHECK(profiler.rows().size() == 2);
  CHECK(row_at(profiler, 0, "(other)").calls == 10);
  CHECK(profiler.dropped_events() == 11);
  const json trace = json::parse(profiler.trace());
  CHECK(trace.at("traceEvents").size() == 4);
  CHECK(trace.at("otherData").at("dropped_events") == 11);
}

TEST_CASE("An op on a device that takes whole calls is counted once") {
  namespace detail = tfe::detail;
  struct Relay final : detail::DeviceState {
    using DeviceState::DeviceState;
    tfe::Status execute(detail::Call& call, detail::Tensors& outputs) override {
      return detail::run_kernel(call, outputs);
    }
  };
  const auto& context = static_cast<detail::DeviceSet&>(tfe::default_context()).shared();
  const tfe::DeviceRef<tfe::Cpu> relay(*new Relay(context, "CPU", 7, Relay::Kind::TakesCalls));
  const auto x = unwrap(tfe::tensor<float>({1}, relay));
  const Profiler profiler;
  const std::uint32_t line = this_line();
  unwrap(x + x);
  CHECK(row_at(profiler, line + 1, "AddV2").calls == 1);
}

TEST_CASE("Profilers may start and end while another thread is inside an op") {
  const auto x = unwrap(tfe::tensor<float>({1}));
  std::optional<Profiler> first(std::in_place);
  std::latch inside(1);
  std::latch leave(1);
  const tfe::Op<Visit> blocking({.action = [&] {
    inside.count_down();
    leave.wait();
  }});
  std::jthread worker([&] { unwrap(unwrap(blocking(x)) + x); });
  inside.wait();
  const Profiler second;
  first.reset();
  leave.count_down();
  worker.join();
  REQUIRE(second.rows().size() == 1);
  CHECK(second.rows()[0].op == "AddV2");
}

}  // namespace
}  // namespace profiler_test
