#pragma once

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <tfe/io.hpp>
#include <vector>

#include "support/catch.hpp"

extern "C" char** environ;  // NOLINT(readability-redundant-declaration): only glibc declares it.

namespace test {

/// server.py on a free port of the loopback interface, for as long as this lives.
class Server {
 public:
  /// With a `subject`, such as "IP:127.0.0.1", it speaks https under a new certificate for that.
  explicit Server(const std::filesystem::path& folder, const std::string& subject = "")
      : folder_(folder), scheme_(subject.empty() ? "http" : "https") {
    std::array<int, 2> ends{};
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
    channel_ = tfe::detail::Descriptor(ends[0]);
    start(tfe::detail::Descriptor(ends[1]), subject);
    port_ = next_line();
    REQUIRE_FALSE(port_.empty());
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() {
    shutdown(channel_.get(), SHUT_WR);
    waitpid(process_, nullptr, 0);
  }

  [[nodiscard]] std::string url(std::string_view path, std::string_view host = "127.0.0.1") const {
    return fmt::format("{}://{}:{}/{}", scheme_, host, port_, path);
  }

  /// The Range and Authorization headers of each request since the last call.
  std::vector<std::string> requests() {
    const std::filesystem::path path = folder_ / (port_ + ".log");
    std::ifstream log(path);
    std::vector<std::string> lines;
    for (std::string line; std::getline(log, line);) lines.push_back(line);
    std::filesystem::remove(path);
    return lines;
  }

  /// Waits for a line of its output.
  std::string next_line() {
    std::string line;
    for (char letter = 0; read(channel_.get(), &letter, 1) == 1 && letter != '\n';) line += letter;
    return line;
  }

 private:
  void start(const tfe::detail::Descriptor& its_end, const std::string& subject) {
    std::array<std::string, 4> words = {"python3", SERVER_SCRIPT, folder_, subject};
    const std::array<char*, 5> arguments = {words[0].data(), words[1].data(), words[2].data(),
                                            subject.empty() ? nullptr : words[3].data(), nullptr};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, its_end.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, its_end.get(), STDOUT_FILENO);
    posix_spawn_file_actions_addclose(&actions, channel_.get());
    const int error =
        posix_spawnp(&process_, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    REQUIRE(error == 0);
  }

  std::filesystem::path folder_;
  std::string scheme_;
  std::string port_;
  tfe::detail::Descriptor channel_;
  pid_t process_ = 0;
};

}  // namespace test
