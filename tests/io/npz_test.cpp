#include "io/files.hpp"

using namespace test;
using tfe::detail::packed_numbers;

namespace {

std::string npz_file(const tfe::NamedTensors& tensors, bool compress) {
  const Folder folder;
  tfe::unwrap(tfe::save_npz(folder / "a.npz", tensors, {.compress = compress}));
  return contents(folder / "a.npz");
}

/// An archive of any members, deflated.
std::string zip_file(const std::vector<std::pair<std::string, std::string>>& members) {
  const Folder folder;
  auto file = tfe::unwrap(tfe::detail::AtomicFile::create(folder / "a.zip"));
  tfe::detail::zip::Writer archive(file);
  for (const auto& [name, bytes] : members) {
    tfe::unwrap(archive.add(name, std::array{tfe::detail::bytes_of(bytes)}, true));
  }
  tfe::unwrap(archive.finish());
  tfe::unwrap(file.commit());
  return contents(folder / "a.zip");
}

/// The same archive, with another size for the member that had `size` bytes.
std::string claiming(std::string archive, std::uint64_t size, std::uint64_t claim) {
  return archive.replace(archive.rfind(packed_numbers(size)), 8, packed_numbers(claim));
}

std::string npy_start(std::int64_t bytes) {
  return tfe::detail::npy_header_for(DType::UInt8, {bytes});
}

}  // namespace

TEST_CASE("npz keeps every dtype and any name, stored or deflated") {
  const Folder folder;
  const bool compress = GENERATE(false, true);
  const tfe::NamedTensors long_ones = {{"noise", random_bits(DType::Int32, {50'000})},
                                       {"ones", tfe::ones<std::uint8_t>({1'100'000})}};
  for (const auto& tensors : {samples(), awkward_names(), long_ones, tfe::NamedTensors()}) {
    const auto loaded = tfe::load_npz(folder.with("a.npz", npz_file(tensors, compress)));
    CHECK((exactly(tfe::unwrap(loaded)) == exactly(tensors)));
  }
  CHECK((npz_file(long_ones, compress).size() < 300'000) == compress);
}

TEST_CASE("named tensors report bad names and pass errors on") {
  const Folder folder;
  const auto x = tfe::tensor<float>(1);
  const auto failed = tfe::zeros<float>({-1});
  const tfe::NamedTensors tensors = {{"weights", x}};
  CHECK(only(tensors.get<float>("weights")) == 1);
  check_fails(tensors.get("wieghts"), Code::NotFound, "did you mean \"weights\"?");
  check_invalid(tensors.get<int>("weights"), "\"weights\": expected int32 elements");
  check_fails(tfe::save_npz(folder / "a", {{"x", x}, {"x", x}}), Code::AlreadyExists, "\"x\"");
  CHECK(tfe::save_npz(folder / "a", {{"x", failed}}).error() == failed.error());
  for (const char* name : {"\xff", "\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82"}) {
    check_invalid(tfe::save_npz(folder / "a", {{name, x}}), "must be UTF-8 text, got \"\\x");
  }
  check_invalid(tfe::save_npz(folder / "a", {{std::string(1, '\0'), x}}), "no zero byte");
  check_invalid(tfe::save_npz(folder / "a", {{std::string(65'532, 'n'), x}}), "at most 65535");
  CHECK(folder.count() == 0);
}

TEST_CASE("npz skips other members, and defers the error for an unknown dtype") {
  const Folder folder;
  const std::string array = npy_start(4) + "abcd";
  const std::string archive = zip_file({{"README", "text"},
                                        {"__MACOSX/._a.npy", "attributes"},
                                        {"a.npy", array},
                                        {"words.npy", replaced(array, "|u1", "|S1")}});
  const auto loaded = tfe::unwrap(tfe::load_npz(folder.with("a.npz", archive)));
  CHECK(loaded.size() == 2);
  CHECK(exactly(loaded.get("a")) == "uint8[4] 61626364");
  check_fails(loaded.get("words"), Code::Unimplemented, R"(a.npz": "words": tfe has no dtype)");
  check_fails(tfe::load_npz(folder.with("b", zip_file({{"README", ""}}))), Code::DataLoss,
              "no npy files");
  check_fails(tfe::load_npz(folder.with("c", array)), Code::DataLoss, "load_npy reads");
  check_fails(tfe::load_npz(folder.with("d", zip_file({{"a.npy", array}, {"a.npy", array}}))),
              Code::DataLoss, "two arrays are named \"a\"");
}

TEST_CASE("npz refuses false sizes and bombs before it allocates") {
  const Folder folder;
  constexpr std::int64_t large = 8 << 20;
  const std::string padding = exactly(random_bits(DType::UInt8, {10'000}));
  const std::string start = npy_start(large);
  const std::string hollow = zip_file({{"a.npy", start + padding}});
  const std::size_t hollow_size = start.size() + padding.size();
  const std::string zeros(large, '\0');
  const std::string honest = zip_file({{"a.npy", start + zeros}});
  const std::string understated =
      claiming(honest, start.size() + zeros.size(), start.size() + zeros.size() / 2);
  const std::string twice = zip_file({{"a.npy", npy_start(0)}, {"a.npy", npy_start(0)}});
  const std::string overlapping = claiming(twice, twice.rfind("PK\3\4"), 0);
  tfe::release_cached_memory();

  check_fails(tfe::load_npz(folder.with("a", hollow)), Code::DataLoss, "needs 8388608 bytes");
  check_fails(tfe::load_npz(folder.with("b", claiming(hollow, hollow_size, 100 << 20))),
              Code::DataLoss, "can't unpack to the 104857600 that it claims");
  check_fails(tfe::load_npz(folder.with("c", claiming(hollow, hollow_size, start.size() + large))),
              Code::DataLoss, "unpacks to fewer");
  check_fails(tfe::load_npz(folder.with("d", understated)), Code::DataLoss, "unpacks to more");
  check_fails(tfe::load_npz(folder.with("e", overlapping)), Code::DataLoss, "its zip header needs");
  check_fails(tfe::load_npz(folder.with("f", honest), {.max_bytes = 1000}), Code::ResourceExhausted,
              "the limit of 1000 bytes");
  CHECK(tfe::detail::block_pool.cached_bytes() < std::size_t{1} << 20);
  CHECK(tfe::unwrap(tfe::unwrap(tfe::load_npz(folder / "f")).get("a")).size() == large);
}

TEST_CASE("npz notices every truncation, and every corruption that matters") {
  const tfe::NamedTensors tensors = {{"a", counting({2, 3})}, {"b", tfe::tensor<bool>(true)}};
  const std::string bytes = npz_file(tensors, GENERATE(false, true));
  check_truncations(bytes, [](const Path& path) { return tfe::load_npz(path); });
  with_corruptions(bytes, [&](const Path& path) {
    const auto result = tfe::load_npz(path);
    REQUIRE((result ? exactly(*result) == exactly(tensors) : blames(result, path)));
  });
}
