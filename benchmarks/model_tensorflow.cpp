// Whole models in TensorFlow's C API. TF_NUM_INTEROP_THREADS sets how many ops run at once; at -1
// they run on the caller.

#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <vector>

#include "model_harness.hpp"
#include "with_tensorflow/status.hpp"

namespace bench {
namespace {

// Field numbers in TensorFlow's messages.
constexpr protozero::pbf_tag_type config_intra_op_threads = 2;
constexpr protozero::pbf_tag_type config_inter_op_threads = 5;
constexpr protozero::pbf_tag_type meta_graph_signatures = 5;
constexpr protozero::pbf_tag_type signature_inputs = 1;
constexpr protozero::pbf_tag_type signature_outputs = 2;

std::string first_field(protozero::pbf_reader message, protozero::pbf_tag_type number) {
  return message.next(number) ? message.get_string() : std::string();
}

std::map<std::string, std::string> map_field(protozero::pbf_reader message,
                                             protozero::pbf_tag_type number) {
  std::map<std::string, std::string> entries;
  while (message.next(number)) {
    const protozero::pbf_reader entry = message.get_message();
    entries[first_field(entry, 1)] = first_field(entry, 2);
  }
  return entries;
}

std::string session_config(int threads) {
  const char* const inter_op = std::getenv("TF_NUM_INTEROP_THREADS");
  std::string config;
  protozero::pbf_writer writer(config);
  writer.add_int32(config_intra_op_threads, threads);
  writer.add_int32(config_inter_op_threads, inter_op != nullptr ? std::stoi(inter_op) : 0);
  return config;
}

class TensorFlowModel final : public Model {
 public:
  TensorFlowModel(const std::string& folder, const ModelInput& input, int threads) {
    const std::unique_ptr<TF_SessionOptions, tf::Deleter<TF_DeleteSessionOptions>> options(
        TF_NewSessionOptions());
    const std::string config = session_config(threads);
    TF_SetConfig(options.get(), config.data(), config.size(), tf::status);
    tf::check();
    const std::unique_ptr<TF_Buffer, tf::Deleter<TF_DeleteBuffer>> meta_graph(TF_NewBuffer());
    const char* const tag = "serve";
    session_ = TF_LoadSessionFromSavedModel(options.get(), nullptr, folder.c_str(), &tag, 1,
                                            graph_.get(), meta_graph.get(), tf::status);
    tf::check();

    const std::string signature =
        map_field({static_cast<const char*>(meta_graph->data), meta_graph->length},
                  meta_graph_signatures)
            .at("serving_default");
    feed_ = tensors_of(signature, signature_inputs).at(0);
    fetches_ = tensors_of(signature, signature_outputs);
    results_.resize(fetches_.size());

    const TF_DataType dtype = TF_OperationOutputType(feed_);
    const std::size_t bytes = input.numbers.size() * sizeof(float);
    input_.reset(
        TF_AllocateTensor(dtype, input.shape.data(), static_cast<int>(input.shape.size()), bytes));
    const void* const tokens = input.tokens.data();
    std::memcpy(TF_TensorData(input_.get()), dtype == TF_INT32 ? tokens : input.numbers.data(),
                bytes);
  }

  ~TensorFlowModel() override { TF_DeleteSession(session_, tf::status); }

  void run() override {
    fetch();
    for (TF_Tensor* const result : results_) TF_DeleteTensor(result);
  }

  Outputs evaluate() override {
    fetch();
    Outputs outputs;
    for (TF_Tensor* const result : results_) {
      const auto* const data = static_cast<const float*>(TF_TensorData(result));
      outputs.emplace_back(data, data + TF_TensorElementCount(result));
      TF_DeleteTensor(result);
    }
    return outputs;
  }

 private:
  [[nodiscard]] std::vector<TF_Output> tensors_of(const std::string& signature,
                                                  protozero::pbf_tag_type side) const {
    std::vector<TF_Output> tensors;
    for (const auto& [key, info] : map_field(protozero::pbf_reader(signature), side)) {
      const std::string name = first_field(protozero::pbf_reader(info), 1);
      const std::size_t colon = name.rfind(':');
      tensors.push_back({TF_GraphOperationByName(graph_.get(), name.substr(0, colon).c_str()),
                         std::stoi(name.substr(colon + 1))});
    }
    return tensors;
  }

  void fetch() {
    TF_Tensor* const input = input_.get();
    TF_SessionRun(session_, nullptr, &feed_, &input, 1, fetches_.data(), results_.data(),
                  static_cast<int>(fetches_.size()), nullptr, 0, nullptr, tf::status);
    tf::check();
  }

  std::unique_ptr<TF_Graph, tf::Deleter<TF_DeleteGraph>> graph_{TF_NewGraph()};
  TF_Session* session_ = nullptr;
  TF_Output feed_{};
  std::vector<TF_Output> fetches_;
  tf::HostTensor input_;
  std::vector<TF_Tensor*> results_;
};

}  // namespace

std::unique_ptr<Model> load_model(const std::string& folder, const ModelInput& input, int threads) {
  return std::make_unique<TensorFlowModel>(folder, input, threads);
}

}  // namespace bench
