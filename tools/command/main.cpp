// The tfe command, which docs/command.md describes.

#include <cstdio>
#include <exception>
#include <new>

#if defined(TFE_WITH_HTTP)
#include <tfe/http.hpp>
#endif

#include "bench.hpp"
#include "inspect.hpp"
#include "op_table.hpp"
#include "options.hpp"
#include "run.hpp"
#include "worker.hpp"

namespace tfe_command {
namespace {

Exit perform(const Options& options) {
  if (options.action == Action::Worker) return serve(options);
  if (options.threads > 0) {
    const tfe::Status set = tfe::configure_default_context({.threads = options.threads});
    if (!set) return complain(set.error(), Exit::Usage);
  }
  if (!tfe::default_device()) return complain(tfe::default_device().error(), Exit::Usage);
#if defined(TFE_WITH_HTTP)
  const auto web = tfe::mount_http();
  if (!web) return complain(web.error(), Exit::RunFailed);
#endif
  switch (options.action) {
    case Action::Inspect: return inspect(options);
    case Action::Run: return run(options);
    case Action::Bench: return bench(options);
    default: return print_op_table(options);
  }
}

Exit perform_safely(const Options& options) {
  try {
    const Exit code = perform(options);
    if (std::fflush(stdout) == 0) return code;
    std::fputs("tfe: the output could not be written\n", stderr);
  } catch (const std::bad_alloc&) {
    std::fputs("tfe: out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tfe: %s\n", error.what());
  }
  return Exit::RunFailed;
}

}  // namespace
}  // namespace tfe_command

int main(int argc, char** argv) {
  const auto [options, code] = tfe_command::parse_options(argc, argv);
  return static_cast<int>(options ? tfe_command::perform_safely(*options) : code);
}
