#pragma once

// What a plugin declares through its entry points, checked and copied.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <string>
#include <string_view>

#include "tfe/core/dtype.hpp"
#include "tfe/core/system/shared_library.hpp"
#include "tfe/devices/plugin/interface.h"

namespace tfe::detail {

static_assert(TFE_COMPLEX128 + 1 == ElementTypes::size &&
                  TFE_FLOAT32 == static_cast<int>(DType::Float32),
              "The C interface numbers dtypes as DType does.");

/// The outcome of a plugin's function. `who` stands in front of its message.
inline Status plugin_status(TfeCode code, const TfeError& error, std::string_view who) {
  if (code == TFE_OK) return {};
  const bool known = code > 0 && code <= static_cast<TfeCode>(Code::Unauthenticated);
  const std::string_view message(std::begin(error.message), std::ranges::find(error.message, '\0'));
  return fail(known ? static_cast<Code>(code) : Code::Unknown, "{} failed: {}", who,
              message.empty() ? fmt::format("code {}, and no message", code) : message);
}

class PluginDefinition {
 public:
  using KernelFunction = decltype(TfeKernel::run);
  using KernelsByDType = std::array<KernelFunction, ElementTypes::size>;

  /// Calls the library's entry points.
  static Result<PluginDefinition> read(const SharedLibrary& library) {
    const auto version = library.find<decltype(tfe_plugin_version)>("tfe_plugin_version");
    if (version == nullptr) return no_entry_point("tfe_plugin_version");
    if (const std::int32_t found = version(); found != TFE_PLUGIN_VERSION) {
      return fail(Code::FailedPrecondition,
                  "it was built for version {} of the plugin interface, but tfe has version {}",
                  found, TFE_PLUGIN_VERSION);
    }
    PluginDefinition plugin;
    TFE_TRY(plugin.read_device(library));
    TFE_TRY(plugin.read_kernels(library));
    return plugin;
  }

  [[nodiscard]] const std::string& type() const { return type_; }
  /// All but the name, which is `type`.
  [[nodiscard]] const TfeDeviceType& device() const { return device_; }
  [[nodiscard]] const auto& kernels() const { return kernels_; }

  /// Null if it has none.
  [[nodiscard]] KernelFunction kernel(std::string_view op, DType dtype) const {
    const auto found = kernels_.find(op);
    if (found == kernels_.end() || !dtypes::all.contains(dtype)) return nullptr;
    return found->second[static_cast<std::size_t>(dtype)];
  }

 private:
  static constexpr std::int32_t most_devices = 1024;

  static Failure no_entry_point(std::string_view name) {
    return fail(Code::NotFound, "it doesn't export {}, which every plugin must", name);
  }

  static bool is_type_name(std::string_view name) {
    const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
    const auto is_inner = [&](char c) {
      return is_capital(c) || (c >= '0' && c <= '9') || c == '_';
    };
    return !name.empty() && is_capital(name[0]) && std::ranges::all_of(name, is_inner);
  }

  Status read_device(const SharedLibrary& library) {
    const auto entry = library.find<decltype(tfe_plugin_device)>("tfe_plugin_device");
    if (entry == nullptr) return no_entry_point("tfe_plugin_device");
    TfeError error{};
    TFE_TRY(plugin_status(entry(&device_, &error), error, "tfe_plugin_device"));
    if (device_.name != nullptr) type_ = device_.name;
    if (!is_type_name(type_)) {
      return invalid_argument(
          "a device type is a capital, then capitals, digits and underscores, got \"{}\"", type_);
    }
    if (device_.count < 0 || device_.count > most_devices) {
      return invalid_argument("the count of devices must be from 0 to {}, got {}", most_devices,
                              device_.count);
    }
    if (device_.allocate == nullptr || device_.deallocate == nullptr ||
        device_.copy_in == nullptr || device_.copy_out == nullptr) {
      return invalid_argument("{} must set allocate, deallocate, copy_in and copy_out", type_);
    }
    return {};
  }

  Status read_kernels(const SharedLibrary& library) {
    const auto entry = library.find<decltype(tfe_plugin_kernels)>("tfe_plugin_kernels");
    if (entry == nullptr) return {};
    const TfeKernel* kernels = nullptr;
    std::size_t count = 0;
    TfeError error{};
    TFE_TRY(plugin_status(entry(&kernels, &count, &error), error, "tfe_plugin_kernels"));
    for (std::size_t i = 0; i < count; ++i) {
      const TfeKernel kernel = kernels != nullptr ? kernels[i] : TfeKernel{};
      if (kernel.op == nullptr || kernel.run == nullptr || kernel.dtype < 0 ||
          kernel.dtype > TFE_COMPLEX128) {
        return invalid_argument("kernel {} needs an op's name, a known dtype and a function", i);
      }
      KernelFunction& slot = kernels_[kernel.op][static_cast<std::size_t>(kernel.dtype)];
      if (slot != nullptr) {
        return fail(Code::AlreadyExists, "it has two {} kernels for {}", kernel.op,
                    static_cast<DType>(kernel.dtype));
      }
      slot = kernel.run;
    }
    return {};
  }

  std::string type_;
  TfeDeviceType device_{};
  std::map<std::string, KernelsByDType, std::less<>> kernels_;
};

}  // namespace tfe::detail
