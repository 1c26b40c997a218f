// One op's run on a GPU.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "cuda_device.hpp"
#include "kernel_table.hpp"
#include "tfe/runtime/dispatch.hpp"
#include "tfe/runtime/variable_state.hpp"

namespace tfe::detail::gpu {
namespace {

Doubts doubts_of_variable(const AnyTensor& resource) {
  const Result<VariableState*> variable = variable_state(resource);
  if (!variable) return nullptr;
  const std::lock_guard lock((*variable)->mutex);
  return (*variable)->value.is_null() ? nullptr : doubts_of((*variable)->value);
}

class RunningOp final : public Launch {
 public:
  RunningOp(const Call& call, CudaDevice& device)
      : Launch(Workers(device.context()->pool, StopSignal::current(call.site.stop_token)),
               call.site),
        call_(&call),
        device_(&device),
        gpu_(&device.gpu()) {
    stream = gpu_->stream.get();
    multiprocessors = gpu_->multiprocessors;
    most_blocks = grid_limit.load(std::memory_order_relaxed);
  }
  RunningOp(const RunningOp&) = delete;
  RunningOp& operator=(const RunningOp&) = delete;
  ~RunningOp() {
    for (const auto& [block, bytes] : scratch_) gpu_->memory.release(block, bytes);
    submit_checks();
  }

  Status run(Tensors& outputs) {
    TFE_TRY(inherit_doubts());
    const bool is_custom = call_->op->device_type == Cuda::name;
    TFE_TRY(is_custom ? run_custom(outputs) : run_builtin(outputs));
    submit_checks();
    bool computed = is_custom || outputs.empty();
    for (const AnyTensor& output : outputs) {
      const TensorData& tensor = *data_of(output);
      // A view of an input or a variable has that buffer's doubts already.
      if (tensor.storage != Storage::Allocated && !tensor.is_exclusive()) continue;
      computed = true;
      // A buffer that the op only passes on, as `Recv` does, keeps those that it came with.
      if (Buffer* buffer = doubts_ ? Buffer::behind(output) : nullptr) {
        buffer->doubts = gpu_->ledger.join(doubts_, buffer->doubts);
      }
    }
    if (computed) gpu_->stream.note_launch(identity(), is_custom);
    return device_->is_synchronous() ? read_now(nullptr, nullptr, 0) : Status();
  }

  Result<FaultSink> expect_faults(Explain explain) override {
    std::shared_ptr<Check> check = TFE_TRY(gpu_->ledger.make_check(doubts_));
    check->explain = std::move(explain);
    check->op = identity();
    check->inbox = device_->inbox();
    doubts_ = check;
    return checks_.emplace_back(std::move(check))->sink;
  }

  Result<Guard> guard() override { return gpu_->ledger.guard(*this, doubts_); }

  Status read_now(void* to, const void* from, std::size_t bytes) override {
    if (!doubts_ && gpu_->recall(to, from, bytes)) return {};
    const std::stop_token* token = site().stop_token;
    const StopScope scope(token != nullptr ? *token : std::stop_token());
    submit_checks();
    TFE_TRY(gpu_->download(to, from, bytes));
    return first_failure(doubts_);
  }

 private:
  [[nodiscard]] LaunchedOp identity() const { return {call_->op->name, call_->site.location}; }

  Status inherit_doubts() {
    Doubts of_variables;
    for (const Operand& input : call_->inputs) {
      const AnyTensor& tensor = input.tensor();
      if (const Buffer* buffer = Buffer::behind(tensor)) {
        if (buffer->doubts) doubts_ = gpu_->ledger.join(doubts_, buffer->doubts);
      } else if (tensor.dtype() == DType::Resource && !call_->op->only_effects) {
        of_variables = gpu_->ledger.join(of_variables, doubts_of_variable(tensor));
      }
    }
    if (doubts_) TFE_TRY(first_failure(doubts_));
    if (of_variables) doubts_ = gpu_->ledger.join(doubts_, of_variables);
    return {};
  }

  Status run_builtin(Tensors& outputs) {
    const KernelTable::Entry& entry = *KernelTable::builtin().find(*call_->op);
    OpInfo op = *call_->op;
    op.kernel = entry.kernel;
    op.kernel_allocates = entry.kernel_allocates;
    Call call = *call_;
    call.op = &op;
    Operand* donor = nullptr;
    if (!op.broadcasts || op.kernel_allocates || !first_shape_prevails(call, donor)) {
      return infer_and_run(*this, call, outputs);
    }
    if (donor != nullptr) {
      outputs.push_back(take_over(*donor));
    } else {
      outputs.push_back(TFE_TRY(gpu_->allocate(op.dtype, call.input(0).shape(), device_)));
    }
    return run_allocated(*this, call, donor, outputs);
  }

  // A launch with chevrons returns nothing, and leaves its failure as CUDA's last error.
  Status run_custom(Tensors& outputs) {
    cudaGetLastError();
    TFE_TRY(infer_and_run(*this, *call_, outputs));
    return check(cudaGetLastError());
  }

  void submit_checks() {
    if (checks_.empty()) return;
    for (std::shared_ptr<Check>& check : checks_) gpu_->ledger.submit(std::move(check));
    checks_.clear();
  }

  void* reserve(std::int64_t count, std::size_t size) override {
    if (count < 0 || static_cast<std::uint64_t>(count) > SIZE_MAX / 2 / size) {
      return refuse(fail(Code::ResourceExhausted,
                         "can't allocate {} elements of {} bytes as working memory", count, size));
    }
    const std::size_t bytes = std::max(static_cast<std::size_t>(count) * size, std::size_t{1});
    const Result<void*> block = gpu_->memory.allocate(bytes);
    if (!block) return refuse(Failure(block.error()));
    return scratch_.emplace_back(*block, bytes).first;
  }

  void* reserve_copy(const void* elements, std::int64_t count, std::size_t size) override {
    void* block = reserve(count, size);
    if (block == nullptr) return nullptr;
    Status copied = gpu_->staging.upload(block, elements, static_cast<std::size_t>(count) * size);
    return copied ? block : refuse(std::move(copied));
  }

  void* refuse(Status reason) {
    refusal_ = std::move(reason);
    return nullptr;
  }

  Failure failure(ErrorCode code) override {
    if (code == out_of_memory && !refusal_) return Failure(refusal_.error());
    return gpu_->stream.failure(code);
  }

  const Call* call_;
  CudaDevice* device_;
  Gpu* gpu_;
  Doubts doubts_;
  std::vector<std::shared_ptr<Check>> checks_;
  std::vector<std::pair<void*, std::size_t>> scratch_;
  /// Why working memory was last refused.
  Status refusal_;
};

}  // namespace

Status launch_call(Call& call, Tensors& outputs) {
  auto& device = static_cast<CudaDevice&>(*call.site.device);
  TFE_TRY(device.gpu().ready());
  const Current current(device.index());
  return RunningOp(call, device).run(outputs);
}

}  // namespace tfe::detail::gpu
