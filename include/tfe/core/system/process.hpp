#pragma once

// The operating system's calls for memory, cores, threads and seeds.

#include <pthread.h>
#include <sched.h>
#include <unistd.h>
#if defined(__linux__)
#include <sys/mman.h>
#elif defined(__APPLE__)
#include <sys/random.h>
#endif

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "tfe/core/config.hpp"

namespace tfe::detail {

/// The bytes of RAM in this machine, or the largest size where the system doesn't say.
inline std::size_t physical_memory() {
#if defined(_SC_PHYS_PAGES)
  const long pages = sysconf(_SC_PHYS_PAGES);
  const long page_size = sysconf(_SC_PAGESIZE);
  if (pages > 0 && page_size > 0) {
    return static_cast<std::size_t>(pages) * static_cast<std::size_t>(page_size);
  }
#endif
  return std::numeric_limits<std::size_t>::max() / 2;
}

/// Asks for huge pages under a large block, which spares kernels that stride through it a TLB miss
/// per row, and first use most of its page faults.
inline void prefer_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#if defined(MADV_HUGEPAGE)
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(block) % huge_page;
  if (bytes < skipped + huge_page) return;
  madvise(static_cast<std::byte*>(block) + skipped, (bytes - skipped) / huge_page * huge_page,
          MADV_HUGEPAGE);
#endif
}

/// The start of a small system file; empty if it can't be read.
inline std::string read_system_file(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "r");
  if (file == nullptr) return {};
  std::array<char, 4096> text{};
  const std::size_t length = std::fread(text.data(), 1, text.size(), file);
  std::fclose(file);
  return {text.data(), length};
}

/// The cores that "QUOTA PERIOD" amounts to, rounded up; nothing for "max", -1 or other text.
inline std::optional<int> parse_cpu_quota(const std::string& text) {
  char* rest = nullptr;
  const long long quota = std::strtoll(text.c_str(), &rest, 10);
  const long long period = std::strtoll(rest, nullptr, 10);
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<long long>((quota - 1) / period + 1, 1 << 20));
}

/// The tightest CPU quota on the control group at `group` and its ancestors, in either version.
inline std::optional<int> cgroup_cpu_quota(const std::string& root, std::string group) {
  std::optional<int> tightest = parse_cpu_quota(read_system_file(root + "/cpu/cpu.cfs_quota_us") +
                                                read_system_file(root + "/cpu/cpu.cfs_period_us"));
  while (true) {
    const std::optional<int> quota = parse_cpu_quota(read_system_file(root + group + "/cpu.max"));
    if (quota && (!tightest || *quota < *tightest)) tightest = quota;
    const std::size_t parent = group.rfind('/');
    if (parent == std::string::npos) return tightest;
    group.resize(parent);
  }
}

/// The cores that this process may use, given its affinity mask and control group.
TFE_DETAIL_COLD inline int usable_cores() {
  int cores = 1;
#if defined(_SC_NPROCESSORS_ONLN)
  cores = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
#elif defined(_WIN32)
  cores = pthread_num_processors_np();
#endif
#if defined(__linux__)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
  const std::string groups = read_system_file("/proc/self/cgroup");
  const std::size_t unified = groups.find("0::/");
  const std::string group =
      unified == std::string::npos
          ? std::string()
          : groups.substr(unified + 3, groups.find('\n', unified) - unified - 3);
  cores = std::min(cores, cgroup_cpu_quota("/sys/fs/cgroup", group).value_or(cores));
#endif
  return std::max(cores, 1);
}

TFE_DETAIL_PROCESS_WIDE inline constinit std::atomic<std::uint32_t> forks_seen = 0;

/// A number that differs in a forked child, whose copy of any thread pool has no threads.
inline std::uint32_t fork_generation() {
#if !defined(_WIN32)
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { forks_seen.fetch_add(1, std::memory_order_relaxed); });
#endif
  return forks_seen.load(std::memory_order_relaxed);
}

/// A seed that differs from call to call and from process to process.
inline std::uint64_t fresh_seed() {
  static std::atomic<std::uint64_t> calls = 0;
  std::uint64_t seed = 0;
#if !defined(_WIN32)
  if (getentropy(&seed, sizeof seed) == 0) return seed;
#endif
  seed =
      static_cast<std::uint64_t>(std::time(nullptr)) << 32 ^ static_cast<std::uint64_t>(getpid());
  return seed * 0x9e3779b97f4a7c15 + calls.fetch_add(1);
}

using NativeThread = pthread_t;

/// Unlike `std::thread`, this reports a refusal without exceptions.
inline std::optional<NativeThread> start_thread(void* (*entry)(void*), void* argument) {
  NativeThread thread{};
  if (pthread_create(&thread, nullptr, entry, argument) != 0) return std::nullopt;
  return thread;
}

inline void join_thread(NativeThread thread) { pthread_join(thread, nullptr); }

inline void detach_thread(NativeThread thread) { pthread_detach(thread); }

inline bool is_this_thread(NativeThread thread) {
  return pthread_equal(thread, pthread_self()) != 0;
}

inline void yield_thread() { sched_yield(); }

/// One turn of a spin-wait.
inline void relax_cpu() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ __volatile__("isb");
#endif
}

}  // namespace tfe::detail
