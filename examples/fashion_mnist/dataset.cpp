#include "dataset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <system_error>
#include <utility>

#include "idx.hpp"
#include "sizes.hpp"

namespace fashion_mnist {
namespace {

namespace fs = std::filesystem;

tfe::Result<fs::path> find_file(const fs::path& folder, std::string_view stem, int rank) {
  for (const char separator : {'-', '.'}) {
    for (const char* suffix : {"", ".gz"}) {
      fs::path path = folder / fmt::format("{}{}idx{}-ubyte{}", stem, separator, rank, suffix);
      if (std::error_code ignored; fs::is_regular_file(path, ignored)) return path;
    }
  }
  return tfe::fail(tfe::Code::NotFound,
                   "{0}: has no file {1}-idx{2}-ubyte or {1}.idx{2}-ubyte, with or without .gz",
                   folder.string(), stem, rank);
}

tfe::Result<Examples> load_examples(const fs::path& folder, std::string_view split) {
  const fs::path images_path = TFE_TRY(find_file(folder, fmt::format("{}-images", split), 3));
  const fs::path labels_path = TFE_TRY(find_file(folder, fmt::format("{}-labels", split), 1));
  IdxArray images = TFE_TRY(read_idx(images_path, {image_side, image_side}));
  const IdxArray labels = TFE_TRY(read_idx(labels_path, {}));

  if (images.count != labels.count) {
    return tfe::invalid_argument("each image needs one label, but {} has {} images and {} has {}",
                                 images_path.string(), images.count, labels_path.string(),
                                 labels.count);
  }
  const auto stray = std::ranges::find_if(labels.bytes, [](int n) { return n >= class_count; });
  if (stray != labels.bytes.end()) {
    return tfe::invalid_argument("{}: labels should be 0 to {}, but the one at index {} is {}",
                                 labels_path.string(), class_count - 1,
                                 stray - labels.bytes.begin(), *stray);
  }
  return Examples{.pixels = std::move(images.bytes),
                  .labels = {labels.bytes.begin(), labels.bytes.end()}};
}

}  // namespace

tfe::Result<Dataset> load_dataset(const fs::path& folder) {
  if (std::error_code error; !fs::is_directory(folder, error)) {
    return tfe::fail(tfe::Code::NotFound, "'{}' should be a folder of IDX files: {}",
                     folder.string(), error ? error.message() : "it is not a folder");
  }
  Examples train = TFE_TRY(load_examples(folder, "train"));
  Examples test = TFE_TRY(load_examples(folder, "t10k"));
  return Dataset{.train = std::move(train), .test = std::move(test)};
}

}  // namespace fashion_mnist
