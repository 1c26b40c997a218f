#pragma once

// What traced callables take and return: tensors, variables, numbers and text, in any nesting of
// ranges, tuples, plain structs and `Result`s.

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/autodiff/tape.hpp"
#include "tfe/graph/trace/members.hpp"

namespace tfe::detail::tracing {

using TensorList = std::vector<AnyTensor>;

/// A callable with its structure erased.
using Routine = std::function<Result<TensorList>(std::span<const AnyTensor>)>;

/// Equal for two structures of one type if only their tensors differ.
using Key = SmallVector<std::uint64_t, 24>;

struct Flattened {
  Key key;
  SmallVector<AnyTensor, 4> tensors;
};

template <class X>
concept Text = std::convertible_to<const X&, std::string_view>;
template <class X>
concept Number = Scalar<X> || std::is_enum_v<X>;
template <class X>
concept TupleLike = requires { std::tuple_size<X>::value; };
template <class X>
concept Sequence = !Text<X> && requires { typename ItemOf<X>; };
template <class X>
concept Dictionary = requires(const X& x, const typename X::key_type& key) {
  typename X::mapped_type;
  x.at(key);
};
template <class X>
concept Record = std::is_class_v<X> && std::is_aggregate_v<X> && !Number<X> && !Text<X> &&
                 !Sequence<X> && !TupleLike<X>;

/// The order of a map's tensors, whatever its own order is.
template <class Map>
auto entries_by_key(Map& map) {
  std::vector<decltype(&*map.begin())> entries;
  entries.reserve(map.size());
  for (auto& entry : map) entries.push_back(&entry);
  std::sort(entries.begin(), entries.end(),
            [](const auto* a, const auto* b) { return a->first < b->first; });
  return entries;
}

inline void append_bytes(Key& key, const void* bytes, std::size_t count) {
  for (std::size_t done = 0; done < count; done += sizeof(std::uint64_t)) {
    std::uint64_t word = 0;
    std::memcpy(&word, static_cast<const char*>(bytes) + done, std::min(sizeof word, count - done));
    key.push_back(word);
  }
}

/// Appends the tensors of `x` in order, and the rest to the key. A variable counts by its identity.
template <class X>
Status flatten(const X& x, Flattened& flat) {
  if constexpr (is_result<X>) {
    if (!x) return Failure(x.error());
    return flatten(*x, flat);
  } else if constexpr (is_variable<X>) {
    if (x.resource().is_null()) return null_handle();
    flat.key.push_back(identity_of(*data_of(x.resource())));
  } else if constexpr (AnyTensorLike<X>) {
    if (x.is_null()) return null_handle();
    flat.tensors.push_back(x);
  } else if constexpr (Number<X>) {
    append_bytes(flat.key, &x, sizeof x);
  } else if constexpr (Text<X>) {
    const std::string_view text = x;
    flat.key.push_back(text.size());
    append_bytes(flat.key, text.data(), text.size());
  } else if constexpr (Dictionary<X>) {
    flat.key.push_back(x.size());
    for (const auto* entry : entries_by_key(x)) TFE_TRY(flatten(*entry, flat));
  } else if constexpr (Record<X>) {
    static_assert(std::is_copy_assignable_v<X>,
                  "A struct that a traced callable takes or returns has no references or consts.");
    return flatten(tie_members(x), flat);
  } else if constexpr (Sequence<X>) {
    if constexpr (std::is_same_v<X, Shape>) flat.key.push_back(x.has_rank());
    const std::size_t length = flat.key.size();
    flat.key.push_back(0);
    for (const auto& item : x) {
      ++flat.key[length];
      TFE_TRY(flatten(item, flat));
    }
  } else {
    static_assert(TupleLike<X>,
                  "A traced callable takes and returns tensors, variables, numbers and text, and "
                  "ranges, tuples and plain structs of them.");
    Status status;
    std::apply(
        [&](const auto&... each) { static_cast<void>(((status = flatten(each, flat)) && ...)); },
        x);
    return status;
  }
  return {};
}

/// Copies a structure without its `Result`s. Text becomes a string, and any range but a map, an
/// array or a shape becomes a vector. A struct is copied as it is. It keeps the first failure.
template <bool ReadsVariables>
struct Simplifier {
  Location caller;
  Status status{};

  template <class X>
  auto operator()(const X& x) {
    if constexpr (std::is_same_v<X, Status>) {
      keep(x);
      return std::tuple<>();
    } else if constexpr (is_result<X>) {
      keep(x);
      return x ? (*this)(*x) : decltype((*this)(*x))();
    } else if constexpr (is_variable<X> && ReadsVariables) {
      return (*this)(x.read(caller));
    } else if constexpr (Text<X>) {
      return std::string(std::string_view(x));
    } else if constexpr (TupleLike<X>) {
      return std::apply([this, &x](const auto&... each) { return this->join(x, each...); }, x);
    } else if constexpr (Dictionary<X>) {
      std::map<typename X::key_type, decltype((*this)(x.begin()->second))> map;
      for (const auto& [name, item] : x) map.emplace(name, (*this)(item));
      return map;
    } else if constexpr (Sequence<X> && !std::is_same_v<X, Shape> && !std::is_same_v<X, Ints>) {
      std::vector<decltype((*this)(*std::begin(x)))> list;
      if constexpr (requires { std::size(x); }) list.reserve(std::size(x));
      for (const auto& item : x) list.push_back((*this)(item));
      return list;
    } else {
      return x;
    }
  }

