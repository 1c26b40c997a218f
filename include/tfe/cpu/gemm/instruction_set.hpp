#pragma once

#include <cstdint>
#include <initializer_list>

namespace tfe::detail {

/// The families of micro-kernels, which are chosen at run time whatever the compiler's flags.
enum class InstructionSet : std::uint8_t { Portable, Neon, Avx2, Avx512 };

/// Whether this processor and its operating system can run `set`.
inline bool is_supported(InstructionSet set) {
#if defined(_WIN32) && !defined(__clang__) && !defined(__AVX__)
  // GCC doesn't align the stack for AVX here (its bug 54412). A build with AVX has dealt with that.
#elif defined(__x86_64__)
  __builtin_cpu_init();  // A global's constructor may get here before the runtime's own.
  if (set == InstructionSet::Avx512) return __builtin_cpu_supports("avx512f");
  if (set == InstructionSet::Avx2) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  }
#elif defined(__aarch64__)
  if (set == InstructionSet::Neon) return true;
#endif
  return set == InstructionSet::Portable;
}

inline InstructionSet best_instruction_set() {
  static const InstructionSet best = [] {
    for (const auto set : {InstructionSet::Avx512, InstructionSet::Avx2, InstructionSet::Neon}) {
      if (is_supported(set)) return set;
    }
    return InstructionSet::Portable;
  }();
  return best;
}

}  // namespace tfe::detail
