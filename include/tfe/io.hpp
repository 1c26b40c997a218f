#pragma once

// DLPack, npy, npz, safetensors and checkpoints. It needs dlpack, nlohmann-json and zlib.

#include "tfe/core/hide_macros.inc"

#include "tfe/io/checkpoint.hpp"
#include "tfe/io/dlpack.hpp"
#include "tfe/io/file_system.hpp"
#include "tfe/io/npy.hpp"
#include "tfe/io/npz.hpp"
#include "tfe/io/safetensors.hpp"

#include "tfe/core/restore_macros.inc"
