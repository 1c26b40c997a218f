#pragma once

// What a profiler has gathered, as a table and as a trace.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "tfe/monitoring/op_listener.hpp"
#include "tfe/monitoring/text.hpp"

namespace tfe {
namespace monitoring {

/// The options of a `Profiler`.
struct ProfilerOptions {
  /// The most ops and spans in the trace. Later ones are dropped from it, but not from the table.
  std::size_t max_events = 250'000;
  /// The most rows in the table, besides one named "(other)" that takes the rest.
  std::size_t max_rows = 10'000;
};

/// The calls of one op from one source line, on one device.
struct ProfileRow {
  std::string op;  ///< Its raw name.
  /// For an op that computes a derivative: the op that it differentiates, whose line it then has.
  std::string derivative_of;
  std::string file;               ///< Of the call.
  std::uint32_t line = 0;         ///< Of the call.
  std::int64_t calls = 0;         ///< With those that failed.
  std::int64_t failures = 0;      ///< The calls that gave an error.
  std::int64_t output_bytes = 0;  ///< Of all calls together.
  /// In all, without the time of any ops that the op ran itself. On a GPU it is the time to launch
  /// the op, unless `CudaOptions::synchronous` is set.
  std::chrono::nanoseconds time{};
  /// Where it ran, such as "CPU:0" or "GPU:1". It is empty if it failed before that was chosen.
  std::string device{};
};

}  // namespace monitoring

namespace detail {

/// Small numbers for threads, in the order that they first ask.
TFE_DETAIL_PROCESS_WIDE inline std::uint32_t trace_thread_number() {
  static constinit std::atomic<std::uint32_t> threads = 0;
  thread_local const std::uint32_t number = ++threads;
  return number;
}

struct TraceEvent {
  static constexpr std::size_t span = SIZE_MAX;

  /// An op's row, or `span`.
  std::size_t row;
  std::string span_name;
  std::chrono::nanoseconds start, duration;
  std::uint32_t thread;
  Code code;
};

struct Profile {
  std::vector<monitoring::ProfileRow> rows;
  std::vector<TraceEvent> events;
  std::int64_t dropped_events = 0;
};

inline std::string_view short_name_of(const DeviceState* device) {
  if (device == nullptr) return {};
  constexpr std::string_view prefix = "/device:";
  const std::string_view name = device->name();
  const std::size_t start = name.rfind(prefix);
  return start == std::string_view::npos ? name : name.substr(start + prefix.size());
}

/// Whether any op ran elsewhere than on the first CPU, which makes devices worth showing.
inline bool has_other_devices(const std::vector<monitoring::ProfileRow>& rows) {
  return std::ranges::any_of(rows, [](const monitoring::ProfileRow& row) {
    return !row.device.empty() && row.device != "CPU:0";
  });
}

class ProfileListener final : public OpListener {
 public:
  explicit ProfileListener(const monitoring::ProfilerOptions& options) : options_(options) {}

  [[nodiscard]] const Profile& profile() const { return profile_; }

  void on_op(const FinishedOp& op) override {
    if (op.start < origin_) return;
    const std::size_t index = row_of(op.call);
    monitoring::ProfileRow& row = profile_.rows[index];
    ++row.calls;
    row.failures += op.code == Code::Ok ? 0 : 1;
    row.output_bytes += op.output_bytes;
    row.time += op.own_duration;
    keep({index, {}, op.start - origin_, op.duration, trace_thread_number(), op.code});
  }

  void on_span(std::string_view name, MonitorClock::time_point start,
               std::chrono::nanoseconds duration) override {
    if (start < origin_) return;
    keep({TraceEvent::span, std::string(name), start - origin_, duration, trace_thread_number(),
          Code::Ok});
  }

 private:
  template <class Text>
  using Key = std::tuple<std::uint32_t, Text, Text, Text, Text>;

  std::size_t row_of(const Call& call) {
    const OpInfo* forward = call.site.derivative_of;
    Key<std::string_view> key = {call.site.location.line(), call.op->name,
                                 forward != nullptr ? forward->name : "",
                                 call.site.location.file_name(), short_name_of(call.site.device)};
    auto found = row_indices_.find(key);
    if (found == row_indices_.end() && profile_.rows.size() >= options_.max_rows) {
      key = {0, "(other)", "", "", ""};
      found = row_indices_.find(key);
    }
    if (found != row_indices_.end()) return found->second;
    const Key<std::string> owned(key);
    const auto& [line, op, derivative_of, file, device] = owned;
    profile_.rows.push_back(
        {.op = op, .derivative_of = derivative_of, .file = file, .line = line, .device = device});
    return row_indices_.emplace(owned, profile_.rows.size() - 1).first->second;
  }

