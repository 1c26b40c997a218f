// Emits the functions marked TFE_DETAIL_COMPILE_ONCE, which other precompiled code only calls.

#define TFE_DETAIL_COMPILING_RUNTIME

#include "tfe/cpu/broadcast_loop.hpp"
#include "tfe/tfe.hpp"
