// Whole models in ONNX Runtime, from the model.onnx that lies beside each SavedModel.

#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "model_harness.hpp"

namespace bench {
namespace {

Ort::SessionOptions session_options(int threads) {
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(threads).SetGraphOptimizationLevel(ORT_ENABLE_ALL);
  return options;
}

class OnnxModel final : public Model {
 public:
  OnnxModel(const std::filesystem::path& folder, const ModelInput& input, int threads)
      : session_(environment_, (folder.parent_path() / "model.onnx").c_str(),
                 session_options(threads)),
        input_(input),
        input_name_(session_.GetInputNames().at(0)),
        output_names_(session_.GetOutputNames()) {
    std::ranges::sort(output_names_);
    for (const std::string& name : output_names_) fetches_.push_back(name.c_str());
    const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
    const auto over = [&](auto& values) {
      return Ort::Value::CreateTensor(memory, values.data(), values.size(), input_.shape.data(),
                                      input_.shape.size());
    };
    const Ort::TypeInfo wanted = session_.GetInputTypeInfo(0);
    const bool takes_tokens =
        wanted.GetTensorTypeAndShapeInfo().GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32;
    feed_ = takes_tokens ? over(input_.tokens) : over(input_.numbers);
  }

  void run() override { fetch(); }

  Outputs evaluate() override {
    Outputs outputs;
    for (const Ort::Value& result : fetch()) {
      const auto* const data = result.GetTensorData<float>();
      outputs.emplace_back(data, data + result.GetTensorTypeAndShapeInfo().GetElementCount());
    }
    return outputs;
  }

 private:
  std::vector<Ort::Value> fetch() {
    const char* const name = input_name_.c_str();
    return session_.Run(Ort::RunOptions(nullptr), &name, &feed_, 1, fetches_.data(),
                        fetches_.size());
  }

  Ort::Env environment_{ORT_LOGGING_LEVEL_ERROR};
  Ort::Session session_;
  ModelInput input_;
  std::string input_name_;
  std::vector<std::string> output_names_;
  std::vector<const char*> fetches_;
  Ort::Value feed_{nullptr};
};

}  // namespace

std::unique_ptr<Model> load_model(const std::string& folder, const ModelInput& input, int threads) {
  return std::make_unique<OnnxModel>(folder, input, threads);
}

}  // namespace bench
