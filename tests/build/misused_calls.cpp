// Calls that must not compile.

#include <tfe/custom_op.hpp>
#include <tfe/eigen.hpp>

#include "misuse.hpp"

namespace misuse {

struct Bare {
  static constexpr std::string_view name = "BARE";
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
  MISUSE(9, "can't map a GPU's memory", tfe::to_eigen(tfe::as<float, tfe::Cuda>(self.erased())),
         tfe::to_eigen(self));
  MISUSE(10, "can't run a lambda on a GPU",
         tfe::map([](auto a) { return -a; }, tfe::as<float, tfe::Cuda>(self.erased())),
         tfe::map([](auto a) { return -a; }, self));
}

void messages(const tfe::TensorHandle<float>& x) {
  // Within a lambda, Clang points to the bad format but doesn't give its fault.
  MISUSE(11, "more_fields_than_arguments|immediate function",
         tfe::invalid_argument("{} {}", self.size()),
         tfe::invalid_argument("{{{0}}} {0:>3}", self.size()));
  MISUSE(12, "lone_brace|immediate function", tfe::invalid_argument("{} }", self.size()),
         tfe::invalid_argument("{} }}", self.size()));
  MISUSE(13, "constexpr|constant expression", tfe::invalid_argument("{} {:.2f}", 0.5, self.size()),
         tfe::invalid_argument("{:.2f} {}", 0.5, self.size()));
}

}  // namespace misuse
