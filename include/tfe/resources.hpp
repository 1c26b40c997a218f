#pragma once

// `tfe.hpp`, with the resource manager, variables by name, queues, steps and their rendezvous.

#include "tfe/core/hide_macros.inc"

#include "tfe/cpu/rendezvous.hpp"
#include "tfe/ops/fifo_queue.hpp"
#include "tfe/ops/named_variable.hpp"
#include "tfe/ops/rendezvous.hpp"
#include "tfe/runtime/resource_manager.hpp"
#include "tfe/tfe.hpp"

#if !defined(TFE_PRECOMPILED)
#include "tfe/cpu/named_variable.hpp"
#include "tfe/cpu/queue.hpp"
#endif

#include "tfe/core/restore_macros.inc"
