// What the recorded cases can't show of the text ops: files, threads, limits and messages.

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <tfe/graph/session.hpp>
#include <tfe/graph/text/lookup_table.hpp>
#include <tfe/runtime/strings.hpp>
#include <thread>
#include <vector>

#include "support/temporary_folder.hpp"
#include "support/tensors.hpp"

namespace text_test {

using namespace test;
using tfe::Code;
using Strings = std::vector<std::string>;

tfe::Result<tfe::AnyTensor> text(const std::string& value) {
  return tfe::string_tensor({value}, {});
}

tfe::Result<tfe::AnyTensor> texts(const Strings& values) {
  return tfe::string_tensor(values, {values.size()});
}

std::string attr(const std::string& name, const std::string& value) {
  return fmt::format("attr {{ key: '{}' value {{ {} }} }} ", name, value);
}

std::string node(const std::string& name, const std::string& op, const Strings& inputs,
                 const std::string& attrs = "") {
  std::string made = fmt::format("node {{ name: '{}' op: '{}' ", name, op);
  for (const std::string& input : inputs) made += fmt::format("input: '{}' ", input);
  return made + attrs + "}\n";
}

std::string feed(const std::string& name, const std::string& dtype = "DT_STRING") {
  return node(name, "Placeholder", {}, attr("dtype", "type: " + dtype));
}

/// A table from strings to int64, and the nodes that read it.
std::string table_nodes(const std::string& op) {
  return feed("keys") + feed("otherwise", "DT_INT64") +
         node("table", op, {},
              attr("key_dtype", "type: DT_STRING") + attr("value_dtype", "type: DT_INT64")) +
         node("find", "LookupTableFindV2", {"table", "keys", "otherwise"}) +
         node("size", "LookupTableSizeV2", {"table"});
}

tfe::Result<tfe::AnyTensor> find(const tfe::Session& session, const Strings& keys) {
  const auto otherwise = tfe::full<std::int64_t>({}, -1);
  return TFE_TRY(session.run({{"keys", texts(keys)}, {"otherwise", otherwise}}, {"find"}))[0];
}

std::string columns(int key, int value) {
  return attr("key_index", fmt::format("i: {}", key)) +
         attr("value_index", fmt::format("i: {}", value));
}

tfe::Result<tfe::Session> filled_from(const std::filesystem::path& folder, const std::string& path,
                                      const std::string& attrs = columns(-2, -1)) {
  const std::string graph = table_nodes("HashTableV2") + feed("path") +
                            node("fill", "InitializeTableFromTextFileV2", {"table", "path"}, attrs);
  auto session = TFE_TRY(tfe::Session::load(tfe::GraphDef::parse(graph), {.folder = folder}));
  TFE_TRY(session.run({{"path", text(path)}}, {}, {"fill"}));
  return session;
}

/// The values that a vocabulary file of `content` gives to `keys`.
tfe::Result<Int64s> look_up(const std::string& content, const Strings& keys,
                            const std::string& attrs = columns(-2, -1)) {
  const TemporaryFolder folder;
  std::ofstream(folder.path() / "words.txt", std::ios::binary) << content;
  auto session = TFE_TRY(filled_from(folder.path(), "words.txt", attrs));
  return tfe::to_vector(tfe::as<std::int64_t>(TFE_TRY(find(session, keys))));
}

TEST_CASE("a vocabulary's lines are read as TensorFlow reads them") {
  const auto values = [](const auto&... all) { return tfe::unwrap(look_up(all...)); };
  CHECK(values("a\nb\n", Strings{"b", "a", "c"}) == Int64s{1, 0, -1});
  CHECK(values("a\r\nb\rc\nd\r", Strings{"a", "b\rc", "d"}) == Int64s{0, 1, 2});
  CHECK(values("a\n\r", Strings{"a", "\r"}) == Int64s{0, -1});
  CHECK(values("\uFEFFa\nb \n", Strings{"a", "\uFEFFa", "b", "b "}) == Int64s{-1, 0, -1, 1});
  CHECK(values("a\nb\n\n", Strings{"a", "b"},
               columns(-2, -1) + attr("vocab_size", "i: 1") + attr("offset", "i: 5")) ==
        Int64s{5, -1});
  CHECK(values("x\t 7\ta\n\t-8\tb\tz\n", Strings{"a", "b"}, columns(2, 1)) == Int64s{7, -8});
  CHECK(values("a,4\na,4\n", Strings{"a"},
               columns(0, 1) + attr("delimiter", "s: ','") + attr("offset", "i: 3")) == Int64s{4});
}

TEST_CASE("a faulty vocabulary is refused with its line") {
  CHECK_THAT(look_up("a\n\nb\n", {}),
             FailsWith(Code::InvalidArgument, "\"words.txt\": line 2: it is empty"));
  CHECK_THAT(look_up("", {}), FailsWith(Code::InvalidArgument, "no entries"));
  CHECK_THAT(look_up("a\nb\na\n", {}),
             FailsWith(Code::FailedPrecondition, "line 3: the key \"a\""));
  CHECK_THAT(look_up("a\n", {}, columns(-2, -1) + attr("vocab_size", "i: 3")),
             FailsWith(Code::InvalidArgument, "vocab_size is 3, but it has 1"));
  CHECK_THAT(look_up("a,1\n", {}, columns(0, 1)), FailsWith(Code::InvalidArgument, "no column 1"));
  CHECK_THAT(look_up("a\tb\n", {}, columns(0, 1)),
             FailsWith(Code::InvalidArgument, "\"b\" is not a valid int64"));
  CHECK_THAT(look_up("a\n", {}, columns(-1, -1)),
             FailsWith(Code::InvalidArgument, "keys of string"));
}

TEST_CASE("a vocabulary must be in the graph's folder") {
  const TemporaryFolder folder;
  std::ofstream(folder.path() / "words.txt") << "a\n";
  std::filesystem::create_directory(folder.path() / "model");
  const std::string path = (folder.path() / "words.txt").string();
  CHECK_THAT(filled_from(folder.path(), path), IsOk());
  CHECK_THAT(filled_from({}, path), FailsWith(Code::PermissionDenied, "no files"));
  CHECK_THAT(filled_from(folder.path() / "model", path), FailsWith(Code::PermissionDenied));
  CHECK_THAT(filled_from(folder.path() / "model", "../words.txt"),
             FailsWith(Code::PermissionDenied));
}

TEST_CASE("threads share a mutable lookup table") {
  const std::string graph = table_nodes("MutableHashTableV2") + feed("values", "DT_INT64") +
                            node("insert", "LookupTableInsertV2", {"table", "keys", "values"});
  const auto session = tfe::unwrap(tfe::Session::load(tfe::GraphDef::parse(graph)));
  std::atomic<int> right = 0;
  const auto work = [&](std::int64_t first) {
    for (std::int64_t i = first; i < first + 50; ++i) {
      const Strings key = {std::to_string(i)};
      const auto value = tfe::full<std::int64_t>({1}, i);
      const bool inserted =
          session.run({{"keys", texts(key)}, {"values", value}}, {}, {"insert"}).has_value();
      if (inserted && only(tfe::as<std::int64_t>(find(session, key))) == i) ++right;
    }
  };
  {
    const std::jthread first(work, 0);
    const std::jthread second(work, 50);
    work(100);
  }
  CHECK(right == 150);
  CHECK(only(tfe::as<std::int64_t>(tfe::unwrap(session.run({}, {"size"}))[0])) == 150);
  CHECK_THAT(
      session.run({{"keys", texts({"a"})}, {"otherwise", tfe::zeros<std::int64_t>({2})}}, {"find"}),
      FailsWith(Code::InvalidArgument, "must be [] or [1], got [2]"));
}

/// Runs one node, whose inputs are among the strings "x" and "y".
tfe::Result<std::vector<tfe::AnyTensor>> run_node(const std::string& op, const Strings& inputs,
                                                  const std::string& attrs,
                                                  const tfe::NamedTensors& feeds,
                                                  const tfe::RunOptions& options = {}) {
  const std::string graph = feed("x") + feed("y") + node("it", op, inputs, attrs);
  return TFE_TRY(tfe::Session::load(tfe::GraphDef::parse(graph))).run(feeds, {"it"}, {}, options);
}

TEST_CASE("text ops refuse outputs far beyond their inputs") {
  const Strings many(10'000, "a");
  const tfe::NamedTensors crossed = {{"x", texts(many)},
                                     {"y", tfe::string_tensor(many, {many.size(), 1})}};
  CHECK_THAT(run_node("Add", {"x", "y"}, attr("T", "type: DT_STRING"), crossed),
             FailsWith(Code::ResourceExhausted, "limit"));
  CHECK_THAT(run_node("AsString", {"x"}, attr("width", "i: 2000000000"), crossed),
             FailsWith(Code::InvalidArgument, "at most 1024"));
#if defined(TFE_WITH_RE2)
  CHECK_THAT(run_node("RegexReplace", {"x", "y", "x"}, "",
                      {{"x", text(std::string(50'000, 'a'))}, {"y", text("")}}),
             FailsWith(Code::ResourceExhausted, "limit"));
#endif
}

TEST_CASE("a timeout ends an endless feature cross") {
  const std::string attrs =
      attr("N", "i: 0") + attr("hashed_output", "b: true") + attr("num_buckets", "i: 0") +
      attr("hash_key", "i: 0") +
      attr("dense_types", "list { type: [DT_STRING, DT_STRING, DT_STRING, DT_STRING] }");
  CHECK_THAT(run_node("SparseCross", {"x", "x", "x", "x"}, attrs,
                      {{"x", tfe::string_tensor(Strings(1000, "a"), {1, 1000})}},
                      {.timeout = std::chrono::milliseconds(20)}),
             FailsWith(Code::DeadlineExceeded));
}

TEST_CASE("a faulty tf.Example is refused with its place") {
  const std::string attrs = attr("num_sparse", "i: 1") + attr("sparse_keys", "list { s: 'age' }") +
                            attr("sparse_types", "list { type: DT_FLOAT }") +
                            attr("dense_keys", "list {}");
  const auto parse = [&](const std::string& bytes) {
    return run_node("ParseSingleExample", {"x"}, attrs, {{"x", text(bytes)}});
  };
  const std::string age_as_integer = "\n\x0e\n\x0c\n\3age\x12\5\x1a\3\n\1\7";
  CHECK_THAT(parse(age_as_integer),
             FailsWith(Code::InvalidArgument,
                       "feature \"age\" of example 0: it must hold float32, got int64"));
  for (std::size_t size = 1; size < age_as_integer.size(); ++size) {
    CHECK_THAT(parse(age_as_integer.substr(0, size)),
               FailsWith(Code::InvalidArgument, "not a serialised tf.Example"));
  }
}

TEST_CASE("a table keeps an entry whose new value is refused as too large") {
  using tfe::detail::text::Limits;
  // It is never read, so it takes no memory.
  const auto vast = std::make_unique_for_overwrite<std::array<char, Limits::bytes>>();
  tfe::detail::text::Entries entries;
  REQUIRE(entries.put("key", "old"));
  CHECK_THAT(entries.put("key", {vast->data(), vast->size()}), FailsWith(Code::ResourceExhausted));
  REQUIRE(entries.find("key") != nullptr);
  CHECK(*entries.find("key") == "old");
}

}  // namespace text_test
