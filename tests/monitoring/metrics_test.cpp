#include <cfloat>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <string>
#include <tfe/monitoring.hpp>
#include <thread>
#include <vector>

#include "support/temporary_folder.hpp"
#include "support/tensors.hpp"

namespace metrics_test {
namespace {

namespace monitoring = tfe::monitoring;
using Catch::Matchers::ContainsSubstring;
using monitoring::Buckets;
using monitoring::prometheus_text;
using test::check_fails;
using test::check_invalid;
using tfe::Code;
using tfe::unwrap;

const std::string awkward = std::string("a\\b \"c\"\n\r\té \xff\xc0\x80 \xed\xa0\x80 }") + '\0';

TEST_CASE("I1: the same label values give the same cell, with any number of labels") {
  const auto metric = unwrap(monitoring::counter("calls_total", "Calls.", {"a", "b", "c"}));
  unwrap(metric.cell({"1", "2", "3"})).increment();
  CHECK(unwrap(metric.cell({"1", "2", "3"})).value() == 1);
  CHECK(unwrap(metric.cell({"12", "", "3"})).value() == 0);
  check_invalid(metric.cell({"1"}), "a value for each of its 3 labels, got 1");
  CHECK(prometheus_text() == R"(# HELP calls_total Calls.
# TYPE calls_total counter
calls_total{a="1",b="2",c="3"} 1
calls_total{a="12",b="",c="3"} 0
)");
}

TEST_CASE("I1: cells are thread-safe, while metrics come, go and are collected") {
  const auto counter = unwrap(monitoring::counter("shared_total", "", {"key"}));
  const auto sampler = unwrap(monitoring::sampler("shared", "", {1, 2}));
  const auto text = unwrap(monitoring::gauge<std::string>("shared_text", ""));
  const auto work = [&](const std::string& name) {
    for (int i = 0; i < 200; ++i) {
      unwrap(counter.cell({"k"})).increment();
      unwrap(unwrap(sampler.cell()).add(1));
      unwrap(text.cell()).set(name);
      const auto passing = unwrap(monitoring::counter(name, ""));
      prometheus_text();
    }
  };
  std::jthread other(work, "first");
  work("second");
  other.join();
  CHECK(unwrap(counter.cell({"k"})).value() == 400);
  CHECK(unwrap(sampler.cell()).value().count == 400);
}

TEST_CASE("I1: deleting a metric removes it from collection, and its cells stay usable") {
  std::optional metric = unwrap(monitoring::counter("brief_total", ""));
  const monitoring::CounterCell cell = unwrap(metric->cell());
  std::optional copy = metric;
  metric.reset();
  CHECK(prometheus_text() == "# TYPE brief_total counter\nbrief_total 0\n");
  copy.reset();
  CHECK(prometheus_text().empty());
  cell.increment();
  CHECK(cell.value() == 1);
  CHECK(unwrap(unwrap(monitoring::counter("brief_total", "")).cell()).value() == 0);
}

TEST_CASE("I2: counters add int64 from 0, and gauges keep the last value") {
  const auto cell = unwrap(unwrap(monitoring::counter("big_total", "")).cell());
  CHECK(cell.value() == 0);
  CHECK(cell.add(INT64_MAX - 1));
  cell.increment();
  CHECK(cell.value() == INT64_MAX);

  const auto number = unwrap(monitoring::gauge<std::int64_t>("a", ""));
  const auto flag = unwrap(monitoring::gauge<bool>("b", ""));
  const auto text = unwrap(monitoring::gauge<std::string>("c", "", {"of"}));
  const auto real = unwrap(monitoring::gauge<double>("d", ""));
  unwrap(number.cell()).set(5);
  unwrap(number.cell()).set(-7);
  unwrap(flag.cell()).set(true);
  unwrap(text.cell({"x"})).set("old");
  unwrap(text.cell({"x"})).set("new");
  unwrap(real.cell()).set(-HUGE_VAL);
  CHECK(unwrap(number.cell()).value() == -7);
  CHECK(unwrap(flag.cell()).value());
  CHECK(unwrap(text.cell({"x"})).value() == "new");
  CHECK(prometheus_text() ==
        "# TYPE a gauge\na -7\n# TYPE b gauge\nb 1\n"
        "# TYPE c gauge\nc{of=\"x\",value=\"new\"} 1\n# TYPE d gauge\nd -Inf\n");
}

TEST_CASE("I3: a value on a limit goes up, but Prometheus's le includes it") {
  const auto metric = unwrap(monitoring::sampler("s", "", Buckets::exponential(1, 2, 3), {"k"}));
  const auto cell = unwrap(metric.cell({"v"}));
  for (const double sample : {0.5, 1.0, 2.0, 4.0, 100.0}) CHECK(cell.add(sample));
  const monitoring::Histogram seen = cell.value();
  CHECK(seen.limits == test::Doubles{1, 2, 4, DBL_MAX});
  CHECK(seen.buckets == test::Int64s{1, 1, 1, 2});
  CHECK(seen.count == 5);
  CHECK(seen.sum == 107.5);
  CHECK(seen.sum_of_squares == 10021.25);
  CHECK(seen.minimum == 0.5);
  CHECK(seen.maximum == 100);
  CHECK(prometheus_text() == R"(# TYPE s histogram
s_bucket{k="v",le="1"} 2
s_bucket{k="v",le="2"} 3
s_bucket{k="v",le="4"} 4
s_bucket{k="v",le="+Inf"} 5
s_sum{k="v"} 107.5
s_count{k="v"} 5
)");

  for (const double sample : {-HUGE_VAL, DBL_MAX, HUGE_VAL}) CHECK(cell.add(sample));
  check_invalid(cell.add(test::not_a_number), "got NaN");
  CHECK(cell.value().buckets == test::Int64s{2, 1, 1, 4});
}

TEST_CASE("I4: a duplicate name, a negative increment and limits that don't rise are refused") {
  const auto first = unwrap(monitoring::counter("x_count", ""));
  check_fails(monitoring::gauge<bool>("x_count", ""), Code::AlreadyExists, "\"x_count\"");
  check_invalid(unwrap(first.cell()).add(-1), "a counter can't fall, got -1");
  CHECK(prometheus_text() == "# TYPE x_count counter\nx_count 0\n");
  check_invalid(monitoring::sampler("s", "", {1, 3, 3}), "must rise, got 3 after 3");
  check_invalid(monitoring::sampler("s", "", {1, test::not_a_number}), "must be finite");
  check_invalid(monitoring::sampler("s", "", Buckets::exponential(1, 1, 3)), "growth > 1");
  check_invalid(monitoring::sampler("s", "", Buckets::exponential(1, 2, -1)), "and -1");
  check_invalid(monitoring::sampler("s", "", Buckets::exponential(1, 2, 2000)), "must be finite");
}

TEST_CASE("Names that Prometheus would refuse or confuse are refused") {
  for (const char* name : {"", "1st", "a/b", "a b", "é", "__own", "a\n"}) {
    check_invalid(monitoring::counter(name, ""), "a metric name has");
    check_invalid(monitoring::counter("fine", "", {name}), "a label name has");
  }
  CHECK(monitoring::counter("a:b", ""));
  check_invalid(monitoring::counter("fine", "", {"a:b"}), "a label name has");
  check_invalid(monitoring::counter("fine", "", {"a", "a"}), "given twice");
  check_invalid(monitoring::sampler("fine", "", {1}, {"le"}), "reserved");
  check_invalid(monitoring::gauge<std::string>("fine", "", {"value"}), "reserved");

  const auto sampler = unwrap(monitoring::sampler("x", "", {1}));
  check_fails(monitoring::counter("x_sum", ""), Code::AlreadyExists, "\"x_sum\"");
  const auto counter = unwrap(monitoring::counter("y_bucket", ""));
  check_fails(monitoring::sampler("y", "", {1}), Code::AlreadyExists, "\"y_bucket\"");
}

TEST_CASE("Help and label values are escaped, and no two cells print alike") {
  const auto metric = unwrap(monitoring::counter("t", "a\\b \"c\"\n\xff", {"k"}));
  for (const char* value : {"a\\b \"c\"\né", "\xfe", "\xff", "\\xff"}) {
    unwrap(metric.cell({value})).increment();
  }
  CHECK(prometheus_text() == R"(# HELP t a\\b "c"\n\\xff
# TYPE t counter
t{k="\\xfe"} 1
t{k="\\xff"} 2
t{k="a\\b \"c\"\né"} 1
)");
}

TEST_CASE("Built-in metrics count the ops of every thread, only while they are on") {
  const auto x = unwrap(tfe::tensor<float>({1, 2, 3}));
  CHECK(x + x);
  {
    const auto metrics = unwrap(monitoring::op_metrics());
    check_fails(monitoring::op_metrics(), Code::AlreadyExists, "tfe_op_calls_total");
    CHECK(x + x);
    std::jthread([&] { unwrap(x + x); }).join();
    // The first failure is passed on, and is no failure of the second op.
    CHECK_FALSE(x + tfe::tensor<float>({1, 2}) + x);
    const tfe::Context<tfe::Cpu> elsewhere;
    CHECK_FALSE(x + tfe::tensor<float>({1}, elsewhere.device()));
    std::stop_source stop;
    stop.request_stop();
    const tfe::StopScope scope(stop.get_token());
    CHECK_FALSE(x + x);

    for (const char* line : {R"(tfe_op_calls_total{op="AddV2"} 5)",
                             R"(tfe_op_failures_total{op="AddV2",code="INVALID_ARGUMENT"} 2)",
                             R"(tfe_op_failures_total{op="AddV2",code="CANCELLED"} 1)",
                             R"(tfe_op_output_bytes_total{op="AddV2"} 24)",
                             R"(tfe_op_duration_seconds_count{op="AddV2"} 2)"}) {
      CHECK_THAT(prometheus_text(), ContainsSubstring(line + std::string("\n")));
    }
  }
  CHECK(prometheus_text().empty());
  CHECK(tfe::detail::op_observer.load() == nullptr);
}

bool promtool_accepts(const std::string& text) {
  const test::TemporaryFolder folder;
  const std::filesystem::path file = folder.path() / "metrics.txt";
  std::ofstream(file) << text;
  const char* program = std::getenv("TFE_PROMTOOL");
  REQUIRE(program != nullptr);
  const std::string command = fmt::format("\"$TFE_PROMTOOL\" check metrics <'{}'", file.native());
  return std::system(command.c_str()) == 0;
}

TEST_CASE("Prometheus's promtool accepts the text", "[.promtool]") {
  const auto built_in = unwrap(monitoring::op_metrics());
  const auto x = tfe::tensor<float>({1, 2, 3});
  CHECK_FALSE(x + x + tfe::tensor<float>({1, 2}));
  const auto counter = unwrap(monitoring::counter("odd_total", awkward, {"key"}));
  const auto text = unwrap(monitoring::gauge<std::string>("odd_info", "Ends in \\"));
  const auto real = unwrap(monitoring::gauge<double>("odd_ratio", "# TYPE"));
  const auto sampler = unwrap(monitoring::sampler("odd_seconds", awkward, {-1, 1e-9}, {"key"}));
  for (int byte = 0; byte < 256; ++byte) {
    unwrap(counter.cell({std::string(1, static_cast<char>(byte))})).increment();
  }
  unwrap(text.cell()).set(awkward);
  unwrap(real.cell()).set(test::not_a_number);
  CHECK(unwrap(sampler.cell({awkward})).add(HUGE_VAL));

  CHECK(promtool_accepts(prometheus_text()));
  CHECK_FALSE(promtool_accepts(prometheus_text() + "odd_total{key=\"\xff\"} 1\n"));
}

}  // namespace
}  // namespace metrics_test
