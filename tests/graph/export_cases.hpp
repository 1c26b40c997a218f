#pragma once

// Exports families of expressions, with their inputs and what they give eagerly.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tfe/graph.hpp>
#include <tfe/transforms.hpp>
#include <tuple>
#include <utility>
#include <vector>

namespace export_cases {

using Tensors = std::vector<tfe::AnyTensor>;
using Names = std::vector<std::string>;

/// Gives names and types to the samples, or to the handles that a trace has in their place.
class InputList {
 public:
  explicit InputList(Tensors given) : all(std::move(given)) {}

  Tensors all;
  Names names;
  /// Their shapes with any batch size.
  std::vector<tfe::TensorSpec> batched;

 protected:
  template <class T>
  tfe::TensorHandle<T> next(const char* name, bool is_batch) {
    const tfe::AnyTensor& tensor = all[names.size()];
    names.emplace_back(name);
    batched.push_back({tensor.dtype(), tensor.shape()});
    if (is_batch) batched.back().shape[0] = -1;
    return tfe::unwrap(tfe::as<T>(tensor));
  }
};

template <class T = float>
auto noise(const tfe::Shape& shape, std::uint64_t seed, double low = -1, double high = 1) {
  return tfe::random_uniform<T>(shape, {.low = low, .high = high, .seed = seed});
}

/// The values of `Inputs`, in its order.
inline Tensors samples() {
  const auto all = [](const auto&... each) { return Tensors{tfe::unwrap(each).erased()...}; };
  return all(noise({4, 6}, 1), noise({4, 6}, 2), noise({4, 6}, 3, 0.2, 0.9),
             noise({6}, 4, 0.5, 1.5), noise({6, 3}, 5), noise({2, 8, 6, 6}, 6),
             noise({3, 2, 6, 4}, 7), noise({2, 5, 4, 4, 4}, 8), noise({2, 2, 2, 4, 2}, 9),
             noise({4, 3, 3}, 10) + tfe::eye<float>(3) * 3, noise<double>({4, 6}, 11),
             tfe::make_complex(noise({4, 6}, 12), noise({4, 6}, 13)),
             tfe::random_integers<std::int32_t>({4, 6}, {.low = 1, .high = 6, .seed = 12}),
             tfe::tensor<std::int64_t>({0, 0, 2, 3}));
}

struct Inputs : InputList {
  using InputList::InputList;
  using Floats = tfe::TensorHandle<float>;

  Floats x = next<float>("x", true);
  Floats y = next<float>("y", true);
  Floats positive = next<float>("positive", true);
  Floats row = next<float>("row", false);
  Floats weights = next<float>("weights", false);
  Floats images = next<float>("images", true);
  Floats filter = next<float>("filter", false);
  Floats volumes = next<float>("volumes", true);
  Floats filter3d = next<float>("filter3d", false);
  Floats square = next<float>("square", true);
  tfe::TensorHandle<double> d = next<double>("d", true);
  tfe::TensorHandle<tfe::complex64> z = next<tfe::complex64>("z", true);
  tfe::TensorHandle<std::int32_t> n = next<std::int32_t>("n", true);
  tfe::TensorHandle<std::int64_t> ids = next<std::int64_t>("ids", true);
};

template <class Group>
tfe::Result<Tensors> flattened(const tfe::Result<Group>& group) {
  Tensors all;
  TFE_TRY(tfe::detail::for_each_tensor(TFE_TRY(group), [&](const auto& each) {
    all.push_back(each);
    return tfe::Status();
  }));
  return all;
}

using Expression = std::function<tfe::Result<Tensors>(const Inputs&)>;

/// The gradient, for one input, of a score that depends on every inexact output.
inline tfe::Result<Tensors> gradient_of(const Expression& expression, const Inputs& inputs,
                                        std::size_t source) {
  tfe::GradientTape tape;
  tape.watch(inputs.all[source]);
  Tensors scores;
  const Tensors outputs = TFE_TRY(expression(inputs));
  for (const tfe::AnyTensor& output : outputs) {
    tfe::detail::visit_dtype<tfe::dtypes::inexact>(
        output.dtype(), [&]<class T>(std::type_identity<T>) {
          const auto score = tfe::real(tfe::square(tfe::as<T>(output) + 0.5));
          if (score) scores.push_back(score->erased());
        });
  }
  return Tensors{TFE_TRY(tape.gradient(scores, inputs.all[source]))};
}

inline std::string saved(const std::filesystem::path& folder, const std::string& stem,
                         const Names& names, const Tensors& tensors, std::string_view suffix = "") {
  std::string entries;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string file = fmt::format("{}_{}.npy", stem, i);
    tfe::unwrap(tfe::save_npy(folder / file, tensors[i]));
    entries += fmt::format(R"({}"{}{}": "{}")", i > 0 ? ", " : "", names[i], suffix, file);
  }
  return '{' + entries + '}';
}

