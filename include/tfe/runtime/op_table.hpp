#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/core/suggest.hpp"
#include "tfe/runtime/fields.hpp"
#include "tfe/runtime/op_info.hpp"

namespace tfe {
namespace detail {

/// One of an op's inputs, as its `arguments` name it.
struct Argument {
  std::string name;
  /// A dtype's name, or that of the attribute which holds the dtype.
  std::string type;
  /// For a list, the attribute that holds its length; else empty.
  std::string length;
  /// Whether it is read into the attributes and not passed to the kernel.
  bool on_host = false;
};

/// Reads "name:type name:length*type ...".
inline std::vector<Argument> parse_arguments(std::string_view text) {
  std::vector<Argument> arguments;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (word.empty()) continue;
    const std::size_t colon = word.find(':');
    const std::size_t star = std::min(word.find('*'), word.size()) % word.size();
    arguments.push_back({std::string(word.substr(0, colon)),
                         std::string(word.substr(std::max(colon, star) + 1)),
                         std::string(star == 0 ? "" : word.substr(colon + 1, star - colon - 1))});
  }
  return arguments;
}

/// What a kind in `Inputs` demands of an operand's dtype.
struct KindRule {
  /// It has the op's dtype.
  bool is_data;
  bool is_list;
  /// `Invalid` unless the kind names one.
  DType fixed;
};

template <class Kind>
constexpr KindRule rule_of_kind() {
  KindRule rule = {std::is_same_v<Kind, arg::Same> || std::is_same_v<Kind, arg::List>,
                   std::is_same_v<Kind, arg::List> || std::is_same_v<Kind, arg::AnyList>,
                   is_resource_kind<Kind> ? DType::Resource : DType::Invalid};
  if constexpr (Element<Kind>) rule.fixed = dtype_of<Kind>;
  return rule;
}

using OpsByDType = std::array<const OpInfo*, ElementTypes::size>;

struct OpEntry {
  std::vector<Argument> arguments;
  std::vector<KindRule> kinds;
  std::vector<KindRule> output_kinds;
  /// Empty for an op with one output, or one list of them.
  std::vector<Argument> results;
  /// Every name that may be set, those of dtypes and lengths too.
  std::vector<std::string> attributes;
  DTypeSet dtypes = dtypes::all;
  /// The attribute that gives the op's dtype where no input does; empty if the op is typeless.
  std::string_view dtype_attribute = "dtype";
  /// One per kernel family.
  std::vector<OpsByDType> devices;
  std::shared_ptr<void> (*read_attrs)(FieldReader& reader) = nullptr;

  /// The op for a device, which is null for the default one. Null if no listed family will do.
  [[nodiscard]] const OpInfo* op_for(const DeviceState* device, DType dtype) const {
    const std::string_view family = device != nullptr ? device->type() : Cpu::name;
    const OpInfo* served = nullptr;
    for (const OpsByDType& ops : devices) {
      const OpInfo* op = ops[static_cast<std::size_t>(dtype)];
      // A family that was added for fewer dtypes has stand-ins for the rest. A function has none.
      if (op->dtype != dtype && op->dtype != DType::Invalid) continue;
      if (op->device_type == family) return op;
      if (served == nullptr && device != nullptr && device->serves(op->device_type)) served = op;
    }
    return served;
  }
};

/// An op that only graphs run, as graph/graph_op.hpp defines it.
struct GraphOp;
struct OpLookup;
struct FunctionAsOp;
struct HelperOps;

/// Where `text` is empty, the arguments are named by position, and data has type T.
[[gnu::noinline]] inline void name_arguments(OpEntry& entry, std::string_view text,
                                             FieldNames fields) {
  entry.arguments = parse_arguments(text);
  for (std::size_t i = 0; text.empty() && i < entry.kinds.size(); ++i) {
    const KindRule& kind = entry.kinds[i];
    entry.arguments.push_back({fmt::format("x{}", i), kind.is_data ? "T" : fmt::format("T{}", i),
                               kind.is_list ? "N" : ""});
  }
  for (std::size_t i = 0; text.empty() && i < fields.host_inputs.size(); ++i) {
    entry.arguments.push_back({fields.host_inputs[i], "T" + fields.host_inputs[i], ""});
  }
  entry.attributes = std::move(fields.attributes);
  for (Argument& argument : entry.arguments) {
    argument.on_host = std::ranges::count(fields.host_inputs, argument.name) > 0;
    if (dtype_named(argument.type) == DType::Invalid) entry.attributes.push_back(argument.type);
    if (!argument.length.empty()) entry.attributes.push_back(argument.length);
  }
  if (!entry.dtype_attribute.empty() && std::ranges::none_of(entry.kinds, &KindRule::is_data)) {
    entry.attributes.emplace_back(entry.dtype_attribute);
  }
}

template <class Attrs, class Fields>
void describe_attrs([[maybe_unused]] Attrs& attrs, [[maybe_unused]] Fields& fields) {
  if constexpr (requires { attrs.describe(fields); }) attrs.describe(fields);
}

template <class Attrs>
std::shared_ptr<void> read_attrs(FieldReader& reader) {
  auto attrs = std::make_shared<Attrs>();
  describe_attrs(*attrs, reader);
  return attrs;
}

/// The first of `Kept`, floats first, for asking about an op's signature.
template <DTypeSet Kept, class... T>
auto some_allowed_type(TypeList<T...> /*candidates*/) {
  using Allowed =
      typename FirstOf<std::conditional_t<Kept.contains(DType::Float32), float, void>,
                       std::conditional_t<Kept.contains(dtype_of<T>), T, void>...>::type;
  return std::type_identity<Allowed>{};
}

/// `Allowed` stands in for the dtypes outside `Kept`, which are then not instantiated.
template <class Def, class Device, DTypeSet Kept, class Allowed, class... T>
OpsByDType ops_by_dtype(TypeList<T...> /*dtypes*/) {
  if constexpr (Precompiled<Def, Device>) {
    OpsByDType all{};
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = op_info<Def, Device, bool>() + i;
    return all;
  } else {
    return {op_info<Def, Device, std::conditional_t<Kept.contains(dtype_of<T>), T, Allowed>>()...};
  }
}

}  // namespace detail

