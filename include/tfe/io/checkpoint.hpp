#pragma once

#include <concepts>
#include <cstddef>
#include <cstring>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tfe/io/checkpoint_file.hpp"
#include "tfe/runtime/variable.hpp"

namespace tfe {
namespace detail {

struct IgnoreState {
  void operator()(const std::string& /*name*/, const auto& /*part*/) const {}
};

/// An optimiser, or anything else whose `visit_state(visit)` calls `visit(name, part)`.
template <class X>
concept HasState = requires(X& x) {
  { x.visit_state(IgnoreState{}) } -> std::same_as<Status>;
};

}  // namespace detail

/// The state of a training run, by name, to be saved as a safetensors file and restored from it.
/// It refers to what is added, so optimisers and numbers must stay in place while it is used. A
/// mistake in `add` is reported by `save` and `restore`. Call those between steps.
class Checkpoint {
 public:
  /// Adds a variable, which `save` reads and `restore` assigns.
  template <Element T, DeviceType Device>
  Checkpoint& add(const std::string& name, const Variable<T, Device>& variable) {
    return add_part(
        name,
        {[variable](Location caller) { return detail::erased_of(variable, "Checkpoint", caller); },
         [variable](const AnyTensor& value, Location caller) {
           return variable.assign(TensorHandle<T, Device>(detail::Unchecked{}, value), caller);
         }});
  }

  /// A number of the program's own, such as an epoch or a seed.
  template <Element T>
  Checkpoint& add(const std::string& name, T& number) {
    return add_number(name, dtype_of<T>, &number);
  }

  /// Variables as "NAME/0", "NAME/1" and so on.
  template <Element T, DeviceType Device>
  Checkpoint& add(const std::string& name, const std::vector<Variable<T, Device>>& variables) {
    groups_.push_back(name + '/');
    for (std::size_t i = 0; i < variables.size(); ++i) {
      add(fmt::format("{}/{}", name, i), variables[i]);
    }
    return *this;
  }

  /// An optimiser's step count, learning rate and moments, but not the variables that it trains. A
  /// type of your own can be added if it has a member `Status visit_state(auto visit)` that calls
  /// `visit(name, part)` for each variable, number or other such part.
  template <detail::HasState Stateful>
  Checkpoint& add(const std::string& name, Stateful& object) {
    groups_.push_back(name + '/');
    note(object.visit_state([&](const std::string& part_name, auto&& part) {
      this->add(fmt::format("{}/{}", name, part_name), std::forward<decltype(part)>(part));
    }));
    return *this;
  }

  /// Writes the current values with their checksums, atomically. It works after a stop request too.
  [[nodiscard]] Status save(const std::filesystem::path& path,
                            Location caller = Location::current()) const {
    const detail::FileCall call{"Checkpoint::save", path, caller};
    TFE_TRY(call(status_));
    NamedTensors values;
    for (const auto& [name, part] : parts_) {
      values.add(name, call(detail::concerning(name, part.read(caller))));
    }
    return call(
        detail::write_checkpoint_file(path, TFE_TRY(detail::entries_to_save(values, call))));
  }

  /// Gives everything that was added its saved value, or changes nothing. Each must be in the file
  /// with its present dtype and shape. Whatever else the file holds is ignored, unless it is a part
  /// of an added optimiser, list or object. A missing file or tensor is `NotFound`.
  [[nodiscard]] Status restore(const std::filesystem::path& path,
                               Location caller = Location::current()) const {
    const detail::FileCall call{"Checkpoint::restore", path, caller};
    const std::vector<AnyTensor> values = TFE_TRY(call(stage(path, caller)));
    // Each value is on its variable's device already, so nothing that is left can be refused.
    const detail::Uninterruptible whole_restore;
    auto value = values.begin();
    for (const auto& named : parts_) TFE_TRY(named.second.write(*value++, caller));
    return {};
  }

 private:
  struct Part {
    std::function<Result<AnyTensor>(Location)> read;
    std::function<Status(const AnyTensor&, Location)> write;
  };

  void note(const Status& outcome) {
    if (status_) status_ = outcome;
  }

  Checkpoint& add_part(const std::string& name, Part part) {
    if (!parts_.emplace(name, std::move(part)).second) {
      note(fail(Code::AlreadyExists, "two parts are named {}", detail::in_quotes(name)));
    }
    return *this;
  }

  Checkpoint& add_number(const std::string& name, DType dtype, void* number) {
    return add_part(name, {[=](Location /*caller*/) -> Result<AnyTensor> {
                             AnyTensor value =
                                 TFE_TRY(detail::allocate_on_host(dtype, {}, nullptr));
                             std::memcpy(detail::data_of(value)->data, number, size_of(dtype));
                             return value;
                           },
                           [=](const AnyTensor& value, Location /*caller*/) {
                             std::memcpy(number, detail::data_of(value)->data, size_of(dtype));
                             return Status();
                           }});
  }

  /// A saved part that has no taker means another kind of optimiser, or a longer list.
  [[nodiscard]] Status check_groups(const detail::SafetensorsHeader& header) const {
    for (const std::string& group : groups_) {
      auto saved = header.entries.lower_bound(group);
      for (; saved != header.entries.end() && saved->first.starts_with(group); ++saved) {
        if (parts_.contains(saved->first)) continue;
        return invalid_argument("it holds {}, which this program's {} lacks",
                                detail::in_quotes(saved->first),
                                detail::in_quotes(group.substr(0, group.size() - 1)));
      }
    }
    return {};
  }

  /// The new value of each part, read and checked.
  [[nodiscard]] Result<std::vector<AnyTensor>> stage(const std::filesystem::path& path,
                                                     Location caller) const {
    TFE_TRY(status_);
    const detail::SafetensorsFile file = TFE_TRY(detail::open_checkpoint_file(path));
    TFE_TRY(check_groups(file.header()));
    std::vector<AnyTensor> values;
    for (const auto& [name, part] : parts_) {
      const AnyTensor present = TFE_TRY(detail::concerning(name, part.read(caller)));
      // A queued op that is yet to fail would drop the assignments behind it.
      const Shape shape = TFE_TRY(detail::full_shape(TFE_TRY(detail::resolve(present))));
      AnyTensor value = TFE_TRY(detail::read_checkpoint_tensor(file, name, present.dtype(), shape));
      if (detail::DeviceState* device = detail::device_state_of(present)) {
        value = TFE_TRY(detail::place_fresh(std::move(value), *device));
      }
      values.push_back(std::move(value));
    }
    return values;
  }

  std::map<std::string, Part> parts_;
  /// The prefixes under which every saved tensor must have a part.
  std::vector<std::string> groups_;
  Status status_;
};

}  // namespace tfe
