#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <stdexcept>
#include <tfe/custom_op.hpp>
#include <thread>

#include "support/tensors.hpp"

using namespace test;

namespace {

std::ptrdiff_t threads_in_process() {
  return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task"));
}

/// Something of every threaded kernel.
Floats heavy_work(const tfe::Context<tfe::Cpu>& context) {
  const auto x = tfe::random_normal<float>({300, 512}, {.seed = 5}, context.device());
  const auto images = tfe::reshape(x, {3, 40, 80, 16});
  const auto filter = tfe::reshape(tfe::slice(x, {0}, {2}), {2, 2, 16, 16});
  tfe::GradientTape tape;
  tape.watch(x);
  const auto product = tfe::softmax(tfe::matmul(tfe::tanh(x), tfe::transpose(x)) / 30);
  const auto pooled = tfe::max_pool(tfe::conv2d(images, filter));
  const auto loss = tfe::sum(tfe::square(product)) + tfe::mean(pooled) +
                    tfe::sum(tfe::exp(tfe::mean(x, {.axes = 0})));
  return elements(tape.gradient(loss, x) + loss);
}

}  // namespace

TEST_CASE("a context of one thread starts none, and a larger one's threads end with it") {
  const tfe::Context<tfe::Cpu> single({.threads = 1});
  std::thread([] {}).join();  // A sanitizer starts a thread of its own with the first one.
  const std::ptrdiff_t before = threads_in_process();
  heavy_work(single);
  CHECK(threads_in_process() <= before);
  {
    const tfe::Context<tfe::Cpu> triple({.threads = 3});
    CHECK(threads_in_process() <= before);
    heavy_work(triple);
    CHECK(threads_in_process() > before);
  }
  // The kernel lists a joined thread for a moment longer.
  for (int wait = 0; wait < 5000 && threads_in_process() > before; ++wait) usleep(1000);
  CHECK(threads_in_process() <= before);
}

TEST_CASE("results are the same to the bit on any number of threads, shared or not") {
  const Floats expected = heavy_work(tfe::Context<tfe::Cpu>({.threads = 1}));
  CHECK(heavy_work(tfe::Context<tfe::Cpu>({.threads = 2})) == expected);

  const tfe::Context<tfe::Cpu> shared({.threads = 5});
  std::atomic<int> agreed = 0;
  {
    std::vector<std::jthread> callers(3);
    for (auto& caller : callers)
      caller = std::jthread([&] { agreed += heavy_work(shared) == expected; });
  }
  CHECK(agreed == 3);
}

TEST_CASE("a forked child can compute, end its context and exit") {
  auto context = std::make_unique<tfe::Context<tfe::Cpu>>(tfe::ContextOptions{.threads = 3});
  const auto x = tfe::ones<float>({256, 256}, context->device());
  REQUIRE(only(tfe::mean(tfe::matmul(x, x))) == 256);
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    const bool right = only(tfe::mean(tfe::matmul(x, x))) == 256;
    context.reset();
    _exit(right ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

TEST_CASE("threads may watch one tensor and update one variable at once") {
  const auto x = tfe::tensor<float>({1, 2});
  const auto total = tfe::unwrap(tfe::variable(tfe::zeros<float>({2})));
  {
    std::vector<std::jthread> workers(4);
    for (auto& worker : workers) {
      worker = std::jthread([&] {
        for (int step = 0; step < 200; ++step) {
          tfe::GradientTape tape;
          tape.watch(x);
          tfe::unwrap(total.assign_add(tape.gradient(x * x + total * 0, x)));
        }
      });
    }
  }
  CHECK(elements(total) == Floats{1600, 3200});
}

TEST_CASE("what a user's function throws on any thread reaches the caller") {
  const tfe::Context<tfe::Cpu> context({.threads = 3});
  const auto x = tfe::range<float>(300'000, context.device());
  const auto picky = [](float e) { return e > 100'000 ? throw std::domain_error("too big") : e; };
  CHECK_THROWS_AS(tfe::map(picky, x), std::domain_error);
  CHECK(only(tfe::max(x)) == 299'999);
}

TEST_CASE("a stopped token keeps ops from starting") {
  std::stop_source source;
  const auto x = counting({2, 2});
  tfe::Op<tfe::ops::MatMul> product;
  product.set_stop_token(source.get_token());
  CHECK(product(x, x));
  source.request_stop();
  check_fails(product(x, x), tfe::Code::Cancelled, "MatMul: a stop was requested");
  CHECK(tfe::matmul(x, x));
  {
    const tfe::StopScope outer(source.get_token());
    const tfe::StopScope inner(std::stop_token{});
    check_fails(x + 1, tfe::Code::Cancelled, "AddV2");
    std::thread([&] { tfe::unwrap(x + 1); }).join();
  }
  CHECK(x + 1);
}

TEST_CASE("a stop request ends a running kernel between chunks") {
  const tfe::Context<tfe::Cpu> context({.threads = GENERATE(1, 3)});
  const auto x = tfe::zeros<float>({2'000'000}, context.device());
  std::stop_source source;
  const tfe::StopScope scope(source.get_token());
  std::atomic<int> visited = 0;
  const auto stop_early = [&](float e) {
    if (++visited >= 1000) source.request_stop();
    return e;
  };
  check_fails(tfe::map(stop_early, x), tfe::Code::Cancelled, "Map");
  CHECK(visited < 200'000);
}

TEST_CASE("a stop request from another thread ends a product that would take minutes") {
  const auto a = tfe::ones<tfe::complex128>({3000, 3000});
  std::stop_source source;
  const std::jthread stopper([&] {
    usleep(50'000);
    source.request_stop();
  });
  const tfe::StopScope scope(source.get_token());
  CHECK(tfe::code_of(tfe::matmul(a, a)) == tfe::Code::Cancelled);
}
