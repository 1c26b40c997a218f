// One of two clients that fit a linear model whose weights live on a worker. Each has data on half
// of the features, so neither could fit it alone. parameter_server.sh starts all three processes.
//
// Usage: parameter_server HOST:PORT 0|1, with the worker's token in $TFE_TOKEN if it has one.

#include <cstdlib>
#include <string>
#include <string_view>
#include <tfe/remote.hpp>

namespace {

tfe::Status train(const tfe::Variable<float>& weights, const tfe::TensorHandle<float>& x,
                  const tfe::TensorHandle<float>& y) {
  for (int step = 0; step < 200; ++step) {
    auto w = TFE_TRY(tfe::copy_to(weights, tfe::default_device()));  // pull
    tfe::GradientTape tape;
    tape.watch(w);
    auto gradient = tape.gradient(tfe::mean(tfe::square(tfe::matmul(x, w) - y)), w);
    TFE_TRY(weights.assign_sub(0.1f * gradient));  // push, without waiting
  }
  return {};
}

/// The largest error of a weight, once both clients have finished.
tfe::Result<float> run_client(const std::string& address, int number) {
  const char* const token = std::getenv("TFE_TOKEN");
  auto& context = tfe::default_context();
  auto cluster = TFE_TRY(tfe::remote::Cluster::connect(
      context, {{"ps", {address}}}, {.security = {.token = token != nullptr ? token : ""}}));
  const auto server = TFE_TRY(context.device("/job:ps"));

  // The first client to come makes it, and the other finds it.
  auto weights = TFE_TRY(tfe::named_variable("weights", tfe::zeros<float>({4, 1}, server)));

  const auto truth = tfe::tensor<float>({{1}, {-2}, {3}, {-4}});
  const auto seen = tfe::equal(tfe::tensor<int>({0, 0, 1, 1}), number);
  const auto x = TFE_TRY(tfe::random_normal<float>({64, 4}, {.seed = 1}) * tfe::cast<float>(seen));
  TFE_TRY(train(weights, x, TFE_TRY(tfe::matmul(x, truth))));

  // A worker runs a client's ops in order, so this arrives after the last update.
  const tfe::Rendezvous finish(1, server);
  TFE_TRY(finish.send(fmt::format("done/{}", number), tfe::tensor<int>(number)));
  TFE_TRY(finish.receive<int>(fmt::format("done/{}", 1 - number)));

  const float error = TFE_TRY(tfe::item(tfe::max(tfe::abs(weights - truth))));
  TFE_TRY(cluster.disconnect());
  return error;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view number = argc == 3 ? argv[2] : "";
  if (number != "0" && number != "1") {
    fmt::print(stderr, "Usage: parameter_server HOST:PORT 0|1\n");
    return 2;
  }
  const tfe::Result<float> error = run_client(argv[1], number == "1" ? 1 : 0);
  if (!error) {
    fmt::print(stderr, "{}\n", error.error());
    return 1;
  }
  fmt::print("client {}: every weight is within {:.1e} of the truth\n", number, *error);
  return *error < 1e-3 ? 0 : 1;
}
