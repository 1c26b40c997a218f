#pragma once

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <string>
#include <vector>

#include "support/catch.hpp"

namespace remote_test {

/// A child whose output is read by lines, and which is killed with this object.
class Process {
 public:
  explicit Process(std::vector<std::string> words) {
    std::array<int, 2> ends{};
    REQUIRE(pipe(ends.data()) == 0);
    output_ = ends[0];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    const int fault =
        posix_spawnp(&id_, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    REQUIRE(fault == 0);
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() {
    kill();
    close(output_);
  }

  /// What follows `start` on the next line that has it.
  [[nodiscard]] std::string await_line(const std::string& start) const {
    std::string all;
    std::string line;
    for (char letter = 0; read(output_, &letter, 1) == 1; all += letter) {
      if (letter == '\n' && line.starts_with(start)) return line.substr(start.size());
      line += letter;
      if (letter == '\n') line.clear();
    }
    FAIL("the process ended without saying \"" << start << "\":\n" << all);
    return {};
  }

  /// Returns once all its threads have stopped.
  void freeze() const {
    ::kill(id_, SIGSTOP);
    waitpid(id_, nullptr, WUNTRACED);
  }
  void thaw() const { ::kill(id_, SIGCONT); }

  void kill() {
    if (id_ == 0) return;
    ::kill(id_, SIGKILL);
    wait();
  }

  /// Its exit code, or -1 after a signal.
  int wait() {
    int status = 0;
    waitpid(std::exchange(id_, 0), &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

 private:
  pid_t id_ = 0;
  int output_ = -1;
};

}  // namespace remote_test