class Family {
 public:
  Family(const std::filesystem::path& root, const std::string& name, double tolerance = 2e-4)
      : folder_(root / name), tolerance_(tolerance) {}

  void add(int line, const Expression& expression) {
    cases_.push_back({fmt::format("line{}", line), expression});
  }

  /// Writes a SavedModel with the values, the values for any batch size and the gradients, and the
  /// first again as a GraphDef.
  void write(const char* graph_file = "graph.pb") const {
    std::filesystem::create_directories(folder_);
    const Inputs inputs(samples());
    std::vector<Case> dynamic;
    std::vector<Case> gradients;
    for (const Case& each : cases_) {
      if (trace({each}, inputs.batched)) dynamic.push_back(each);
      for (std::size_t source = 0; source < inputs.all.size(); ++source) {
        const Expression gradient = [expression = each.expression, source](const Inputs& at) {
          return gradient_of(expression, at, source);
        };
        if (!tfe::dtypes::inexact.contains(inputs.all[source].dtype()) || !gradient(inputs))
          continue;
        const Case made = {each.name + "_by_" + inputs.names[source], gradient};
        if (const auto traced = trace({made}, {}); !traced) {
          fmt::print("{} can't be traced: {:.120}\n", made.name, traced.error().message());
        } else if (differentiates_) {
          gradients.push_back(made);
        }
      }
    }
    std::map<std::string, tfe::ExportedFunction> signatures;
    signatures.emplace("values", describe("values", cases_, {}));
    if (!dynamic.empty()) signatures.emplace("batch", describe("batch", dynamic, inputs.batched));
    if (!gradients.empty()) signatures.emplace("gradients", describe("gradients", gradients, {}));
    tfe::unwrap(tfe::export_saved_model(folder_ / "saved_model", signatures));
    tfe::unwrap(tfe::export_graph_def(folder_ / graph_file, describe(graph_file, cases_, {})));
    fmt::print("{}: {} expressions, {} with any batch size, {} gradients\n",
               folder_.filename().string(), cases_.size(), dynamic.size(), gradients.size());
  }

  void skip_gradients() { differentiates_ = false; }

 private:
  struct Case {
    std::string name;
    Expression expression;
  };

  static tfe::Result<Tensors> run(const std::vector<Case>& cases, const Tensors& tensors,
                                  Names* names = nullptr) {
    const Inputs inputs(tensors);
    Tensors all;
    for (const Case& each : cases) {
      const Tensors outputs = TFE_TRY(each.expression(inputs));
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        // npy files have no bfloat16.
        const auto short_float = tfe::as<tfe::bfloat16>(outputs[i]);
        all.push_back(short_float ? TFE_TRY(tfe::cast<float>(short_float)).erased() : outputs[i]);
        if (names != nullptr) names->push_back(fmt::format("{}_{}", each.name, i));
      }
    }
    return all;
  }

  static tfe::Result<tfe::ConcreteFunction> trace(const std::vector<Case>& cases,
                                                  const std::vector<tfe::TensorSpec>& specs) {
    const auto all = [&](const Tensors& tensors) { return run(cases, tensors); };
    return tfe::function(all, {.signature = specs}).trace(samples());
  }

  /// Writes the case file of a signature or, if `name` has a dot, of a graph.
  [[nodiscard]] tfe::ExportedFunction describe(const std::string& name,
                                               const std::vector<Case>& cases,
                                               const std::vector<tfe::TensorSpec>& specs) const {
    const Inputs inputs(samples());
    Names names;
    const Tensors outputs = tfe::unwrap(run(cases, inputs.all, &names));
    const bool is_graph = name.find('.') != std::string::npos;
    const std::string_view suffix = is_graph ? ":0" : "";
    std::ofstream(folder_ / fmt::format("case.{}.json", name)) << fmt::format(
        R"({{"model": "{}", {}"inputs": {}, "outputs": {}, "rtol": {}, "atol": {}}})",
        is_graph ? name : "saved_model",
        is_graph ? "" : fmt::format(R"("signature": "{}", )", name),
        saved(folder_, "input", inputs.names, inputs.all, suffix),
        saved(folder_, is_graph ? "values" : name, names, outputs, suffix), tolerance_, tolerance_);
    return {trace(cases, specs), inputs.names, names};
  }

  std::filesystem::path folder_;
  double tolerance_;
  bool differentiates_ = true;
  std::vector<Case> cases_;
};

}  // namespace export_cases
