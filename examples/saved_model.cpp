// Runs a SavedModel that takes one float tensor, on ones.
#include <tfe/graph.hpp>

int main(int argc, char** argv) {
  const char* folder = argc > 1 ? argv[1] : "tests/models/mlp/saved_model";
  auto model = tfe::unwrap(tfe::SavedModel::load(folder));
  auto input = tfe::unwrap(model.signature()).inputs().at(0);
  for (int axis = 0; axis < input.shape.rank(); ++axis) {
    if (input.shape[axis] == tfe::Shape::unknown) input.shape[axis] = 1;
  }
  auto outputs = tfe::unwrap(model.run({{input.name, tfe::ones<float>(input.shape)}}));
  for (const auto& [name, tensor] : outputs) fmt::print("{} = {}\n", name, *tensor);
}
