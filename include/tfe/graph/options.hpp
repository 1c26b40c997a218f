#pragma once

namespace tfe {

/// Which optimisations a graph gets. Under a tape, an accumulator, a trace or an async executor it
/// runs without any, one op at a time.
struct GraphPasses {
  /// Computes once whatever depends on no input.
  bool fold_constants = true;
  /// Treats the variables that a graph only reads as constants, until one of them changes.
  bool freeze_variables = true;
  /// Computes equal subexpressions once.
  bool share_subexpressions = true;
  /// Joins neighbouring ops into one kernel, which may round differently.
  bool fuse = true;

  /// With every switch off.
  static constexpr GraphPasses none() { return {false, false, false, false}; }
};

}  // namespace tfe
