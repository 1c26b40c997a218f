#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/core/ints.hpp"
#include "tfe/core/result.hpp"

namespace tfe {

/// The sizes of a tensor's axes; `Shape{}` is a scalar's. A shape is partial when a size, or the
/// rank itself, is not known yet, as for a traced handle or one whose size depends on data.
class Shape {
 public:
  /// A size, rank or element count that is not known.
  static constexpr std::int64_t unknown = -1;
  /// The most axes that a tensor may have.
  static constexpr int max_rank = 254;

  Shape() = default;
  /// From integers of any mix of types. A negative one is unknown.
  Shape(std::initializer_list<detail::AnyInteger> sizes) : sizes_(sizes) {}
  /// From any range of integers.
  template <class Range>
    requires(!std::is_same_v<Range, Shape>) && detail::IntegerRange<Range>
  Shape(const Range& sizes) : sizes_(sizes) {}

  /// The shape about which nothing is known.
  static Shape unknown_rank() {
    Shape shape;
    shape.has_rank_ = false;
    return shape;
  }

  /// Whether the number of axes is known.
  [[nodiscard]] bool has_rank() const { return has_rank_; }
  /// The number of axes, or `unknown`.
  [[nodiscard]] int rank() const { return has_rank_ ? static_cast<int>(sizes_.size()) : -1; }

  /// Whether the rank and every size are known.
  [[nodiscard]] bool is_known() const {
    for (const std::int64_t size : sizes_) {
      if (size < 0) return false;
    }
    return has_rank_;
  }

  /// The product of the sizes; `unknown` if the shape is partial or the product overflows.
  [[nodiscard]] std::int64_t num_elements() const {
    return has_rank_ ? num_elements(0, rank()) : unknown;
  }

  /// The same for the axes in [first, last).
  [[nodiscard]] std::int64_t num_elements(int first, int last) const {
    // Zeros are set aside, so that no part of a countable shape overflows either.
    std::int64_t product = 1;
    bool empty = false;
    for (int axis = first; axis < last; ++axis) {
      const std::int64_t size = sizes_[axis];
      empty |= size == 0;
      if (size < 0 || (size > 0 && __builtin_mul_overflow(product, size, &product))) return unknown;
    }
    return empty ? 0 : product;
  }

  /// The size of `axis`, which must be in [0, rank).
  template <std::integral Index>
  std::int64_t operator[](Index axis) const {
    return sizes_[axis];
  }
  /// The same, to change it.
  template <std::integral Index>
  std::int64_t& operator[](Index axis) {
    return sizes_[axis];
  }

  /// Adds a last axis.
  void push_back(std::int64_t size) { sizes_.push_back(size); }

  /// Empty if the rank is unknown.
  [[nodiscard]] const Ints& sizes() const { return sizes_; }
  /// Iterates over the sizes.
  [[nodiscard]] const std::int64_t* begin() const { return sizes_.begin(); }
  /// Past the last size.
  [[nodiscard]] const std::int64_t* end() const { return sizes_.end(); }

  /// Such as "[2,3]", or "[...]" for an unknown rank.
  [[nodiscard]] std::string to_string() const { return has_rank_ ? sizes_.to_string() : "[...]"; }

  /// Unknown sizes equal only each other.
  friend bool operator==(const Shape&, const Shape&) = default;

  /// Writes `to_string()`.
  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                      const Shape& shape) {
    return out << shape.to_string();
  }

 private:
  Ints sizes_;
  bool has_rank_ = true;
};

}  // namespace tfe

template <>
struct fmt::formatter<tfe::Shape> : tfe::detail::PlainFormatter {
  static auto format(const tfe::Shape& shape, fmt::format_context& context) {
    return write(shape.to_string(), context);
  }
};

namespace tfe::detail {

/// Whether two sizes, either of which may be unknown, can be equal.
constexpr bool may_equal(std::int64_t a, std::int64_t b) { return a == b || a < 0 || b < 0; }

inline bool may_equal(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return true;
  if (a.rank() != b.rank()) return false;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (!may_equal(a[axis], b[axis])) return false;
  }
  return true;
}

/// The axes of `shape` in [first, last).
inline Shape axes_of(const Shape& shape, int first, int last) {
  Shape part;
  for (int axis = first; axis < last; ++axis) part.push_back(shape[axis]);
  return part;
}

inline Shape joined(Shape leading, const Shape& trailing) {
  for (const std::int64_t size : trailing) leading.push_back(size);
  return leading;
}

/// `axis` counted from the front; a negative one counts from the end.
constexpr int from_front(std::int64_t axis, int rank) {
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

inline Result<int> checked_axis(std::int64_t axis, const Shape& shape) {
  if (axis < -shape.rank() || axis >= shape.rank()) {
    return invalid_argument("axis {} is out of range for shape {}", axis, shape);
  }
  return from_front(axis, shape.rank());
}

/// `shape`, which must have `rank` axes; unknown sizes for that many if its rank is not known.
[[gnu::noinline]] inline Result<Shape> with_rank(const Shape& shape, int rank,
                                                 std::string_view what) {
  if (shape.rank() == rank) return shape;
  if (shape.has_rank()) {
    return invalid_argument("{} must have {} axes, got shape {}", what, rank, shape);
  }
  Shape partial;
  while (partial.rank() < rank) partial.push_back(Shape::unknown);
  return partial;
}

/// Refuses a shape that a user asked for, unless a tensor could have it.
[[gnu::noinline]] inline Status check_requested(const Shape& shape) {
  if (!shape.is_known()) return invalid_argument("sizes must not be negative, got {}", shape);
  if (shape.rank() > Shape::max_rank) {
    return invalid_argument("a tensor has at most {} axes, got {}", Shape::max_rank, shape.rank());
  }
  if (shape.num_elements() < 0) {
    return invalid_argument("the element count of shape {} overflows 64 bits", shape);
  }
  return {};
}

/// NumPy's broadcasting rule. An unknown size is taken to be one that fits.
[[gnu::noinline]] inline Result<Shape> broadcast_shapes(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return Shape::unknown_rank();
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  Result<Shape> result = a.rank() < b.rank() ? b : a;
  const int extra_axes = result->rank() - shorter.rank();
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    std::int64_t& size = (*result)[extra_axes + axis];
    const std::int64_t other = shorter[axis];
    if (size == 1 || (size < 0 && other != 1)) {
      size = other;
    } else if (other != 1 && !may_equal(size, other)) {
      return invalid_argument("shapes {} and {} don't broadcast together", a, b);
    }
  }
  return result;
}

}  // namespace tfe::detail
