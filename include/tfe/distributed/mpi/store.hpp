#pragma once

// The keys and named barriers of a cluster, which rank 0 keeps.

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tfe/distributed/mpi/mailbox.hpp"

namespace tfe::detail::mpi {

/// It has no clock: a rank that tires of waiting withdraws its question. Each question gets one
/// answer, so a rank that gives up on a barrier just as the last one arrives still passes it.
class Store {
 public:
  explicit Store(int ranks) : ranks_(ranks) {}

  /// The answers that `question` makes due.
  std::vector<Message> consider(Message question) {
    switch (question.kind) {
      case Kind::Set: set(question); break;
      case Kind::Get: get(std::move(question)); break;
      case Kind::Erase: erase(question); break;
      case Kind::Meet: meet(std::move(question)); break;
      default: withdraw(question);
    }
    return std::exchange(due_, {});
  }

 private:
  using Kind = Message::Kind;
  /// Questions by their key.
  using Waiting = std::map<std::string, std::vector<Message>>;

  void answer(const Message& question, std::string text = {}, Code code = Code::Ok) {
    due_.push_back({Kind::Answer, question.number, {}, std::move(text), code, question.rank});
  }

  void answer_all(Waiting& waiting, const std::string& key, const std::string& text) {
    if (const auto entry = waiting.extract(key)) {
      for (const Message& question : entry.mapped()) answer(question, text);
    }
  }

  void set(const Message& question) {
    if (!values_.emplace(question.key, question.text).second) {
      answer(question, fmt::format("the key \"{}\" is set already", question.key),
             Code::AlreadyExists);
      return;
    }
    answer(question);
    answer_all(getting_, question.key, question.text);
  }

  void get(Message question) {
    if (const auto found = values_.find(question.key); found != values_.end()) {
      answer(question, found->second);
    } else {
      getting_[question.key].push_back(std::move(question));
    }
  }

  void erase(const Message& question) {
    const std::string folder = question.key.ends_with('/') ? question.key : question.key + '/';
    values_.erase(question.key);
    auto below = values_.lower_bound(folder);
    while (below != values_.end() && below->first.starts_with(folder)) below = values_.erase(below);
    answer(question);
  }

  static bool has_rank(const std::vector<Message>& questions, int rank) {
    return std::ranges::find(questions, rank, &Message::rank) != questions.end();
  }

  void meet(Message question) {
    const std::string name = question.key;
    std::vector<Message>& present = meeting_[name];
    if (has_rank(present, question.rank)) {
      answer(question, fmt::format("rank {} is at the barrier \"{}\" already", question.rank, name),
             Code::AlreadyExists);
      return;
    }
    present.push_back(std::move(question));
    if (std::ssize(present) == ranks_) answer_all(meeting_, name, {});
  }

  [[nodiscard]] std::string absentees(const std::vector<Message>& present) const {
    int first = 0;
    while (has_rank(present, first)) ++first;
    const auto others = ranks_ - std::ssize(present) - 1;
    return others == 0 ? fmt::format("rank {}", first)
                       : fmt::format("rank {} and {} more", first, others);
  }

  void withdraw(const Message& withdrawal) {
    const auto is_withdrawn = [&](const Message& question) {
      return question.rank == withdrawal.rank && question.number == withdrawal.number;
    };
    const std::string& key = withdrawal.key;
    for (Waiting* waiting : {&getting_, &meeting_}) {
      const auto entry = waiting->find(key);
      if (entry == waiting->end() || std::ranges::none_of(entry->second, is_withdrawn)) continue;
      answer(withdrawal,
             waiting == &getting_
                 ? fmt::format("the key \"{}\" wasn't set", key)
                 : fmt::format("{} didn't reach the barrier \"{}\"", absentees(entry->second), key),
             Code::DeadlineExceeded);
      std::erase_if(entry->second, is_withdrawn);
      if (entry->second.empty()) waiting->erase(entry);
    }
  }

  int ranks_;
  std::map<std::string, std::string> values_;
  Waiting getting_;
  Waiting meeting_;
  std::vector<Message> due_;
};

}  // namespace tfe::detail::mpi
