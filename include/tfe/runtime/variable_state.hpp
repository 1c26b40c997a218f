#pragma once

// A variable's value, and the checks and locks around it.

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

#include "tfe/core/view.hpp"
#include "tfe/runtime/device.hpp"
#include "tfe/runtime/resource.hpp"

namespace tfe::detail {

struct TFE_DETAIL_PROCESS_WIDE VariableState final : ResourceSlot {
  static constexpr std::string_view name = "variable";

  VariableState() : ResourceSlot(resource_kind<VariableState>) {}

  /// Null if the variable doesn't exist.
  [[nodiscard]] AnyTensor current() {
    const std::lock_guard lock(mutex);
    return value;
  }

  bool is_filled() override { return !current().is_null(); }

  std::shared_ptr<void> take() override {
    const std::lock_guard lock(mutex);
    return value.is_null() ? nullptr : std::make_shared<AnyTensor>(std::exchange(value, {}));
  }

  UseOrder* use_order() override { return &order; }

  AnyTensor value;
  UseOrder order;
};

/// The variable behind a resolved handle.
inline Result<VariableState*> variable_state(const AnyTensor& resource) {
  return static_cast<VariableState*>(TFE_TRY(slot_behind(resource, &resource_kind<VariableState>)));
}

/// The value of the variable behind a resolved handle; `if_absent` is the code for having none.
[[gnu::noinline]] inline Result<AnyTensor> variable_value(
    const AnyTensor& resource, Code if_absent = Code::FailedPrecondition) {
  VariableState& variable = *TFE_TRY(variable_state(resource));
  AnyTensor value = variable.current();
  if (value.is_null()) return variable.absent(if_absent);
  return value;
}

/// A variable's current value, or else `source` itself, for code that is no kernel.
inline Result<AnyTensor> value_behind(const AnyTensor& source) {
  if (source.dtype() != DType::Resource) return source;
  const AnyTensor resource = TFE_TRY(resolve(source));
  TFE_TRY(TFE_TRY(variable_state(resource))->order.await_shape());
  return variable_value(resource);
}

inline Status check_variable_dtype(DType held, DType wanted) {
  if (held == wanted) return {};
  return invalid_argument("the variable is {} but is used as {}", held, wanted);
}

/// A tensor whose elements will stay those of `tensor`. Only lent memory can change behind our
/// back, so any other buffer is shared.
inline Result<AnyTensor> lasting(const AnyTensor& tensor) {
  const TensorData& source = *data_of(tensor);
  if (source.holder().storage != Storage::Lent) return tensor;
  return device_state_of(tensor)->duplicate(tensor);
}

/// Holds the locks of variables that are about to be written in place.
template <std::size_t Count>
class VariableUpdate {
 public:
  /// Fails unless the handles are those of different variables that exist.
  Status lock(const std::array<const AnyTensor*, Count>& resources) {
    for (std::size_t i = 0; i < Count; ++i) variables_[i] = TFE_TRY(variable_state(*resources[i]));
    // In address order, so that two updates of the same variables can't deadlock.
    std::array<VariableState*, Count> pending = variables_;
    for (std::size_t i = 0; i < Count; ++i) {
      std::iter_swap(&pending[i],
                     std::min_element(&pending[i], pending.data() + Count, std::less<>{}));
      if (i > 0 && pending[i] == pending[i - 1]) {
        return invalid_argument("one variable was passed for two different inputs");
      }
      locks_[i] = std::unique_lock(pending[i]->mutex);
      if (pending[i]->value.is_null()) return pending[i]->absent(Code::NotFound);
    }
    return {};
  }

  /// Checks that every variable has the dtype and shape of `update`.
  [[nodiscard]] Status check_like(const AnyTensor& update) const {
    for (const VariableState* variable : variables_) {
      const AnyTensor& held = variable->value;
      if (held.dtype() == update.dtype() && held.shape() == update.shape()) continue;
      return invalid_argument("the variable is {} {} but its update is {} {}", held.dtype(),
                              held.shape(), update.dtype(), update.shape());
    }
    return {};
  }

  /// Copies any buffer that an earlier read still holds.
  Status make_writable() {
    for (VariableState* variable : variables_) {
      AnyTensor& held = variable->value;
      if (!data_of(held)->is_exclusive()) held = TFE_TRY(device_state_of(held)->duplicate(held));
    }
    return {};
  }

  [[nodiscard]] const AnyTensor& value(std::size_t index) const { return variables_[index]->value; }

  template <class T>
  [[nodiscard]] T* data(std::size_t index) const {
    return View<T>(value(index)).data();
  }

 private:
  std::array<VariableState*, Count> variables_{};
  std::array<std::unique_lock<std::mutex>, Count> locks_;
};

}  // namespace tfe::detail
