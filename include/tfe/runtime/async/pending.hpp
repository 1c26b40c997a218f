#pragma once

// What stands behind the handles that an async executor returns.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string_view>
#include <utility>

#include "tfe/runtime/async/timeline.hpp"
#include "tfe/runtime/call.hpp"

namespace tfe::detail {

/// The stop tokens of a queued call, which outlive the scopes that they came from.
class CarriedTokens {
 public:
  /// Null if nothing can stop the call.
  static std::shared_ptr<CarriedTokens> of(const Call& call) {
    std::shared_ptr<CarriedTokens> carried;
    StopSignal::current(call.site.stop_token).for_each_token([&](const std::stop_token& token) {
      if (!carried) carried = std::make_shared<CarriedTokens>(call);
      carried->tokens_.push_back(token);
    });
    return carried;
  }

  explicit CarriedTokens(const Call& call)
      : op_(call.op->name), location_(BlamedLine::or_else(call.site.location)) {}

  /// Calls `body` with a stop scope for each token.
  template <class Body>
  Status apply(const Body& body, std::size_t first = 0) const {
    if (first == tokens_.size()) return body();
    const StopScope scope(tokens_[first]);
    return apply(body, first + 1);
  }

  /// Whether the op may start. If so, `withdraw` fails from now on.
  bool start() { return settle(Fate::Started); }

  /// Whether the op was stopped before it started, so that it never will.
  bool withdraw() {
    return std::any_of(tokens_.begin(), tokens_.end(),
                       [](const std::stop_token& token) { return token.stop_requested(); }) &&
           settle(Fate::Withdrawn);
  }

  [[nodiscard]] Failure cancellation() const {
    return attribute(Status(cancelled()).error(), op_, location_);
  }

 private:
  enum class Fate : std::uint8_t { Queued, Started, Withdrawn };

  bool settle(Fate wanted) {
    Fate found = Fate::Queued;
    return fate_.compare_exchange_strong(found, wanted) || found == wanted;
  }

  SmallVector<std::stop_token, 2> tokens_;
  std::atomic<Fate> fate_ = Fate::Queued;
  std::string_view op_;
  Location location_;
};

/// One output of a queued op. It knows nothing of the op's inputs, so handles form no chains.
class PendingValue final : public Deferred {
 public:
  /// A handle whose op has yet to get its number.
  static Result<AnyTensor> make(const OutputSpec& spec, DeviceState& device,
                                const std::shared_ptr<Timeline>& timeline,
                                const std::shared_ptr<CarriedTokens>& tokens) {
    std::unique_ptr<Payload> pending(new PendingValue(timeline, tokens));
    if (!pending) return fail(Code::ResourceExhausted, "no memory for a pending handle");
    return make_header(spec.dtype, spec.shape, &device, Storage::Deferred, std::move(pending));
  }

  /// The source of a handle that `make` gave.
  static PendingValue& of(const AnyTensor& handle) {
    return static_cast<PendingValue&>(*data_of(handle)->payload);
  }

  static void* operator new(std::size_t size) noexcept { return block_pool.allocate(size); }
  static void operator delete(void* block) noexcept {
    block_pool.release(block, sizeof(PendingValue));
  }

  void set_number(std::uint64_t number) { ticket_.number = number; }

  /// Other threads see it once the timeline has passed the op.
  void set_outcome(Result<AnyTensor> outcome) { outcome_ = std::move(outcome); }

  Result<AnyTensor> resolve() override {
    const Uninterruptible reading;
    TFE_TRY(await_producer());
    return outcome_;
  }

  Status await_producer() override {
    if (ticket_.is_finished()) return {};
    // A stopped op is known to fail, however long the ops ahead of it take.
    if (tokens_ && ticket_.timeline->survives() &&
        !tokens_->apply([&] { return ticket_.await(); }) && tokens_->withdraw()) {
      ticket_.timeline->doom(ticket_.number);
      return tokens_->cancellation();
    }
    return ticket_.await();
  }

  std::optional<AnyTensor> surrender() override {
    if (!ticket_.is_finished() || !outcome_) return std::nullopt;
    return std::move(*outcome_);
  }

 private:
  PendingValue(const std::shared_ptr<Timeline>& timeline,
               const std::shared_ptr<CarriedTokens>& tokens)
      : ticket_{timeline}, tokens_(tokens) {}

  QueueTicket ticket_;
  std::shared_ptr<CarriedTokens> tokens_;
  Result<AnyTensor> outcome_;
};

}  // namespace tfe::detail
