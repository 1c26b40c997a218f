#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>
#include <tfe/tfe.hpp>

/// One step of heat flow on a grid with insulated edges: a five-point stencil.
struct Diffuse {
  static constexpr std::string_view name = "Diffuse";
  static constexpr tfe::Saves saves = tfe::Saves::Shapes;
  struct Attrs {
    float rate = 0.125f;
    void describe(auto& fields) { fields.attribute("rate", rate); }
  };

  static tfe::Result<tfe::Shape> shape(const Attrs&, const tfe::Shape& grid) {
    if (!grid.has_rank() || grid.rank() == 2) return grid;
    return tfe::invalid_argument("the grid must have 2 axes, got shape {}", grid);
  }

  // The stencil is linear and symmetric, so it is its own gradient.
  template <class Tensor>
  static tfe::Result<Tensor> gradient(const Attrs& attrs, tfe::Backward<Tensor>& op) {
    return tfe::call<Diffuse>(attrs, op.dy());
  }
};

template <std::floating_point T>
struct tfe::Kernel<Diffuse, tfe::Cpu, T> {
  static tfe::Status run(tfe::KernelContext& context, const Diffuse::Attrs& attrs,
                         tfe::View<const T> now, tfe::View<T> next) {
    const std::int64_t width = now.shape()[1];
    return context.parallel_for(now.size(), 1 << 14, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        const auto from = [&](bool inside, std::int64_t j) { return inside ? now[j] - now[i] : 0; };
        const T flow = from(i % width > 0, i - 1) + from(i % width < width - 1, i + 1) +
                       from(i >= width, i - width) + from(i + width < now.size(), i + width);
        next[i] = now[i] + attrs.rate * flow;
      }
    });
  }
};
