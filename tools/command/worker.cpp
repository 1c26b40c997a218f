// The only part of the command that knows whether it was built with gRPC.

#include "worker.hpp"

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

#if defined(TFE_WITH_GRPC)
#include <tfe/graph/formats/text_scanner.hpp>
#include <tfe/remote.hpp>
#endif

#include "report.hpp"

namespace tfe_command {

#if defined(TFE_WITH_GRPC)

namespace {

/// A token is never an argument, since those are visible to every user of the machine.
tfe::Result<std::string> find_token(const std::string& path) {
  if (path.empty()) {
    const char* const token = std::getenv("TFE_TOKEN");
    return token != nullptr ? token : "";
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) return tfe::fail(tfe::Code::NotFound, "{} can't be opened", path);
  constexpr std::size_t longest = 4096;
  std::string text(longest + 1, '\0');
  file.read(text.data(), longest + 1);
  text.resize(static_cast<std::size_t>(file.gcount()));
  if (text.size() > longest) return tfe::invalid_argument("{} is too long for a token", path);
  std::string converted;
  text = std::string(TFE_TRY(tfe::detail::formats::as_utf8(text, converted)));
  constexpr const char* blanks = " \t\r\n";
  text.erase(0, text.find_first_not_of(blanks));
  text.erase(text.find_last_not_of(blanks) + 1);
  if (text.empty()) return tfe::invalid_argument("{} holds no token", path);
  return text;
}

}  // namespace

Exit serve(const Options& options) {
  // Threads inherit the mask, which leaves these signals to `sigwait`.
  sigset_t endings;
  sigemptyset(&endings);
  sigaddset(&endings, SIGINT);
  sigaddset(&endings, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);

  tfe::remote::WorkerOptions settings = options.worker;
  const tfe::Result<std::string> token = find_token(options.token_file);
  if (!token) return complain(token.error(), Exit::Usage);
  settings.security.token = *token;
  const auto worker = tfe::remote::Worker::start(settings);
  if (!worker) {
    const bool is_usage = worker.error().code() != tfe::Code::Unavailable;
    return complain(worker.error(), is_usage ? Exit::Usage : Exit::RunFailed);
  }
  fmt::print("listening on {}\n", worker->address());
  std::fflush(stdout);
  int received = 0;
  sigwait(&endings, &received);
  return Exit::Done;
}

#else

Exit serve(const Options& /*options*/) {
  return complain({tfe::Code::Unavailable,
                   "this command was built without gRPC; configure it with -Dgrpc=enabled"},
                  Exit::Usage);
}

#endif

}  // namespace tfe_command
