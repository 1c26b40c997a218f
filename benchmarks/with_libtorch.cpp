// The cases in LibTorch. It calls ATen directly, without the overhead of torch::nn and
// torch::optim.

#include <ATen/ATen.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/autograd/autograd.h>

#include <cmath>
#include <vector>

#include "harness.hpp"

namespace bench {
namespace {

using Tensors = std::vector<at::Tensor>;

/// LibTorch's convolutions run at different speeds in these, so each is a variant.
struct Layout {
  const char* name;
  at::MemoryFormat format;
};
constexpr Layout layouts[] = {{"contiguous", at::MemoryFormat::Contiguous},
                              {"channels_last", at::MemoryFormat::ChannelsLast}};

Tensors to_tensors(const std::vector<Array>& arrays) {
  Tensors tensors;
  for (const Array& array : arrays) {
    tensors.push_back(at::tensor(at::ArrayRef(array.values)).view(array.shape));
  }
  return tensors;
}

std::vector<float> elements_of(const at::Tensor& tensor) {
  const at::Tensor dense = tensor.detach().contiguous();
  return {dense.const_data_ptr<float>(), dense.const_data_ptr<float>() + dense.numel()};
}

at::Tensor from_nhwc(const at::Tensor& x, Layout layout) {
  return x.permute({0, 3, 1, 2}).clone(layout.format);
}

at::Tensor from_hwio(const at::Tensor& filter, Layout layout) {
  return filter.permute({3, 2, 0, 1}).clone(layout.format);
}

/// Enters inference mode once, around the whole timing loop.
Variant in_inference_mode(Variant variant) {
  variant.time = [time = variant.time](benchmark::State& state) {
    const c10::InferenceMode guard;
    time(state);
  };
  return variant;
}

template <class Compute>
std::vector<Variant> op_variants(Compute compute) {
  return {in_inference_mode(
      Variant("default", compute, [](const at::Tensor& y) { return Outputs{elements_of(y)}; }))};
}

std::vector<Variant> conv2d(const Tensors& in) {
  std::vector<Variant> variants;
  for (const Layout layout : layouts) {
    variants.push_back(in_inference_mode(Variant(
        layout.name,
        [x = from_nhwc(in[0], layout), filter = from_hwio(in[1], layout)] {
          return at::conv2d(x, filter, {}, 1, filter.size(2) / 2);
        },
        [](const at::Tensor& y) { return Outputs{elements_of(y.permute({0, 2, 3, 1}))}; })));
  }
  return variants;
}

Outputs step_outputs(float loss, const Tensors& parameters) {
  Outputs outputs = {{loss}};
  for (const at::Tensor& parameter : parameters) outputs.push_back(elements_of(parameter));
  return outputs;
}

std::vector<Variant> mlp_step(const Tensors& in) {
  const Tensors p(in.begin() + 2, in.end());
  for (const at::Tensor& parameter : p) parameter.requires_grad_();
  const auto step = [p, x = in[0], labels = in[1].to(at::kLong)] {
    const at::Tensor logits = at::addmm(p[3], at::addmm(p[1], x, p[0]).relu_(), p[2]);
    const at::Tensor loss = at::cross_entropy_loss(logits, labels);
    const Tensors gradients = torch::autograd::grad({loss}, p);
    const at::NoGradGuard guard;
    for (std::size_t i = 0; i < p.size(); ++i) p[i].sub_(gradients[i], sgd_learning_rate);
    return loss.item<float>();
  };
  return {Variant("default", step, [p](float loss) { return step_outputs(loss, p); })};
}

/// The fused kernel behind `torch.optim.Adam(fused=True)`.
class FusedAdam {
 public:
  explicit FusedAdam(const Tensors& parameters)
      : parameters_(parameters), step_tensors_(parameters.size(), at::zeros({})) {
    for (const at::Tensor& parameter : parameters) {
      means_.push_back(at::zeros_like(parameter));
      variances_.push_back(at::zeros_like(parameter));
    }
  }

