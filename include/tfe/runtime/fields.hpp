#pragma once

// The visitors behind `Attrs::describe`, through which an op is called by name.

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tfe/core/scalar.hpp"
#include "tfe/core/view.hpp"
#include "tfe/runtime/attr_value.hpp"
#include "tfe/runtime/device.hpp"

namespace tfe::detail {

template <class Value>
using ByName = std::map<std::string, Value, std::less<>>;

/// Collects the names that an op's attributes answer to.
struct FieldNames {
  void attribute(std::string_view name, const auto& /*member*/) { ignored(name); }
  void required(std::string_view name, const auto& /*member*/) { ignored(name); }
  void choice(std::string_view name, const auto& /*member*/,
              std::initializer_list<std::string_view> /*labels*/, bool /*required*/ = false) {
    ignored(name);
  }
  void ignored(std::string_view name) { attributes.emplace_back(name); }
  void host_input(std::string_view name, const auto& /*member*/) { host_inputs.emplace_back(name); }

  std::vector<std::string> attributes;
  std::vector<std::string> host_inputs;
};

template <class Member>
bool read_item(const AttrValue::Item& item, Member& member) {
  const auto* integer = std::get_if<std::int64_t>(&item);
  if constexpr (is_integer<Member>) {
    if (integer == nullptr || !fits_in<Member>(*integer)) return false;
    member = static_cast<Member>(*integer);
  } else if constexpr (std::is_floating_point_v<Member>) {
    const auto* real = std::get_if<double>(&item);
    if (real == nullptr && integer == nullptr) return false;
    member = real != nullptr ? static_cast<Member>(*real) : static_cast<Member>(*integer);
  } else {
    if (!std::holds_alternative<Member>(item)) return false;
    member = std::get<Member>(item);
  }
  return true;
}

template <class Member>
concept ListMember = std::is_same_v<Member, Ints> ||
                     std::is_same_v<Member, std::vector<typename Member::value_type>>;

template <class Member>
bool read_attribute(const AttrValue& value, Member& member) {
  if constexpr (ListMember<Member>) {
    member = {};
    for (const AttrValue::Item& item : value.items()) {
      typename Member::value_type entry{};
      if (!read_item(item, entry)) return false;
      member.push_back(std::move(entry));
    }
    return value.is_list();
  } else {
    return !value.is_list() && read_item(value.items()[0], member);
  }
}

template <class Member>
bool read_attribute(const AttrValue& value, std::optional<Member>& member) {
  return read_attribute(value, member.emplace());
}

template <class Member>
std::string kind_of_member() {
  if constexpr (requires(Member member) { member.has_value(); }) {
    return kind_of_member<typename Member::value_type>();
  } else if constexpr (ListMember<Member>) {
    return "list(" + kind_of_member<typename Member::value_type>() + ")";
  } else {
    return AttrValue(Member{}).kind();
  }
}

/// Fills an op's attributes from named values and host inputs. It keeps the first failure.
class FieldReader {
 public:
  FieldReader(const ByName<AttrValue>& attributes, const ByName<AnyTensor>& host_inputs)
      : attributes_(&attributes), host_inputs_(&host_inputs) {}

  [[nodiscard]] const Status& status() const { return status_; }

  template <class Member>
  void attribute(std::string_view name, Member& member) {
    const auto found = attributes_->find(name);
    if (found == attributes_->end() || read_attribute(found->second, member)) return;
    refuse(invalid_argument("attribute {} must be of kind {} and in range, got {}", name,
                            kind_of_member<Member>(), found->second.kind()));
  }

  void required(std::string_view name, auto& member) {
    require(name);
    attribute(name, member);
  }

  template <class Enum>
  void choice(std::string_view name, Enum& member, std::initializer_list<std::string_view> labels,
              bool required = false) {
    if (required) require(name);
    if (const std::optional<std::size_t> index = label_index(name, labels)) {
      member = static_cast<Enum>(*index);
    }
  }

  static void ignored(std::string_view /*name*/) {}

  template <class Member>
  void host_input(std::string_view name, Member& member) {
    const auto found = host_inputs_->find(name);
    if (found == host_inputs_->end()) {
      refuse(invalid_argument("its attributes read input {}, which its `arguments` lack", name));
      return;
    }
    const Result<AnyTensor> tensor = on_host(found->second);
    if (!tensor) {
      refuse(Failure(tensor.error()));
    } else if constexpr (std::is_same_v<Member, AnyTensor>) {
      member = *tensor;
    } else if constexpr (std::is_floating_point_v<Member>) {
      member = static_cast<Member>(number(name, *tensor));
    } else if constexpr (std::is_same_v<Member, std::int64_t>) {
      const Ints values = integers(name, *tensor);
      if (values.size() != 1) refuse(wrong_input(name, "one integer", *tensor));
      if (values.size() == 1) member = values[0];
    } else {
      member = Member(integers(name, *tensor));
    }
  }

 private:
  void refuse(Status failure) {
    if (status_) status_ = std::move(failure);
  }

  void require(std::string_view name) {
    if (attributes_->contains(name)) return;
    refuse(fail(Code::NotFound, "attribute {} has no default and was not set", name));
  }

  static Failure wrong_input(std::string_view name, std::string_view wanted,
                             const AnyTensor& tensor) {
    return invalid_argument("input {} must hold {}, got {} {}", name, wanted, tensor.dtype(),
                            tensor.shape());
  }

  std::optional<std::size_t> label_index(std::string_view name,
                                         std::initializer_list<std::string_view> labels) {
    std::optional<std::string> label;
    attribute(name, label);
    if (!label) return std::nullopt;
    const auto* found = std::find(labels.begin(), labels.end(), *label);
    if (found != labels.end()) return static_cast<std::size_t>(found - labels.begin());
    std::string all;
    for (const std::string_view known : labels) all += fmt::format(" \"{}\"", known);
    refuse(invalid_argument("attribute {} must be one of{}, got \"{}\"", name, all, *label));
    return std::nullopt;
  }

  Ints integers(std::string_view name, const AnyTensor& tensor) {
    Ints values;
    if (!dtypes::integer.contains(tensor.dtype())) {
      refuse(wrong_input(name, "integers", tensor));
      return values;
    }
    for (std::int64_t i = 0; i < tensor.size(); ++i) values.push_back(IndexView(tensor)[i]);
    return values;
  }

  double number(std::string_view name, const AnyTensor& tensor) {
    std::optional<double> value;
    visit_dtype<dtypes::real>(tensor.dtype(), [&]<class T>(std::type_identity<T>) {
      if (tensor.size() == 1) value = static_cast<double>(View<const T>(tensor)[0]);
    });
    if (!value) refuse(wrong_input(name, "one real number", tensor));
    return value.value_or(0);
  }

  const ByName<AttrValue>* attributes_;
  const ByName<AnyTensor>* host_inputs_;
  Status status_;
};

}  // namespace tfe::detail
