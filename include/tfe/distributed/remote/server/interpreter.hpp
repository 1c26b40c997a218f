#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <forward_list>
#include <memory>
#include <new>
#include <optional>
#include <set>
#include <stop_token>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tfe/distributed/remote/link/link.hpp"
#include "tfe/distributed/remote/server/bound_call.hpp"
#include "tfe/distributed/remote/server/side_threads.hpp"
#include "tfe/distributed/remote/server/stop_table.hpp"

namespace tfe::detail::rpc {

/// A user's kernel may throw, and a worker outlives that.
template <class Work>
Status without_throwing(const Work& work) {
#if defined(__cpp_exceptions)
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return fail(Code::ResourceExhausted, "the worker ran out of memory");
  } catch (const std::exception& thrown) {
    return fail(Code::Internal, "an exception was thrown on the worker: {}", thrown.what());
  } catch (...) {
    return fail(Code::Internal, "an exception was thrown on the worker");
  }
#else
  return work();
#endif
}

/// The part of a message that follows a `Chunk` record.
struct Tail {
  const Incoming* message = nullptr;
  std::size_t start = 0;
};

/// Performs one client's requests, in order. One thread uses it.
class Interpreter {
 public:
  /// `client_left` stops all that it runs.
  Interpreter(Host& host, Link& link, StopTable& stops, std::stop_token client_left)
      : host_(&host),
        link_(&link),
        stops_(&stops),
        left_(std::move(client_left)),
        holdings_(host) {}
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;

  /// Destroy it once the client has left.
  ~Interpreter() {
    sides_.join();
    for (const std::int64_t id : steps_) host_->end_step(id);
  }

  void release(std::uint64_t id) {
    if (!holdings_.release(id) && failed_lanes_.erase(id) == 0) stops_->release(id);
  }

  /// The client is told if the request fails. What this returns ends the session.
  Status perform(const RequestRecord& request, Tail tail) {
    if (request.number < next_number_) {
      return invalid_argument("requests' numbers must rise: expected {} or more, got {}",
                              next_number_, request.number);
    }
    next_number_ = request.next_number();
    Job job{request.number, request.made, request.answered, TFE_TRY(stops_->begin(request))};
    Status outcome = holdings_.reserve(request.number, request.made);
    const auto failed = failed_lanes_.find(request.lane);
    const bool is_skipped = failed != failed_lanes_.end();
    if (is_skipped) {
      job.origin = failed->second.origin;
      outcome = Failure(failed->second.error);
    }
    if (outcome) outcome = attempt(job, [&] { return run(request, tail, job); });
    release_spent(request);
    if (job.is_handed_on) return {};
    conclude(job, outcome, is_skipped);
    if (outcome || request.answered || request.lane == no_lane) return {};
    failed_lanes_.emplace(request.lane, Fault{job.origin, outcome.error()});
    return check_bookmarks(failed_lanes_.size(), "failed lanes");
  }

 private:
  struct Job {
    std::uint64_t number;
    std::uint64_t made;
    bool answered;
    std::vector<std::stop_token> tokens;
    /// The request that its failure began in.
    std::uint64_t origin = number;
    Writer answer{};
    bool is_handed_on = false;
  };

  template <class Work>
  Status attempt(const Job& job, const Work& work) {
    const StopScope session(left_);
    std::forward_list<StopScope> scopes;
    for (const std::stop_token& token : job.tokens) scopes.emplace_front(token);
    return without_throwing(work);
  }

  /// Side threads call it too.
  void conclude(const Job& job, const Status& outcome, bool is_skipped) {
    if (job.answered) stops_->release(job.number);
    if (!outcome) holdings_.poison(job.number, job.made, {job.origin, outcome.error()});
    if (!job.answered && (outcome || is_skipped)) return;
    link_->append(
        outcome
            ? Writer(Reply::Answer).number(job.number).text(job.answer.bytes())
            : Writer(Reply::Failed).number(job.number).number(job.origin).error(outcome.error()));
    link_->flush();
  }

  void release_spent(const RequestRecord& request) {
    for (const std::uint64_t id : request.spent) holdings_.release(id);
  }

  static Status check_made(const Job& job, std::size_t count) {
    if (job.made == count) return {};
    return invalid_argument("the request makes {} values, but has ids for {}", count, job.made);
  }

  Status run(const RequestRecord& request, Tail tail, Job& job) {
    Reader in(request.body);
    if (request.kind == Ask::Op) return run_op(request, in, job);
    const bool makes_one =
        request.kind == Ask::Put || request.kind == Ask::Copy || request.kind == Ask::NewVariable;
    TFE_TRY(check_made(job, makes_one ? 1 : 0));
    switch (request.kind) {
      case Ask::Put: return put(in, job);
      case Ask::Chunk: return take_chunk(in, tail, job);
      case Ask::Get: return get(in, job);
      case Ask::Copy: return copy(in, job);
      case Ask::NewVariable: return new_variable(in, job);
      case Ask::BeginStep: return begin_step(in, job);
      case Ask::EndStep: return end_step(in);
      case Ask::AbortStep: return abort_step(in);
      default: host_->census().write(job.answer); return in.finish();
    }
  }

  Status run_op(const RequestRecord& request, Reader& in, Job& job) {
    BoundCall call = TFE_TRY(BoundCall::read(in, *host_, holdings_, job.origin));
    release_spent(request);
    if (!job.answered || !call.may_wait()) return finish_op(call, job);
    TFE_TRY(sides_.start(
        [this, job, held = std::make_shared<std::optional<BoundCall>>(std::move(call))]() mutable {
          const Status outcome = attempt(job, [&] { return finish_op(**held, job); });
          held->reset();
          conclude(job, outcome, false);
        }));
    job.is_handed_on = true;
    return {};
  }

