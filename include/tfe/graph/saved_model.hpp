#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/model_ops.hpp"
#include "tfe/graph/options.hpp"
#include "tfe/graph/placer.hpp"
#include "tfe/graph/run_options.hpp"
#include "tfe/io/named_tensors.hpp"
#include "tfe/runtime/variable.hpp"

namespace tfe {
namespace detail {
class LoadedModel;
struct CompiledSignature;
}  // namespace detail

/// The options of `SavedModel::load`.
struct ModelOptions {
  /// Those of the meta graph to load. If there are none: the only one, that tagged "serve", or that
  /// without tags.
  std::vector<std::string> tags{};
  /// The signature that `run` calls, and that loading checks. If it is empty: "serving_default",
  /// "default" or the only one; or else none.
  std::string signature{};
  /// A CPU or a GPU, which holds the variables and gets the outputs. What a GPU has no kernel for
  /// runs on the CPU.
  GraphDevice device = default_device();
  GraphPasses passes{};  ///< The optimisations that its signatures get.
  /// Follows symbolic links that lead out of the model's folder, so set it only for a model that
  /// you trust. The links of a Hugging Face cache work without it.
  bool follow_links = false;
};

/// A file of a model that is embedded in the program. Its bytes must outlive the model.
struct EmbeddedFile {
  /// Within the model's folder, such as "variables/variables.index".
  std::string name;
  std::span<const std::byte> bytes;  ///< All of the file.
};

/// An input or output of a signature. A sparse one, "x", is listed as "x/indices", "x/values" and
/// "x/dense_shape", and any other composite as "x/0", "x/1" and so on.
struct SignatureTensor {
  std::string name;              ///< Its key in the signature.
  DType dtype = DType::Invalid;  ///< An input must have just this one.
  /// It may be partial.
  Shape shape = Shape::unknown_rank();
  /// Whether it is an input that may be left out.
  bool has_default = false;
};

/// One of a model's variables. Its signatures see every change to it.
struct ModelVariable {
  std::string name;              ///< As `SavedModel::variable` takes it.
  DType dtype = DType::Invalid;  ///< Of its value.
  /// As it was loaded.
  Shape shape = Shape::unknown_rank();
  bool trainable = false;  ///< As the model's author marked it.
  /// The `DType::Resource` handle.
  AnyTensor resource{};

  /// It fails unless `T` is the variable's dtype, and `Device` the model's kernel family.
  template <Element T, DeviceType Device = Cpu>
  [[nodiscard]] Result<Variable<T, Device>> as(Location caller = Location::current()) const {
    TFE_TRY(detail::attributed(detail::check_type(resource, DType::Resource, Device::name),
                               "ModelVariable", caller));
    if (dtype == dtype_of<T>) return Variable<T, Device>(detail::Unchecked{}, resource);
    return detail::attributed<Variable<T, Device>>(
        invalid_argument("variable {} is {}, not {}", detail::in_quotes(name), dtype, dtype_of<T>),
        "ModelVariable", caller);
  }
};

/// A signature that is ready to run. Copies are cheap and keep the model's state alive, and any
/// number of threads may call one at once.
class ModelSignature {
 public:
  /// For tfe's own use.
  explicit ModelSignature(std::shared_ptr<const detail::CompiledSignature> compiled)
      : compiled_(std::move(compiled)) {}
  // No moves, so that there is no empty state.
  ModelSignature(const ModelSignature&) = default;
  ModelSignature& operator=(const ModelSignature&) = default;
  ~ModelSignature() = default;

  /// As `SavedModel::signature` takes it.
  [[nodiscard]] TFE_DETAIL_LINKED const std::string& name() const;
  /// Sorted by name.
  [[nodiscard]] TFE_DETAIL_LINKED const std::vector<SignatureTensor>& inputs() const;
  /// Sorted by name.
  [[nodiscard]] TFE_DETAIL_LINKED const std::vector<SignatureTensor>& outputs() const;

  /// A wrong name, dtype or shape is `InvalidArgument`, with the ones expected. Tapes record it.
  TFE_DETAIL_LINKED Result<NamedTensors> operator()(const NamedTensors& inputs,
                                                    const RunOptions& options = {},
                                                    Location caller = Location::current()) const;

