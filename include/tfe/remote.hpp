#pragma once

// `all_ops.hpp`, with devices in other processes and the worker that serves them. It needs gRPC.

#if !__has_include(<grpcpp/completion_queue.h>)
#error "tfe/remote.hpp needs gRPC: on Debian, apt install libgrpc++-dev"
#endif

#include "tfe/core/hide_macros.inc"

#include "tfe/all_ops.hpp"
#include "tfe/distributed/remote/cluster.hpp"
#include "tfe/distributed/remote/worker.hpp"

#if !defined(TFE_PRECOMPILED)
#include "tfe/distributed/remote/cluster.ipp"
#include "tfe/distributed/remote/worker.ipp"
#endif

#include "tfe/core/restore_macros.inc"
