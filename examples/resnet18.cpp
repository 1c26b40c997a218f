// Classifies an image with timm's ResNet-18, written op by op:
//
//   resnet18 model.safetensors IMAGE [LOGITS.npy]
//
// The weights are those of timm/resnet18.a1_in1k on the Hugging Face Hub. It prints the five
// likeliest of ImageNet's classes, by their numbers.

#include <stb_image.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <tfe/all_ops.hpp>
#include <tfe/io.hpp>
#include <utility>
#include <vector>

namespace {

using Activations = tfe::Result<tfe::TensorHandle<float>>;

/// The middle square of a JPEG, PNG or PPM file, as the network takes it: [1, 224, 224, 3].
Activations read_image(const std::string& path) {
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load(path.c_str(), &width, &height, nullptr, 3), stbi_image_free);
  if (!pixels) {
    return tfe::fail(tfe::Code::InvalidArgument, "can't read {}: {}", path, stbi_failure_reason());
  }
  const tfe::Shape shape = {1, height, width, 3};
  const std::span bytes(pixels.get(), static_cast<std::size_t>(shape.num_elements()));
  const int side = std::max(std::min(width, height) * 95 / 100, 1);
  auto square = tfe::slice(tfe::tensor<std::uint8_t>(bytes, shape),
                           {0, (height - side) / 2, (width - side) / 2}, {1, side, side});
  // Resizing only samples, so a large image is averaged down first.
  auto smooth = tfe::avg_pool(tfe::cast<float>(square), {.window = std::max(side / 224, 1)});
  auto image = tfe::resize_bilinear(smooth, {224, 224}) / 255;
  return (image - tfe::tensor<float>({0.485, 0.456, 0.406})) /
         tfe::tensor<float>({0.229, 0.224, 0.225});
}

class ResNet18 {
 public:
  explicit ResNet18(tfe::NamedTensors weights) : weights_(std::move(weights)) {}

  [[nodiscard]] Activations logits(const Activations& images) const {
    auto x = tfe::relu(normalized(convolved(images, "conv1", 2), "bn1"));
    x = tfe::max_pool(x, {.window = 3,
                          .strides = 2,
                          .padding = tfe::Padding::Explicit,
                          .explicit_paddings = {1, 1, 1, 1}});
    for (int layer = 1; layer <= 4; ++layer) {
      x = block(x, fmt::format("layer{}.0.", layer), layer == 1 ? 1 : 2);
      x = block(x, fmt::format("layer{}.1.", layer), 1);
    }
    auto features = tfe::mean(x, {.axes = {1, 2}});
    return tfe::matmul(features, weight("fc.weight"), {.transpose_b = true}) + weight("fc.bias");
  }

 private:
  [[nodiscard]] Activations block(const Activations& x, const std::string& name, int stride) const {
    auto y = tfe::relu(normalized(convolved(x, name + "conv1", stride), name + "bn1"));
    y = normalized(convolved(y, name + "conv2", 1), name + "bn2");
    if (stride == 1) return tfe::relu(y + x);
    return tfe::relu(y + normalized(convolved(x, name + "downsample.0", 2), name + "downsample.1"));
  }

  /// PyTorch keeps a filter as [outputs, inputs, height, width], and pads both sides alike.
  [[nodiscard]] Activations convolved(const Activations& x, const std::string& name,
                                      int stride) const {
    auto filter = TFE_TRY(tfe::transpose(weight(name + ".weight"), {2, 3, 1, 0}));
    const std::int64_t pad = filter.shape()[0] / 2;
    return tfe::conv2d(x, filter,
                       {.strides = stride,
                        .padding = tfe::Padding::Explicit,
                        .explicit_paddings = {pad, pad, pad, pad}});
  }

  [[nodiscard]] Activations normalized(const Activations& x, const std::string& name) const {
    auto scale = weight(name + ".weight") * tfe::rsqrt(weight(name + ".running_var") + 1e-5);
    return (x - weight(name + ".running_mean")) * scale + weight(name + ".bias");
  }

  [[nodiscard]] Activations weight(const std::string& name) const {
    return weights_.get<float>(name);
  }

  tfe::NamedTensors weights_;
};

tfe::Status classify(const std::vector<std::string>& paths) {
  const ResNet18 network(TFE_TRY(tfe::load_safetensors(paths[0])).tensors);
  auto logits = network.logits(read_image(paths[1]));
  auto [chances, classes] = TFE_TRY(tfe::top_k(tfe::softmax(logits), 5));
  const std::vector<float> chance = TFE_TRY(tfe::to_vector(chances));
  const std::vector<std::int64_t> number = TFE_TRY(tfe::to_vector(classes));
  for (std::size_t i = 0; i < number.size(); ++i) {
    fmt::print("class {}: {:.3f}\n", number[i], chance[i]);
  }
  return paths.size() > 2 ? tfe::save_npy(paths[2], logits) : tfe::Status();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) {
    fmt::print(stderr, "usage: {} model.safetensors IMAGE [LOGITS.npy]\n", argv[0]);
    return 2;
  }
  const tfe::Status status = classify({argv + 1, argv + argc});
  if (!status) fmt::print(stderr, "{}\n", status.error());
  return status ? 0 : 1;
}
