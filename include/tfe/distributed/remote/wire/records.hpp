#pragma once

// The records and parts of records that one side writes whole and the other reads.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/distributed/remote/options.hpp"
#include "tfe/distributed/remote/wire/fields.hpp"
#include "tfe/runtime/async/deadline.hpp"

namespace tfe::detail::rpc {

/// What every request has.
struct RequestRecord {
  Ask kind = Ask::Stats;
  /// Also the id of the first value that it makes.
  std::uint64_t number = 0;
  std::uint64_t made = 0;
  std::uint64_t lane = no_lane;
  bool answered = false;
  Ids stops{};
  /// Values that are released as it begins, so that an op can overwrite them.
  Ids spent{};
  std::string_view body{};

  [[nodiscard]] std::uint64_t next_number() const {
    return number + std::max<std::uint64_t>(made, 1);
  }

  [[nodiscard]] Writer write() const {
    Writer out(kind);
    out.number(number).number(made).number(lane).flag(answered).ids(stops).ids(spent).text(body);
    return out;
  }

  static RequestRecord read(Ask kind, Reader& in) {
    return {kind,
            in.number(largest_id),
            in.number(most_outputs),
            in.number(),
            in.flag(),
            in.ids(most_stops),
            in.ids(),
            in.text()};
  }
};

/// A failure, with the number of the request that it began in.
struct Fault {
  std::uint64_t origin;
  Error error;
};

/// An op's name, and whether it is tfe's own.
using OpKey = std::pair<std::string, bool>;

struct OpKeyOrder {
  using is_transparent = void;
  using View = std::pair<std::string_view, bool>;
  bool operator()(const View& a, const View& b) const { return a < b; }
};

struct Welcome {
  TimeoutSeconds client_timeout{};
  int devices = 0;
  std::set<OpKey, OpKeyOrder> ops{};

  [[nodiscard]] Writer write() const {
    Writer out(Reply::Welcome);
    out.real(client_timeout.count()).number(static_cast<std::uint64_t>(devices)).number(ops.size());
    for (const auto& [name, builtin] : ops) out.text(name).flag(builtin);
    return out;
  }

  static Welcome read(Reader& in) {
    Welcome welcome{TimeoutSeconds(in.real()), static_cast<int>(in.number(most_devices))};
    for (std::size_t i = in.count(); i > 0 && in.ok(); --i) {
      welcome.ops.insert(OpKey{std::string(in.text()), in.flag()});
    }
    return welcome;
  }
};

/// The answer to `Stats`.
struct Census {
  remote::WorkerStats stats;
  std::size_t live_steps = 0;

  void write(Writer& out) const {
    out.number(stats.clients).number(stats.handles).number(stats.bytes_in_use);
    out.number(stats.memory_limit).number(live_steps);
  }

  static Census read(Reader& in) {
    const auto size = [&] { return static_cast<std::size_t>(in.number(SIZE_MAX)); };
    return {{size(), size(), size(), size()}, size()};
  }
};

enum class ValueKind : std::uint8_t { Tensor, Variable, Resource };

/// What an answer says of a value.
struct Description {
  ValueKind kind = ValueKind::Tensor;
  /// The same for all handles to one named resource, and zero for anything else.
  std::uint64_t identity = 0;
  /// Of a tensor, or of a variable's value; `Resource` if there is none.
  DType dtype = DType::Resource;
  Shape shape = Shape::unknown_rank();

  void write(Writer& out) const {
    out.number(static_cast<std::uint64_t>(kind)).number(identity).dtype(dtype).shape(shape);
  }

  static Description read(Reader& in) {
    return {static_cast<ValueKind>(in.number(2)), in.number(), in.dtype(), in.shape()};
  }
};

}  // namespace tfe::detail::rpc
