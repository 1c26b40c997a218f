// The cases in tfe, written as a user would. with_torch.py has the same names.

#include "workloads.hpp"

#include <cstddef>
#include <memory>
#include <tfe/ops/conv_transpose.hpp>

#include "bare_launch.hpp"
#include "fashion_mnist/training.hpp"

namespace gpu_bench {
namespace {

template <class Compute>
Workload op_workload(const Compute& compute) {
  return {[compute](std::int64_t count) -> tfe::Status {
            for (std::int64_t i = 0; i < count; ++i) TFE_TRY(compute());
            return {};
          },
          [compute]() -> tfe::Result<Tensors> {
            return Tensors{TFE_TRY(tfe::cast<float>(compute()))};
          }};
}

template <class Tensor>
tfe::Result<Workload> unary_workload(std::string_view name, const Tensor& x) {
  if (name == "tanh") return op_workload([=] { return tfe::tanh(x); });
  if (name == "relu") return op_workload([=] { return tfe::relu(x); });
  if (name == "sum_all") return op_workload([=] { return tfe::sum(x); });
  if (name == "sum_rows") return op_workload([=] { return tfe::sum(x, {.axes = 1}); });
  if (name == "sum_columns") return op_workload([=] { return tfe::sum(x, {.axes = 0}); });
  if (name == "max_rows") return op_workload([=] { return tfe::max(x, {.axes = 1}); });
  if (name == "softmax") return op_workload([=] { return tfe::softmax(x); });
  if (name == "transpose") return op_workload([=] { return tfe::transpose(x); });
  return tfe::invalid_argument("no workload of one input is called {}", name);
}

template <class Tensor>
tfe::Result<Workload> binary_workload(std::string_view name, const Tensor& a, const Tensor& b) {
  if (name == "add") return op_workload([=] { return a + b; });
  if (name == "matmul") return op_workload([=] { return tfe::matmul(a, b); });
  return tfe::invalid_argument("no workload of two inputs is called {}", name);
}

template <class Tensor>
tfe::Result<Workload> conv_workload(std::string_view name, const Tensor& x, const Tensor& filter,
                                    const Tensor& dy) {
  constexpr tfe::Padding same = tfe::Padding::Same;
  if (name == "conv") return op_workload([=] { return tfe::conv2d(x, filter, {.padding = same}); });
  if (name == "conv_input_gradient") {
    return op_workload([=] { return tfe::conv2d_transpose(dy, filter, {.padding = same}); });
  }
  if (name == "conv_filter_gradient") {
    tfe::ops::Conv2DBackpropFilter::Attrs attrs = {.filter_sizes = filter.shape()};
    attrs.conv.padding = same;
    return op_workload([=] { return tfe::call<tfe::ops::Conv2DBackpropFilter>(attrs, x, dy); });
  }
  return tfe::invalid_argument("no workload of three inputs is called {}", name);
}

template <class T>
tfe::Result<Workload> workload_in(std::string_view name, const Tensors& inputs) {
  std::vector<tfe::TensorHandle<T, tfe::Cuda>> in;
  for (const Floats& input : inputs) in.push_back(TFE_TRY(tfe::cast<T>(input)));
  switch (in.size()) {
    case 1: return unary_workload(name, in[0]);
    case 2: return binary_workload(name, in[0], in[1]);
    case 3: return conv_workload(name, in[0], in[1], in[2]);
    default: return tfe::invalid_argument("{} doesn't take {} inputs", name, in.size());
  }
}

/// The inputs are images, labels and the model's variables. The outputs are the loss and the
/// variables' changes.
tfe::Result<Workload> training_workload(const Tensors& inputs, const Gpu& gpu) {
  const auto model = TFE_TRY(fashion_mnist::Model<tfe::Cuda>::random(1, gpu));
  const auto variables = model.variables();
  if (inputs.size() != 2 + variables.size()) {
    return tfe::invalid_argument("the demo has {} variables", variables.size());
  }
  for (std::size_t i = 0; i < variables.size(); ++i) TFE_TRY(variables[i].assign(inputs[2 + i]));
  const fashion_mnist::Batch<tfe::Cuda> batch = {inputs[0],
                                                 TFE_TRY(tfe::cast<std::int32_t>(inputs[1]))};
  // With the default epsilon the first step is a gradient's sign, which rounding can flip.
  const auto optimizer =
      std::make_shared<tfe::Adam<float, tfe::Cuda>>(variables, tfe::AdamOptions{.epsilon = 1e-3});
  const auto step = [=] { return fashion_mnist::train_step(model, *optimizer, batch); };

  Workload workload = op_workload(step);
  workload.outputs = [=]() -> tfe::Result<Tensors> {
    Tensors outputs = {TFE_TRY(step())};
    for (std::size_t i = 0; i < variables.size(); ++i) {
      outputs.push_back(TFE_TRY(variables[i] - inputs[2 + i]));
    }
    return outputs;
  };
  return workload;
}

Workload bare_workload(tfe::cuda::Stream stream) {
  return {[stream](std::int64_t count) -> tfe::Status {
            const int error = launch_bare_additions(stream, count);
            if (error == 0) return {};
            return tfe::fail(tfe::Code::Internal, "a launch failed with CUDA's error {}", error);
          },
          [] { return Tensors(); }};
}

}  // namespace

tfe::Result<Workload> make_workload(std::string_view name, std::string_view dtype,
                                    const Tensors& inputs, const Gpu& gpu) {
  if (name == "bare_launch") return bare_workload(TFE_TRY(tfe::cuda::stream(gpu)));
  if (name == "training_step") return training_workload(inputs, gpu);
  if (dtype == "float32") return workload_in<float>(name, inputs);
  if (dtype == "float16") return workload_in<tfe::float16>(name, inputs);
  if (dtype == "bfloat16") return workload_in<tfe::bfloat16>(name, inputs);
  return tfe::invalid_argument("there are no workloads in {}", dtype);
}

}  // namespace gpu_bench
