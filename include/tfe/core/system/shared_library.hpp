#pragma once

// The operating system's calls for loading code.

#if defined(_WIN32)
// As windows.h declares them, without its macros.
struct HINSTANCE__;
extern "C" __declspec(dllimport) HINSTANCE__* __stdcall LoadLibraryA(const char*);
extern "C" __declspec(dllimport) long long(__stdcall* __stdcall GetProcAddress(HINSTANCE__*,
                                                                               const char*))();
extern "C" __declspec(dllimport) unsigned long __stdcall GetLastError();
#else
#include <dlfcn.h>
#endif

#include <filesystem>
#include <string>
#include <system_error>

#include "tfe/core/result.hpp"

namespace tfe::detail {

/// A shared library, which stays loaded until the process ends.
class SharedLibrary {
 public:
  /// A bare name is a file in the working folder, and is not searched for.
  static Result<SharedLibrary> open(const std::string& path) {
    std::error_code problem;
    const std::filesystem::path file = std::filesystem::absolute(path, problem);
    if (problem || path.empty() || path.find('\0') != std::string::npos ||
        !std::filesystem::exists(file, problem)) {
      return fail(Code::NotFound, "there is no such file");
    }
    return search(file.string());
  }

  /// A bare name is searched for where the system keeps its libraries.
  static Result<SharedLibrary> search(const std::string& name) {
#if defined(_WIN32)
    if (void* const handle = LoadLibraryA(name.c_str())) return SharedLibrary(handle);
    const std::string reason = std::system_category().message(static_cast<int>(GetLastError()));
#else
    if (void* const handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
      return SharedLibrary(handle);
    }
    const std::string reason = dlerror();
#endif
    return invalid_argument("it can't be loaded as a library: {}", reason);
  }

  /// Null if the library doesn't export it.
  template <class Function>
  [[nodiscard]] Function* find(const char* name) const {
#if defined(_WIN32)
    const auto found = GetProcAddress(static_cast<HINSTANCE__*>(handle_), name);
    return reinterpret_cast<Function*>(reinterpret_cast<void*>(found));
#else
    return reinterpret_cast<Function*>(dlsym(handle_, name));
#endif
  }

  /// Whatever paths led to them.
  friend bool operator==(const SharedLibrary&, const SharedLibrary&) = default;

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}

  void* handle_;
};

}  // namespace tfe::detail
