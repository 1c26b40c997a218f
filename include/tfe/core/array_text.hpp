#pragma once

// Lays out elements as NumPy's `str` does.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "tfe/core/dtype.hpp"
#include "tfe/core/shape.hpp"

namespace tfe::detail {

/// Writes real numbers in one notation, with their points lined up.
class NumberColumn {
 public:
  NumberColumn(DType dtype, int precision) : dtype_(dtype), precision_(precision) {}

  /// Every number is first noted, which picks the notation, then measured, then written.
  void note(double value) {
    if (!std::isfinite(value) || value == 0) return;
    largest_ = std::max(largest_, std::abs(value));
    smallest_ = std::min(smallest_, std::abs(value));
  }

  void measure(double value) {
    const std::string text = digits(value);
    const std::size_t point = text.find('.');
    if (point == std::string::npos) {
      special_ = std::max(special_, text.size());
      return;
    }
    before_ = std::max(before_, point);
    after_ = std::max(after_, std::min(text.find('e'), text.size()) - point);
  }

  [[nodiscard]] std::string write(double value, std::string_view suffix = "") const {
    std::string text = digits(value);
    const std::size_t exponent = scientific() ? 4 : 0;
    if (const std::size_t point = text.find('.'); point != std::string::npos) {
      const std::size_t end = std::min(text.find('e'), text.size());
      text.insert(end, after_ - (end - point), scientific() ? '0' : ' ');
    }
    text.insert(text.find_last_not_of(' ') + 1, suffix);
    return fmt::format("{:>{}}", text,
                       std::max(before_ + after_ + exponent, special_) + suffix.size());
  }

  void always_sign() { signed_ = true; }

 private:
  [[nodiscard]] bool scientific() const {
    return largest_ >= 1e8 || (largest_ > 0 && (smallest_ < 1e-4 || largest_ > 1000 * smallest_));
  }

  [[nodiscard]] bool reads_back(const std::string& text, double value) const {
    // Parsed without its point, since `strtod` follows the locale.
    const std::size_t point = text.find('.');
    const std::size_t end = std::min(text.find('e'), text.size());
    const long exponent = end < text.size() ? std::strtol(&text[end + 1], nullptr, 10) : 0;
    const std::string whole =
        formatted("{}{}e{}", text.substr(0, point), text.substr(point + 1, end - point - 1),
                  exponent - static_cast<long>(end - point - 1));
    const double parsed = std::strtod(whole.c_str(), nullptr);
    if (dtype_ == DType::Float16) return float16(parsed) == float16(value);
    if (dtype_ == DType::BFloat16) return bfloat16(parsed) == bfloat16(value);
    if (dtype_ == DType::Float64 || dtype_ == DType::Complex128) return parsed == value;
    return static_cast<float>(parsed) == static_cast<float>(value);
  }

  // The fewest decimals that identify the value, or `precision_` of them less trailing zeros.
  [[nodiscard]] std::string digits(double value) const {
    const char* sign = signed_ ? "+" : "";
    if (std::signbit(value) && !std::isnan(value)) sign = "-";
    const double magnitude = std::abs(value);
    if (!std::isfinite(value)) return formatted("{}{}", sign, magnitude);
    std::string text;
    for (int decimals = 0; decimals <= precision_; ++decimals) {
      text = scientific() ? fmt::format("{:.{}e}", magnitude, decimals)
                          : fmt::format("{:.{}f}", magnitude, decimals);
      if (decimals == 0) text.insert(std::min(text.find('e'), text.size()), ".");
      if (reads_back(text, magnitude)) break;
    }
    const std::size_t end = std::min(text.find('e'), text.size());
    const std::size_t kept = text.find_last_not_of('0', end - 1) + 1;
    return sign + text.erase(kept, end - kept);
  }

  DType dtype_;
  int precision_;
  bool signed_ = false;
  double largest_ = 0;
  double smallest_ = HUGE_VAL;
  std::size_t before_ = 0;
  std::size_t after_ = 0;
  std::size_t special_ = 0;
};

/// The text of one host array.
class ArrayText {
 public:
  ArrayText(DType dtype, const Shape& shape, const void* data, int precision)
      : dtype_(dtype),
        shape_(shape),
        data_(data),
        real_(dtype, precision),
        imaginary_(dtype, precision) {
    imaginary_.always_sign();
  }

