// What graphs cost on a GPU: no wait before their outputs are read, and no constant sent twice.

#include <stand_in.hpp>
#include <string>
#include <tfe/graph.hpp>
#include <tfe/ops/transfer.hpp>
#include <tuple>

#include "support/gpu.hpp"

namespace stand_in_graphs_test {

using namespace test;
using Tensor = tfe::TensorHandle<float, tfe::Cuda>;
using Count = tfe::TensorHandle<std::int32_t, tfe::Cuda>;

const std::string models = TESTS_FOLDER "/models/";

tfe::AnyTensor stored(const std::string& file) { return tfe::unwrap(tfe::load_npy(models + file)); }

tfe::AnyTensor uploaded(const std::string& file) {
  return tfe::unwrap(tfe::copy_to(stored(file), gpu()));
}

/// Checks a call after the first, which may time cuDNN's algorithms.
template <class Run>
void check_steady(std::int64_t most_uploads, const Run& run) {
  REQUIRE_THAT(run(), IsOk());
  REQUIRE(tfe::cuda::synchronize(gpu()));
  const stand_in::Counts before = stand_in::counts();
  REQUIRE_THAT(run(), IsOk());
  const stand_in::Counts after = stand_in::counts();
  CHECK(after.launches > before.launches);
  CHECK(after.waits == before.waits);
  CHECK(after.downloads == before.downloads);
  CHECK(after.uploads - before.uploads <= most_uploads);
}

TEST_CASE("a model runs without a wait, and uploads no weights") {
  for (const tfe::GraphPasses passes : {tfe::GraphPasses(), tfe::GraphPasses::none()}) {
    for (const auto& [name, key] :
         {std::pair("mlp", "features"), std::pair("lstm", "sequence"), std::pair("gru", "ids")}) {
      INFO(name << (passes.fuse ? ", optimised" : ""));
      const auto model = tfe::unwrap(tfe::SavedModel::load(models + name + "/saved_model",
                                                           {.device = gpu(), .passes = passes}));
      const tfe::AnyTensor x = uploaded(fmt::format("{}/inputs/{}.npy", name, key));
      check_steady(0, [&] { return model.run({{key, x}}); });
    }
    const auto session = tfe::unwrap(tfe::Session::load(
        tfe::GraphDef::load(models + "frozen_cnn/graph.pb"), {.device = gpu(), .passes = passes}));
    const tfe::AnyTensor image = stored("frozen_cnn/inputs/image.npy");
    // Unless they are folded, two vectors of a narrow batch norm are computed on the host.
    check_steady(passes.fold_constants ? 1 : 3,
                 [&] { return session.run({{"image:0", image}}, {"Identity:0"}); });
  }
}

TEST_CASE("attention's shape arithmetic stays on the host, in reals too") {
  const auto constant = [](const std::string& name, const std::string& tensor) {
    return fmt::format(
        "node {{ name: '{}' op: 'Const' attr {{ key: 'value' value {{ tensor {{ {} }} }} }} }}",
        name, tensor);
  };
  const std::string text = constant("zero", "dtype: DT_INT32 int_val: 0") +
                           constant("one", "dtype: DT_INT32 int_val: 1") +
                           constant("heads", "dtype: DT_INT32 int_val: 2") +
                           constant("half", "dtype: DT_FLOAT float_val: 0.5") + R"(
    node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }
    node { name: 'shape' op: 'ShapeN' input: 'x' }
    node { name: 'steps' op: 'GatherV2' input: ['shape', 'zero', 'zero'] }
    node { name: 'width' op: 'GatherV2' input: ['shape', 'one', 'zero'] }
    node { name: 'real' op: 'Cast' input: 'width' attr { key: 'DstT' value { type: DT_FLOAT } } }
    node { name: 'part' op: 'Mul' input: ['real', 'half'] }
    node { name: 'depth' op: 'Cast' input: 'part' attr { key: 'DstT' value { type: DT_INT32 } } }
    node { name: 'sizes' op: 'Pack' input: ['heads', 'steps', 'depth'] }
    node { name: 'q' op: 'Reshape' input: ['x', 'sizes'] }
    node { name: 'scores' op: 'BatchMatMulV2' input: ['q', 'q']
           attr { key: 'adj_y' value { b: true } } }
    node { name: 'scale' op: 'Rsqrt' input: 'part' }
    node { name: 'scaled' op: 'Mul' input: ['scores', 'scale'] }
    node { name: 'weights' op: 'Softmax' input: 'scaled' }
    node { name: 'mixed' op: 'BatchMatMulV2' input: ['weights', 'q'] }
    node { name: 'whole' op: 'Shape' input: 'x' }
    node { name: 'y' op: 'Reshape' input: ['mixed', 'whole'] })";
  const auto session =
      tfe::unwrap(tfe::Session::load(tfe::GraphDef::parse(text), {.device = gpu()}));
  const Tensor x = on_gpu(noise<float>({5, 8}));
  check_steady(0, [&] { return session.run({{"x", x}}, {"y"}); });
}

TEST_CASE("a traced loop counts on the host") {
  const Count zero = on_gpu(tfe::tensor<std::int32_t>(0));
  const Tensor weights = on_gpu(noise<float>({4, 4}));
  const auto traced = tfe::function(
      [&](const Tensor& x) {
        const auto rows = tfe::gather(tfe::shape_tensor<std::int32_t>(x), zero);
        return tfe::while_loop(
            [&](const Count& i, const Tensor& /*y*/) { return tfe::less(i, rows); },
            [&](const Count& i, const Tensor& y) {
              return std::tuple(i + 1, tfe::matmul(y, weights) + tfe::gather(x, i));
            },
            std::tuple(zero, x));
      },
      {.signature = {{tfe::DType::Float32, {-1, 4}}}});
  const Tensor x = on_gpu(noise<float>({3, 4}));
  check_steady(0, [&] { return traced(x); });
}

}  // namespace stand_in_graphs_test
