#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>
#include <tfe/io.hpp>
#include <tfe/tfe.hpp>

#include "options.hpp"

namespace fashion_mnist {

/// The file that `--checkpoint` names; without that flag it does nothing. The optimiser's step
/// count is the place in the run, and the seed gives the order of the images.
class SavedRun {
 public:
  template <class Device>
  SavedRun(const Options& options, std::int64_t image_count, tfe::Adam<float, Device>& optimizer)
      : file_(options.checkpoint), wanted_{options.epochs, options.seed, image_count} {
    if (!file_) return;
    checkpoint_.add("model", optimizer.variables()).add("optimizer", optimizer);
    checkpoint_.add("epochs", saved_.epochs).add("seed", saved_.seed).add("images", saved_.images);
  }
  SavedRun(const SavedRun&) = delete;
  SavedRun& operator=(const SavedRun&) = delete;
  ~SavedRun() = default;

  /// Whether there was a run to resume.
  tfe::Result<bool> restore() {
    if (std::error_code ignored; !file_ || !std::filesystem::exists(*file_, ignored)) return false;
    TFE_TRY(checkpoint_.restore(*file_));
    if (saved_ == wanted_) return true;
    return tfe::invalid_argument("{}: a run resumes as it began, with {}, but this one has {}",
                                 *file_, saved_.to_string(), wanted_.to_string());
  }

  /// A process that is killed meanwhile leaves the previous file whole.
  [[nodiscard]] tfe::Status save() const {
    return file_ ? checkpoint_.save(*file_) : tfe::Status();
  }

 private:
  /// What decides each step's batch and learning rate.
  struct Plan {
    std::int32_t epochs;
    std::uint32_t seed;
    std::int64_t images;

    bool operator==(const Plan&) const = default;
    [[nodiscard]] std::string to_string() const {
      return fmt::format("--epochs {} --seed {} and {} images", epochs, seed, images);
    }
  };

  std::optional<std::string> file_;
  Plan wanted_;
  Plan saved_ = wanted_;
  tfe::Checkpoint checkpoint_;
};

}  // namespace fashion_mnist
