#include <cstdint>
#include <numeric>
#include <random>
#include <stop_token>
#include <string>
#include <tfe/graph/formats/read.hpp>
#include <vector>

#include "graph/format_checks.hpp"

namespace bundle_test {

using namespace test;
using namespace test::formats;
using namespace std::string_literals;
using tfe::Code;
using Int16s = std::vector<std::int16_t>;

tfe::Result<tfe::AnyTensor> read(const Files& files, std::string_view key,
                                 std::string_view slice = "") {
  const auto bundle = TFE_TRY(tfe::detail::open_bundle(files, "x"));
  return bundle->read(key, slice, *TFE_TRY(tfe::detail::state_of(tfe::default_device())));
}

Files saved(const std::string& name, int shards) {
  Files files;
  files.contents["x.index"] = fixture(name + ".index");
  for (int shard = 0; shard < shards; ++shard) {
    const std::string suffix = fmt::format(".data-{:05}-of-{:05}", shard, shards);
    files.contents["x" + suffix] = fixture(name + suffix);
  }
  return files;
}

/// A checkpoint of one shard, with each row in a block of its own.
Files made(const std::vector<TableRow>& rows, const std::string& shard,
           const std::string& header = number_field(1, 1)) {
  std::vector<std::string> blocks = {block_of({{"", header}})};
  for (const TableRow& row : rows) blocks.push_back(block_of({row}));
  Files files;
  files.contents = {{"x.index", table_of(blocks)}, {"*", shard}};
  return files;
}

/// The start of an entry for a vector of uint8.
std::string vector_of(std::int64_t size) {
  return number_field(1, 4) + bytes_field(2, bytes_field(2, number_field(1, size)));
}

std::string stored(std::string_view bytes, std::int64_t offset = 0) {
  return vector_of(std::ssize(bytes)) + number_field(4, offset) +
         number_field(5, std::ssize(bytes)) + checksum_field(bytes);
}

TEST_CASE("CRC-32C is the same by instruction, by table and in pieces") {
  CHECK(tfe::detail::crc32c("123456789") == 0xe3069283);
  std::string bytes(60'000, '\0');
  std::minstd_rand random(1);
  for (char& byte : bytes) byte = static_cast<char>(random() >> 8);
  for (const std::size_t size : {0U, 7U, 9U, 24'575U, 24'576U, 24'577U, 59'997U}) {
    const std::string_view part = std::string_view(bytes).substr(3, size);
    const std::uint32_t whole = tfe::detail::crc32c(part);
    CHECK(whole == ~tfe::detail::crc::advance_by_tables(~0U, part));
    CHECK(whole == tfe::detail::crc32c(part.substr(size / 3),
                                       tfe::detail::crc32c(part.substr(0, size / 3))));
  }
}

TEST_CASE("a sharded checkpoint's partitioned variables are joined") {
  const Files files = saved("sharded", 2);
  const auto entries = tfe::unwrap(tfe::detail::open_bundle(files, "x"))->entries();
  CHECK(entries.size() == 6);
  CHECK(entries.at("grid").shape == tfe::Shape{200, 3});
  Int16s grid(600);
  std::iota(grid.begin(), grid.end(), std::int16_t{0});
  CHECK(held<std::int16_t>(read(files, "grid")) == grid);
  CHECK(held<bool>(read(files, "flags")) == std::vector{true, false});
  CHECK(held<double>(read(files, "pi")) == Doubles{3.25});
  CHECK_THAT(read(files, "empty"), HasShape({0, 2}));
  CHECK(*tfe::to_strings(read(files, "names")) == Strings{"first", "", std::string(200, 'x')});
  CHECK_THAT(read(files, "quantised"), FailsWith(Code::Unimplemented, "dtype qint32"));
  CHECK_THAT(read(files, "other"), FailsWith(Code::NotFound, "no tensor \"other\""));
}

TEST_CASE("a checkpoint gives any slice of a tensor") {
  const Files files = saved("sharded", 2);
  CHECK(held<std::int16_t>(read(files, "grid", "200 3 129,2:0,2")) == Int16s{387, 388, 390, 391});
  CHECK(held<std::int16_t>(read(files, "grid", "200 3 199,1:-")) == Int16s{597, 598, 599});
  CHECK_THAT(read(files, "grid", "200 3 0,130:-"), HasShape({130, 3}));
  CHECK(held<bool>(read(files, "flags", "2 1,1")) == std::vector{false});
  CHECK(*tfe::to_strings(read(files, "names", "3 0,2")) == Strings{"first", ""});
  for (const char* slice : {"200 3", "200 4 -:-", "200 3 -", "200 3 199,2:-", "200 3 0,1:x",
                            "200 3 9223372036854775807,9:-"}) {
    CHECK(tfe::code_of(read(files, "grid", slice)) == Code::InvalidArgument);
  }
}

TEST_CASE("a checkpoint's index may have Snappy blocks") {
  const Files files = saved("snappy", 1);
  for (const int layer : {0, 7, 11}) {
    CHECK(held<int>(read(files, fmt::format("layer-{}/kernel/.ATTRIBUTES/VARIABLE_VALUE",
                                            layer))) == Int32s{layer});
  }
  using tfe::detail::formats::expand_snappy;
  // A literal with a length byte, and copies with distances of one, two and four bytes.
  CHECK(*expand_snappy("\x0b\xf0\1ab\1\2\6\3\0\x0b\1\0\0\0"s, 99) ==
        "ababab"
        "baaaa");
  for (const std::string& bytes :
       {""s, "\2\0a"s, "\1\4ab"s, "\5\0a\1\2"s, "\5\0a\1\0"s, "\5\0a\2"s, "\xff\xff\xff\x7f\0a"s}) {
    CHECK(tfe::code_of(expand_snappy(bytes, 99)) == Code::DataLoss);
  }
  CHECK(tfe::code_of(expand_snappy("\2\4ab", 1)) == Code::ResourceExhausted);
}

TEST_CASE("a checkpoint that is cut short or has a flipped bit gives no wrong value") {
  Files files = saved("sharded", 2);
  const auto outcome = [&]() -> tfe::Status {
    const auto bundle = TFE_TRY(tfe::detail::open_bundle(files, "x"));
    for (const char* key : {"flags", "names", "pi", "grid"}) {
      TFE_TRY(bundle->read(key, "", *TFE_TRY(tfe::detail::state_of(tfe::default_device()))));
    }
    return {};
  };
  for (const char* name : {"x.index", "x.data-00001-of-00002"}) {
    const std::string sound = files.contents[name];
    std::size_t harmless = 0;
    for (std::size_t at = 0; at < sound.size(); ++at) {
      files.contents[name] = sound.substr(0, at);
      REQUIRE(tfe::code_of(outcome()) == Code::DataLoss);
      files.contents[name] = with_bit_flipped(sound, at);
      const Code code = tfe::code_of(outcome());
      REQUIRE((code == Code::Ok || code == Code::DataLoss));
      if (code == Code::Ok) ++harmless;
    }
    // Nothing reads the footer's padding, or the empty block and its handle.
    CHECK(harmless <= (name == "x.index"s ? 40U + 13U : 0U));
    files.contents[name] = sound;
  }
  files.contents.erase("x.data-00001-of-00002");
  CHECK(tfe::code_of(outcome()) == Code::NotFound);
}

TEST_CASE("a checkpoint's index can't claim what its shards don't hold") {
  const auto check = [](const Files& files, Code code, const std::string& message) {
    CHECK_THAT(read(files, "a"), FailsWith(code, message));
  };
  CHECK_THAT(read(made({{"a", stored("abcd")}}, "abcd"), "a"), IsOk());
  check(made({{"a", stored("abcd", 1)}}, "abcd"), Code::DataLoss, "lie outside");
  check(made({{"a", stored("abcd")}, {"b", stored("abcd")}}, "abcd"), Code::DataLoss, "needs 8");
  check(made({{"a", vector_of(std::int64_t{1} << 40)}}, ""), Code::DataLoss, "0 bytes can't hold");
  check(made({{"a", stored("") + number_field(3, 1)}}, ""), Code::DataLoss, "in shard 1");
  check(made({{"b", ""}, {"a", ""}}, ""), Code::DataLoss, "out of order");
  check(made({}, "", number_field(2, 1)), Code::Unimplemented, "big-endian");

  // Two slices of two elements, from 0 and from 1.
  const auto sliced = [](std::int64_t size) {
    std::string whole = vector_of(size);
    for (const int start : {0, 1}) {
      whole += bytes_field(7, bytes_field(1, number_field(1, start) + number_field(2, 2)));
    }
    return made({{"\0a\0\1\1\1\x80\x82"s, stored("ab")},
                 {"\0a\0\1\1\1\x81\x82"s, stored("cd", 2)},
                 {"a", whole}},
                "abcd");
  };
  check(sliced(3), Code::DataLoss, "overlap");
  check(sliced(4), Code::DataLoss, "overlap");
  check(sliced(std::int64_t{1} << 40), Code::DataLoss, "slices lack");
}

TEST_CASE("reading a large tensor from a checkpoint checks all of it, and can be stopped") {
  const std::string bytes(1'000'000, 'x');
  Files files = made({{"a", stored(bytes)}}, bytes);
  CHECK_THAT(read(files, "a"), HasShape({1'000'000}));
  files.contents["*"].back() = 'y';
  CHECK_THAT(read(files, "a"), FailsWith(Code::DataLoss, "checksum"));
  std::stop_source source;
  source.request_stop();
  const tfe::StopScope scope(source.get_token());
  CHECK(tfe::code_of(read(files, "a")) == Code::Cancelled);
}

}  // namespace bundle_test