  void apply(Tensors gradients) {
    const at::NoGradGuard guard;
    // The kernel walks memory, so each gradient must be laid out as its parameter is.
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      if (gradients[i].strides() == parameters_[i].strides()) continue;
      gradients[i] = at::empty_like(parameters_[i]).copy_(gradients[i]);
    }
    step_tensors_.front().fill_(++steps_);
    // LibTorch adds epsilon after the bias correction; this makes its update TensorFlow's.
    const double epsilon = adam_epsilon / std::sqrt(1 - std::pow(adam_beta2, steps_));
    at::_fused_adam_(parameters_, gradients, means_, variances_, {}, step_tensors_,
                     adam_learning_rate, adam_beta1, adam_beta2, /*weight_decay=*/0, epsilon,
                     /*amsgrad=*/false, /*maximize=*/false);
  }

 private:
  Tensors parameters_;
  Tensors means_;
  Tensors variances_;
  Tensors step_tensors_;  // All handles to one scalar.
  int steps_ = 0;
};

/// Flattening follows memory order and so copies nothing. In the contiguous layout that order is
/// CHW, and the first dense layer's rows are permuted beforehand to match.
Variant demo_step(const Tensors& in, Layout layout) {
  const bool is_nhwc = layout.format == at::MemoryFormat::ChannelsLast;
  const std::int64_t channels = in[5].size(0);
  const auto regroup_rows = [is_nhwc](const at::Tensor& matrix, std::int64_t a, std::int64_t b) {
    return is_nhwc ? matrix : matrix.unflatten(0, {a, b}).transpose(0, 1).flatten(0, 1);
  };

  Tensors p = {from_hwio(in[2], layout),
               in[3],
               from_hwio(in[4], layout),
               in[5],
               regroup_rows(in[6], -1, channels),
               in[7],
               in[8],
               in[9]};
  for (at::Tensor& parameter : p) parameter = parameter.clone().requires_grad_();

  auto step = [p, is_nhwc, images = from_nhwc(in[0], layout), labels = in[1].to(at::kLong),
               adam = FusedAdam(p)]() mutable {
    at::Tensor x = images;
    for (const std::size_t layer : {0U, 2U}) {
      x = at::max_pool2d(at::conv2d(x, p[layer], {}, 1, 1), 2);
      x = (x + p[layer + 1].view({-1, 1, 1})).relu_();
    }
    x = (is_nhwc ? x.permute({0, 2, 3, 1}) : x).flatten(1);
    x = at::addmm(p[7], at::addmm(p[5], x, p[4]).relu_(), p[6]);
    const at::Tensor loss = at::cross_entropy_loss(x, labels);
    adam.apply(torch::autograd::grad({loss}, p));
    return loss.item<float>();
  };
  return Variant(layout.name, std::move(step), [=](float loss) {
    return step_outputs(loss, {p[0].permute({2, 3, 1, 0}), p[1], p[2].permute({2, 3, 1, 0}), p[3],
                               regroup_rows(p[4], channels, -1), p[5], p[6], p[7]});
  });
}

}  // namespace

std::vector<Variant> prepare(Workload workload, const std::vector<Array>& inputs) {
  using enum Workload;
  // Tensors made in inference mode skip version counting too.
  const c10::InferenceMode guard(workload != MlpStep && workload != DemoStep);
  const Tensors in = to_tensors(inputs);

  switch (workload) {
    case Add: return op_variants([in] { return in[0] + in[1]; });
    case Exp: return op_variants([in] { return in[0].exp(); });
    case Tanh: return op_variants([in] { return in[0].tanh(); });
    case SumRows: return op_variants([in] { return in[0].sum(1); });
    case SumColumns: return op_variants([in] { return in[0].sum(0); });
    case Softmax: return op_variants([in] { return in[0].softmax(-1); });
    case Transpose: return op_variants([in] { return in[0].t().contiguous(); });
    case MatMul: return op_variants([in] { return in[0].mm(in[1]); });
    case Conv2d: return conv2d(in);
    case MlpStep: return mlp_step(in);
    case DemoStep: return {demo_step(in, layouts[0]), demo_step(in, layouts[1])};
  }
  return {};
}

}  // namespace bench
