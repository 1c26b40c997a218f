#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "cpu/loop_fixtures.hpp"
#include "support/catch.hpp"
#include "tfe/cpu/conv/conv2d.hpp"
#include "tfe/cpu/conv/packed_conv.hpp"

namespace fused_loops_test {
namespace {

using namespace loop_fixtures;
using namespace tfe::detail;
using Floats = std::vector<float>;

/// A convolution and every part of an epilogue.
struct ConvLayer {
  ConvLayer(Random& random, const ConvGeometry& geometry, bool exact)
      : conv(geometry), sizes(conv) {
    const auto values = [&](std::int64_t count) {
      return exact ? random.whole_numbers<float>(count) : random.fractions(count);
    };
    input = values(sizes.input);
    filter = values(sizes.filter);
    scale = values(conv.out_channels);
    bias = values(conv.out_channels);
    residual = values(sizes.output);
    residual.back() = std::numeric_limits<float>::quiet_NaN();
  }

  static void increment(float* data, std::int64_t rows, std::int64_t columns, std::int64_t stride) {
    for (std::int64_t i = 0; i < rows * columns; ++i) ++data[i / columns * stride + i % columns];
  }

  tfe::Status run(const Workers& workers, InstructionSet set, float* output) const {
    const Epilogue epilogue = {scale.data(), bias.data(), residual.data(), -300, 400, increment};
    if (conv.groups > 1) {
      return slide_depthwise(workers, forward_slide(conv, sizes), input.data(), filter.data(),
                             epilogue, output, set);
    }
    const PanelLayout layout(sizes.filter / conv.out_channels, conv.out_channels, set);
    Floats packed(static_cast<std::size_t>(layout.size()));
    TFE_TRY(layout.pack(workers, {filter.data(), conv.out_channels, 1}, packed.data()));
    return packed_conv2d(workers, conv.window, input.data(), layout, packed.data(), epilogue,
                         output);
  }

  /// By the general products, which other tests check.
  [[nodiscard]] Floats expected(const Workers& workers) const {
    Floats output(residual.size());
    REQUIRE(ConvProducts<float>(workers, conv, InstructionSet::Portable)
                .forward(input.data(), filter.data(), output.data()));
    for (std::size_t i = 0; i < output.size(); ++i) {
      const float sum = output[i] * scale[i % scale.size()] + bias[i % bias.size()] + residual[i];
      output[i] = std::clamp(sum, -300.0F, 400.0F) + 1;
    }
    return output;
  }

  ConvGeometry conv;
  ConvSizes sizes;
  Floats input, filter, scale, bias, residual;
};

WindowAxis sliding_axis(Random& random) {
  for (;;) {
    WindowAxis axis{random.between(1, 15), 0,
                    random.between(1, 3),  random.between(1, 3),
                    random.between(1, 2),  random.between(0, 3)};
    const std::int64_t room =
        axis.pad_before + axis.input + random.between(0, 3) - (axis.window - 1) * axis.dilation;
    axis.output = (room - 1) / axis.stride + 1;
    if (room > 0) return axis;
  }
}

void check_layer(Random& random, const ConvGeometry& conv) {
  const Threads threads(1);
  const ConvLayer layer(random, conv, true);
  const Floats expected = layer.expected(threads.workers);
  for (const InstructionSet set : supported_sets()) {
    CAPTURE(set, conv.window.channels, conv.out_channels, conv.groups);
    const auto run = [&](float* output) { return layer.run(threads.workers, set, output); };
    REQUIRE(same_values(guarded_output<float>(layer.sizes.output, run), expected));
  }
}

TEST_CASE("Packed and depthwise convolutions apply their epilogues at every width") {
  Random random;
  for (std::int64_t channels = fewest_vector_channels; channels < 150; ++channels) {
    WindowGeometry window = {random.between(1, 2), sliding_axis(random), sliding_axis(random),
                             channels};
    check_layer(random, {window, channels, channels});
    window.channels = random.between(1, 5);
    check_layer(random, {window, channels, 1});
  }
}

TEST_CASE("Packed and depthwise convolutions cover sizes that they cut into blocks") {
  Random random;
  constexpr WindowAxis point = {1, 1, 1, 1, 1, 0};
  constexpr WindowAxis padded = {3, 3, 3, 1, 1, 1};
  check_layer(random, {{7, point, point, 1201}, 131, 1});
  check_layer(random, {{1, padded, padded, 70}, 21, 1});
  check_layer(random, {{601, point, point, 3}, 17, 1});
  check_layer(random, {{1, point, {1100, 1100, 31, 1, 1, 15}, 33}, 33, 33});
}

TEST_CASE("Packed and depthwise convolutions give the same bits on any number of threads") {
  Random random;
  constexpr WindowAxis side = {14, 14, 3, 1, 1, 1};
  for (const ConvGeometry& conv :
       {ConvGeometry{{1, side, side, 70}, 75, 1}, ConvGeometry{{2, side, side, 100}, 100, 100}}) {
    const ConvLayer layer(random, conv, false);
    check_threading(layer.sizes.output, [&](const Workers& workers, float* output) {
      return layer.run(workers, best_instruction_set(), output);
    });
  }
}

}  // namespace
}  // namespace fused_loops_test
