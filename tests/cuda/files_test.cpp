#include <cstdint>
#include <filesystem>
#include <stop_token>
#include <tfe/io.hpp>

#include "support/gpu.hpp"
#include "support/temporary_folder.hpp"

namespace gpu_files {

using namespace test;
using tfe::Code;

TEST_CASE("files take tensors from a GPU, and load them onto one") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "arrays";
  const auto x = -on_gpu(counting({2, 3}));
  const tfe::NamedTensors named = {{"x", tfe::variable(x)},
                                   {"flag", tfe::tensor<bool>(true, gpu())},
                                   {"none", tfe::zeros<int>({0, 2}, gpu())}};
  const auto check_loaded = [&](const tfe::NamedTensors& loaded) {
    CHECK_THAT((-loaded.get<float, tfe::Cuda>("x")), AllEqual(counting({2, 3})));
    CHECK(only(loaded.get<bool, tfe::Cuda>("flag")));
    CHECK_THAT(loaded.get("none"), HasShape({0, 2}));
    CHECK_THAT(loaded.get<float>("x"), FailsWith(Code::InvalidArgument, "on a CPU device"));
  };

  REQUIRE(tfe::save_npy(path, x));
  CHECK_THAT(-tfe::load_npy<float>(path, gpu()), AllEqual(counting({2, 3})));
  REQUIRE(tfe::save_npz(path, named, {.compress = true}));
  check_loaded(tfe::unwrap(tfe::load_npz(path, {}, gpu())));
  REQUIRE(tfe::save_safetensors(path, named));
  check_loaded(tfe::unwrap(tfe::load_safetensors(path, {}, gpu())).tensors);
}

TEST_CASE("what a GPU computed from bad data isn't saved") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "bad.npy";
  CHECK_THAT(tfe::save_npy(path, tfe::tensor<int>({1, 2}, gpu()) / 0),
             FailsWith(Code::InvalidArgument, "Div"));
  CHECK(!std::filesystem::exists(path));
}

TEST_CASE("a checkpoint saves a GPU's run after a stop request, and resumes it on any device") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "run";
  const auto weights = tfe::unwrap(tfe::variable(on_gpu(noise<float>({5}))));
  const auto scale = tfe::unwrap(tfe::variable(tfe::tensor<float>(2, gpu())));
  tfe::Adam optimizer({weights, scale}, {.learning_rate = 0.1});
  const auto step = [&] {
    tfe::GradientTape tape;
    return optimizer.apply(tape.gradient(tfe::square(weights * scale), optimizer.variables()));
  };
  tfe::Checkpoint checkpoint;
  checkpoint.add("weights", weights).add("scale", scale).add("optimizer", optimizer);
  REQUIRE(step());
  {
    std::stop_source source;
    source.request_stop();
    const tfe::StopScope scope(source.get_token());
    REQUIRE(checkpoint.save(path));
  }
  const auto saved = weights.read();
  REQUIRE(step());
  const auto unbroken = weights * scale;

  REQUIRE(checkpoint.restore(path));
  CHECK(weights.read()->device_name() == gpu().name());
  REQUIRE(step());
  CHECK_THAT(weights * scale, AllEqual(unbroken));

  const auto on_cpu = tfe::unwrap(tfe::variable(tfe::zeros<float>({5})));
  REQUIRE(tfe::Checkpoint().add("weights", on_cpu).restore(path));
  CHECK_THAT(on_cpu, AllEqual(saved));
}

}  // namespace gpu_files
