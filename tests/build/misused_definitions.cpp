// Definitions of ops that must not compile, each beside one that does.

#include <tfe/custom_op.hpp>
#include <tuple>

#include "misuse.hpp"

namespace misuse {

using Shaped = tfe::Result<tfe::Shape>;

struct Named {
  static constexpr std::string_view name = "Named";
};

struct Shapeless : Named {
  struct Attrs {};
};

struct Copy : Shapeless {
  static Shaped shape(const Attrs&, const tfe::Shape& x) { return x; }
};

struct MemberRule : Shapeless {
  tfe::Shape fixed;
  Shaped shape(const Attrs&, const tfe::Shape&) const { return fixed; }
};

struct RuleWithoutResult : Shapeless {
  static tfe::Shape shape(const Attrs&, const tfe::Shape& x) { return x; }
};

struct MoreInputsThanShapes : Copy {
  using Inputs = tfe::Args<tfe::arg::Same, tfe::arg::Same>;
};

struct ChoosesNoDType : Copy {
  using Outputs = tfe::Args<tfe::arg::Chosen>;
};

struct KernelReturnsNothing : Copy {};

template <int Count>
struct Gradients : Copy {
  template <class Tensor>
  static auto gradient(const Attrs&, const Tensor& dy, const Tensor&) {
    if constexpr (Count == 0) return dy;
    if constexpr (Count == 1) return tfe::Result<Tensor>(dy);
    if constexpr (Count == 2) return tfe::Result<std::tuple<Tensor, Tensor>>({dy, dy});
  }
};

struct Twice : tfe::Elementwise, Named {
  static constexpr auto apply(auto x) { return 2 * x; }
};

struct MemberApply : tfe::Elementwise, Named {
  float factor = 2;
  float apply(float x) const { return factor * x; }
};

struct RuleLacksInput : Twice {
  static auto gradient(const Attrs&, const auto& dy, int, int) { return dy * 2; }
};

struct DerivativeLacksInput : Twice {
  static float derivative() { return 2; }
};

}  // namespace misuse

template <std::derived_from<misuse::Shapeless> Def>
struct tfe::Kernel<Def, tfe::Cpu, float> {
  static auto run(tfe::KernelContext&, const misuse::Shapeless::Attrs&, const auto&...) {
    if constexpr (!std::is_same_v<Def, misuse::KernelReturnsNothing>) return tfe::Status();
  }
};

namespace misuse {

void definitions(const tfe::TensorHandle<float>& x) {
  using tfe::call;
  MISUSE(1, "OpDefinition", call<Named>(self), call<Copy>(self));
  MISUSE(2, "needs one shape rule", call<Shapeless>(self), call<Copy>(self));
  MISUSE(3, "needs one shape rule", call<MemberRule>(self), call<Copy>(self));
  MISUSE(4, "needs one shape rule", call<RuleWithoutResult>(self), call<Copy>(self));
  MISUSE(5, "one Shape per input", call<MoreInputsThanShapes>(self, x), call<Copy>(self));
  MISUSE(6, "output_dtype", call<ChoosesNoDType>(self), call<tfe::ops::Cast>(self));
  MISUSE(7, "A kernel is", call<KernelReturnsNothing>(self), call<Copy>(self));
  MISUSE(8, "has no kernel", call<Copy>(tfe::cast<double>(self)), call<Copy>(self));
  MISUSE(9, "returns a tfe::Result", call<Gradients<0>>(self), call<Gradients<1>>(self));
  MISUSE(10, "one gradient for each", call<Gradients<2>>(self), call<Gradients<1>>(self));
  MISUSE(11, "A gradient rule is", call<RuleLacksInput>(self), call<Twice>(self));
  MISUSE(12, "needs a static apply", call<MemberApply>(self), call<Twice>(self));
  MISUSE(13, "derivative must be", call<DerivativeLacksInput>(self), call<Twice>(self));
}

}  // namespace misuse
