// Embeds two sentences with a SavedModel that takes strings. Usage: text_model FOLDER
// Try it on tests/models/word_embedding/saved_model.

#include <filesystem>
#include <tfe/graph.hpp>

tfe::Result<tfe::TensorHandle<float>> embed(const std::filesystem::path& folder) {
  auto model = TFE_TRY(tfe::SavedModel::load(folder));
  auto text = tfe::string_tensor({"The film was good!", "Très mauvais."}, {2});
  return TFE_TRY(model.run({{"text", text}})).get<float>("embedding");
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fmt::print(stderr, "usage: {} FOLDER\n", argv[0]);
    return 2;
  }
  const auto embedding = embed(argv[1]);
  if (!embedding) {
    fmt::print(stderr, "{}\n", embedding.error());
    return 1;
  }
  fmt::print("{}\n", *embedding);
}
