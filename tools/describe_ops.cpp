// Prints what each built-in op's definition says, one line of tab-separated fields per op, for
// op_reference.py: struct, raw names, inputs, attributes, dtypes, gradient, and the dtypes on a
// GPU.

#include <initializer_list>
#include <string>
#include <string_view>
#include <tfe/all_ops.hpp>
#include <tfe/cuda.hpp>
#include <type_traits>
#include <vector>

namespace describe_ops {

template <class Value>
std::string text_of(const Value& value) {
  if constexpr (requires { value.has_value(); }) {
    return value ? text_of(*value) : "";
  } else if constexpr (std::is_same_v<Value, std::string>) {
    return '"' + value + '"';
  } else if constexpr (fmt::is_formattable<Value>::value) {
    return fmt::format("{}", value);
  } else {
    std::string items;
    for (const auto& item : value) items += (items.empty() ? "" : ",") + text_of(item);
    return "[" + items + "]";
  }
}

/// Visits an op's default attributes, and writes "name", "name=default" or "name=default|other".
struct Attributes {
  void attribute(std::string_view name, const auto& member) { add(name, text_of(member)); }
  void required(std::string_view name, const auto& /*member*/) { add(name, ""); }
  void ignored(std::string_view name) { add(name, ""); }
  void host_input(std::string_view /*name*/, const auto& /*member*/) {}

  void choice(std::string_view name, auto member, std::initializer_list<std::string_view> labels,
              bool is_required = false) {
    const std::string_view chosen = std::data(labels)[static_cast<std::size_t>(member)];
    std::string all(chosen);
    for (const std::string_view label : labels) {
      if (label != chosen) all += fmt::format("|{}", label);
    }
    text += fmt::format("{}{}{} ", name, is_required ? ':' : '=', all);
  }

  void add(std::string_view name, const std::string& value) {
    text += fmt::format("{}{}{} ", name, value.empty() ? "" : "=", value);
  }

  std::string text;
};

/// `infos` has one entry per dtype.
void print(std::string_view signature, const std::string& names, std::string_view arguments,
           const std::string& attributes, bool typeless, const tfe::detail::OpInfo* infos,
           tfe::DTypeSet on_gpu) {
  std::string gpu_dtypes;
  std::string dtypes;
  bool gradient = false;
  for (std::size_t i = 0; i < tfe::detail::ElementTypes::size; ++i) {
    const tfe::detail::OpInfo& op = infos[i];
    if (op.kernel == nullptr && op.compose == nullptr) continue;
    dtypes += fmt::format("{} ", op.dtype);
    if (on_gpu.contains(op.dtype)) gpu_dtypes += fmt::format("{} ", op.dtype);
    if (op.compose != nullptr) gpu_dtypes = "composed";
    const bool composed = op.compose != nullptr && tfe::dtypes::inexact.contains(op.dtype);
    gradient |= op.differentiable && (op.gradient != nullptr || composed);
  }
  fmt::print("{}\t{}\t{}\t{}\t{}\t{}\t{}\n", signature, names, arguments, attributes,
             typeless ? "" : dtypes, gradient ? "yes" : "no", gpu_dtypes);
}

template <class Def, class... T>
constexpr tfe::DTypeSet dtypes_on_gpu(tfe::detail::TypeList<T...> /*dtypes*/) {
  return ((tfe::detail::HasKernel<Def, tfe::Cuda, T> ? tfe::DTypeSet{tfe::dtype_of<T>}
                                                     : tfe::DTypeSet{}) |
          ...);
}

template <class Def>
void describe() {
  if constexpr (requires { Def::arguments; }) {
    std::string names(Def::name);
    if constexpr (requires { Def::aliases; }) {
      for (const std::string_view alias : Def::aliases) names += fmt::format(" {}", alias);
    }
    typename Def::Attrs defaults{};
    Attributes attributes;
    tfe::detail::describe_attrs(defaults, attributes);
    print(
        __PRETTY_FUNCTION__, names, Def::arguments, attributes.text,
        requires { requires Def::typeless; }, tfe::detail::op_info<Def, tfe::Cpu, bool>(),
        dtypes_on_gpu<Def>(tfe::detail::ElementTypes{}));
  }
}

template <class... Defs>
void describe_family(tfe::detail::TypeList<Defs...> /*family*/) {
  (describe<Defs>(), ...);
}

template <class... Families>
void describe_families(tfe::detail::TypeList<Families...> /*families*/) {
  (describe_family(Families{}), ...);
}

}  // namespace describe_ops

int main() { describe_ops::describe_families(tfe::detail::BuiltinFamilies{}); }
