#include "progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <string>

namespace fashion_mnist {

Progress::Progress(std::FILE* out, int epoch, int epochs, std::int64_t image_count,
                   std::int64_t images_skipped)
    : out_(out),
      on_terminal_(out != nullptr && isatty(fileno(out)) != 0),
      epoch_(epoch),
      epochs_(epochs),
      image_count_(image_count),
      images_skipped_(images_skipped),
      images_done_(images_skipped) {}

Progress::~Progress() {
  if (on_terminal_ && has_shown_) std::fputc('\n', out_);
}

bool Progress::advance(std::int64_t images) {
  const std::int64_t updates = on_terminal_ ? 100 : 4;
  const std::int64_t shown = images_done_ * updates / image_count_;
  images_done_ += images;
  return out_ != nullptr && images_done_ * updates / image_count_ > shown;
}

void Progress::show(double loss_sum) {
  has_shown_ = true;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  const std::int64_t percent = 100 * images_done_ / image_count_;
  const std::string bar(static_cast<std::size_t>(percent / 5), '#');
  const auto images = static_cast<double>(images_done_ - images_skipped_);

  fmt::print(out_, "{}epoch {}/{} [{:.<20}] {:3}%  loss {:.3f}  {:5.1f} s  {:6.0f} images/s{}",
             on_terminal_ ? "\r" : "", epoch_, epochs_, bar, percent, loss_sum / images,
             elapsed.count(), images / elapsed.count(), on_terminal_ ? "" : "\n");
  std::fflush(out_);
}

}  // namespace fashion_mnist