  void keep(TraceEvent event) {
    if (profile_.events.size() < options_.max_events) {
      profile_.events.push_back(std::move(event));
    } else {
      ++profile_.dropped_events;
    }
  }

  monitoring::ProfilerOptions options_;
  MonitorClock::time_point origin_ = MonitorClock::now();
  Profile profile_;
  std::map<Key<std::string>, std::size_t, std::less<>> row_indices_;
};

inline std::string title_of(const monitoring::ProfileRow& row) {
  return row.derivative_of.empty() ? row.op : fmt::format("{} (d {})", row.op, row.derivative_of);
}

inline std::string source_of(const monitoring::ProfileRow& row) {
  return row.file.empty() ? "" : fmt::format("{}:{}", row.file, row.line);
}

inline std::string profile_table(const std::vector<monitoring::ProfileRow>& rows,
                                 std::size_t most) {
  using Milliseconds = std::chrono::duration<double, std::milli>;
  const std::size_t shown = std::min(most, rows.size());
  Milliseconds total{};
  const bool shows_devices = has_other_devices(rows);
  const auto device_cell = [&](std::string_view device) {
    return shows_devices ? fmt::format("{:<6}  ", device) : "";
  };
  std::size_t width = 2;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    total += rows[i].time;
    if (i < shown) width = std::max(width, title_of(rows[i]).size());
  }
  std::string text = fmt::format("{:>10} {:>6} {:>8} {:>10}  {:<{}}  {}source\n", "total ms",
                                 "share", "calls", "mean us", "op", width, device_cell("device"));
  for (std::size_t i = 0; i < shown; ++i) {
    const monitoring::ProfileRow& row = rows[i];
    const double time = Milliseconds(row.time).count();
    text += fmt::format("{:10.3f} {:5.1f}% {:8} {:10.2f}  {:<{}}  {}{}\n", time,
                        time > 0 ? 100 * time / total.count() : 0, row.calls,
                        1000 * time / static_cast<double>(row.calls), title_of(row), width,
                        device_cell(row.device), source_of(row));
  }
  if (shown < rows.size()) text += fmt::format("and {} more\n", rows.size() - shown);
  return text;
}

inline std::string trace_event_json(const Profile& profile, const TraceEvent& event,
                                    bool shows_device) {
  const auto microseconds = [](std::chrono::nanoseconds time) {
    return fmt::format("{}.{:03}", time.count() / 1000, time.count() % 1000);
  };
  const std::string timing =
      fmt::format(R"("ph":"X","pid":1,"tid":{},"ts":{},"dur":{})", event.thread,
                  microseconds(event.start), microseconds(event.duration));
  if (event.row == TraceEvent::span) {
    return fmt::format(R"({{"name":{},"cat":"span",{}}})", trace_string(event.span_name), timing);
  }
  const monitoring::ProfileRow& row = profile.rows[event.row];
  const std::string device = shows_device ? R"(,"device":)" + trace_string(row.device) : "";
  return fmt::format(R"({{"name":{},"cat":"{}",{},"args":{{"source":{},"status":"{}"{}}}}})",
                     trace_string(title_of(row)), row.derivative_of.empty() ? "op" : "derivative",
                     timing, trace_string(source_of(row)), event.code, device);
}

/// Chrome's trace event format.
inline std::string trace_json(Profile profile) {
  // Events were kept as they ended, but viewers want each before those inside it.
  std::sort(profile.events.begin(), profile.events.end(),
            [](const TraceEvent& a, const TraceEvent& b) {
              return a.start != b.start ? a.start < b.start : a.duration > b.duration;
            });
  const bool shows_devices = has_other_devices(profile.rows);
  std::string text = R"({"traceEvents":[)";
  for (const TraceEvent& event : profile.events) {
    text += &event == profile.events.data() ? "\n" : ",\n";
    text += trace_event_json(profile, event, shows_devices);
  }
  return text + "\n" +
         fmt::format(R"(],"displayTimeUnit":"ns","otherData":{{"dropped_events":{}}}}})",
                     profile.dropped_events);
}

}  // namespace detail
}  // namespace tfe
