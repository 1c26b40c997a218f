#pragma once

#include <cstdint>
#include <mutex>
#include <stop_token>
#include <unordered_map>
#include <vector>

#include "tfe/distributed/remote/wire/records.hpp"

namespace tfe::detail::rpc {

inline Status check_bookmarks(std::size_t count, std::string_view what) {
  if (count <= most_bookmarks) return {};
  return fail(Code::ResourceExhausted, "a client may have {} {}", most_bookmarks, what);
}

/// The stop sources of one client: one for each of its tokens, and one for each request that it
/// waits for. A `Cancel` overtakes requests, so it may come before its id does. Any thread may use
/// it.
class StopTable {
 public:
  /// Requests begin in the order of their numbers.
  Result<std::vector<std::stop_token>> begin(const RequestRecord& request) {
    std::vector<std::stop_token> tokens;
    const std::lock_guard lock(mutex_);
    begun_ = request.number;
    for (const std::uint64_t id : request.stops) tokens.push_back(sources_[id].get_token());
    if (request.answered) tokens.push_back(sources_[request.number].get_token());
    TFE_TRY(check_bookmarks(sources_.size(), "stop ids"));
    return tokens;
  }

  Status cancel(std::uint64_t id) {
    std::unique_lock lock(mutex_);
    if (id <= begun_ && !sources_.contains(id)) return {};
    std::stop_source source = sources_[id];
    TFE_TRY(check_bookmarks(sources_.size(), "stop ids"));
    lock.unlock();
    source.request_stop();
    return {};
  }

  void release(std::uint64_t id) {
    const std::lock_guard lock(mutex_);
    sources_.erase(id);
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, std::stop_source> sources_;
  std::uint64_t begun_ = 0;
};

}  // namespace tfe::detail::rpc