  Status finish_op(BoundCall& call, Job& job) {
    Tensors outputs = TFE_TRY(call.run(job.answered ? &job.answer : nullptr));
    TFE_TRY(check_made(job, outputs.size()));
    std::uint64_t id = job.number;
    for (AnyTensor& output : outputs) holdings_.fill(id++, std::move(output));
    return {};
  }

  Status put(Reader& in, const Job& job) {
    const std::uint64_t device = in.number();
    const DType dtype = in.dtype();
    const Shape shape = in.shape();
    const bool is_chunked = in.flag();
    const std::string_view bytes = in.text();
    TFE_TRY(in.finish());
    TFE_TRY(check_requested(shape));
    if (!dtypes::all.contains(dtype)) return invalid_argument("a tensor can't hold {}", dtype);
    if (is_chunked && !bytes.empty())
      return invalid_argument("a chunked tensor has no bytes inline");
    AnyTensor tensor = TFE_TRY(TFE_TRY(host_->device(device))->allocate(dtype, shape));
    if (!is_chunked) TFE_TRY(fill_from(tensor, bytes));
    const std::size_t missing = is_chunked ? element_chars(tensor).size() : 0;
    holdings_.fill(job.number, std::move(tensor), missing);
    return {};
  }

  Status take_chunk(Reader& in, Tail tail, Job& job) {
    const std::uint64_t id = in.number();
    const std::uint64_t offset = in.number();
    TFE_TRY(in.finish());
    if (tail.message == nullptr) return invalid_argument("a chunk must begin its message");
    const std::size_t count = tail.message->size - tail.start;
    const AnyTensor tensor = TFE_TRY(holdings_.accept_chunk(id, offset, count, job.origin));
    tail.message->copy_to(static_cast<char*>(data_of(tensor)->data) + offset, tail.start, count);
    if (offset + count == element_chars(tensor).size()) normalise_bools(tensor);
    return {};
  }

  /// A variable stands for its value.
  Result<AnyTensor> tensor_behind(std::uint64_t id, Job& job) {
    return value_behind(TFE_TRY(holdings_.get(id, job.origin)));
  }

  Status get(Reader& in, Job& job) {
    const std::uint64_t id = in.number();
    const DType dtype = in.dtype();
    const Shape shape = in.shape();
    TFE_TRY(in.finish());
    const AnyTensor tensor = TFE_TRY(tensor_behind(id, job));
    if (tensor.dtype() != dtype || tensor.shape() != shape) {
      return invalid_argument("value {} is {} {}, but is read as {} {}", id, tensor.dtype(),
                              tensor.shape(), dtype, shape);
    }
    const std::string_view bytes = element_chars(tensor);
    if (bytes.size() <= inline_bytes) {
      job.answer.raw(bytes);
      return {};
    }
    for (std::size_t sent = 0; sent < bytes.size(); sent += chunk_bytes) {
      TFE_TRY(link_->await_room(StopSignal::current()));
      link_->append(Outgoing{Writer(Reply::Data).number(job.number).bytes(),
                             bytes.substr(sent, chunk_bytes), tensor});
      link_->flush();
    }
    return {};
  }

  Status copy(Reader& in, Job& job) {
    const std::uint64_t device = in.number();
    const std::uint64_t id = in.number();
    TFE_TRY(in.finish());
    const AnyTensor source = TFE_TRY(tensor_behind(id, job));
    holdings_.fill(job.number, TFE_TRY(TFE_TRY(host_->device(device))->copy_from(source)));
    return {};
  }

  Status new_variable(Reader& in, const Job& job) {
    const std::uint64_t index = in.number();
    TFE_TRY(in.finish());
    DeviceState* const device = TFE_TRY(host_->device(index));
    holdings_.fill(job.number,
                   TFE_TRY(make_resource_handle(std::make_unique<VariableState>(), device)));
    return {};
  }

  Status begin_step(Reader& in, Job& job) {
    const bool is_chosen = in.flag();
    const std::int64_t wanted = in.integer();
    TFE_TRY(in.finish());
    TFE_TRY(check_bookmarks(steps_.size() + 1, "open steps"));
    // A client that has given up would never end it.
    if (StopSignal::current().requested()) return cancelled();
    const std::int64_t id =
        TFE_TRY(host_->steps().begin(is_chosen ? std::optional(wanted) : std::nullopt));
    steps_.insert(id);
    job.answer.integer(id);
    return {};
  }

  // A step that this session didn't begin, as after a reconnection, isn't its to end or abort.
  Status end_step(Reader& in) {
    const std::int64_t id = in.integer();
    TFE_TRY(in.finish());
    if (steps_.extract(id)) host_->end_step(id);
    return {};
  }

  Status abort_step(Reader& in) {
    const std::int64_t id = in.integer();
    const Error reason = in.error();
    TFE_TRY(in.finish());
    if (steps_.contains(id)) host_->steps().abort(id, reason);
    return {};
  }

  Host* host_;
  Link* link_;
  StopTable* stops_;
  std::stop_token left_;
  Holdings holdings_;
  std::uint64_t next_number_ = 1;
  std::unordered_map<std::uint64_t, Fault> failed_lanes_;
  std::multiset<std::int64_t> steps_;
  SideThreads sides_;
};

}  // namespace tfe::detail::rpc
