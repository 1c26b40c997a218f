#pragma once

// What a client's handles hold of the tensors and resources on a worker.

#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

#include "tfe/distributed/remote/client/connection.hpp"
#include "tfe/runtime/variable_state.hpp"

namespace tfe::detail::rpc {

/// Keeps a value on its worker.
class Lease {
 public:
  Lease(std::shared_ptr<Connection> connection, std::uint64_t id)
      : connection_(std::move(connection)), id_(id) {}
  Lease(Lease&&) noexcept = default;
  Lease& operator=(Lease&&) = delete;
  ~Lease() {
    if (connection_) connection_->release(id_, frees_much_);
  }

  [[nodiscard]] std::uint64_t id() const { return id_; }

  /// The id, if it means something to that connection.
  [[nodiscard]] Result<std::uint64_t> id_in(const Connection& connection) const {
    if (&connection == connection_.get()) return id_;
    return fail(Code::Aborted,
                "{}: a handle is from an earlier connection, and what it stood for is gone",
                connection.peer());
  }

  /// Whether the worker should hear of its end at once.
  void set_frees_much(bool frees_much) { frees_much_ = frees_much; }

  /// For a value that a request has released.
  void forget() { connection_.reset(); }

 private:
  std::shared_ptr<Connection> connection_;
  std::uint64_t id_;
  bool frees_much_ = true;
};

struct RemoteTensor : Payload {
  explicit RemoteTensor(Lease held) : lease(std::move(held)) {}
  Lease lease;
};

/// Behind a variable's front, which is a header with the dtype and shape that were last seen and
/// stands where a local variable has its value. Its device locks it.
struct RemoteVariable final : RemoteTensor {
  using RemoteTensor::RemoteTensor;

  /// Other clients may change it.
  bool is_shared = false;
  /// The requests in flight that may change its dtype or shape.
  int doubts = 0;
  /// The request whose answer gave the front.
  std::uint64_t described_by = 0;
};

/// Any other resource.
struct TFE_DETAIL_PROCESS_WIDE RemoteResource final : ResourceSlot {
  static constexpr std::string_view name = "remote resource";

  explicit RemoteResource(Lease held)
      : ResourceSlot(resource_kind<RemoteResource>), lease(std::move(held)) {}
  bool is_filled() override { return true; }
  std::shared_ptr<void> take() override { return nullptr; }

  Lease lease;
};

/// For a tensor or a variable's front.
inline RemoteTensor& remote_behind(const AnyTensor& tensor) {
  const TensorData& header = *data_of(tensor);
  return static_cast<RemoteTensor&>(*header.holder().payload);
}

inline Result<AnyTensor> make_remote_tensor(DType dtype, const Shape& shape, DeviceState& device,
                                            Lease lease) {
  AnyTensor tensor = TFE_TRY(make_header(dtype, shape, &device, Storage::Allocated,
                                         std::make_unique<RemoteTensor>(std::move(lease))));
  remote_behind(tensor).lease.set_frees_much(data_of(tensor)->bytes() > inline_bytes);
  return tensor;
}

/// Null unless `tensor` is a variable's handle.
inline VariableState* as_variable(const AnyTensor& tensor) {
  if (data_of(tensor)->storage != Storage::Resource) return nullptr;
  auto* const slot = static_cast<ResourceSlot*>(data_of(tensor)->payload.get());
  return slot->kind == &resource_kind<VariableState> ? static_cast<VariableState*>(slot) : nullptr;
}

/// Gives a variable that has none a front, which knows no dtype or shape yet.
inline Status attach_front(VariableState& variable, DeviceState& device, Lease lease) {
  AnyTensor front =
      TFE_TRY(make_header(DType::Resource, Shape::unknown_rank(), &device, Storage::Allocated,
                          std::make_unique<RemoteVariable>(std::move(lease))));
  const std::lock_guard lock(variable.mutex);
  variable.value = std::move(front);
  return {};
}

inline RemoteVariable& remote_behind(VariableState& variable) {
  return static_cast<RemoteVariable&>(remote_behind(variable.current()));
}

/// Takes in what the answer to request `number` says of a variable, unless a later one has come.
inline Status describe_front(VariableState& variable, const Description& seen,
                             std::uint64_t number) {
  RemoteVariable& remote = remote_behind(variable);
  if (number < remote.described_by) return {};
  remote.described_by = number;
  const AnyTensor old = variable.current();
  AnyTensor front = TFE_TRY(share_buffer(old, seen.shape, device_state_of(old)));
  data_of(front)->dtype = seen.dtype;
  const std::lock_guard lock(variable.mutex);
  variable.value = std::move(front);
  return {};
}

/// For any resolved handle on a remote device, but a variable without a front.
inline Lease& lease_of(const AnyTensor& handle) {
  if (data_of(handle)->storage != Storage::Resource) return remote_behind(handle).lease;
  if (VariableState* variable = as_variable(handle)) return remote_behind(*variable).lease;
  return static_cast<RemoteResource&>(*data_of(handle)->payload).lease;
}

}  // namespace tfe::detail::rpc
