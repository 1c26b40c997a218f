// What python_test.py calls through ctypes: one set of named tensors, which files and DLPack fill
// and empty. A function that returns text gives an error's, or nothing.

#include <string>
#include <string_view>
#include <tfe/io.hpp>

namespace {

tfe::Safetensors kept_open;

const char* lasting(std::string text) {
  static std::string kept;
  kept = std::move(text);
  return kept.c_str();
}

const char* fault_of(const tfe::Status& outcome) {
  return lasting(outcome ? "" : outcome.error().to_string());
}

tfe::Status hold(const char* name, const tfe::Result<tfe::AnyTensor>& tensor) {
  kept_open.tensors.add(name, TFE_TRY(tensor));
  return {};
}

tfe::Status load_held(std::string_view path) {
  if (path.ends_with(".npy")) return hold("x", tfe::load_npy(path));
  if (path.ends_with(".npz")) {
    kept_open.tensors = TFE_TRY(tfe::load_npz(path));
  } else {
    kept_open = TFE_TRY(tfe::load_safetensors(path));
  }
  return {};
}

tfe::Status save_held(std::string_view path, bool compress) {
  if (path.ends_with(".npy")) return tfe::save_npy(path, kept_open.tensors.get("x"));
  if (path.ends_with(".npz")) return tfe::save_npz(path, kept_open.tensors, {.compress = compress});
  return tfe::save_safetensors(path, kept_open.tensors, kept_open.metadata);
}

}  // namespace

extern "C" {

void bridge_clear() { kept_open = {}; }

const char* bridge_load(const char* path) { return fault_of(load_held(path)); }

const char* bridge_save(const char* path, bool compress) {
  return fault_of(save_held(path, compress));
}

const char* bridge_import(const char* name, void* managed, bool versioned) {
  return fault_of(hold(name, versioned
                                 ? tfe::from_dlpack(static_cast<DLManagedTensorVersioned*>(managed))
                                 : tfe::from_dlpack(static_cast<DLManagedTensor*>(managed))));
}

/// Null if it fails.
void* bridge_export(const char* name, bool versioned) {
  if (versioned) return tfe::to_dlpack(kept_open.tensors.get(name)).value_or(nullptr);
  return tfe::to_dlpack_legacy(kept_open.tensors.get(name)).value_or(nullptr);
}

/// The dtype's name, or the error that stands in the tensor's place.
const char* bridge_dtype(const char* name) {
  const tfe::Result<tfe::AnyTensor> tensor = kept_open.tensors.get(name);
  return lasting(tensor ? std::string(tfe::name_of(tensor->dtype())) : tensor.error().to_string());
}
}
