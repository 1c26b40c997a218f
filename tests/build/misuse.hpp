#pragma once

// Each MISUSE(number, "message", wrong, right) must fail with a match for that message when it is
// the one that -DWRONG picks. Without -DWRONG, all the right twins must compile.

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
