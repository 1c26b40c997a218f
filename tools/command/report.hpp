#pragma once

// How the command writes failures, names and files.

#include <cstdio>
#include <string>
#include <string_view>
#include <tfe/io.hpp>

#include "advice.hpp"
#include "options.hpp"

namespace tfe_command {

/// A name from a model, with any control characters and bytes that aren't UTF-8 spelled out.
inline std::string printable(std::string_view text) {
  const std::string quoted = tfe::detail::in_quotes(text, 1 << 16);
  return quoted.substr(1, quoted.size() - 2);
}

/// Prints a failure without its place in our source, which means nothing to the command's user.
inline Exit complain(const tfe::Error& error, Exit code, bool is_from_op = false) {
  const bool names_an_op = is_from_op && !error.op().empty();
  fmt::print(stderr, "tfe: {}{}\n", names_an_op ? printable(error.op()) + ": " : "",
             printable(error.message()));
  if (error.code() != tfe::Code::Unimplemented || code == Exit::BadInput ||
      error.message().find(" lacks") == std::string::npos) {
    return code;
  }
  for (const std::string_view advice : advice_on(error.message())) {
    fmt::print(stderr, "hint: {}\n", advice);
  }
  return Exit::Unsupported;
}

inline tfe::Status write_text(const std::string& path, std::string_view text) {
  const auto write = [&]() -> tfe::Status {
    tfe::detail::AtomicFile file = TFE_TRY(tfe::detail::AtomicFile::create(path));
    TFE_TRY(file.append(tfe::detail::bytes_of(text)));
    return file.commit();
  };
  return tfe::detail::FileCall{"tfe", path, tfe::Location::current()}(write());
}

}  // namespace tfe_command
