// Arrays, weights and checkpoints in a temporary folder, and a tensor through DLPack.

#include <cstdint>
#include <filesystem>
#include <random>
#include <string>
#include <tfe/io.hpp>
#include <tfe/tfe.hpp>

tfe::Result<float> through_files() {
  auto x = tfe::tensor<float>({{1, 2}, {3, 4}});

  TFE_TRY(tfe::save_npy("x.npy", x));
  auto same = tfe::load_npy<float>("x.npy");  // without <float>, an AnyTensor

  TFE_TRY(tfe::save_npz("both.npz", {{"x", same}, {"twice", 2 * x}}, {.compress = true}));
  tfe::NamedTensors arrays = TFE_TRY(tfe::load_npz("both.npz"));

  TFE_TRY(tfe::save_safetensors("both.safetensors", arrays, {{"note", "any text"}}));
  auto [tensors, metadata] = TFE_TRY(tfe::load_safetensors("both.safetensors"));
  auto twice = tensors.get<float>("twice");  // shares the file's pages

  DLManagedTensorVersioned* lent = TFE_TRY(tfe::to_dlpack(twice));
  auto back = tfe::from_dlpack<float>(lent);  // calls lent->deleter after its last use
  return tfe::item(tfe::sum(back));
}

tfe::Result<float> resume_fitting(const std::filesystem::path& path, std::int64_t steps) {
  auto slope = TFE_TRY(tfe::variable(tfe::zeros<float>({})));
  tfe::Adam optimizer({slope}, {.learning_rate = 0.1});
  std::uint64_t seed = 1;

  tfe::Checkpoint checkpoint;
  checkpoint.add("slope", slope).add("optimizer", optimizer).add("seed", seed);
  if (std::filesystem::exists(path)) TFE_TRY(checkpoint.restore(path));

  while (optimizer.steps() < steps) {
    auto x = tfe::random_uniform<float>({64}, {.seed = seed++});
    tfe::GradientTape tape;
    auto loss = tfe::mean(tfe::square(slope * x - 3 * x));
    TFE_TRY(optimizer.apply(tape.gradient(loss, optimizer.variables())));
    if (optimizer.steps() % 10 == 0) TFE_TRY(checkpoint.save(path));
  }
  return tfe::item(slope);
}

int main() {
  const auto folder =
      std::filesystem::temp_directory_path() / fmt::format("tfe-{}", std::random_device()());
  if (!std::filesystem::create_directory(folder)) return 1;
  std::filesystem::current_path(folder);

  const float total = tfe::unwrap(through_files());
  const float unbroken = tfe::unwrap(resume_fitting("unbroken.safetensors", 30));
  tfe::unwrap(resume_fitting("broken.safetensors", 14));
  const float resumed = tfe::unwrap(resume_fitting("broken.safetensors", 30));

  std::filesystem::current_path(folder.parent_path());
  std::filesystem::remove_all(folder);
  return total == 20 && resumed == unbroken ? 0 : 1;
}
