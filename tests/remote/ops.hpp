#pragma once

// Ops that the tests' workers have, besides the built-in ones.

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <string_view>
#include <tfe/custom_op.hpp>
#include <tfe/remote.hpp>
#include <thread>

namespace remote_test {

/// Adds one to its device's variable "spins", and gives its input after `seconds` unless stopped.
struct Spin {
  static constexpr std::string_view name = "Spin";
  static constexpr tfe::DTypeSet dtypes = {tfe::DType::Float32};
  struct Attrs {
    double seconds = 3600;
    bool throws = false;
    void describe(auto& fields) {
      fields.attribute("seconds", seconds);
      fields.attribute("throws", throws);
    }
  };
  static tfe::Result<tfe::Shape> shape(const Attrs&, const tfe::Shape& x) { return x; }
};

struct Cubed : tfe::Elementwise {
  static constexpr std::string_view name = "Cubed";
  static constexpr tfe::DTypeSet dtypes = {tfe::DType::Float32};
  static constexpr auto apply(auto x) { return x * x * x; }
};

}  // namespace remote_test

template <>
struct tfe::Kernel<remote_test::Spin, tfe::Cpu, float> {
  static Status run(KernelContext& context, const remote_test::Spin::Attrs& attrs,
                    View<const float> x, View<float> y) {
    if (attrs.throws) throw std::runtime_error("as asked");
    const auto spins =
        TFE_TRY(named_variable("spins", tensor<int>(0, DeviceRef<>(*context.site().device))));
    TFE_TRY(spins.assign_add(1));
    const auto start = std::chrono::steady_clock::now();
    while (std::chrono::steady_clock::now() - start <
           std::chrono::duration<double>(attrs.seconds)) {
      TFE_TRY(context.check_stop());
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    std::ranges::copy(x, y.begin());
    return {};
  }
};

namespace remote_test {

inline tfe::OpTable table_for_tests() {
  return tfe::OpTable(tfe::all_ops()).add<Spin>().add<Cubed>();
}

}  // namespace remote_test
