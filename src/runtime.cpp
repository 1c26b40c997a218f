// The runtime that every program shares, which other precompiled code only calls.

#define TFE_DETAIL_COMPILING_RUNTIME

#include "tfe/autodiff/gradients.ipp"
#include "tfe/autodiff/recorder.ipp"
#include "tfe/cpu/broadcast_loop.hpp"
#include "tfe/runtime/device_set.ipp"
#include "tfe/runtime/print.ipp"
#include "tfe/runtime/thread_pool.ipp"
#include "tfe/tfe.hpp"
