#pragma once

// Other libraries' memory that tfe has finished with, but that queued kernels may still read.

#include <memory>

#include "stream.hpp"
#include "tfe/core/tensor_data.hpp"

namespace tfe::detail::gpu {

/// Ends `loan` once all that is now on the stream has run: at once if that is so, and otherwise in
/// a later `end_finished_loans`. The stream's GPU must be current.
void end_after_queued_work(OpStream& stream, std::shared_ptr<Payload> loan);

/// It never waits. Any thread may call it, and then runs the owners' deleters.
void end_finished_loans(const OpStream& stream);

}  // namespace tfe::detail::gpu
