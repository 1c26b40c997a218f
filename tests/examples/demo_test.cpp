#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <string>

#include "idx_files.hpp"
#include "support/catch.hpp"

namespace fashion_mnist::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

struct DemoRun {
  std::string output;
  int exit_code = -1;  // Stays -1 if a signal killed the demo.
};

std::string read_line(std::FILE* pipe) {
  std::string line;
  for (int c = 0; c != '\n' && (c = std::fgetc(pipe)) != EOF;) line += static_cast<char>(c);
  return line;
}

/// Runs the real program. With `interrupt`, sends it Ctrl-C's signal at its first sign of progress.
DemoRun run_demo(const std::string& arguments, bool interrupt = false) {
  // With no GPU in sight, so that every machine gives the same.
  const std::string command = fmt::format("echo $$; exec env CUDA_VISIBLE_DEVICES=-1 '{}' {} 2>&1",
                                          DEMO_PROGRAM, arguments);
  std::FILE* pipe = popen(command.c_str(), "r");
  REQUIRE(pipe != nullptr);
  const pid_t demo = std::stoi(read_line(pipe));

  DemoRun run;
  for (std::string line; !(line = read_line(pipe)).empty();) {
    run.output += line;
    if (interrupt && line.starts_with("epoch")) {
      kill(demo, SIGINT);
      interrupt = false;
    }
  }
  const int status = pclose(pipe);
  if (WIFEXITED(status)) run.exit_code = WEXITSTATUS(status);
  return run;
}

}  // namespace

TEST_CASE("the demo trains on a folder, shows progress and prints its accuracy") {
  DataFolder folder;
  folder.write_dataset();
  const DemoRun run = run_demo(fmt::format("--epochs 2 --data '{}'", folder.path().string()));
  CHECK(run.exit_code == 0);
  CHECK_THAT(run.output, ContainsSubstring("epoch 2/2") && !ContainsSubstring("\r"));
  CHECK_THAT(run.output, Catch::Matchers::Matches(R"([\s\S]*\ntest accuracy: [01]\.\d{3}\n)"));
}

TEST_CASE("the demo never falls back to generated data when --data is wrong") {
  const DataFolder empty;
  const DemoRun run =
      run_demo(fmt::format("--data '{}'", GENERATE(false, true) ? empty.path().string() : ""));
  CHECK(run.exit_code == 1);
  CHECK_THAT(run.output, Catch::Matchers::StartsWith("error: ") && !ContainsSubstring("accuracy"));
}

TEST_CASE("the demo refuses bad flags") {
  const DemoRun run =
      run_demo(GENERATE("--epochs 0", "--colour", "--generated --data .", "--device tpu"));
  CHECK(run.exit_code == 2);
  CHECK_THAT(run.output, ContainsSubstring("--help"));
}

TEST_CASE("the demo says why it can't use a GPU, and doesn't fall back to the CPU") {
  const DemoRun run = run_demo("--generated --device cuda");
  CHECK(run.exit_code == 1);
  CHECK_THAT(run.output, Catch::Matchers::StartsWith("error: ") && !ContainsSubstring("epoch"));
  CHECK_THAT(run.output, ContainsSubstring("without CUDA") || ContainsSubstring("no GPU"));
}

TEST_CASE("Ctrl-C stops the demo cleanly") {
  const DemoRun run = run_demo("--generated --epochs 50", /*interrupt=*/true);
  CHECK(run.exit_code == 128 + SIGINT);
  CHECK_THAT(run.output, ContainsSubstring("generated data"));
  CHECK_THAT(run.output, ContainsSubstring("Interrupted") && !ContainsSubstring("test accuracy"));
}

}  // namespace fashion_mnist::testing
