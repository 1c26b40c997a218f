// A file system of one's own, and a block cache. Usage: remote_files [URL TENSOR], which also reads
// that one tensor from a safetensors file on a web server.

#include <array>
#include <cstring>
#include <string>
#include <tfe/http.hpp>
#include <tfe/tfe.hpp>

tfe::Status print_remote_tensor(const std::string& url, const std::string& name) {
  tfe::Mount http = TFE_TRY(tfe::mount_http());  // URLs work for as long as it lives
  auto file = TFE_TRY(tfe::load_safetensors(url, {.only = {name}}));
  fmt::print("{}\n", TFE_TRY(file.tensors.get(name)).shape());
  return {};
}

using namespace std::string_view_literals;

// An npy file of the bytes 1, 2 and 3, as a build might embed it.
constexpr std::string_view embedded_npy =
    "\x93NUMPY\1\0\x33\0{'descr':'|u1','fortran_order':False,'shape':(3,)}\n\1\2\3"sv;

struct EmbeddedFile : tfe::RandomAccessFile {
  [[nodiscard]] std::uint64_t size() const override { return embedded_npy.size(); }
  tfe::Status read_at(std::uint64_t offset, std::span<std::byte> into) override {
    std::memcpy(into.data(), embedded_npy.data() + offset, into.size());
    return {};
  }
};

struct Embedded : tfe::FileSystem {
  tfe::Result<std::unique_ptr<tfe::RandomAccessFile>> open(const std::string& url) override {
    if (url == "embedded://x.npy") return std::make_unique<EmbeddedFile>();
    return tfe::fail(tfe::Code::NotFound, "it is not in this program");
  }
};

tfe::Status print_embedded_array() {
  tfe::Mount embedded = TFE_TRY(tfe::mount({"embedded"}, std::make_shared<Embedded>()));
  fmt::print("{}\n", TFE_TRY(tfe::load_npy<std::uint8_t>("embedded://x.npy")));
  return {};
}

tfe::Result<std::size_t> fetch(const std::string& file, std::uint64_t offset,
                               std::span<std::byte> into) {
  fmt::print("fetching {} bytes of {} at {}\n", into.size(), file, offset);
  std::memset(into.data(), 0, into.size());
  return into.size();
}

tfe::Status read_through_a_cache() {
  tfe::BlockCache cache({.block_size = 4096, .max_bytes = 1 << 20}, fetch);
  std::array<std::byte, 100> bytes{};
  TFE_TRY(cache.read("zeros", 5000, bytes));  // fetches the block at 4096
  TFE_TRY(cache.read("zeros", 6000, bytes));  // fetches nothing
  return {};
}

int main(int argc, char** argv) {
  tfe::unwrap(print_embedded_array());
  tfe::unwrap(read_through_a_cache());
  if (argc == 3) tfe::unwrap(print_remote_tensor(argv[1], argv[2]));
  return 0;
}
