#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "io/files.hpp"

using namespace test;
using namespace std::string_literals;

namespace {

std::string npy_file(const std::string& header, const std::string& data, char version = 1) {
  const std::string length = tfe::detail::packed_numbers(static_cast<std::uint32_t>(header.size()));
  return "\x93NUMPY"s + version + '\0' + length.substr(0, version == 1 ? 2 : 4) + header + data;
}

std::string dictionary(std::string_view type, std::string_view shape, bool by_column = false) {
  return fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n", type,
                     by_column ? "True" : "False", shape);
}

}  // namespace

TEST_CASE("npy keeps every dtype bit for bit") {
  const Folder folder;
  for (const auto& [name, tensor] : samples()) {
    tfe::unwrap(tfe::save_npy(folder / "a.npy", tensor));
    CHECK(exactly(tfe::load_npy(folder / "a.npy")) == exactly(tensor));
    CHECK(contents(folder / "a.npy").find('\n') % 64 == 63);
  }
}

TEST_CASE("npy saves a variable, and loads onto a device") {
  const Folder folder;
  const tfe::Context<tfe::Cpu> context({.cpu_devices = 2});
  tfe::unwrap(tfe::save_npy(folder / "v.npy", tfe::variable(tfe::tensor<float>({1, 2}))));
  const auto loaded = tfe::unwrap(tfe::load_npy<float>(folder / "v.npy", context.device(1)));
  CHECK(elements(loaded) == Floats{1, 2});
  CHECK(loaded.device_name().ends_with("CPU:1"));
  check_invalid(tfe::load_npy<double>(folder / "v.npy"), "expected float64 elements, got float32");
}

TEST_CASE("npy reads either order and byte order, in every version") {
  const Folder folder;
  const auto load = [&](const std::string& header, const std::string& data, char version) {
    return elements(tfe::load_npy<std::int16_t>(folder.with("a", npy_file(header, data, version))));
  };
  const std::vector<std::int16_t> expected = {1, 2, 3, 4, 5, 6};
  const auto version = static_cast<char>(GENERATE(1, 2, 3));
  CHECK(load(dictionary("<i2", "(2, 3)", true), "\1\0\4\0\2\0\5\0\3\0\6\0"s, version) == expected);
  CHECK(load(dictionary(">i2", "(2, 3)"), "\0\1\0\2\0\3\0\4\0\5\0\6"s, version) == expected);
  CHECK(load(dictionary(">i2", "(2, 3)", true), "\0\1\0\4\0\2\0\5\0\3\0\6"s, version) == expected);
  CHECK(load(R"({"shape":(2L,3L,),"fortran_order":False,"descr":"i2"})",
             "\1\0\2\0\3\0\4\0\5\0\6\0"s, version) == expected);
}

TEST_CASE("npy swaps the parts of a complex number separately, and mends bools") {
  const Folder folder;
  const Path number =
      folder.with("c", npy_file(dictionary(">c8", "()"), "\x3f\x80\0\0\x40\0\0\0"s));
  CHECK(only(tfe::load_npy<tfe::complex64>(number)) == tfe::complex64(1, 2));
  const Path flags = folder.with("b", npy_file(dictionary("|b1", "(3,)"), "\0\2\xff"s));
  CHECK(exactly(tfe::load_npy(flags)) == "bool[3] 000101");
}