 private:
  std::shared_ptr<const detail::CompiledSignature> compiled_;
};

/// A model that TensorFlow 1, TensorFlow 2 or Keras exported, with its variables restored. Copies
/// are the same model, two loads share nothing, and any number of threads may use one at once.
class SavedModel {
 public:
  // No moves, so that there is no empty state.
  SavedModel(const SavedModel&) = default;
  SavedModel& operator=(const SavedModel&) = default;
  ~SavedModel() = default;

  /// `path` is a folder, its saved_model.pb, or the URL of either. If the chosen signature needs
  /// ops or dtypes that `table` lacks, one `Unimplemented` error lists them all.
  TFE_DETAIL_LINKED static Result<SavedModel> load(const std::filesystem::path& path,
                                                   const OpTable& table,
                                                   const ModelOptions& options = {},
                                                   Location caller = Location::current());

  /// The same with `model_ops()`.
  template <class Families = detail::BuiltinFamilies>
  static Result<SavedModel> load(const std::filesystem::path& path,
                                 const ModelOptions& options = {},
                                 Location caller = Location::current()) {
    return load(path, model_ops<Families>(), options, caller);
  }

  /// `load` for files in memory.
  TFE_DETAIL_LINKED static Result<SavedModel> load_embedded(const std::vector<EmbeddedFile>& files,
                                                            const OpTable& table,
                                                            const ModelOptions& options = {},
                                                            Location caller = Location::current());

  /// The same with `model_ops()`.
  template <class Families = detail::BuiltinFamilies>
  static Result<SavedModel> load_embedded(const std::vector<EmbeddedFile>& files,
                                          const ModelOptions& options = {},
                                          Location caller = Location::current()) {
    return load_embedded(files, model_ops<Families>(), options, caller);
  }

  /// In alphabetical order.
  [[nodiscard]] TFE_DETAIL_LINKED std::vector<std::string> signature_names() const;

  /// Compiles a signature, once. Without a name it is the one that was chosen at loading.
  [[nodiscard]] TFE_DETAIL_LINKED Result<ModelSignature> signature(
      std::string_view name = {}, Location caller = Location::current()) const;

  /// Calls the signature that was chosen at loading.
  TFE_DETAIL_LINKED Result<NamedTensors> run(const NamedTensors& inputs,
                                             const RunOptions& options = {},
                                             Location caller = Location::current()) const;

  /// The variables that any signature uses, sorted by name.
  [[nodiscard]] TFE_DETAIL_LINKED const std::vector<ModelVariable>& variables() const;

  /// The one of that name, or `NotFound` with the nearest name.
  template <Element T, DeviceType Device = Cpu>
  [[nodiscard]] Result<Variable<T, Device>> variable(std::string_view name,
                                                     Location caller = Location::current()) const {
    return TFE_TRY(find_variable(name, caller)).template as<T, Device>(caller);
  }

  /// The trainable ones of dtype `T`, sorted by name, for a tape and an optimiser. Unless
  /// `Device` is the model's kernel family they are null, so that every use fails.
  template <Element T, DeviceType Device = Cpu>
  [[nodiscard]] std::vector<Variable<T, Device>> trainable_variables() const {
    std::vector<Variable<T, Device>> chosen;
    for (const ModelVariable& each : variables()) {
      if (!each.trainable || each.dtype != dtype_of<T>) continue;
      chosen.push_back(each.as<T, Device>().value_or(Variable<T, Device>()));
    }
    return chosen;
  }

  /// Writes the model as it was loaded, with the values that its variables have now. It reads the
  /// original files again, so those must not have changed but by a save. `folder`, which may be the
  /// original, appears whole or not at all, and replaces only an empty one or a SavedModel.
  TFE_DETAIL_LINKED Status save(const std::filesystem::path& folder,
                                Location caller = Location::current()) const;

 private:
  explicit SavedModel(std::shared_ptr<detail::LoadedModel> model) : model_(std::move(model)) {}

  [[nodiscard]] TFE_DETAIL_LINKED Result<ModelVariable> find_variable(std::string_view name,
                                                                      Location caller) const;

  std::shared_ptr<detail::LoadedModel> model_;
};

}  // namespace tfe
