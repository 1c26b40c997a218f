#pragma once

#include <string_view>
#include <tfe/custom_op.hpp>

struct Squash : tfe::Elementwise {
  static constexpr std::string_view name = "Squash";
  static constexpr auto apply(auto x) { return x / (1 + tfe::math::abs(x)); }
};
