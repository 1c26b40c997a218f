#pragma once

// Checks for the programs here, which use no test framework.

#include <string>
#include <string_view>
#include <tfe/tfe.hpp>

inline int failures = 0;

inline void expect(bool holds, std::string_view detail = "",
                   tfe::Location caller = tfe::Location::current()) {
  if (holds) return;
  fmt::print("{}:{}: check failed {}\n", caller.file_name(), caller.line(), detail);
  ++failures;
}

template <class X>
void expect_text(const X& x, std::string_view text,
                 tfe::Location caller = tfe::Location::current()) {
  const std::string printed = fmt::format("{}", x);
  expect(printed == text, printed, caller);
}

/// The program's exit status.
inline int verdict() { return failures == 0 ? 0 : 1; }
