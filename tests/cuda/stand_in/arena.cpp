#include "arena.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <iterator>

#include "sanitizer.hpp"
#include "stand_in.hpp"

namespace stand_in {
namespace {

constexpr std::size_t address_bytes = std::size_t{128} << 30;
constexpr std::size_t margin = 256;
constexpr std::size_t huge = std::size_t{16} << 20;
constexpr std::size_t widest_page = std::size_t{64} << 10;

std::size_t slot_bytes(std::size_t bytes) { return std::bit_ceil(bytes + 2 * margin); }

bool is_untouched(const std::byte* start) {
  return std::all_of(start, start + margin, [](std::byte b) { return b == std::byte{0xFF}; });
}

}  // namespace

Arena::Arena() {
  void* pages =
      mmap(nullptr, address_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) die("there is no room for a device's memory");
  pages_ = static_cast<std::byte*>(pages);
}

std::byte* Arena::reserve(std::size_t bytes) {
  const std::size_t slot = slot_bytes(bytes);
  std::byte* block = nullptr;
  if (std::deque<std::byte*>& blocks = free_[slot]; !blocks.empty()) {
    block = blocks.front();
    blocks.pop_front();
  } else {
    if (slot > address_bytes - extent_) return nullptr;
    block = pages_ + extent_ + margin;
    extent_ += slot;
  }
  blocks_[block] = bytes;
  used_ += bytes;
  return block;
}

std::size_t Arena::retire(void* block) {
  const auto entry = blocks_.extract(static_cast<std::byte*>(block));
  if (entry.empty()) return 0;
  used_ -= entry.mapped();
  return entry.mapped();
}

void Arena::prepare(std::byte* block, std::size_t bytes) {
  set_poisoned(block - margin, bytes + 2 * margin, false);
  std::memset(block - margin, 0xFF, bytes + 2 * margin);
  set_poisoned(block - margin, margin, true);
  set_poisoned(block + bytes, margin, true);
}

void Arena::recycle(std::byte* block, std::size_t bytes) {
  set_poisoned(block - margin, bytes + 2 * margin, false);
  if (!is_untouched(block - margin) || !is_untouched(block + bytes)) {
    die("something wrote outside a block");
  }
  if (bytes < huge) {
    std::memset(block, 0xFF, bytes);
  } else {
    // Or its pages would slow every later change of protection.
    madvise(block + (-reinterpret_cast<std::uintptr_t>(block) % widest_page),
            bytes - 2 * widest_page, MADV_DONTNEED);
  }
  set_poisoned(block - margin, bytes + 2 * margin, true);
  free_[slot_bytes(bytes)].push_back(block);
}

bool Arena::holds(const void* start, std::size_t bytes) const {
  const auto after = blocks_.upper_bound(static_cast<const std::byte*>(start));
  if (after == blocks_.begin()) return false;
  const auto& [block, size] = *std::prev(after);
  const auto offset =
      reinterpret_cast<std::uintptr_t>(start) - reinterpret_cast<std::uintptr_t>(block);
  return offset <= size && bytes <= size - offset;
}

bool Arena::spans(const void* address) const {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(pages_) <
         address_bytes;
}

void Arena::set_open(bool open) {
  if (open == open_) return;
  open_ = open;
  if (mprotect(pages_, extent_, open ? PROT_READ | PROT_WRITE : PROT_NONE) != 0) {
    die("a device's memory can't be protected");
  }
}

}  // namespace stand_in
