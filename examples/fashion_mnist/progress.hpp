#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>

namespace fashion_mnist {

/// Shows how one epoch is going: on a terminal as a bar redrawn in place, elsewhere as four lines.
class Progress {
 public:
  /// A null `out` shows nothing. An earlier run has dealt with `images_skipped`.
  Progress(std::FILE* out, int epoch, int epochs, std::int64_t image_count,
           std::int64_t images_skipped);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  /// Ends the bar's line, even if the epoch was cut short.
  ~Progress();

  /// Records a step over `images` images, and says whether it is time to `show`.
  [[nodiscard]] bool advance(std::int64_t images);

  /// `loss_sum` is over all the images that `advance` has had.
  void show(double loss_sum);

 private:
  std::FILE* out_;
  bool on_terminal_;
  int epoch_;
  int epochs_;
  std::int64_t image_count_;
  std::int64_t images_skipped_;
  std::int64_t images_done_;
  bool has_shown_ = false;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace fashion_mnist
