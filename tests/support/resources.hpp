#pragma once

#include <future>
#include <initializer_list>
#include <stop_token>
#include <string_view>
#include <tfe/resources.hpp>
#include <tfe/runtime/dynamic_op.hpp>
#include <thread>
#include <utility>
#include <vector>

#include "support/tensors.hpp"

namespace test {

using Outputs = tfe::Result<std::vector<tfe::AnyTensor>>;
using Attributes = std::initializer_list<std::pair<std::string_view, tfe::AttrValue>>;

/// An op by name, from a table that holds nothing else.
template <class Def>
tfe::DynamicOp op_by_name(Attributes attributes = {}) {
  auto op = tfe::unwrap(tfe::DynamicOp::create(Def::name, tfe::OpTable().add<Def>()));
  for (const auto& [name, value] : attributes) tfe::unwrap(op.set_attr(name, value));
  return op;
}

template <class T = float>
std::vector<T> output_elements(const Outputs& outputs, std::size_t index = 0) {
  return elements(tfe::as<T>(tfe::unwrap(outputs).at(index)));
}

template <class Condition>
void spin_until(const Condition& holds) {
  while (!holds()) std::this_thread::yield();
}

/// A call on a thread of its own, which is cancelled if the test leaves early.
template <class Returned>
class Background {
 public:
  template <class Call>
  explicit Background(Call call)
      : result_(std::async(std::launch::async, [call, token = stop_.get_token()] {
          const tfe::StopScope scope(token);
          return call();
        })) {}
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background() { cancel(); }

  void cancel() { stop_.request_stop(); }
  Returned get() { return result_.get(); }
  tfe::Code code() { return tfe::code_of(get()); }

 private:
  std::stop_source stop_;
  std::future<Returned> result_;
};

template <class Call>
Background(Call call) -> Background<decltype(call())>;

}  // namespace test
