#pragma once

// The operating system's calls for loading code, which only plugins need.

#include <dlfcn.h>
#include <unistd.h>

#include <string>

#include "tfe/core/result.hpp"

namespace tfe::detail {

/// A shared library, which stays loaded until the process ends.
class SharedLibrary {
 public:
  /// A bare name is a file in the working folder, and is not searched for.
  static Result<SharedLibrary> open(const std::string& path) {
    if (path.find('\0') != std::string::npos || access(path.c_str(), F_OK) != 0) {
      return fail(Code::NotFound, "there is no such file");
    }
    const std::string file = path.find('/') == std::string::npos ? "./" + path : path;
    void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr)
      return invalid_argument("it can't be loaded as a library: {}", dlerror());
    return SharedLibrary(handle);
  }

  /// Null if the library doesn't export it.
  template <class Function>
  [[nodiscard]] Function* find(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(handle_, name));
  }

  /// Whatever paths led to them.
  friend bool operator==(const SharedLibrary&, const SharedLibrary&) = default;

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}

  void* handle_;
};

}  // namespace tfe::detail
