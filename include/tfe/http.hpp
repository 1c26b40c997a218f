#pragma once

// Lets the loaders of `io.hpp` take http and https URLs. It needs libcurl.

#include "tfe/core/hide_macros.inc"

#include "tfe/io.hpp"
#include "tfe/io/http_file_system.hpp"

#include "tfe/core/restore_macros.inc"
