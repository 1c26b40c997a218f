// Variables by name, a queue between threads, a step's rendezvous, and a resource of one's own.

#include <atomic>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string_view>
#include <tfe/resources.hpp>
#include <thread>
#include <utility>

struct Tally {
  static constexpr std::string_view name = "tally";
  std::atomic<std::int64_t> elements = 0;
};

struct CountElements {
  static constexpr std::string_view name = "CountElements";
  using Attrs = tfe::NoAttrs;
  using Inputs = tfe::Args<tfe::arg::Resource<Tally>, tfe::arg::Same>;
  using Outputs = tfe::Args<>;
  static tfe::Status shape(const Attrs&, const tfe::Shape&, const tfe::Shape&) { return {}; }
};

template <class T>
struct tfe::Kernel<CountElements, tfe::Cpu, T> {
  static Status run(KernelContext&, const NoAttrs&, Tally& tally, View<const T> x) {
    tally.elements += x.size();
    return {};
  }
};

tfe::Result<float> share_a_variable() {
  auto table = TFE_TRY(tfe::named_variable({"table", "model"}, tfe::zeros<float>({4, 2})));
  auto same = TFE_TRY(tfe::named_variable<float>({"table", "model"}));
  TFE_TRY(tfe::assign_add_at(same, tfe::tensor<int>({1, 3}), 0.5f));  // two rows, in place
  auto total = tfe::item(tfe::sum(table));                            // 2
  TFE_TRY(tfe::ResourceManager().cleanup("model"));
  return total;
}

tfe::Result<float> feed_through_a_queue() {
  auto queue = TFE_TRY(tfe::fifo_queue<float, int>({.capacity = 4, .shapes = {{2}, {}}}));
  std::jthread producer([queue](std::stop_token stop) {
    tfe::StopScope scope(std::move(stop));  // so that leaving early ends a blocked enqueue
    for (int label = 0; label < 10 && queue.enqueue(tfe::ones<float>({2}), label);) ++label;
    static_cast<void>(queue.close());
  });

  float total = 0;
  while (auto batch = queue.dequeue_up_to(3)) {  // OutOfRange at the end
    auto [features, labels] = *batch;            // shapes [3,2] and [3]
    total += TFE_TRY(tfe::item(tfe::sum(features)));
  }
  return total;
}

tfe::Result<float> meet_in_a_step() {
  auto step = TFE_TRY(tfe::begin_step());
  std::jthread worker([&step] {
    auto sent = step.send("y", step.receive<float>("x") * 2.0f);
    if (!sent) step.abort(sent.error());
  });
  TFE_TRY(step.send("x", tfe::tensor<float>(21)));
  return tfe::item(step.receive<float>("y"));
}

tfe::Result<std::int64_t> count_elements() {
  tfe::ResourceManager manager;  // or manager(context.device()), or a kernel's context
  auto tally =
      TFE_TRY(manager.lookup_or_create<Tally>("seen", [] { return std::make_shared<Tally>(); }));
  TFE_TRY(tfe::call<CountElements>(tally, tfe::ones<float>({2, 3})));
  TFE_TRY(manager.remove<Tally>("seen"));
  return tally->elements.load();  // it lives as long as it is held
}

int main() {
  const bool right = tfe::unwrap(share_a_variable()) == 2 &&
                     tfe::unwrap(feed_through_a_queue()) == 20 &&
                     tfe::unwrap(meet_in_a_step()) == 42 && tfe::unwrap(count_elements()) == 6;
  return right ? 0 : 1;
}
