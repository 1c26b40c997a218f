#pragma once

// A thin owner of TensorFlow's eager C API. Any failure throws.

#include <tensorflow/c/c_api.h>
#include <tensorflow/c/eager/c_api.h>
#include <tensorflow/c/eager/c_api_experimental.h>

#include <array>
#include <cstring>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "cases.hpp"
#include "with_tensorflow/status.hpp"

namespace bench::tf {

using Handle = std::unique_ptr<TFE_TensorHandle, Deleter<TFE_DeleteTensorHandle>>;

inline TFE_Context* context() {
  static TFE_Context* const instance = [] {
    const std::unique_ptr<TFE_ContextOptions, Deleter<TFE_DeleteContextOptions>> options(
        TFE_NewContextOptions());
    TFE_Context* created = TFE_NewContext(options.get(), status);
    check();
    return created;
  }();
  return instance;
}

/// A tensor of float, double or int32.
template <class T>
Handle constant(const Sizes& shape, const std::vector<T>& values) {
  const std::size_t bytes = values.size() * sizeof(T);
  const TF_DataType dtype = std::is_integral_v<T> ? TF_INT32
                            : sizeof(T) == 4      ? TF_FLOAT
                                                  : TF_DOUBLE;
  const HostTensor host(
      TF_AllocateTensor(dtype, shape.data(), static_cast<int>(shape.size()), bytes));
  std::memcpy(TF_TensorData(host.get()), values.data(), bytes);
  Handle handle(TFE_NewTensorHandle(host.get(), status));
  check();
  return handle;
}

inline Handle scalar(float value) { return constant<float>({}, {value}); }

inline Handle integer(std::int64_t value) {
  return constant<std::int32_t>({}, {static_cast<std::int32_t>(value)});
}

inline Handle integers(const Sizes& values) {
  return constant({std::ssize(values)}, std::vector<std::int32_t>(values.begin(), values.end()));
}

inline std::vector<float> elements_of(const Handle& handle) {
  const HostTensor host(TFE_TensorHandleResolve(handle.get(), status));
  check();
  const auto as = [&]<class T>(T /*type*/) {
    const auto* data = static_cast<const T*>(TF_TensorData(host.get()));
    return std::vector<float>(data, data + TF_TensorElementCount(host.get()));
  };
  const TF_DataType dtype = TF_TensorType(host.get());
  return dtype == TF_DOUBLE ? as(0.0) : dtype == TF_INT64 ? as(std::int64_t{}) : as(0.0F);
}

/// An op that is built once and run many times, which is faster than a new `TFE_Op` for each call.
class Op {
 public:
  using Attributes = std::function<void(TFE_Op*)>;

  explicit Op(
      const char* name, Attributes attributes = [](TFE_Op*) {})
      : name_(name), attributes_(std::move(attributes)), op_(TFE_NewOp(context(), name, status)) {
    check();
    attributes_(op_.get());
  }

  template <std::size_t output_count>
  std::array<Handle, output_count> run(const auto&... inputs) {
    (add_input(inputs), ...);
    std::array<TFE_TensorHandle*, output_count> raw{};
    int count = output_count;
    TFE_Execute(op_.get(), raw.data(), &count, status);
    check();

    // An op drops its inputs as it runs, unless a copy rewritten for oneDNN ran in its place.
    if (TFE_OpGetFlatInputCount(op_.get(), status) != 0) {
      TFE_OpReset(op_.get(), name_, nullptr, status);
      attributes_(op_.get());
    }
    return std::apply(
        [](auto*... each) { return std::array<Handle, output_count>{Handle(each)...}; }, raw);
  }

  Handle operator()(const auto&... inputs) { return std::move(run<1>(inputs...)[0]); }

 private:
  void add_input(const auto& input) { TFE_OpAddInput(op_.get(), input.get(), status); }

  void add_input(const std::vector<Handle>& inputs) {
    std::vector<TFE_TensorHandle*> list;
    for (const Handle& input : inputs) list.push_back(input.get());
    TFE_OpAddInputList(op_.get(), list.data(), static_cast<int>(list.size()), status);
  }

  const char* name_;
  Attributes attributes_;
  std::unique_ptr<TFE_Op, Deleter<TFE_DeleteOp>> op_;
};

/// A float resource variable, which TensorFlow's optimiser ops update in place.
class Variable {
 public:
  explicit Variable(const Array& initial)
      : resource_(Op("VarHandleOp", [&](TFE_Op* op) {
          // This reserved name makes each variable a new one, owned by its handle.
          constexpr std::string_view anonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
          TFE_OpSetAttrString(op, "shared_name", anonymous.data(), anonymous.size());
          TFE_OpSetAttrShape(op, "shape", initial.shape.data(),
                             static_cast<int>(initial.shape.size()), status);
          set_float_dtype(op);
        })()) {
    Op("AssignVariableOp").run<0>(resource_, constant(initial.shape, initial.values));
  }

  [[nodiscard]] TFE_TensorHandle* get() const { return resource_.get(); }

  /// Release the value before updating the variable, or the update makes a copy.
  Handle read() { return read_(resource_); }

 private:
  static void set_float_dtype(TFE_Op* op) { TFE_OpSetAttrType(op, "dtype", TF_FLOAT); }

  Handle resource_;
  Op read_{"ReadVariableOp", set_float_dtype};
};

}  // namespace bench::tf
