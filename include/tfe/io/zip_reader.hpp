#pragma once

// Reads one member of a zip archive.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "tfe/io/deflate.hpp"
#include "tfe/io/zip_format.hpp"

namespace tfe::detail::zip {

/// A member's unpacked bytes. They can be trusted once `finish` has succeeded.
class MemberStream final : public ByteStream {
 public:
  MemberStream(ByteSource& source, const Member& member)
      : ByteStream(member.size),
        member_(member),
        packed_(source, member.data_offset, member.packed_size),
        inflater_(member.method == method_deflated ? std::make_unique<Inflater>(packed_)
                                                   : nullptr) {}

  /// Skips what is left, and checks the size and the checksum.
  Status finish() {
    while (remaining() > 0) {
      TFE_TRY(take(std::min<std::uint64_t>(remaining(), deflate_chunk), "its data"));
    }
    std::byte surplus{};
    if (inflater_ && TFE_TRY(inflater_->read({&surplus, 1})) > 0) return wrong_size("more");
    if (crc_ == member_.crc) return {};
    return data_loss("it is damaged: its CRC-32 is {:08x}, and should be {:08x}", crc_,
                     member_.crc);
  }

 private:
  Status next(std::span<std::byte> into) override {
    if (!inflater_) {
      TFE_TRY(packed_.read(into, "its data"));
    } else if (TFE_TRY(inflater_->read(into)) < into.size()) {
      return wrong_size("fewer");
    }
    crc_ = crc32_of(into, crc_);
    return {};
  }

  [[nodiscard]] Failure wrong_size(std::string_view comparison) const {
    return data_loss("it is damaged: it unpacks to {} than the {} bytes that it claims", comparison,
                     member_.size);
  }

  const Member& member_;
  SourceStream packed_;
  std::unique_ptr<Inflater> inflater_;
  std::uint32_t crc_ = 0;
};

/// Refuses a member that can't be unpacked, or whose sizes contradict each other.
inline Status check_readable(const Member& member) {
  if ((member.flags & flag_encrypted) != 0) return fail(Code::Unimplemented, "it is encrypted");
  if (member.method != method_stored && member.method != method_deflated) {
    return fail(Code::Unimplemented,
                "it uses zip method {}, and tfe reads only stored and deflated", member.method);
  }
  const bool possible = member.method == method_stored
                            ? member.size == member.packed_size
                            : member.size / most_deflate_ratio <= member.packed_size;
  if (possible) return {};
  return data_loss("it is damaged: {} bytes can't unpack to the {} that it claims",
                   member.packed_size, member.size);
}

/// Unpacks a member into nothing if it claims much more memory than its share of the file, so that
/// a false claim never leads to a large allocation.
inline Status prove_size(ByteSource& source, const Member& member) {
  constexpr std::uint64_t harmless_size = 1 << 20;
  constexpr std::uint64_t harmless_ratio = 4;
  if (member.size <= harmless_size || member.size / harmless_ratio <= member.packed_size) return {};
  return MemberStream(source, member).finish();
}

}  // namespace tfe::detail::zip
