#pragma once

// Every combination of one feature from each column, row by row.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/text/elements.hpp"
#include "tfe/graph/text/hashes.hpp"
#include "tfe/graph/text/rows.hpp"

namespace tfe::detail::text {

/// Rows of strings or int64, in tensors that must outlive it.
class FeatureColumn {
 public:
  static Result<FeatureColumn> dense(const AnyTensor& values) {
    FeatureColumn column = TFE_TRY(with_values(values, 2));
    column.rows_ = values.shape()[0];
    return column;
  }

  static Result<FeatureColumn> ragged(const AnyTensor& values, const AnyTensor& splits) {
    FeatureColumn column = TFE_TRY(with_values(values, 1));
    column.splits_ = TFE_TRY(row_splits_in(splits, values.size()));
    column.rows_ = splits.size() - 1;
    return column;
  }

  static Result<FeatureColumn> sparse(const AnyTensor& indices, const AnyTensor& values,
                                      const AnyTensor& shape) {
    FeatureColumn column = TFE_TRY(with_values(values, 1));
    const IndexView places = TFE_TRY(integers_in(indices, "the indices"));
    const IndexView sizes = TFE_TRY(integers_in(shape, "the shape"));
    if (indices.shape() != Shape{values.size(), 2} || shape.shape() != Shape{2} || sizes[0] < 0) {
      return invalid_argument("a sparse feature must be a matrix, got indices {} for {} values",
                              indices.shape(), values.size());
    }
    column.rows_ = sizes[0];
    column.is_sparse_ = true;
    for (std::int64_t i = 0; i < values.size(); ++i) {
      const std::int64_t row = places[2 * i];
      if (row < (i == 0 ? 0 : column.row_of_.back()) || row >= column.rows_) {
        return invalid_argument("a sparse feature's rows must be in order and below {}, got {}",
                                column.rows_, row);
      }
      column.row_of_.push_back(row);
    }
    return column;
  }

  [[nodiscard]] const Elements& values() const { return values_; }
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] bool is_sparse() const { return is_sparse_; }

  /// Where a row starts among the values, or where they end.
  [[nodiscard]] std::int64_t start(std::int64_t row) const {
    if (is_sparse_) return std::ranges::lower_bound(row_of_, row) - row_of_.begin();
    return splits_ ? (*splits_)[row] : row * values_.shape()[1];
  }

 private:
  explicit FeatureColumn(const Elements& values) : values_(values) {}

  static Result<FeatureColumn> with_values(const AnyTensor& values, int rank) {
    TFE_TRY(check_dtype("a feature", values.dtype(), {DType::Int64, DType::String}));
    TFE_TRY(with_rank(values.shape(), rank, "a feature's values"));
    return FeatureColumn(TFE_TRY(Elements::of(values)));
  }

  Elements values_;
  std::int64_t rows_ = 0;
  bool is_sparse_ = false;
  std::optional<IndexView> splits_;
  std::vector<std::int64_t> row_of_;
};

/// How a combination becomes one value.
struct Crossing {
  bool hashed = false;
  std::string separator = "_X_";
  /// Zero leaves hashes in the whole range of int64 that isn't negative.
  std::int64_t buckets = 0;
  /// Without one, the first feature's hash starts the chain, and sparse integers are hashed too.
  std::optional<std::uint64_t> seed{};
  /// Makes it use SipHash.
  std::optional<SipKey> salt{};

  [[nodiscard]] Result<Rows> cross(const NodeCall& call,
                                   const std::vector<FeatureColumn>& columns) const {
    if (columns.empty()) return invalid_argument("it needs a feature to cross");
    if (buckets < 0) return invalid_argument("num_buckets can't be negative, got {}", buckets);
    for (const FeatureColumn& column : columns) {
      if (column.rows() == columns[0].rows()) continue;
      return invalid_argument("the features must have one batch size, got {} and {}",
                              columns[0].rows(), column.rows());
    }
    if (std::cmp_greater(columns[0].rows(), Limits::bytes / sizeof(std::int64_t))) {
      return too_large("the rows");
    }
    Rows rows(call, hashed ? DType::Int64 : DType::String);
    std::vector<Cursor> cursors(columns.size());
    for (std::int64_t row = 0; row < columns[0].rows(); ++row) {
      bool more = true;
      for (std::size_t i = 0; i < columns.size(); ++i) {
        const std::int64_t first = columns[i].start(row);
        cursors[i] = {&columns[i], first, first, columns[i].start(row + 1)};
        more &= first < cursors[i].end;
      }
      for (; more; more = advance(cursors)) {
        TFE_TRY(hashed ? add_hash(cursors, rows.values()) : add_text(cursors, rows.values()));
      }
      TFE_TRY(rows.end_row());
    }
    return rows;
  }

 private:
  struct Cursor {
    const FeatureColumn* column;
    std::int64_t at;
    std::int64_t first;
    std::int64_t end;

    [[nodiscard]] std::string_view value() const { return column->values()[at]; }
    [[nodiscard]] bool is_text() const { return column->values().dtype() == DType::String; }
  };

  static bool advance(std::vector<Cursor>& cursors) {
    for (std::size_t i = cursors.size(); i-- > 0;) {
      if (++cursors[i].at < cursors[i].end) return true;
      cursors[i].at = cursors[i].first;
    }
    return false;
  }

  [[nodiscard]] std::uint64_t hash_of(const Cursor& cursor) const {
    std::string_view bytes = cursor.value();
    if (!cursor.is_text()) {
      if (seed || (!salt && !cursor.column->is_sparse())) return word_in(bytes);
      // TensorFlow hashes only the low half of an integer.
      bytes = bytes.substr(0, 4);
    }
    return salt ? sip_hash(*salt, bytes) : FarmHash::of(bytes);
  }

  Status add_hash(const std::vector<Cursor>& cursors, Output& output) const {
    std::uint64_t hash = seed ? *seed : hash_of(cursors[0]);
    for (std::size_t i = seed ? 0 : 1; i < cursors.size(); ++i) {
      hash = combine_fingerprints(hash, hash_of(cursors[i]));
    }
    const std::int64_t count = buckets > 0 ? buckets : std::numeric_limits<std::int64_t>::max();
    return output.push(bytes_in(hash % static_cast<std::uint64_t>(count)));
  }

  Status add_text(const std::vector<Cursor>& cursors, Output& output) const {
    TFE_TRY(output.push(""));
    for (const Cursor& cursor : cursors) {
      if (&cursor != cursors.data()) TFE_TRY(output.extend(separator));
      TFE_TRY(cursor.is_text()
                  ? output.extend(cursor.value())
                  : output.extend(std::to_string(number_in<std::int64_t>(cursor.value()))));
    }
    return {};
  }
};

}  // namespace tfe::detail::text
