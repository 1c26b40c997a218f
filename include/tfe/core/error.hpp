#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/core/config.hpp"
#include "tfe/core/format.hpp"

namespace tfe {

/// TensorFlow's status codes, with TensorFlow's numbers.
enum class Code : std::uint8_t {
  Ok,
  Cancelled,
  Unknown,
  InvalidArgument,
  DeadlineExceeded,
  NotFound,
  AlreadyExists,
  PermissionDenied,
  ResourceExhausted,
  FailedPrecondition,
  Aborted,
  OutOfRange,
  Unimplemented,
  Internal,
  Unavailable,
  DataLoss,
  Unauthenticated,
};

/// TensorFlow's spelling of a code, such as "INVALID_ARGUMENT".
constexpr std::string_view name_of(Code code) {
  constexpr std::array<std::string_view, 17> names = {"OK",
                                                      "CANCELLED",
                                                      "UNKNOWN",
                                                      "INVALID_ARGUMENT",
                                                      "DEADLINE_EXCEEDED",
                                                      "NOT_FOUND",
                                                      "ALREADY_EXISTS",
                                                      "PERMISSION_DENIED",
                                                      "RESOURCE_EXHAUSTED",
                                                      "FAILED_PRECONDITION",
                                                      "ABORTED",
                                                      "OUT_OF_RANGE",
                                                      "UNIMPLEMENTED",
                                                      "INTERNAL",
                                                      "UNAVAILABLE",
                                                      "DATA_LOSS",
                                                      "UNAUTHENTICATED"};
  const auto index = static_cast<std::size_t>(code);
  return index < names.size() ? names[index] : "UNKNOWN";
}

inline namespace TFE_DETAIL_ABI {

/// Why something failed: a code, a message, the op and the caller's source line. It is one pointer
/// wide and immutable, so it is cheap to copy and safe to share between threads.
class Error {
 public:
  /// `Code::Ok` is no failure, and is stored as `Code::Unknown`.
  TFE_DETAIL_COLD Error(Code code, std::string message, Location location = Location::current())
      : state_(new State{.code = code == Code::Ok ? Code::Unknown : code,
                         .message = std::move(message),
                         .location = location}) {}

  /// Shares the message.
  Error(const Error& other) noexcept : state_(other.state_) {
    if (state_ != nullptr) state_->references.fetch_add(1, std::memory_order_relaxed);
  }
  // GCC 12 loses track of which half a moved `std::expected` holds, and warns in users' code too.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
  /// Leaves `other` with a message that says so.
  Error(Error&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
#pragma GCC diagnostic pop
  /// Lets go of what it had.
  Error& operator=(Error other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~Error() {
    if (state_ != nullptr) release(state_);
  }

  /// Never `Code::Ok`.
  [[nodiscard]] Code code() const { return state().code; }
  /// The rule that was broken and what arrived, without code, op or location.
  [[nodiscard]] const std::string& message() const { return state().message; }
  /// The op or function that failed; empty if there is none.
  [[nodiscard]] const std::string& op() const { return state().op; }
  /// The user's line that led to it.
  [[nodiscard]] Location location() const { return state().location; }

  /// The same failure, attributed to `op` called at `location`.
  [[nodiscard]] TFE_DETAIL_COLD Error at(std::string_view op, Location location) const {
    Error attributed(code(), message(), location);
    attributed.state_->op = op;
    return attributed;
  }

  /// Everything on one line: "CODE: op: message (file:line)".
  [[nodiscard]] TFE_DETAIL_COLD std::string to_string() const {
    return detail::formatted("{}: {}{}{} ({}:{})", name_of(code()), op(), op().empty() ? "" : ": ",
                             message(), location().file_name(), location().line());
  }

  /// Errors are equal when their codes and messages are.
  friend bool operator==(const Error& a, const Error& b) {
    return a.code() == b.code() && a.message() == b.message();
  }

  /// Writes `to_string()`.
  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                      const Error& error) {
    return out << error.to_string();
  }

 private:
  struct State {
    std::atomic<int> references = 1;
    Code code = Code::Unknown;
    std::string message{};
    std::string op{};
    Location location{};
  };

  [[nodiscard]] const State& state() const {
    static const State moved_from{.message = "this error was moved from"};
    return state_ != nullptr ? *state_ : moved_from;
  }

  TFE_DETAIL_COLD static void release(State* state) noexcept {
    if (state->references.fetch_sub(1, std::memory_order_acq_rel) == 1) delete state;
  }

  State* state_;
};

}  // namespace TFE_DETAIL_ABI

/// Writes its `name_of`.
template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, Code code) {
  return out << name_of(code);
}

}  // namespace tfe

template <>
struct fmt::formatter<tfe::Code> : tfe::detail::PlainFormatter {
  static auto format(tfe::Code code, fmt::format_context& context) {
    return write(tfe::name_of(code), context);
  }
};

template <>
struct fmt::formatter<tfe::Error> : tfe::detail::PlainFormatter {
  static auto format(const tfe::Error& error, fmt::format_context& context) {
    return write(error.to_string(), context);
  }
};
