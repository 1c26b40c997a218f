#pragma once

// The value behind a tensor list or an optional, each a scalar of `DType::Variant`.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "tfe/graph/ops/list_items.hpp"

namespace tfe::detail::lists {

/// How deep lists may lie in lists, since freeing them recurses.
inline constexpr int max_nesting = 32;

struct Contents {
  /// An optional has none, or its components, of any dtypes.
  Items items{};
  DType dtype = DType::Invalid;
  Shape element_shape = Shape::unknown_rank();
  /// Negative if pushing has no limit of its own.
  std::int64_t capacity = -1;
  bool is_optional = false;
  int nesting = 0;
  /// Whether a resource's handle has ever been put in it, at any depth.
  bool has_handle = false;
};

struct ContentsPayload final : Payload {
  explicit ContentsPayload(Contents value) : contents(std::move(value)) {}
  Contents contents;
};

/// A header whose `data` is this address has a `ContentsPayload`.
TFE_DETAIL_PROCESS_WIDE inline constinit char contents_tag = 0;

inline Value make_variant(const NodeCall& call, Contents contents) {
  return make_header(DType::Variant, {}, &call.environment.host(), Storage::Allocated,
                     std::make_unique<ContentsPayload>(std::move(contents)), &contents_tag);
}

/// Null unless it is a list or an optional.
inline Contents* contents_of(const AnyTensor& tensor) {
  if (tensor.dtype() != DType::Variant) return nullptr;
  const TensorData& owner = data_of(tensor)->holder();
  if (owner.data != &contents_tag) return nullptr;
  return &static_cast<ContentsPayload&>(*owner.payload).contents;
}

/// `dtype`, unless it is `Invalid`, is the one that its elements must have.
inline Result<const Contents*> list_of(const AnyTensor& tensor, DType dtype = DType::Invalid) {
  const Contents* const list = contents_of(tensor);
  if (list == nullptr || list->is_optional) [[unlikely]]
    return invalid_argument("expected a tensor list, got another {} tensor", tensor.dtype());
  if (dtype != DType::Invalid && list->dtype != dtype) [[unlikely]]
    return invalid_argument("expected a list of {}, got one of {}", dtype, list->dtype);
  return list;
}

/// Makes the first input's list the first output, to be changed. It copies only one that is shared.
inline Result<Contents*> edit_list(NodeCall& call, DType dtype = DType::Invalid) {
  AnyTensor& input = call.inputs[0];
  const Contents* const list = TFE_TRY(list_of(input, dtype));
  if (data_of(input)->is_exclusive()) [[likely]] {
    return contents_of(call.outputs.emplace_back(std::move(input)));
  }
  return contents_of(call.outputs.emplace_back(TFE_TRY(make_variant(call, *list))));
}

/// A variable that held such a tensor could keep itself alive.
inline bool is_or_has_handle(const AnyTensor& tensor) {
  const Contents* const contents = contents_of(tensor);
  return contents != nullptr ? contents->has_handle : tensor.dtype() == DType::Resource;
}

inline Status note_nesting(Contents& holder, const AnyTensor& item) {
  holder.has_handle |= is_or_has_handle(item);
  if (const Contents* const inner = contents_of(item)) [[unlikely]] {
    holder.nesting = std::max(holder.nesting, inner->nesting + 1);
    if (holder.nesting > max_nesting) {
      return fail(Code::ResourceExhausted, "lists nest at most {} deep", max_nesting);
    }
  }
  return {};
}

/// Checks a tensor that is about to join `list`.
inline Status admit(Contents& list, const AnyTensor& item) {
  if (item.dtype() != list.dtype || !may_equal(item.shape(), list.element_shape)) [[unlikely]] {
    return invalid_argument("the list holds {} {}, got {} {}", list.dtype, list.element_shape,
                            item.dtype(), item.shape());
  }
  return note_nesting(list, item);
}

/// Reads a vector with -1 for unknown sizes, or the scalar -1 for an unknown rank.
inline Result<Shape> partial_shape_of(const AnyTensor& tensor) {
  const AnyTensor value = TFE_TRY(composed::host_input(tensor, dtypes::integer, "element_shape"));
  const IndexView sizes(value);
  if (value.rank() == 0 && sizes[0] == -1) return Shape::unknown_rank();
  bool valid = value.rank() == 1 && value.size() <= Shape::max_rank;
  Shape shape;
  for (std::int64_t i = 0; valid && i < value.size(); ++i) {
    valid = sizes[i] >= Shape::unknown;
    shape.push_back(sizes[i]);
  }
  if (valid) return shape;
  return invalid_argument("element_shape must be -1, or up to {} sizes of -1 or more",
                          Shape::max_rank);
}

inline Result<Contents> empty_list(DType dtype, const AnyTensor& element_shape) {
  Shape shape = TFE_TRY(partial_shape_of(element_shape));
  return Contents{.dtype = dtype, .element_shape = std::move(shape)};
}

/// What the list and an op's `element_shape` input say between them.
inline Result<Shape> element_shape_of(const Contents& list, const AnyTensor& element_shape) {
  return merged(list.element_shape, TFE_TRY(partial_shape_of(element_shape)));
}

/// What an item that was never set reads as.
[[gnu::noinline]] inline Value unset_item(const NodeCall& call, const Contents& list,
                                          const AnyTensor& element_shape) {
  Shape shape = TFE_TRY(element_shape_of(list, element_shape));
  if (!shape.is_known()) shape = TFE_TRY(common_shape(list.items, shape));
  return zeros(call, list.dtype, shape);
}

/// Base of an op that has `static Status run_for(NodeCall&, DType element_dtype)`.
template <class Def>
struct TypedOp : GraphOpBase {
  static constexpr bool passes_tensors_on = true;
  static Result<NodeKernel> bind(const NodeBinding& binding) {
    const DType dtype = TFE_TRY(binding.attr<DType>("element_dtype"));
    return NodeKernel([dtype](NodeCall& call) { return Def::run_for(call, dtype); });
  }
};

}  // namespace tfe::detail::lists