  TFE_DETAIL_COLD std::string to_string() {
    if (shape_.num_elements() == 0) return "[]";
    for (const Pass pass : {Pass::Note, Pass::Measure, Pass::Write}) {
      pass_ = pass;
      text_.clear();
      shown_ = 0;
      walk(0, 0);
    }
    if (shape_.rank() == 0 && text_.back() == '.') text_ += '0';
    return text_;
  }

 private:
  enum class Pass : std::uint8_t { Note, Measure, Write };

  static constexpr std::int64_t elide_above = 1000;
  static constexpr std::int64_t edge_items = 3;
  /// Bounds the text of a tensor with many short axes, which have no middle to leave out.
  static constexpr std::int64_t most_shown = 10000;
  static constexpr std::size_t line_width = 75;

  template <class T>
  [[nodiscard]] T at(std::int64_t index) const {
    return static_cast<const T*>(data_)[index];
  }

  [[nodiscard]] double real_at(std::int64_t index) const {
    if (dtype_ == DType::Float16) return at<float16>(index);
    if (dtype_ == DType::BFloat16) return at<bfloat16>(index);
    return dtype_ == DType::Float32 || dtype_ == DType::Complex64 ? at<float>(index)
                                                                  : at<double>(index);
  }

  std::string number(NumberColumn& column, std::int64_t index, std::string_view suffix = "") {
    if (pass_ == Pass::Write) return column.write(real_at(index), suffix);
    if (pass_ == Pass::Note) column.note(real_at(index));
    if (pass_ == Pass::Measure) column.measure(real_at(index));
    return {};
  }

  TFE_DETAIL_COLD std::string element(std::int64_t index) {
    ++shown_;
    if (dtypes::floating.contains(dtype_)) return number(real_, index);
    if (dtypes::complex.contains(dtype_)) {
      return number(real_, 2 * index) + number(imaginary_, 2 * index + 1, "j");
    }
    std::string text;
    if (dtype_ == DType::Bool) {
      text = at<bool>(index) ? "True" : "False";
      if (shape_.rank() > 0) width_ = 5;
    }
    visit_dtype<dtypes::integer>(
        dtype_, [&]<class T>(std::type_identity<T>) { text = formatted("{}", +at<T>(index)); });
    width_ = std::max(width_, text.size());
    return fmt::format("{:>{}}", text, width_);
  }

  void new_line(int blank_lines, int indent) {
    text_.erase(text_.find_last_not_of(' ') + 1);
    text_.append(static_cast<std::size_t>(blank_lines) + 1, '\n');
    text_.append(static_cast<std::size_t>(indent), ' ');
  }

  void append_word(const std::string& word, bool first) {
    const std::size_t column = text_.size() - (text_.rfind('\n') + 1);
    if (!first && column + 1 + word.size() + static_cast<std::size_t>(shape_.rank()) > line_width) {
      new_line(0, shape_.rank());
    } else if (!first) {
      text_ += ' ';
    }
    text_ += word;
  }

  TFE_DETAIL_COLD void walk(int axis, std::int64_t offset) {
    if (axis == shape_.rank()) {
      text_ = element(0);
      return;
    }
    const std::int64_t size = shape_[axis];
    const bool elided = shape_.num_elements() > elide_above && size > 2 * edge_items;
    const bool last_axis = axis + 1 == shape_.rank();
    text_ += '[';
    for (std::int64_t i = 0; i < size; ++i) {
      if (i > 0 && !last_axis) new_line(shape_.rank() - axis - 2, axis + 1);
      if (shown_ >= most_shown || (elided && i == edge_items)) {
        append_word("...", i == 0 || !last_axis);
        i = shown_ >= most_shown ? size : size - edge_items - 1;
      } else if (last_axis) {
        append_word(element(offset * size + i), i == 0);
      } else {
        walk(axis + 1, offset * size + i);
      }
    }
    text_ += ']';
  }

  DType dtype_;
  const Shape& shape_;
  const void* data_;
  NumberColumn real_;
  NumberColumn imaginary_;
  Pass pass_ = Pass::Note;
  std::size_t width_ = 0;
  std::int64_t shown_ = 0;
  std::string text_;
};

}  // namespace tfe::detail
