#pragma once

#include <exception>
#include <new>

#include "tfe/core/result.hpp"

namespace tfe::detail {

/// What `run` returns or throws, for a kernel that runs where its caller can't catch anything.
template <class Run>
Status catching_kernel(const Run& run) {
#if defined(__cpp_exceptions)
  try {
    return run();
  } catch (const BadResult& thrown) {
    return Failure(thrown.error());
  } catch (const std::bad_alloc&) {
    return fail(Code::ResourceExhausted, "the kernel ran out of memory");
  } catch (const std::exception& thrown) {
    return fail(Code::Unknown, "the kernel threw: {}", thrown.what());
  } catch (...) {
    return fail(Code::Unknown, "the kernel threw");
  }
#else
  return run();
#endif
}

}  // namespace tfe::detail