 private:
  void keep(const auto& result) {
    if (!result && status) status = Failure(result.error());
  }

  // Braces evaluate in order.
  template <class X, class... Items>
  auto join(const X& /*whole*/, const Items&... items) {
    if constexpr (requires { typename X::first_type; }) {
      return std::pair<decltype((*this)(items))...>{(*this)(items)...};
    } else if constexpr (Sequence<X> && sizeof...(Items) > 0) {
      return std::array<std::common_type_t<decltype((*this)(items))...>, sizeof...(Items)>{
          (*this)(items)...};
    } else {
      return std::tuple<decltype((*this)(items))...>{(*this)(items)...};
    }
  }
};

/// How a traced callable receives an `X`.
template <class X>
using Received = decltype(std::declval<Simplifier<false>&>()(std::declval<const X&>()));

/// The same with variables read. Nothing, and a `Status`, are an empty tuple.
template <class X>
using Values = decltype(std::declval<Simplifier<true>&>()(
    std::declval<const std::conditional_t<std::is_void_v<X>, Status, std::remove_cvref_t<X>>&>()));

/// What the caller gets of a callable that returns an `X`.
template <class X>
using Outcome =
    Result<std::conditional_t<std::is_same_v<Values<X>, std::tuple<>>, void, Values<X>>>;

template <class X>
Result<Values<X>> values_in(const X& x, Location caller) {
  Simplifier<true> simplify{caller};
  Values<X> plain = simplify(x);
  TFE_TRY(simplify.status);
  return plain;
}

/// Calls `callable` on the items of a tuple, and simplifies what it returns.
template <class Callable, class Tuple>
auto apply_for_values(Callable& callable, const Tuple& arguments, Location caller) {
  if constexpr (std::is_void_v<decltype(std::apply(callable, arguments))>) {
    std::apply(callable, arguments);
    return Result<std::tuple<>>();
  } else {
    return values_in(std::apply(callable, arguments), caller);
  }
}

template <class Plain>
Outcome<Plain> outcome_of([[maybe_unused]] Plain plain) {
  if constexpr (std::is_same_v<Plain, std::tuple<>>) {
    return {};
  } else {
    return plain;
  }
}

/// Replaces the tensors of a simplified structure by those from `next` on, which are left null.
template <class Plain>
void refill([[maybe_unused]] Plain& plain, [[maybe_unused]] AnyTensor*& next) {
  static_assert(!std::ranges::view<std::remove_const_t<Plain>> && !std::is_pointer_v<Plain>,
                "A struct that a traced callable takes or returns owns its text and ranges.");
  if constexpr (is_result<Plain>) {
    refill(*plain, next);
  } else if constexpr (std::is_same_v<Plain, AnyTensor>) {
    plain = std::move(*next++);
  } else if constexpr (TensorLike<Plain> && !is_variable<Plain>) {
    plain = Plain(Unchecked{}, std::move(*next++));
  } else if constexpr (Dictionary<Plain>) {
    for (auto* entry : entries_by_key(plain)) refill(entry->second, next);
  } else if constexpr (Record<Plain>) {
    std::apply([&](auto&... each) { (refill(each, next), ...); }, tie_members(plain));
  } else if constexpr (Sequence<Plain>) {
    for (auto&& item : plain) refill(item, next);
  } else if constexpr (TupleLike<Plain>) {
    std::apply([&](auto&... each) { (refill(each, next), ...); }, plain);
  }
}

template <class Plain>
Plain refilled(Plain plain, TensorList tensors) {
  AnyTensor* next = tensors.data();
  refill(plain, next);
  return plain;
}

/// All of a simplified structure but its tensors.
template <class Plain>
class Form {
 public:
  /// The tensors of `plain`. The first structure sets the form; `rule` is the error for another.
  Result<TensorList> take_apart(Plain plain, std::string_view rule = {}) {
    Flattened flat;
    TFE_TRY(flatten(plain, flat));
    if (!is_set_) {
      key_ = flat.key;
      hollow_ = refilled(std::move(plain), TensorList(flat.tensors.size()));
      is_set_ = true;
    }
    if (flat.key != key_) return invalid_argument("{}", rule);
    return TensorList(flat.tensors.begin(), flat.tensors.end());
  }

  /// `tensors` are as many as `take_apart` gave.
  [[nodiscard]] Plain assemble(TensorList tensors) const {
    return refilled(hollow_, std::move(tensors));
  }

 private:
  Plain hollow_{};
  Key key_;
  bool is_set_ = false;
};

}  // namespace tfe::detail::tracing