/// Ops that can be called by name, through `DynamicOp`. Adding an op instantiates it for every
/// dtype that it allows, so a program that lists few is small. `all_ops()` has the built-in ones;
/// copy it to add your own. A table that is no longer being changed may be shared between threads.
class OpTable {
 public:
  /// Adds `Def` for a kernel family, under its own name or another. An op that already has that
  /// name gains the family, or is replaced if it is another op.
  template <OpDefinition Def, DeviceType Device = Cpu>
  OpTable& add(std::string_view name = Def::name) {
    return add_for<Def, dtypes::all, Device>(name);
  }

  /// Adds an op that only graphs run, such as those on strings and lists of tensors.
  template <class Def>
    requires requires { Def::template graph_op<Def>(); }
  OpTable& add(std::string_view name = Def::name) {
    graph_ops_.insert_or_assign(std::string(name), Def::template graph_op<Def>());
    return *this;
  }

  /// `add` for just some dtypes, which makes a header-only program smaller still.
  template <OpDefinition Def, DTypeSet Wanted, DeviceType Device = Cpu>
  OpTable& add_for(std::string_view name = Def::name) {
    using Attrs = typename Def::Attrs;
    constexpr DTypeSet kept =
        detail::Typeless<Def> ? dtypes::boolean : detail::dtypes_of<Def>() & Wanted;
    static_assert(kept.bits != 0, "The op takes none of these dtypes.");
    using T = typename decltype(detail::some_allowed_type<kept>(detail::ElementTypes{}))::type;
    detail::OpEntry entry;
    entry.kinds = rules(typename detail::OpTraits<Def, T>::Inputs{});
    entry.output_kinds = rules(typename detail::OpTraits<Def, T>::Outputs{});
    entry.dtypes = kept;
    if constexpr (requires { Def::dtype_attribute; }) entry.dtype_attribute = Def::dtype_attribute;
    if constexpr (detail::Typeless<Def>) entry.dtype_attribute = {};
    entry.devices.push_back(detail::ops_by_dtype<Def, Device, kept, T>(detail::ElementTypes{}));
    entry.read_attrs = &detail::read_attrs<Attrs>;
    detail::FieldNames fields;
    Attrs defaults{};
    detail::describe_attrs(defaults, fields);
    return insert(name, std::move(entry), detail::spelling_of<Def>, std::move(fields));
  }

  /// This and `names` leave out the ops that only graphs run.
  [[nodiscard]] bool contains(std::string_view name) const { return entries_.contains(name); }

  /// In alphabetical order.
  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> all;
    all.reserve(entries_.size());
    for (const auto& [name, entry] : entries_) all.push_back(name);
    return all;
  }

 private:
  friend class DynamicOp;
  friend struct detail::OpLookup;
  friend struct detail::FunctionAsOp;
  friend struct detail::HelperOps;
  using Entry = std::shared_ptr<const detail::OpEntry>;

  template <class... Kinds>
  static std::vector<detail::KindRule> rules(Args<Kinds...> /*inputs*/) {
    return {detail::rule_of_kind<Kinds>()...};
  }

  [[gnu::noinline]] OpTable& insert(std::string_view name, detail::OpEntry entry,
                                    const detail::OpSpelling& spelling, detail::FieldNames fields) {
    detail::name_arguments(entry, spelling.arguments, std::move(fields));
    entry.results = detail::parse_arguments(spelling.results);
    Entry& slot = entries_[std::string(name)];
    if (slot && slot->devices[0][0]->definition == entry.devices[0][0]->definition) {
      entry.devices.insert(entry.devices.end(), slot->devices.begin(), slot->devices.end());
    }
    slot = std::make_shared<detail::OpEntry>(std::move(entry));
    return *this;
  }

  [[nodiscard]] Result<Entry> find(std::string_view name) const {
    if (const auto found = entries_.find(name); found != entries_.end()) return found->second;
    return fail(Code::NotFound, "there is no op named \"{}\" in this table{}", name,
                detail::suggestion(name, names()));
  }

  detail::ByName<Entry> entries_;
  /// tfe's own ops, which functions and gradients call but no name does. A worker runs them too.
  detail::ByName<Entry> helpers_;
  detail::ByName<const detail::GraphOp*> graph_ops_;
};

struct detail::HelperOps {
  static void set(OpTable& table, OpTable helpers) { table.helpers_ = std::move(helpers.entries_); }

  /// All but the ops that only graphs run.
  static ByName<OpTable::Entry> and_named(const OpTable& table) {
    ByName<OpTable::Entry> all = table.entries_;
    all.insert(table.helpers_.begin(), table.helpers_.end());
    return all;
  }
};

}  // namespace tfe
