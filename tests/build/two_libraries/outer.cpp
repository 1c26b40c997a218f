#include <stop_token>
#include <string>
#include <tuple>

#include "libraries.hpp"

namespace two_libraries {

/// Calls the inner library under this one's tape and stop scope, and says what came of it.
[[gnu::visibility("default")]] std::string call_inner() {
#ifdef SHARE_TYPES
  if (identity_of_relu() != &tfe::detail::definition_mark<tfe::ops::Relu>) return "two Relus";
#endif
  const Tensor x = tfe::unwrap(tfe::full<float>({}, 3));
  tfe::GradientTape tape;
  tape.watch(x);
  const Weight weight = tfe::unwrap(tfe::variable(tfe::full<float>({}, 5)));
  const auto y = layer(tfe::unwrap(x * x), weight) * x;
  const auto [dx, dweight] = tfe::unwrap(tape.gradient(y, std::tuple(x, weight)));

  std::stop_source source;
  const tfe::StopScope scope(source.get_token());
  source.request_stop();
  return fmt::format("{} {} {} {}", y, dx, dweight, tfe::code_of(layer(x, weight)));
}

}  // namespace two_libraries
