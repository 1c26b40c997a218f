#pragma once

#include "options.hpp"

namespace tfe_command {

/// Serves remote devices until the process is interrupted or told to end. Call it before any thread
/// starts.
Exit serve(const Options& options);

}  // namespace tfe_command