TEST_CASE("npy reads bytes and text as strings, and writes bytes") {
  using Strings = std::vector<std::string>;
  const Folder folder;
  const auto load = [&](const std::string& header, const std::string& data) {
    return tfe::load_npy(folder.with("a.npy", npy_file(header, data)));
  };
  const auto read = [&](const std::string& header, const std::string& data) {
    return tfe::unwrap(tfe::to_strings(load(header, data)));
  };
  CHECK(read(dictionary("|S3", "(3,)"), "a\0b\xff\0\0\0\0\0"s) == Strings{"a\0b"s, "\xff", ""});
  CHECK(read(dictionary("|S1", "(2, 3)", true), "adbecf") == Strings{"a", "b", "c", "d", "e", "f"});
  CHECK(read(dictionary("<U5", "()"), "a\0\0\0\xe9\0\0\0\xcd\x91\0\0\0\xf6\1\0\0\0\0\0"s) ==
        Strings{"aé重😀"});
  CHECK(read(dictionary(">U1", "(1,)"), "\0\0\x91\xcd"s) == Strings{"重"});
  CHECK(read(dictionary("<U0", "(0,)"), "").empty());
  CHECK(tfe::code_of(load(dictionary("<U1", "()"), "\0\xd8\0\0"s)) == Code::DataLoss);
  CHECK(tfe::code_of(load(dictionary("|S0", "(1000000000000,)"), "")) == Code::DataLoss);
  CHECK(tfe::code_of(load(dictionary("|S2x", "()"), "ab")) == Code::Unimplemented);
  CHECK_THAT(load(dictionary("|O", "()"), ""), FailsWith(Code::Unimplemented, "tolist()"));

  const Strings words = {"", "one", std::string(40'000, 'x'), "größe"};
  const auto tensor = tfe::string_tensor(words, {2, 2});
  REQUIRE_THAT(tfe::save_npy(folder / "b.npy", tensor), IsOk());
  CHECK(contents(folder / "b.npy").find("'|S40000'") != std::string::npos);
  CHECK(tfe::load_npy(folder / "b.npy")->shape() == tfe::Shape{2, 2});
  CHECK(tfe::unwrap(tfe::to_strings(tfe::load_npy(folder / "b.npy"))) == words);
  check_truncations(npy_file(dictionary("|S2", "(2,)"), "abcd"),
                    [](const Path& path) { return tfe::load_npy(path); });

  check_invalid(tfe::load_npy<float>(folder / "b.npy"), "string");
  check_invalid(tfe::save_npz(folder / "c", {{"a", tensor}}), "only save_npy");
  check_invalid(tfe::save_safetensors(folder / "c", {{"a", tensor}}), "only save_npy");
  check_invalid(tfe::to_dlpack_legacy(tensor), "no type for a string");
}

TEST_CASE("npy says what is wrong with a file") {
  const Folder folder;
  const auto file = [&](const std::string& header, const std::string& data = "") {
    return folder.with("a.npy", npy_file(header, data));
  };
  check_fails(tfe::load_npy(folder / "none.npy"), Code::NotFound, "none.npy\": can't open it");
  check_fails(tfe::load_npy(folder / "."), Code::FailedPrecondition, "it is a folder");
  check_invalid(tfe::load_npy("a\0b"s), "zero byte");
  check_fails(tfe::load_npy(folder.with("z", "PK\3\4....")), Code::DataLoss, "load_npz reads");
  check_fails(tfe::load_npy(folder.with("v", npy_file("", "", 4))), Code::DataLoss, "version 4.0");
  check_fails(tfe::load_npy(folder.with("h", "\x93NUMPY\2\0\xff\xff\xff\xff"s)), Code::DataLoss,
              "the header claims 4294967295 bytes");
  check_fails(tfe::load_npy(file(dictionary("|O", "()"))), Code::Unimplemented, "\"|O\"");
  check_fails(tfe::load_npy(file("{'descr': [('x', '<f4')]")), Code::Unimplemented, "structured");
  check_fails(tfe::load_npy(file("{'descr': '<f4'}")), Code::DataLoss, "must give descr");
  check_fails(tfe::load_npy(file("{'shape': (), 'shape': ()}")), Code::DataLoss, "repeated key");
  check_fails(tfe::load_npy(file(dictionary("<f4", "(-1,)"))), Code::DataLoss, "expected a size");
  check_fails(tfe::load_npy(file(dictionary("|u1", "(1,)"), "abc")), Code::DataLoss,
              "2 bytes follow the array");
  check_fails(tfe::load_npy(file(dictionary("<f4", "(1000000000000,)"))), Code::DataLoss,
              "needs 4000000000000 bytes, but 0 are left");
  check_fails(tfe::load_npy(file(dictionary("<f8", "(4294967296, 1073741824)"))), Code::DataLoss,
              "overflow 64 bits");
  check_fails(tfe::load_npy(file(dictionary("<f8", "(4294967296, 4294967296, 0)"))), Code::DataLoss,
              "overflows 64 bits");
}

TEST_CASE("npy survives truncation and corruption") {
  const std::string bytes = npy_file(dictionary(">f4", "(2, 3)", true), std::string(24, 'x'));
  check_truncations(bytes, [](const Path& path) { return tfe::load_npy(path); });
  with_corruptions(bytes, [](const Path& path) {
    const auto result = tfe::load_npy(path);
    REQUIRE((result ? tfe::detail::element_bytes(*result).size() == 24 : blames(result, path)));
  });
}

TEST_CASE("a saver that fails leaves the old file and nothing else") {
  const Folder folder;
  const Path path = folder.with("old", "old");
  const auto large = noise<float>({10'000});
  const auto failed = tfe::zeros<float>({-1});
  CHECK(tfe::save_npy(path, failed).error().to_string() == failed.error().to_string());
  check_invalid(tfe::save_npy(path, tfe::AnyTensor()), "null");
  check_invalid(tfe::save_npy(path, tfe::variable(large)->resource()), "resource");
  check_fails(tfe::save_npy(folder / "no/a.npy", large), Code::NotFound, "in its folder");

  // As if the disk were full.
  rlimit usual{};
  REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
  const rlimit tight{1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const tfe::Status outcomes[] = {tfe::save_npy(path, large), tfe::save_npz(path, {{"a", large}}),
                                  tfe::save_npz(path, {{"a", large}}, {.compress = true}),
                                  tfe::save_safetensors(path, {{"a", large}})};
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  for (const tfe::Status& outcome : outcomes)
    CHECK(tfe::code_of(outcome) == Code::ResourceExhausted);
  CHECK(contents(path) == "old");
  CHECK(folder.count() == 1);
}

TEST_CASE("a saver follows links, keeps permissions, and replaces only regular files") {
  namespace fs = std::filesystem;
  const Folder folder;
  const auto x = tfe::tensor<float>(1);
  fs::create_symlink("real", folder / "link");
  tfe::unwrap(tfe::save_npy(folder / "link", x));
  fs::permissions(folder / "real", fs::perms{0660});
  tfe::unwrap(tfe::save_npy(folder / "link", x + 1));
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(only(tfe::load_npy<float>(folder / "real")) == 2);
  CHECK(fs::status(folder / "real").permissions() == fs::perms{0660});

  REQUIRE(mkfifo((folder / "pipe").c_str(), 0600) == 0);
  check_fails(tfe::save_npy(folder / "pipe", x), Code::FailedPrecondition, "not a regular file");
  check_fails(tfe::load_npy(folder / "pipe"), Code::FailedPrecondition, "not a regular file");
}
