#pragma once

// The readers of TensorFlow's files, which read.ipp defines. Tensors come back on no device. Damage
// is `DataLoss`, and content past a limit `ResourceExhausted`; the caller adds the file's name.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tfe/graph/environment.hpp"
#include "tfe/graph/formats/model_data.hpp"

namespace tfe::detail {

enum class Encoding : std::uint8_t { Binary, Text };

/// By its content, whatever the file is called.
TFE_DETAIL_LINKED Encoding encoding_of(std::string_view bytes);

/// A GraphDef in either encoding.
TFE_DETAIL_LINKED Result<Graph> read_graph_def(std::string_view bytes);

/// A saved_model.pb or saved_model.pbtxt.
TFE_DETAIL_LINKED Result<std::vector<MetaGraph>> read_saved_model(std::string_view bytes);

/// A checkpoint's index, and through it the shards. One thread uses it at a time.
class BundleReader {
 public:
  struct Entry {
    DType dtype;
    Shape shape;
  };

  virtual ~BundleReader() = default;

  [[nodiscard]] virtual ByName<Entry> entries() const = 0;

  /// Verifies checksums, and joins the slices of a partitioned variable. `slice` is RestoreV2's
  /// "shape_and_slices", or empty for the whole. An unknown key is `NotFound`.
  virtual Result<AnyTensor> read(std::string_view key, std::string_view slice,
                                 DeviceState& device) = 0;
};

/// Opens `prefix` + ".index". `files` must outlive the reader.
TFE_DETAIL_LINKED Result<std::unique_ptr<BundleReader>> open_bundle(const ModelFiles& files,
                                                                    std::string_view prefix);

}  // namespace tfe::detail
