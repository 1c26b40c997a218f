#include "tfe/cuda/exchange.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "cuda_device.hpp"
#include "loans.hpp"
#include "tfe/cuda/calls/copy.hpp"

namespace tfe::detail::gpu {
namespace {

/// Keeps our tensor while another library has it.
class LentToStream final : public Payload {
 public:
  // The handle of a thread's own stream means another stream on whichever thread ends the loan, but
  // the default stream waits for all of those.
  LentToStream(AnyTensor tensor, OpStream& ours, cudaStream_t theirs)
      : tensor_(std::move(tensor)),
        ours_(&ours),
        theirs_(theirs == cudaStreamPerThread ? cudaStreamLegacy : theirs) {}

  ~LentToStream() override {
    if (theirs_ == ours_->get()) return;
    const Current current(ours_->ordinal());
    if (ours_->order(theirs_, ours_->get())) return;
    cudaStreamSynchronize(theirs_);
    cudaGetLastError();
  }

 private:
  AnyTensor tensor_;
  OpStream* ours_;
  cudaStream_t theirs_;
};

/// Keeps another library's memory while our tensors have it.
class BorrowedOnStream final : public Payload {
 public:
  BorrowedOnStream(std::shared_ptr<Payload> loan, OpStream& ours)
      : loan_(std::move(loan)), ours_(&ours) {}

  ~BorrowedOnStream() override {
    const Current current(ours_->ordinal());
    end_after_queued_work(*ours_, std::move(loan_));
  }

 private:
  std::shared_ptr<Payload> loan_;
  OpStream* ours_;
};

Result<CudaDevice*> exchanging_gpu(DeviceState* state) {
  CudaDevice* device = CudaDevice::of(state);
  if (device == nullptr) {
    return invalid_argument("the tensor must be on one GPU, got {}",
                            state != nullptr ? state->name() : "the host");
  }
  TFE_TRY(device->gpu().ready());
  return device;
}

/// An event can be recorded only on a stream of its own GPU, which is the current one.
Status check_same_gpu(OpStream& ours, cudaStream_t theirs) {
  cudaEvent_t probe = nullptr;
  TFE_TRY(ours.check(cudaEventCreateWithFlags(&probe, cudaEventDisableTiming)));
  const cudaError_t error = cudaEventRecord(probe, theirs);
  cudaEventDestroy(probe);
  if (error != cudaErrorInvalidResourceHandle) return ours.check(error);
  cudaGetLastError();
  return invalid_argument("the stream must be one of GPU {}, where the tensor is", ours.ordinal());
}

/// The one buffer for a number belongs to no device, and every op with that number reads it.
bool is_kept_number(const AnyTensor& tensor) {
  const TensorData* owner = data_of(tensor)->base;
  return owner != nullptr && owner->device.get() == nullptr;
}

/// The op that makes a row-major copy of the `ForeignArray` that is its attributes.
struct CompactForeign {
  static const ForeignArray& array_of(const Call& call) {
    return *static_cast<const ForeignArray*>(call.attrs);
  }

  static Status infer(const Call& call, OutputSpecs& specs) {
    specs.emplace_back(array_of(call).dtype, Shape(array_of(call).shape));
    return {};
  }

  static Status kernel(KernelContext& context, const Call& call, const OutputSpec* /*specs*/,
                       Tensors& outputs) {
    const ForeignArray& array = array_of(call);
    std::vector<CopyLoop> loops;
    std::int64_t stride = 1;
    for (int axis = array.shape.rank(); axis-- > 0; stride *= array.shape[axis]) {
      loops.push_back({array.shape[axis], array.strides[axis], stride});
    }
    Launch& launch = Launch::of(context);
    return launch.check(
        copy_strided(launch, size_of(array.dtype), loops, array.first, address_of(outputs[0])));
  }

  static Result<AnyTensor> run(CudaDevice& device, const ForeignArray& array, Location caller) {
    static constexpr OpInfo op = {
        .name = "from_dlpack", .device_type = Cuda::name, .infer = &infer, .kernel = &kernel};
    Call call = {&op, &array, {}, {caller, &device}};
    Tensors outputs;
    TFE_TRY(launch_call(call, outputs));
    return std::move(outputs[0]);
  }
};

}  // namespace

Result<AnyTensor> lend(const AnyTensor& tensor, cuda::Stream theirs) {
  if (!dtypes::all.contains(tensor.dtype())) {
    return invalid_argument("a {} handle can't be shared", tensor.dtype());
  }
  TFE_TRY(exchanging_gpu(device_state_of(tensor)));
  AnyTensor value = TFE_TRY(resolve(tensor));
  CudaDevice& device = *TFE_TRY(exchanging_gpu(device_state_of(value)));
  OpStream& ours = device.gpu().stream;
  const Current current(device.index());
  TFE_TRY(check_same_gpu(ours, theirs));
  TFE_TRY(device.settle(value));
  if (is_kept_number(value)) value = TFE_TRY(device.duplicate(value));
  if (theirs != ours.get()) TFE_TRY(ours.order(ours.get(), theirs));
  return make_header(value.dtype(), value.shape(), &device, Storage::Lent,
                     std::make_unique<LentToStream>(value, ours, theirs), address_of(value));
}

Result<AnyTensor> receive(DeviceState& target, const ForeignArray& array, cuda::Stream theirs,
                          std::shared_ptr<Payload> loan, Location caller) {
  CudaDevice& device = *TFE_TRY(exchanging_gpu(&target));
  if (array.ordinal != device.index()) {
    return invalid_argument("the tensor is on GPU {}, but the device is {}", array.ordinal,
                            device.name());
  }
  OpStream& ours = device.gpu().stream;
  const Current current(device.index());
  TFE_TRY(check_same_gpu(ours, theirs));
  end_finished_loans(ours);
  if (array.shape.num_elements() == 0) return device.allocate(array.dtype, array.shape);
  if (theirs != ours.get()) TFE_TRY(ours.order(theirs, ours.get()));
  auto borrowed = std::make_unique<BorrowedOnStream>(std::move(loan), ours);
  if (!array.compact || reinterpret_cast<std::uintptr_t>(array.first) % size_of(array.dtype) != 0) {
    return CompactForeign::run(device, array, caller);
  }
  return make_header(array.dtype, array.shape, &device, Storage::Lent, std::move(borrowed),
                     const_cast<void*>(array.first));
}

}  // namespace tfe::detail::gpu
