// Loads the plugin that toy_device.c becomes, and differentiates a small model on its device.

#include <tfe/all_ops.hpp>
#include <tfe/plugin.hpp>

tfe::Result<bool> run(const char* path) {
  TFE_TRY(tfe::load_plugin(path));
  tfe::Context<tfe::Cpu> context;  // made after the load, so it has TOY:0 and TOY:1
  auto toy = context.device<tfe::Plugin>("TOY:0");

  auto x = tfe::tensor<float>({{1, 2}, {3, 4}}, toy);
  auto w = tfe::ones<float>({2, 1}, toy);
  tfe::GradientTape tape;
  tape.watch(w);
  auto slope = tape.gradient(tfe::sum(tfe::matmul(x, w)), w);  // the plugin's kernels, both ways

  tfe::OpTable table;  // or tfe::all_ops()
  table.add<tfe::ops::AddV2, tfe::Plugin>();
  auto add = TFE_TRY(tfe::DynamicOp::create("AddV2", table));
  auto outputs = TFE_TRY(add.add_input(slope).add_input(w).execute());
  auto on_cpu = tfe::as<float>(tfe::copy_to(outputs[0], context.device<tfe::Cpu>()));

  fmt::print("{} on {}\n", outputs[0], outputs[0].device_name());
  return TFE_TRY(tfe::to_vector(on_cpu)) == std::vector<float>{5, 7} &&
         tfe::code_of(tfe::exp(x)) == tfe::Code::NotFound;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fmt::print(stderr, "usage: {} PATH_OF_TOY_DEVICE\n", argv[0]);
    return 2;
  }
  const tfe::Result<bool> right = run(argv[1]);
  if (!right) fmt::print(stderr, "{}\n", right.error());
  return right.value_or(false) ? 0 : 1;
}
