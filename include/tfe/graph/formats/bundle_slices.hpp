#pragma once

// The rectangular parts in which a checkpoint stores, or RestoreV2 asks for, a tensor.

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "tfe/graph/formats/wire.hpp"
#include "tfe/io/elements.hpp"

namespace tfe::detail::formats {

/// A range of one axis, as files state it.
struct Extent {
  static constexpr std::int64_t whole = -1;
  std::int64_t start = 0;
  std::int64_t length = whole;
};

/// A part that is known to lie inside its tensor.
struct Box {
  Ints starts;
  Shape shape;

  friend bool operator==(const Box&, const Box&) = default;
};

inline Box whole_box(const Shape& shape) {
  Box box{{}, shape};
  for (int axis = 0; axis < shape.rank(); ++axis) box.starts.push_back(0);
  return box;
}

/// `code` is the failure's if the extents don't fit `full`.
inline Result<Box> box_of(const std::vector<Extent>& extents, const Shape& full, Code code) {
  if (std::cmp_not_equal(extents.size(), full.rank())) {
    return fail(code, "a slice has {} axes, but the tensor has shape {}", extents.size(), full);
  }
  Box box = whole_box(full);
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const auto [start, length] = extents[axis];
    if (start == 0 && length == Extent::whole) continue;
    if (start < 0 || length < 0 || length > full[axis] - start) {
      return fail(code, "a slice of {} from {} doesn't fit axis {} of shape {}", length, start,
                  axis, full);
    }
    box.starts[axis] = start;
    box.shape[axis] = length;
  }
  return box;
}

inline Box intersection(const Box& a, const Box& b) {
  Box both = a;
  for (int axis = 0; axis < a.shape.rank(); ++axis) {
    both.starts[axis] = std::max(a.starts[axis], b.starts[axis]);
    const std::int64_t end =
        std::min(a.starts[axis] + a.shape[axis], b.starts[axis] + b.shape[axis]);
    both.shape[axis] = std::max<std::int64_t>(end - both.starts[axis], 0);
  }
  return both;
}

/// Calls `copy(from, to, count)` for each run of elements that `source` has of `target`, with their
/// row-major positions in the two.
template <class Copy>
void for_each_shared_run(const Box& source, const Box& target, const Copy& copy) {
  const Box both = intersection(source, target);
  const std::int64_t count = both.shape.num_elements();
  const Ints source_strides = compact_strides(source.shape);
  const Ints target_strides = compact_strides(target.shape);
  int outer = both.shape.rank();
  std::int64_t run = 1;
  while (outer > 0) {
    run *= both.shape[--outer];
    if (source.shape[outer] != both.shape[outer] || target.shape[outer] != both.shape[outer]) break;
  }
  for (std::int64_t done = 0; done < count; done += run) {
    std::int64_t from = 0;
    std::int64_t to = 0;
    std::int64_t rest = done;
    for (int axis = both.shape.rank() - 1; axis >= 0; rest /= both.shape[axis--]) {
      const std::int64_t index = both.starts[axis] + rest % both.shape[axis];
      from += (index - source.starts[axis]) * source_strides[axis];
      to += (index - target.starts[axis]) * target_strides[axis];
    }
    copy(static_cast<std::size_t>(from), static_cast<std::size_t>(to),
         static_cast<std::size_t>(run));
  }
}

/// Reads a TensorSliceProto.
inline std::vector<Extent> read_extents(const Message& message) {
  std::vector<Extent> extents;
  for (const Field& field : message) {
    if (field.number() != schema::TensorSliceProto::extent) continue;
    append(message.parse(), extents,
           Extent{field.message().integer(schema::Extent::start),
                  field.message().integer(schema::Extent::length, Extent::whole)});
  }
  return extents;
}

/// Reads RestoreV2's "10 4 0,5:-": the whole shape, and a start and length, or "-", for each axis.
inline Result<Box> parse_shape_and_slice(std::string_view text, const Shape& stored) {
  std::string_view rest = text;
  const auto accept = [&](char letter) {
    const bool found = rest.starts_with(letter);
    if (found) rest.remove_prefix(1);
    return found;
  };
  const auto number = [&](std::int64_t& value) {
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
    rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
    return error == std::errc();
  };
  Shape full;
  std::vector<Extent> extents;
  bool sound = true;
  while (sound && rest.find(' ') != std::string_view::npos) {
    std::int64_t size = 0;
    sound = number(size) && accept(' ') && full.rank() < Shape::max_rank;
    full.push_back(size);
  }
  do {
    Extent& extent = extents.emplace_back();
    sound = sound && extents.size() <= Shape::max_rank &&
            (accept('-') || (number(extent.start) && accept(',') && number(extent.length)));
  } while (sound && accept(':'));
  if (!sound || !rest.empty()) {
    return invalid_argument("a shape and slice must be like \"10 4 0,5:-\", got {}",
                            in_quotes(text));
  }
  if (full != stored) {
    return invalid_argument("the slice is of shape {}, but the checkpoint has {}", full, stored);
  }
  return box_of(extents, stored, Code::InvalidArgument);
}

/// A signed number in bytes that sort as it does: as many leading ones as bytes, then its bits.
inline void append_ordered(std::string& key, std::int64_t value) {
  const auto magnitude = static_cast<std::uint64_t>(value < 0 ? ~value : value);
  const int size = (64 - std::countl_zero(magnitude)) / 7 + 1;
  for (int at = 0; at < size; ++at) {
    const int ones = std::clamp(size - 8 * at, 0, 8);
    const std::int64_t byte = value >> std::min(8 * (size - 1 - at), 63);
    key += static_cast<char>(byte ^ (0xff00 >> ones));
  }
}

/// The key under which one part of the tensor `name` is stored. It has at most 254 extents.
inline std::string slice_key(std::string_view name, const std::vector<Extent>& extents) {
  std::string key(1, '\0');
  for (const char letter : name) {
    key += letter;
    if (letter == '\0' || letter == '\xff') key += static_cast<char>(~letter);
  }
  key += {'\0', '\1'};
  if (!extents.empty()) key += '\1';
  key += static_cast<char>(extents.size());
  for (const Extent& extent : extents) {
    append_ordered(key, extent.start);
    append_ordered(key, extent.length);
  }
  return key;
}

}  // namespace tfe::detail::formats
