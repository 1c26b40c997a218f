#pragma once

// String tensors live below `io/`, whose npy files hold them too.

#include "tfe/runtime/strings.hpp"
