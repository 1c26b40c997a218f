// Runs one model with just the ops that it needs. Usage: small_model FOLDER INPUT.npy
// The table beside it is for tests/models/word_embedding: tfe ops FOLDER > model_op_table.hpp

#include <tfe/graph.hpp>

#include "model_op_table.hpp"

tfe::Status run_with_small_table(const char* folder, const char* input_file) {
  const auto model = TFE_TRY(tfe::SavedModel::load(folder, model_op_table()));
  const tfe::ModelSignature signature = TFE_TRY(model.signature());
  const auto outputs =
      TFE_TRY(signature({{signature.inputs().at(0).name, tfe::load_npy(input_file)}}));
  for (const auto& [name, tensor] : outputs) fmt::print("{}: {}\n", name, TFE_TRY(tensor));
  return {};
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fmt::print(stderr, "usage: {} FOLDER INPUT.npy\n", argv[0]);
    return 2;
  }
  const tfe::Status status = run_with_small_table(argv[1], argv[2]);
  if (!status) fmt::print(stderr, "{}\n", status.error());
  return status ? 0 : 1;
}
