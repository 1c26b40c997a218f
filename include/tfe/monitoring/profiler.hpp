#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tfe/io/local_files.hpp"
#include "tfe/monitoring/profile.hpp"

namespace tfe::monitoring {

/// Times the ops of every thread that start and end while it runs. An op that an executor runs
/// later is timed there. Several may run at once, and any thread may use or destroy one.
class Profiler {
 public:
  /// Starts recording.
  explicit Profiler(const ProfilerOptions& options = {}) : listener_(options) {
    hub_.add(listener_);
  }
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler() { stop(); }

  /// Records no more, and keeps what it has.
  void stop() { hub_.remove(listener_); }

  /// One row per op, source line and device so far, the longest first.
  [[nodiscard]] std::vector<ProfileRow> rows() const {
    std::vector<ProfileRow> rows = copy_of(listener_.profile().rows);
    std::sort(rows.begin(), rows.end(),
              [](const ProfileRow& a, const ProfileRow& b) { return a.time > b.time; });
    return rows;
  }

  /// The first of `rows`, as text to print.
  [[nodiscard]] std::string table(std::size_t most_rows = 20) const {
    return detail::profile_table(rows(), most_rows);
  }

  /// How many ops and spans came after the trace had `max_events`.
  [[nodiscard]] std::int64_t dropped_events() const {
    return copy_of(listener_.profile().dropped_events);
  }

  /// The ops and spans so far, one track per thread, in Chrome's JSON format, which Perfetto opens.
  [[nodiscard]] std::string trace() const {
    return detail::trace_json(copy_of(listener_.profile()));
  }

  /// Writes `trace` to a file, atomically.
  [[nodiscard]] Status save_trace(const std::filesystem::path& path,
                                  Location caller = Location::current()) const {
    return detail::FileCall{"Profiler::save_trace", path, caller}(write_trace(path));
  }

 private:
  template <class Part>
  [[nodiscard]] Part copy_of(const Part& part) const {
    const std::lock_guard lock(hub_.mutex());
    return part;
  }

  [[nodiscard]] Status write_trace(const std::filesystem::path& path) const {
    detail::AtomicFile file = TFE_TRY(detail::AtomicFile::create(path));
    TFE_TRY(file.append(detail::bytes_of(trace())));
    return file.commit();
  }

  detail::OpHub& hub_ = detail::OpHub::instance();
  detail::ProfileListener listener_;
};

/// Shows its own lifetime in the traces of running profilers, around this thread's ops. The name is
/// any text, of which 256 bytes are kept. Destroy it on the thread that made it.
class TraceSpan {
 public:
  /// Starts the span, which ends with this object.
  explicit TraceSpan(std::string_view name) {
    if (detail::op_observer.load(std::memory_order_relaxed) == nullptr) return;
    name_ = name.substr(0, 256);
    start_ = detail::MonitorClock::now();
  }
  TraceSpan(const TraceSpan&) = delete;
  TraceSpan& operator=(const TraceSpan&) = delete;
  ~TraceSpan() {
    if (start_) detail::OpHub::instance().note_span(name_, *start_);
  }

 private:
  std::string name_;
  std::optional<detail::MonitorClock::time_point> start_;
};

}  // namespace tfe::monitoring
