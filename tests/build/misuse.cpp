// Each MISUSE(number, "message", wrong, right) must fail with a match for that message when it is
// the one that -DWRONG picks. Without -DWRONG, all the right twins must compile.

#include <tfe/custom_op.hpp>

#if !defined(WRONG)
#define WRONG 0
#endif
#define MISUSE(number, message, wrong, right) \
  [&](auto self) {                            \
    if constexpr (WRONG == (number)) {        \
      return wrong;                           \
    } else {                                  \
      return right;                           \
    }                                         \
  }(x)

namespace misuse {

struct Bare {
  static constexpr std::string_view name = "BARE";
};

struct Twice : tfe::Elementwise {
  static constexpr std::string_view name = "Twice";
  static constexpr auto apply(auto x) { return 2 * x; }
};

struct RuleLacksInput : Twice {
  static auto gradient(const Attrs&, const auto& dy, int, int) { return dy * 2; }
};

void uses(const tfe::TensorHandle<float>& x, const tfe::TensorHandle<int>& n,
          const tfe::TensorHandle<float, Bare>& far_away) {
  const auto device = tfe::default_device();
  MISUSE(1, "convert it with tfe::cast", self + n, self + tfe::cast<float>(n));
  MISUSE(2, "0.5 for an integer tensor", tfe::cast<int>(self) * 0.5, tfe::cast<int>(self) * 2);
  MISUSE(3, "different device types", self * far_away, self * tfe::copy_to(far_away, device));
  MISUSE(4, "doesn't take tensors of this dtype", tfe::exp(tfe::cast<int>(self)), tfe::exp(self));
  MISUSE(5, "has no kernel", tfe::copy_to(self, tfe::device_of(far_away)) + 1, self + 1);
  MISUSE(6, "another number of operands", tfe::call<tfe::ops::Neg>(self, x), -self);
  MISUSE(7, "no matching function|could not convert|invalid initialization", tfe::sum(self, {0, 1}),
         tfe::sum(self, {.axes = {0, 1}}));
  MISUSE(8, "gives fractions", tfe::map([](int a) { return a * 0.5; }, tfe::cast<int>(self)),
         tfe::map([](int a) { return a * 2; }, tfe::cast<int>(self)));
  MISUSE(9, "A gradient rule is", tfe::call<RuleLacksInput>(self), tfe::call<Twice>(self));
}

}  // namespace misuse
