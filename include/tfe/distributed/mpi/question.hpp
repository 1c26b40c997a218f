#pragma once

// A rank's side of the store.

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "tfe/distributed/mpi/group.hpp"

namespace tfe::detail::mpi {

/// Sends `question` and waits for the answer, withdrawing it if that is too long in coming.
inline Result<std::string> await_answer(Group& group, const Message& question,
                                        TimeoutSeconds timeout) {
  const auto send = [&](const Message& message) -> Status {
    const auto held = Library::lock();
    TFE_TRY(group.poll());
    return group.mailbox.send(message);
  };
  std::optional<Message> answer;
  const auto is_answered = [&]() -> Result<bool> {
    TFE_TRY(group.poll());
    answer = group.answers[question.number];
    return answer.has_value();
  };
  constexpr std::chrono::seconds time_to_withdraw(1);

  TFE_TRY(send(question));
  const Status waited = wait_until(is_answered, timeout, StopSignal::current());
  if (!waited) {
    TFE_TRY(send({Message::Kind::Withdraw, question.number, question.key}));
    static_cast<void>(wait_until(is_answered, time_to_withdraw));
  }
  if (answer && answer->code == Code::Ok) return answer->text;
  if (answer && answer->code != Code::DeadlineExceeded) {
    return fail(answer->code, "{}", answer->text);
  }
  if (code_of(waited) != Code::DeadlineExceeded) return Failure(waited.error());
  return fail(Code::DeadlineExceeded, "{} within {} s",
              answer ? answer->text : "rank 0, which keeps the store, didn't answer",
              timeout.count());
}

/// Puts a question to the store. Without a `timeout` it has the cluster's.
inline Result<std::string> ask(Group& group, Message::Kind kind, std::string_view key,
                               std::string_view value, std::optional<TimeoutSeconds> timeout) {
  constexpr std::size_t size_limit = std::size_t{16} << 20;
  if (key.empty()) return invalid_argument("a key or name must not be empty");
  if (key.size() + value.size() > size_limit) {
    return invalid_argument("a key and its value may have {} bytes, got {}", size_limit,
                            key.size() + value.size());
  }
  if (timeout) TFE_TRY(check_timeout(*timeout));
  if (StopSignal::current().requested()) return cancelled();

  auto held = Library::lock();
  const Message question = {kind, ++group.questions, std::string(key), std::string(value)};
  group.answers.try_emplace(question.number);
  held.unlock();
  Result<std::string> answer =
      await_answer(group, question, timeout.value_or(group.current_timeout()));
  held.lock();
  group.answers.erase(question.number);
  return answer;
}

}  // namespace tfe::detail::mpi
