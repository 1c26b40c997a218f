#pragma once

// Lists a zip archive's members, and checks that each lies where it claims.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tfe/io/source.hpp"
#include "tfe/io/zip_format.hpp"

namespace tfe::detail::zip {

inline Result<std::string> take_record(ByteStream& stream, Record record, std::string_view what) {
  std::string bytes = TFE_TRY(stream.take(record.size, what));
  if (bytes.starts_with(record.signature)) return bytes;
  return data_loss("it is damaged: {} lacks its signature", what);
}

struct Directory {
  std::uint64_t count = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;
  /// Where the record that gives these numbers starts, and so where the directory must end.
  std::uint64_t end = 0;
};

TFE_DETAIL_COLD inline Result<Directory> missing_directory(ByteSource& source) {
  SourceStream stream(source, 0, 8);
  const std::string start = TFE_TRY(stream.take(stream.remaining(), "the signature"));
  if (!start.starts_with("PK")) return wrong_format("an npz file", start);
  return data_loss("it is truncated or damaged: the zip directory at its end is missing");
}

inline Result<Directory> find_directory(ByteSource& source) {
  // A comment may follow the end record.
  const std::size_t tail_size =
      std::min<std::uint64_t>(source.size(), end_locator_64.size + end_record.size + UINT16_MAX);
  const std::uint64_t tail_offset = source.size() - tail_size;
  const std::string tail = TFE_TRY(SourceStream(source, tail_offset).take(tail_size, "the end"));
  if (tail_size < end_record.size) return missing_directory(source);
  const std::size_t at = tail.rfind(end_record.signature, tail_size - end_record.size);
  if (at == std::string::npos) return missing_directory(source);

  const std::size_t locator = at - std::min(at, end_locator_64.size);
  if (at < end_locator_64.size || !tail.substr(locator).starts_with(end_locator_64.signature)) {
    return Directory{number_at<std::uint16_t>(tail, at + 10),
                     number_at<std::uint32_t>(tail, at + 12),
                     number_at<std::uint32_t>(tail, at + 16), tail_offset + at};
  }
  const auto offset = number_at<std::uint64_t>(tail, locator + 8);
  SourceStream stream(source, offset);
  const std::string record = TFE_TRY(take_record(stream, end_record_64, "the zip64 end record"));
  return Directory{number_at<std::uint64_t>(record, 32), number_at<std::uint64_t>(record, 40),
                   number_at<std::uint64_t>(record, 48), offset};
}

/// Replaces the numbers that were too large for a directory entry with those in its extra fields.
inline Status widen(Member& member, std::string_view extras) {
  std::string_view wide;
  while (extras.size() >= 4) {
    const std::string_view field = extras.substr(4, number_at<std::uint16_t>(extras, 2));
    if (number_at<std::uint16_t>(extras, 0) == tag_64) wide = field;
    extras.remove_prefix(4 + field.size());
  }
  for (std::uint64_t* number : {&member.size, &member.packed_size, &member.header_offset}) {
    if (*number != see_64) continue;
    if (wide.size() < sizeof *number) return data_loss("its zip64 sizes are missing");
    *number = number_at<std::uint64_t>(wide, 0);
    wide.remove_prefix(sizeof *number);
  }
  return {};
}

inline Result<Member> read_directory_entry(ByteStream& directory) {
  constexpr std::string_view what = "an entry of the zip directory";
  const std::string entry = TFE_TRY(take_record(directory, directory_entry, what));
  const std::string name = TFE_TRY(directory.take(number_at<std::uint16_t>(entry, 28), what));
  const std::string extras = TFE_TRY(directory.take(number_at<std::uint16_t>(entry, 30), what));
  TFE_TRY(directory.take(number_at<std::uint16_t>(entry, 32), "a member's comment"));
  Member member{.name = name,
                .flags = number_at<std::uint16_t>(entry, 8),
                .method = number_at<std::uint16_t>(entry, 10),
                .crc = number_at<std::uint32_t>(entry, 16),
                .size = number_at<std::uint32_t>(entry, 24),
                .packed_size = number_at<std::uint32_t>(entry, 20),
                .header_offset = number_at<std::uint32_t>(entry, 42)};
  TFE_TRY(concerning(name, widen(member, extras)));
  return member;
}

/// Finds a member's data, which must end by `limit`.
inline Status locate(Member& member, ByteSource& source, std::uint64_t limit) {
  constexpr std::string_view what = "its zip header";
  SourceStream stream(source, member.header_offset, limit - std::min(limit, member.header_offset));
  const std::string header = TFE_TRY(take_record(stream, local_header, what));
  const std::string name = TFE_TRY(stream.take(number_at<std::uint16_t>(header, 26), what));
  if (name != member.name) return data_loss("its zip header names it {}", in_quotes(name));
  TFE_TRY(stream.take(number_at<std::uint16_t>(header, 28), what));
  member.data_offset = limit - stream.remaining();
  return stream.expect(member.packed_size, "its data");
}

/// The members in the order of their data. None overlaps another, so together they can't claim more
/// bytes than the source has.
inline Result<std::vector<Member>> list_members(ByteSource& source) {
  const Directory directory = TFE_TRY(find_directory(source));
  if (directory.offset > directory.end || directory.size != directory.end - directory.offset) {
    return data_loss("it is damaged: a zip directory of {} bytes at {} doesn't end at {}",
                     directory.size, directory.offset, directory.end);
  }
  std::vector<Member> members;
  SourceStream entries(source, directory.offset, directory.size);
  while (entries.remaining() > 0) members.push_back(TFE_TRY(read_directory_entry(entries)));
  if (members.size() != directory.count) {
    return data_loss("it is damaged: the zip directory lists {} members, and should list {}",
                     members.size(), directory.count);
  }
  std::sort(members.begin(), members.end(),
            [](const Member& a, const Member& b) { return a.header_offset < b.header_offset; });
  for (std::size_t i = 0; i < members.size(); ++i) {
    const std::uint64_t next = i + 1 < members.size() ? members[i + 1].header_offset : UINT64_MAX;
    TFE_TRY(
        concerning(members[i].name, locate(members[i], source, std::min(next, directory.offset))));
  }
  return members;
}

}  // namespace tfe::detail::zip
