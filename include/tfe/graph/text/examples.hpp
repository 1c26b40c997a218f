#pragma once

// Features out of serialised `tf.Example`s.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tfe/graph/formats/wire.hpp"
#include "tfe/graph/text/elements.hpp"
#include "tfe/graph/text/numbers.hpp"
#include "tfe/graph/text/rows.hpp"

namespace tfe::detail::text {

inline constexpr DTypeSet feature_dtypes = {DType::String, DType::Float32, DType::Int64};

/// One feature of one example.
struct FeatureList {
  /// `Invalid` if the example lacks it.
  DType dtype = DType::Invalid;
  /// A BytesList, FloatList or Int64List.
  std::string_view message{};

  /// Every message on the way to the values has them in this field.
  static constexpr std::uint32_t content = 1;

  static FeatureList in(const formats::Message& feature) {
    constexpr DType by_field[] = {DType::String, DType::Float32, DType::Int64};
    FeatureList list;
    for (const formats::Field& field : feature) {
      if (field.number() <= std::size(by_field))
        list = {by_field[field.number() - 1], field.bytes()};
    }
    return list;
  }

  /// Calls `take` with the bytes of each value, and returns how many there were.
  template <class Take>
  Result<std::int64_t> read(DType wanted, const Take& take) const {
    if (dtype != wanted && dtype != DType::Invalid) {
      return invalid_argument("it must hold {}, got {}", wanted, dtype);
    }
    formats::Parse parse;
    std::int64_t count = 0;
    const auto add = [&](std::string_view bytes) {
      ++count;
      if (const Status taken = take(bytes); !taken) parse.refuse(Failure(taken.error()));
    };
    for (const formats::Field& field : formats::Message(parse, message)) {
      if (field.number() != content) continue;
      if (dtype == DType::String) {
        add(field.bytes());
        continue;
      }
      field.for_each_number(
          dtype == DType::Int64 ? formats::WireType::Varint : formats::WireType::Fixed32,
          [&](std::uint64_t bits) { add(bytes_in(bits).substr(0, size_of(dtype))); });
    }
    TFE_TRY(parse.status());
    return count;
  }

  Result<std::int64_t> copy_to(Output& output) const {
    return read(output.dtype(), [&](std::string_view bytes) { return output.push(bytes); });
  }
};

/// Some features of a batch of examples, which must outlive it.
class ExampleBatch {
 public:
  static Result<ExampleBatch> read(const NodeCall& call, std::span<const std::string> examples,
                                   std::span<const std::string_view> keys) {
    ExampleBatch batch(call, examples.size());
    for (const std::string_view key : keys) batch.found_.try_emplace(key);
    for (std::size_t row = 0; row < examples.size(); ++row) {
      TFE_TRY(call.check_stop());
      formats::Parse parse;
      for (const formats::Field& features : formats::Message(parse, examples[row])) {
        if (features.number() == FeatureList::content) batch.note(row, features.message());
      }
      if (parse.failed()) {
        return invalid_argument("example {} is not a serialised tf.Example: {}", row,
                                in_quotes(examples[row], 40));
      }
    }
    return batch;
  }

  /// For a sparse or a ragged feature.
  [[nodiscard]] Result<Rows> rows(std::string_view key, DType dtype) const {
    Rows made(*call_, dtype);
    TFE_TRY(for_each(key, [&](const FeatureList& list) -> Status {
      TFE_TRY(list.copy_to(made.values()));
      return made.end_row();
    }));
    return made;
  }

  /// Gives the call a dense feature, after the `leading` axes. If the first size is unknown, the
  /// default is one element, which pads; otherwise it is a whole value, or empty.
  Status output_dense(std::string_view key, const Shape& leading, const Shape& shape,
                      const Elements& otherwise) const {
    if (shape.rank() > 0 && shape[0] < 0) return output_padded(key, leading, shape, otherwise);
    if (otherwise.size() > 0 && otherwise.shape() != shape) {
      return invalid_argument("the default of feature {} must have shape {}, got {}",
                              in_quotes(key), shape, otherwise.shape());
    }
    Output output(*call_, otherwise.dtype());
    TFE_TRY(for_each(key, [&](const FeatureList& list) -> Status {
      if (list.dtype == DType::Invalid) {
        if (otherwise.size() == 0) return invalid_argument("it is missing, and has no default");
        for (std::int64_t i = 0; i < otherwise.size(); ++i) TFE_TRY(output.push(otherwise[i]));
        return {};
      }
      const std::int64_t count = TFE_TRY(list.copy_to(output));
      if (count == shape.num_elements()) return {};
      return invalid_argument("shape {} needs {} values, got {}", shape, shape.num_elements(),
                              count);
    }));
    return output.finish(joined(leading, shape));
  }

 private:
  struct Found {
    std::size_t row;
    FeatureList list;
  };

  ExampleBatch(const NodeCall& call, std::size_t size) : call_(&call), size_(size) {}

  /// If a key repeats, the last one stands.
  void note(std::size_t row, const formats::Message& features) {
    for (const formats::Field& field : features) {
      if (field.number() != FeatureList::content) continue;
      const formats::Message entry = field.message();
      const auto wanted = found_.find(entry.key());
      if (wanted == found_.end()) continue;
      std::vector<Found>& lists = wanted->second;
      if (!lists.empty() && lists.back().row == row) lists.pop_back();
      lists.push_back({row, FeatureList::in(entry.value())});
    }
  }

  /// Calls `take` with each example's list, and says where it failed.
  template <class Take>
  Status for_each(std::string_view key, const Take& take) const {
    const std::vector<Found>& lists = found_.find(key)->second;
    auto next = lists.begin();
    for (std::size_t row = 0; row < size_; ++row) {
      const bool present = next != lists.end() && next->row == row;
      const Status taken = take(present ? (next++)->list : FeatureList());
      if (taken) continue;
      return failure_in(fmt::format("feature {} of example {}", in_quotes(key), row),
                        taken.error());
    }
    return {};
  }

  Status output_padded(std::string_view key, const Shape& leading, Shape shape,
                       const Elements& padding) const {
    if (padding.size() != 1) {
      return invalid_argument(
          "feature {} varies in length, so its default must be one value, got {}", in_quotes(key),
          padding.shape());
    }
    const std::int64_t stride = shape.num_elements(1, shape.rank());
    std::int64_t longest = 0;
    TFE_TRY(for_each(key, [&](const FeatureList& list) -> Status {
      const std::int64_t count = TFE_TRY(list.read(padding.dtype(), [](auto) { return Status(); }));
      longest = std::max(longest, count);
      if (count == 0 || (stride > 0 && count % stride == 0)) return {};
      return invalid_argument("it needs a multiple of {} values, got {}", stride, count);
    }));
    shape[0] = longest == 0 ? 0 : longest / stride;
    Output output(*call_, padding.dtype());
    TFE_TRY(output.reserve(joined(leading, shape)));
    TFE_TRY(for_each(key, [&](const FeatureList& list) -> Status {
      const std::int64_t count = TFE_TRY(list.copy_to(output));
      for (std::int64_t i = count; i < longest; ++i) TFE_TRY(output.push(padding[0]));
      return {};
    }));
    return output.finish(joined(leading, shape));
  }

  const NodeCall* call_;
  std::size_t size_;
  /// By key, in order of rows.
  std::unordered_map<std::string_view, std::vector<Found>> found_;
};

}  // namespace tfe::detail::text
