#pragma once

// Metrics in Prometheus's text format, and a profiler.

#include "tfe/core/hide_macros.inc"

#include "tfe/monitoring/metrics.hpp"
#include "tfe/monitoring/op_metrics.hpp"
#include "tfe/monitoring/profiler.hpp"
#include "tfe/monitoring/sampler.hpp"

#include "tfe/core/restore_macros.inc"
