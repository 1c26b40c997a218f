#include "io/files.hpp"

using namespace test;
using namespace std::string_literals;

namespace {

std::string safetensors_file(std::string header, const std::string& data = "") {
  header.append(-header.size() % 8, ' ');
  return tfe::detail::packed_numbers(std::uint64_t{header.size()}) + header + data;
}

std::string entry(std::string_view name, std::string_view type, std::string_view shape,
                  std::string_view offsets) {
  return fmt::format(R"("{}":{{"dtype":"{}","shape":{},"data_offsets":{}}})", name, type, shape,
                     offsets);
}

bool is_mapped(const tfe::Result<tfe::AnyTensor>& tensor) {
  return tfe::detail::data_of(tfe::unwrap(tensor))->storage == tfe::detail::Storage::Lent;
}

}  // namespace

TEST_CASE("safetensors keeps every dtype, any name and the metadata") {
  const Folder folder;
  const bool map = GENERATE(true, false);
  const tfe::SafetensorsMetadata metadata = {
      {"", "007"}, {"dtype", "{\"a\": 1}"}, {"zero\0é"s, "\\\n"}};
  for (const auto& tensors : {samples(DType::Complex128), awkward_names(), tfe::NamedTensors()}) {
    tfe::unwrap(tfe::save_safetensors(folder / "a", tensors, metadata));
    const auto loaded = tfe::unwrap(tfe::load_safetensors(folder / "a", {.map = map}));
    CHECK(exactly(loaded.tensors) == exactly(tensors));
    CHECK(loaded.metadata == metadata);
    for (const auto& named : loaded.tensors) CHECK(is_mapped(named.second) == map);
  }
}

TEST_CASE("a mapped tensor is never written, and outlives its file") {
  const Folder folder;
  tfe::unwrap(tfe::save_safetensors(folder / "a", {{"x", counting({5000})}}));
  auto x = tfe::load_safetensors(folder / "a")->tensors.get<float>("x");
  tfe::unwrap(tfe::save_safetensors(folder / "a", {{"y", x}}));
  std::filesystem::remove(folder / "a");
  const auto weights = tfe::unwrap(tfe::variable(x));
  tfe::unwrap(weights.assign_add(x));
  const auto doubled = std::move(x) * 2;
  CHECK(elements(doubled) == elements(weights));
  CHECK(elements(weights).back() == 9998);
}

TEST_CASE("safetensors copies what it can't share, and defers the error for an unknown dtype") {
  const Folder folder;
  const std::string header = fmt::format(
      R"({{"__metadata__":null,{},{},{},"later":{{"more":[{{"shape":-1.5}}],{}}})",
      entry("flags", "BOOL", "[3]", "[0,3]"), entry("odd", "F32", "[1]", "[3,7]"),
      entry("small", "F8_E4M3", "[2]", "[7,9]"), entry("", "U8", "[]", "[9,10]").substr(4));
  const Path path = folder.with("a", safetensors_file(header, "\0\1\7\0\0\x80\x3f..z"s));
  const tfe::NamedTensors loaded = tfe::unwrap(tfe::load_safetensors(path)).tensors;
  check_fails(loaded.get("small"), Code::Unimplemented,
              R"("small": tfe has no dtype for "F8_E4M3")");
  CHECK(exactly(loaded.get("flags")) == "bool[3] 000101");
  CHECK(only(loaded.get<float>("odd")) == 1);
  CHECK_FALSE(is_mapped(loaded.get("odd")));
  CHECK(only(loaded.get<std::uint8_t>("later")) == 'z');
}

TEST_CASE("safetensors refuses what the format can't hold") {
  const Folder folder;
  const auto x = tfe::tensor<float>(1);
  const auto wide = random_bits(DType::Complex128, {});
  check_invalid(tfe::save_safetensors(folder / "a", {{"__metadata__", x}}), "reserves the name");
  check_invalid(tfe::save_safetensors(folder / "a", {{"z", wide}}), "\"z\" is complex128");
  check_invalid(tfe::save_safetensors(folder / "a", {{"x", x}}, {{"k", "\xe9"}}), "UTF-8");
  CHECK(folder.count() == 0);
}

TEST_CASE("safetensors says what is wrong with a header") {
  const Folder folder;
  const std::string good = entry("a", "U8", "[4]", "[0,4]");
  const std::pair<std::string, const char*> cases[] = {
      {good + ",", "stops being JSON at byte"},
      {R"("\ud800":{})", "stops being JSON"},
      {good + "," + good, "\"a\" appears twice"},
      {R"("a":[])", "\"a\" must be a JSON object"},
      {R"("a":{"dtype":"U8"})", "must give its dtype, shape and data_offsets"},
      {R"("a":{"dtype":8})", "must give \"dtype\" as a string"},
      {R"("a":{"shape":[],"shape":[]})", "gives \"shape\" twice"},
      {R"("a":{"b":)" + std::string(100'000, '['), "nested too deeply"},
      {R"("__metadata__":{"epoch":3})", "must give \"epoch\" as a string"},
      {entry("a", "U8", "[-4]", "[0,4]"), "whole numbers"},
      {entry("a", "U8", "[4.0]", "[0,4]"), "whole numbers"},
      {entry("a", "U8", "[[4]]", "[0,4]"), "whole numbers"},
      {entry("a", "U8", "[4]", "[0,18446744073709551615]"), "whole numbers"},
      {entry("a", "U8", "[4]", "[4,0]"), "a start and an end"},
      {entry("a", "U8", "[4]", "[4]"), "a start and an end"},
      {entry("a", "F32", "[4]", "[0,4]"), "float32 [4] needs 16 bytes"},
      {entry("a", "F64", "[4294967296,1073741824]", "[0,0]"), "overflow 64 bits"},
      {entry("a", "U8", "[3]", "[1,4]"), "the next starts at 1"},
      {good + "," + entry("b", "U8", "[4]", "[0,4]"), "ends at offset 4, but the next starts at 0"},
      {entry("a", "U8", "[3]", "[0,3]"), "1 bytes follow"},
      {entry("a", "U8", "[1000000000000]", "[0,1000000000000]"), "but 4 are left"},
  };
  for (const auto& [members, text] : cases) {
    const Path path = folder.with("a", safetensors_file("{" + members + "}", "data"));
    check_fails(tfe::load_safetensors(path), Code::DataLoss, text);
  }
  check_fails(tfe::load_safetensors(folder.with("b", safetensors_file("[]"))), Code::DataLoss,
              "it must be a JSON object");
  check_fails(tfe::load_safetensors(folder.with("c", "version 1\noid")), Code::DataLoss, "Git LFS");
}

TEST_CASE("safetensors survives truncation and corruption") {
  const Folder folder;
  tfe::unwrap(tfe::save_safetensors(
      folder / "a", {{"a", counting({2, 3})}, {"b", tfe::tensor<bool>(true)}}, {{"k", "v"}}));
  const std::string bytes = contents(folder / "a");
  check_truncations(bytes, [](const Path& path) { return tfe::load_safetensors(path); });
  with_corruptions(bytes, [](const Path& path) {
    const auto mapped = tfe::load_safetensors(path);
    REQUIRE((mapped ? mapped->tensors.size() == 2 : blames(mapped, path)));
    if (!mapped) return;
    const auto copied = tfe::unwrap(tfe::load_safetensors(path, {.map = false}));
    for (const auto& [name, tensor] : mapped->tensors) {
      if (tensor) REQUIRE(exactly(tensor) == exactly(copied.tensors.get(name)));
    }
  });
}
