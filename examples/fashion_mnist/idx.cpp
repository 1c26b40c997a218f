#include "idx.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <functional>
#include <memory>
#include <numeric>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace fashion_mnist {
namespace {

using Bytes = std::vector<std::uint8_t>;

constexpr std::int64_t max_data_bytes = std::int64_t{1} << 30;
constexpr std::uint8_t unsigned_byte_type = 0x08;

/// A file that zlib inflates if it is gzipped, and otherwise passes through.
class InputFile {
 public:
  static tfe::Result<InputFile> open(const std::filesystem::path& path) {
    gzFile file = gzopen(path.c_str(), "rb");
    if (file == nullptr) {
      return tfe::fail(errno == EACCES ? tfe::Code::PermissionDenied : tfe::Code::NotFound,
                       "{}: can't be opened: {}", path.string(),
                       std::generic_category().message(errno));
    }
    return InputFile(path, file);
  }

  /// The next `size` bytes, which an error calls `part`.
  tfe::Result<Bytes> read(std::int64_t size, std::string_view part) {
    constexpr std::int64_t chunk_size = 1 << 20;
    Bytes bytes;
    while (std::ssize(bytes) < size) {
      const auto wanted = static_cast<unsigned>(std::min(chunk_size, size - std::ssize(bytes)));
      const std::size_t start = bytes.size();
      bytes.resize(start + wanted);
      const unsigned arrived = TFE_TRY(read_some(&bytes[start], wanted));
      if (arrived < wanted) {
        return tfe::fail(tfe::Code::DataLoss, "{}: truncated: the {} needs {} bytes, but has {}",
                         name_, part, size, start + arrived);
      }
    }
    return bytes;
  }

  /// Checks that nothing is left, which also makes zlib verify its checksum.
  tfe::Status finish() {
    std::uint8_t extra = 0;
    if (TFE_TRY(read_some(&extra, 1)) != 0) {
      return tfe::fail(tfe::Code::DataLoss, "{}: holds more data than its header declares", name_);
    }
    if (gzclose(file_.release()) != Z_OK) {
      return tfe::fail(tfe::Code::DataLoss, "{}: truncated: the gzip checksum is missing", name_);
    }
    return {};
  }

 private:
  InputFile(const std::filesystem::path& path, gzFile file)
      : name_(path.string()), file_(file, &gzclose) {}

  tfe::Result<unsigned> read_some(std::uint8_t* destination, unsigned size) {
    const int arrived = gzread(file_.get(), destination, size);
    if (arrived >= 0) return static_cast<unsigned>(arrived);
    int code = Z_OK;
    const char* name_and_reason = gzerror(file_.get(), &code);
    return tfe::fail(tfe::Code::DataLoss, "{} ({})", name_and_reason,
                     code == Z_ERRNO ? "the file can't be read" : "the gzip data is corrupt");
  }

  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

/// The header is two zero bytes, the element type, the rank, and then each size as four big-endian
/// bytes.
tfe::Result<std::vector<std::int64_t>> read_shape(InputFile& file, const std::string& name) {
  const Bytes magic = TFE_TRY(file.read(4, "IDX signature"));
  if (magic[0] != 0 || magic[1] != 0 || magic[2] != unsigned_byte_type || magic[3] == 0) {
    return tfe::invalid_argument(
        "{}: not an IDX file of bytes, which starts with 00 00 08 and a rank; this starts with {}",
        name, fmt::format("{:02x}", fmt::join(magic, " ")));
  }
  std::vector<std::int64_t> shape(magic[3]);
  const Bytes sizes = TFE_TRY(file.read(4 * std::ssize(shape), "list of sizes"));
  for (std::size_t i = 0; i < sizes.size(); ++i) shape[i / 4] = shape[i / 4] * 256 + sizes[i];
  return shape;
}

}  // namespace

tfe::Result<IdxArray> read_idx(const std::filesystem::path& path,
                               const std::vector<std::int64_t>& item_shape) {
  const std::string name = path.string();
  InputFile file = TFE_TRY(InputFile::open(path));

  const std::vector<std::int64_t> shape = TFE_TRY(read_shape(file, name));
  if (!std::equal(shape.begin() + 1, shape.end(), item_shape.begin(), item_shape.end())) {
    return tfe::invalid_argument(
        "{}: the shape should be [N{}{}], but is {}; is this the right file?", name,
        item_shape.empty() ? "" : ", ", fmt::format("{}", fmt::join(item_shape, ", ")), shape);
  }

  const std::int64_t count = shape.front();
  const std::int64_t item_bytes =
      std::accumulate(item_shape.begin(), item_shape.end(), std::int64_t{1}, std::multiplies());
  if (count == 0 || count > max_data_bytes / item_bytes) {
    return tfe::invalid_argument("{}: should hold 1 to {} items, but its header declares {}", name,
                                 max_data_bytes / item_bytes, count);
  }

  Bytes bytes = TFE_TRY(file.read(count * item_bytes, fmt::format("data of {} items", count)));
  TFE_TRY(file.finish());
  return IdxArray{.count = count, .bytes = std::move(bytes)};
}

}  // namespace fashion_mnist
