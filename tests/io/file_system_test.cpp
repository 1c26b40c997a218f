#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <tfe/io.hpp>

#include "io/files.hpp"

namespace file_system_test {
namespace {

using test::check_fails;
using test::check_invalid;
using test::elements;
using test::Floats;
using tfe::Code;
using tfe::unwrap;

/// One file, under every URL.
struct OneFile final : tfe::FileSystem {
  struct File final : tfe::RandomAccessFile {
    explicit File(OneFile& owner) : system(owner) {}
    [[nodiscard]] std::uint64_t size() const override { return system.bytes.size(); }
    [[nodiscard]] std::string signature() const override { return system.signature; }
    tfe::Status read_at(std::uint64_t offset, std::span<std::byte> into) override {
      REQUIRE(offset + into.size() <= size());
      std::memcpy(into.data(), system.bytes.data() + offset, into.size());
      ++system.reads;
      if (system.on_read) system.on_read();
      return {};
    }
    OneFile& system;
  };

  tfe::Result<std::unique_ptr<tfe::RandomAccessFile>> open(const std::string& url) override {
    if (url.ends_with("null")) return nullptr;
    return std::make_unique<File>(*this);
  }

  void hold(const Floats& values, const std::string& version) {
    const test::Folder folder;
    unwrap(tfe::save_npy(folder / "x", tfe::tensor<float>(values, {std::ssize(values)})));
    bytes = test::contents(folder / "x");
    signature = version;
  }

  std::string bytes;
  std::string signature;
  int reads = 0;
  std::function<void()> on_read;
};

TEST_CASE("A user's file system is read through the cache while its signature holds") {
  const auto files = std::make_shared<OneFile>();
  const tfe::Mount mount = unwrap(tfe::mount({"one"}, files));
  files->hold({1, 2}, "first");
  CHECK(elements(tfe::load_npy<float>("one://x")) == Floats{1, 2});
  CHECK(elements(tfe::load_npy<float>("one://x")) == Floats{1, 2});
  CHECK(files->reads == 1);
  for (const char* version : {"second", "", ""}) {
    const Floats values = {3, static_cast<float>(files->reads)};
    files->hold(values, version);
    CHECK(elements(tfe::load_npy<float>("ONE://x")) == values);
  }
  check_fails(tfe::load_npy("one://null"), Code::Internal, "neither a file nor an error");
}

TEST_CASE("A mount owns its schemes until it ends, which a load may outlast") {
  auto files = std::make_shared<OneFile>();
  files->hold({1, 2}, "first");
  std::optional mount = unwrap(tfe::mount({"one"}, files, {.block_size = 16}));
  check_fails(tfe::mount({"two", "one"}, files), Code::AlreadyExists, "one://");
  check_fails(tfe::load_npy("two://x"), Code::Unimplemented, "tfe::mount()");
  check_invalid(tfe::mount({"s3://"}, files), "a scheme is");
  check_invalid(tfe::mount({"two"}, nullptr), "needs a file system");

  std::exchange(files, nullptr)->on_read = [&] { mount.reset(); };
  CHECK(elements(tfe::load_npy<float>("one://x")) == Floats{1, 2});
  check_fails(tfe::load_npy("one://x"), Code::Unimplemented, "no file system is mounted");
}

TEST_CASE("Without the opt-in, a URL's error says what to do and hides its credentials") {
  check_fails(tfe::load_npz("https:///x"), Code::Unimplemented, "include tfe/http.hpp");
  check_fails(tfe::save_npy("one://host/x", tfe::tensor<float>({1})), Code::Unimplemented,
              "URLs can only be read");
  check_fails(tfe::load_npy("one://me:secret@host/x?secret"), Code::Unimplemented,
              "\"one://...@host/x\"");
  for (const char* url : {"one://host/x#secret", "one://me:se/secret@host/x", " one://secret@host",
                          "one://me:secret?secret@host", "one://host?to=a@b&key=secret"}) {
    CHECK_THAT(tfe::load_npy(url).error().to_string(),
               !Catch::Matchers::ContainsSubstring("secret"));
  }
}

}  // namespace
}  // namespace file_system_test
