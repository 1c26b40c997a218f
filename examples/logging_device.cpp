// A custom device that prints every op and leaves the work to a CPU.

#include <memory>
#include <tfe/devices.hpp>
#include <vector>

class LoggingDevice : public tfe::CustomDevice {
 public:
  explicit LoggingDevice(const tfe::DeviceRef<>& cpu) : cpu_(cpu) {}

  tfe::Result<tfe::CustomTensor> copy_in(const tfe::AnyTensor& tensor) override { return tensor; }

  tfe::Result<tfe::AnyTensor> copy_out(const tfe::CustomTensor& tensor) override {
    return tensor.parts[0];
  }

  tfe::Result<std::vector<tfe::CustomTensor>> execute(const tfe::CustomCall& call) override {
    fmt::print("line {}: {}", call.location().line(), call.op_name());
    for (const tfe::CustomTensor& input : call.inputs()) fmt::print(" {}", input.shape);
    fmt::print("\n");
    return call.run_on(cpu_, call.inputs());
  }

 private:
  tfe::DeviceRef<> cpu_;
};

tfe::Result<float> logged_sum() {
  tfe::Context<tfe::Cpu> context;
  auto logger = tfe::add_custom_device(context, "/job:localhost/replica:0/task:0/device:LOGGER:0",
                                       std::make_unique<LoggingDevice>(TFE_TRY(context.device())));
  auto x = tfe::tensor<float>({1, 2, 3}, logger);
  return tfe::item(tfe::sum(x * x + 1));  // prints Mul, AddV2 and Sum
}

int main() { return tfe::unwrap(logged_sum()) == 17 ? 0 : 1; }
