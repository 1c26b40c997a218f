#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tfe/runtime/attr_sink.hpp"
#include "tfe/runtime/call.hpp"

namespace tfe::detail {

/// A call's attributes, in the four kinds that the C interface has.
class PluginAttributes final : AttrSink {
 public:
  explicit PluginAttributes(const Call& call) : call_(&call) {}

  /// `Kind` is one of `Value`'s, which errors call `kind`. The value lives as long as this does.
  template <class Kind>
  Result<const Kind*> find(std::string_view name, std::string_view kind) {
    if (!collected_) TFE_TRY(OwnedAttrs::copy_of(*call_)).show(*this);
    collected_ = true;
    const auto found = std::ranges::find(values_, name, &Named::name);
    if (found == values_.end()) {
      return fail(Code::NotFound, "the op has no attribute \"{}\" that a plugin can read", name);
    }
    if (const Kind* value = std::get_if<Kind>(&found->value)) return value;
    return invalid_argument("attribute {} is not {}", name, kind);
  }

 private:
  using Value = std::variant<std::int64_t, Ints, double, std::string>;
  struct Named {
    std::string name;
    Value value;
  };

  void keep(std::string_view name, Value value) {
    values_.push_back({std::string(name), std::move(value)});
  }

  void take_integer(std::string_view name, std::int64_t value) override { keep(name, value); }
  void take_integers(std::string_view name, const Ints& values) override { keep(name, values); }
  void take_real(std::string_view name, double value) override { keep(name, value); }
  void take_text(std::string_view name, std::string_view value) override {
    keep(name, std::string(value));
  }
  void take_every_axis(std::string_view name) override {
    Ints axes;
    const int rank = call_->inputs.empty() ? 0 : call_->input(0).rank();
    for (int axis = 0; axis < rank; ++axis) axes.push_back(axis);
    keep(name, std::move(axes));
  }

  const Call* call_;
  bool collected_ = false;
  std::vector<Named> values_;
};

}  // namespace tfe::detail
