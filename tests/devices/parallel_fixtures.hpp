#pragma once

#include <functional>
#include <semaphore>
#include <tfe/devices.hpp>
#include <vector>

#include "support/tensors.hpp"

namespace parallel_fixtures {

using Tensor = tfe::TensorHandle<float>;
using Parts = std::vector<test::Floats>;

/// A context of `count` CPUs, and a parallel device over all of them.
struct Cpus {
  explicit Cpus(int count = 2)
      : context({.threads = 2, .cpu_devices = count}), parallel(over_all(context, count)) {}

  static tfe::ParallelDevice<> over_all(tfe::Context<tfe::Cpu>& cpus, int count) {
    std::vector<tfe::DeviceRef<>> devices;
    devices.reserve(static_cast<std::size_t>(count));
    for (int i = 0; i < count; ++i) devices.push_back(tfe::unwrap(cpus.device(i)));
    return tfe::unwrap(tfe::parallel_device(cpus, devices));
  }

  [[nodiscard]] Tensor plain(const test::Floats& values) const {
    return tfe::unwrap(tfe::tensor(values, context.device(0)));
  }

  [[nodiscard]] Tensor packed(const Parts& values) const {
    std::vector<Tensor> parts;
    parts.reserve(values.size());
    for (const test::Floats& part : values) parts.push_back(plain(part));
    return tfe::unwrap(tfe::pack(parts, parallel));
  }

  tfe::Context<tfe::Cpu> context;
  tfe::ParallelDevice<> parallel;
};

template <class X>
Parts parts_of(const X& x) {
  Parts parts;
  for (const auto& part : tfe::unwrap(tfe::unpack(x))) parts.push_back(test::elements(part));
  return parts;
}

/// Copies its input, once `visit` has seen the first element and agreed.
struct Probe {
  static constexpr std::string_view name = "Probe";
  struct Attrs {
    std::function<tfe::Status(tfe::KernelContext&, float)> visit;
  };
  static tfe::Result<tfe::Shape> shape(const Attrs&, const tfe::Shape& x) { return x; }
};

/// Sleeps as a blocking op does, until the kernel is stopped.
inline tfe::Status block_until_stopped(tfe::KernelContext& context) {
  std::counting_semaphore<> stopped(0);
  const tfe::detail::OnStop wake(context.stop_signal(), [&] { stopped.release(); });
  stopped.acquire();
  return context.check_stop();
}

}  // namespace parallel_fixtures

template <class Device>
struct tfe::Kernel<parallel_fixtures::Probe, Device, float> {
  static Status run(KernelContext& context, const parallel_fixtures::Probe::Attrs& attrs,
                    View<const float> x, View<float> y) {
    TFE_TRY(attrs.visit(context, x[0]));
    std::copy_n(x.data(), x.size(), y.data());
    return {};
  }
};
