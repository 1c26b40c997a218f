#include <torch/csrc/autograd/autograd.h>

#include <cmath>
#include <cstddef>
#include <span>

#include "with_libtorch/variants.hpp"

namespace bench::with_libtorch {
namespace {

class Sgd {
 public:
  explicit Sgd(const Tensors& parameters) : parameters_(parameters) {}

  void apply(const Tensors& gradients) {
    const at::NoGradGuard guard;
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      parameters_[i].sub_(gradients[i], sgd_learning_rate);
    }
  }

 private:
  Tensors parameters_;
};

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

/// Steps that lower the cross-entropy of `logits(p)`. `restore(p)` puts the parameters back in
/// TensorFlow's layout.
template <class Optimizer>
Variant step_variant(const char* name, Tensors p, const at::Tensor& classes, auto logits,
                     auto restore) {
  for (at::Tensor& parameter : p) parameter = parameter.clone().requires_grad_();
  auto step = [p, logits, labels = classes.to(at::kLong), optimizer = Optimizer(p)]() mutable {
    const at::Tensor loss = at::cross_entropy_loss(logits(p), labels);
    optimizer.apply(torch::autograd::grad({loss}, p));
    return loss.item<float>();
  };
  return Variant(name, std::move(step), [=](float loss) {
    Outputs outputs = {{loss}};
    for (const at::Tensor& parameter : restore(p)) outputs.push_back(elements_of(parameter));
    return outputs;
  });
}

Tensors unchanged(const Tensors& parameters) { return parameters; }

at::Tensor two_dense_layers(const at::Tensor& x, std::span<const at::Tensor> p) {
  return at::addmm(p[3], at::addmm(p[1], x, p[0]).relu_(), p[2]);
}

/// Flattening follows memory order and so copies nothing. In the contiguous layout that order is
/// CHW, and the first dense layer's rows are permuted beforehand to match.
template <class Optimizer>
Variant cnn_step(const Tensors& in, Layout layout) {
  const bool is_nhwc = layout.format == at::MemoryFormat::ChannelsLast;
  Tensors initial(in.begin() + 2, in.end());
  const std::size_t dense = initial.size() - 4;
  const std::int64_t channels = initial[dense - 1].size(0);
  const auto regroup_rows = [is_nhwc](const at::Tensor& matrix, std::int64_t a, std::int64_t b) {
    return is_nhwc ? matrix : matrix.unflatten(0, {a, b}).transpose(0, 1).flatten(0, 1);
  };
  for (std::size_t i = 0; i < dense; i += 2) initial[i] = from_hwio(initial[i], layout);
  initial[dense] = regroup_rows(initial[dense], -1, channels);

  const auto logits = [=, images = from_nhwc(in[0], layout)](const Tensors& p) {
    at::Tensor x = images;
    for (std::size_t i = 0; i < dense; i += 2) {
      x = at::max_pool2d(at::conv2d(x, p[i], {}, 1, 1), 2);
      x = (x + p[i + 1].view({-1, 1, 1})).relu_();
    }
    return two_dense_layers((is_nhwc ? x.permute({0, 2, 3, 1}) : x).flatten(1),
                            std::span(p).subspan(dense));
  };
  return step_variant<Optimizer>(layout.name, initial, in[1], logits, [=](Tensors p) {
    for (std::size_t i = 0; i < dense; i += 2) p[i] = p[i].permute({2, 3, 1, 0});
    p[dense] = regroup_rows(p[dense], channels, -1);
    return p;
  });
}

at::Tensor transformer_block(const at::Tensor& x, std::span<const at::Tensor> p,
                             const Sizes& heads) {
  const auto normalized = [&](const at::Tensor& rows, BlockParameter gain) {
    return at::layer_norm(rows, {x.size(1)}, p[gain], p[gain + 1], layer_norm_epsilon);
  };
  const at::Tensor normal = normalized(x, AttentionGain);
  const auto per_head = [&](BlockParameter weights) {
    return normal.mm(p[weights]).view(heads).transpose(1, 2);
  };
  const at::Tensor attended = at::scaled_dot_product_attention(
      per_head(QueryWeights), per_head(KeyWeights), per_head(ValueWeights));
  const at::Tensor y =
      at::addmm(p[MixBias], attended.transpose(1, 2).reshape(x.sizes()), p[MixWeights]).add_(x);
  const at::Tensor hidden =
      at::gelu(at::addmm(p[UpBias], normalized(y, NetworkGain), p[UpWeights]));
  return at::addmm(p[DownBias], hidden, p[DownWeights]).add_(y);
}

}  // namespace

Variants prepare_step(const Case& chosen, const Tensors& in) {
  const Tensors initial(in.begin() + 2, in.end());
  const auto mlp = [x = in[0]](const Tensors& p) { return two_dense_layers(x, p); };
  const auto transformer = [batch = in[0], heads = chosen.options.axes](const Tensors& p) {
    at::Tensor x = batch;
    std::span rest = p;
    for (; rest.size() > 2; rest = rest.subspan(BlockParameterCount)) {
      x = transformer_block(x, rest, heads);
    }
    return at::addmm(rest[1], x, rest[0]);
  };
  using enum Workload;
  switch (chosen.workload) {
    case MlpStep: return {step_variant<Sgd>("default", initial, in[1], mlp, unchanged)};
    case DemoStep:
      return {cnn_step<FusedAdam>(in, layouts[0]), cnn_step<FusedAdam>(in, layouts[1])};
    case CnnStep: return {cnn_step<Sgd>(in, layouts[0]), cnn_step<Sgd>(in, layouts[1])};
    case TransformerStep:
      return {step_variant<Sgd>("default", initial, in[1], transformer, unchanged)};
    default: return {};
  }
}

}  // namespace bench::with_libtorch
