#pragma once

// tfe's own metrics.

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "tfe/monitoring/op_listener.hpp"
#include "tfe/monitoring/sampler.hpp"

namespace tfe {
namespace detail {

class OpMetricsListener final : public OpListener {
 public:
  struct Metrics {
    monitoring::Counter calls, failures, bytes;
    monitoring::Sampler seconds;
  };

  explicit OpMetricsListener(const Metrics& metrics) : metrics_(metrics) {
    OpHub::instance().add(*this);
  }
  OpMetricsListener(const OpMetricsListener&) = delete;
  OpMetricsListener& operator=(const OpMetricsListener&) = delete;
  ~OpMetricsListener() { OpHub::instance().remove(*this); }

  // Nothing here can fail: the labels are the right number, and no amount is negative or NaN.
  void on_op(const FinishedOp& op) override {
    auto found = cells_.find(op.call.op->name);
    if (found == cells_.end()) {
      const std::string name(op.call.op->name);
      const Cells fresh = {unwrap(metrics_.calls.cell({name})), unwrap(metrics_.bytes.cell({name})),
                           unwrap(metrics_.seconds.cell({name}))};
      found = cells_.emplace(name, fresh).first;
    }
    const auto& [name, cells] = *found;
    cells.calls.increment();
    unwrap(cells.bytes.add(op.output_bytes));
    if (op.code == Code::Ok) {
      unwrap(cells.seconds.add(std::chrono::duration<double>(op.own_duration).count()));
    } else {
      unwrap(metrics_.failures.cell({name, std::string(name_of(op.code))})).increment();
    }
  }

 private:
  struct Cells {
    monitoring::CounterCell calls, bytes;
    monitoring::SamplerCell seconds;
  };

  Metrics metrics_;
  std::map<std::string, Cells, std::less<>> cells_;
};

}  // namespace detail

namespace monitoring {

/// While it lives, the ops of every thread are counted and timed, in metrics named "tfe_op...". Any
/// thread may destroy it, with ops in flight too.
class [[nodiscard]] OpMetrics {
 public:
  /// For tfe's own use.
  explicit OpMetrics(const detail::OpMetricsListener::Metrics& metrics)
      : listener_(std::make_unique<detail::OpMetricsListener>(metrics)) {}

 private:
  std::unique_ptr<detail::OpMetricsListener> listener_;
};

/// Switches tfe's own metrics on. A second one at a time is `AlreadyExists`.
inline Result<OpMetrics> op_metrics(Location caller = Location::current()) {
  const Counter calls =
      TFE_TRY(counter("tfe_op_calls_total", "Ops called, failures included.", {"op"}, caller));
  const Counter failures = TFE_TRY(
      counter("tfe_op_failures_total", "Ops that failed, by status code.", {"op", "code"}, caller));
  const Counter bytes = TFE_TRY(counter("tfe_op_output_bytes_total",
                                        "Bytes in ops' outputs, new or shared.", {"op"}, caller));
  // Powers of two print exactly. These go from about a microsecond to 16 seconds.
  const Sampler seconds = TFE_TRY(sampler("tfe_op_duration_seconds", "Time in ops that succeeded.",
                                          Buckets::exponential(0x1p-20, 4, 13), {"op"}, caller));
  return OpMetrics({calls, failures, bytes, seconds});
}

}  // namespace monitoring
}  // namespace tfe
