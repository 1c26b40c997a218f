#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>
#include <tfe/plugin.hpp>

#include "support/temporary_folder.hpp"
#include "support/tensors.hpp"

using namespace test;

namespace plugin_loading {

using tfe::Code;

/// A copy of the faulty plugin, which is a new library and so starts afresh.
class Twin {
 public:
  Twin(const std::string& fault, const std::string& type) {
    // The loader knows a library by its path, even after the file is gone.
    static int copies = 0;
    path = folder.path() / fmt::format("twin{}.so", ++copies);
    std::filesystem::copy_file(FAULTY_PLUGIN, path);
    fault.copy(text("fault"), fault.size());
    type.copy(text("type_name"), type.size());
  }

  [[nodiscard]] std::string calls() const { return text("calls"); }

  TemporaryFolder folder;
  std::string path;

 private:
  [[nodiscard]] char* text(const char* name) const {
    return tfe::unwrap(tfe::detail::SharedLibrary::open(path)).find<char>(name);
  }
};

std::ptrdiff_t count_of(const std::string& type, const tfe::Context<tfe::Cpu>& context) {
  return std::ranges::count(context.devices(), type, &tfe::DeviceInfo::type);
}

TEST_CASE("N1: entry points are called in order, and later contexts list the new type") {
  const Twin twin("", "ORDERLY");
  const tfe::Context<tfe::Cpu> earlier;
  {
    const tfe::PluginInfo plugin = tfe::unwrap(tfe::load_plugin(twin.path));
    CHECK(plugin.type == "ORDERLY");
    CHECK(plugin.devices == 1);
    CHECK(plugin.ops == std::vector<std::string>{"Neg"});
  }
  CHECK(twin.calls() == "version device kernels ");
  check_invalid(earlier.device<tfe::Plugin>("ORDERLY:0"), "no PLUGIN device matches");

  const tfe::Context<tfe::Cpu> later;
  CHECK(later.devices().back().name == "/job:localhost/replica:0/task:0/device:ORDERLY:0");
  CHECK(later.devices().back().type == "ORDERLY");
  CHECK(only(tfe::tensor<float>(3, later.device<tfe::Plugin>("ORDERLY:0"))) == 3);
}

TEST_CASE("N2: a missing file is NotFound, and a file that is no library is invalid") {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "plugin.so";
  check_fails(tfe::load_plugin(path), Code::NotFound, "plugin.so\": there is no such file");
  check_fails(tfe::load_plugin(""), Code::NotFound, "there is no such file");
  std::ofstream(path) << "text";
  check_invalid(tfe::load_plugin(path), "can't be loaded as a library");
}

TEST_CASE("N2: a missing entry point is an error that names it") {
  check_fails(tfe::load_plugin(PLUGIN_WITHOUT_VERSION), Code::NotFound,
              "doesn't export tfe_plugin_version");
  check_fails(tfe::load_plugin(PLUGIN_WITHOUT_DEVICE), Code::NotFound,
              "doesn't export tfe_plugin_device");
}

TEST_CASE("N2: a second load initialises nothing, by any path and from any thread") {
  const Twin twin("", "ONCE");
  const std::string link = twin.folder.path() / "link.so";
  std::filesystem::create_symlink(twin.path, link);
  auto rival = std::async(std::launch::async, [&] { return tfe::load_plugin(link); });
  CHECK(tfe::unwrap(tfe::load_plugin(twin.path)).type == "ONCE");
  CHECK(tfe::unwrap(rival.get()).type == "ONCE");
  CHECK(twin.calls() == "version device kernels ");
  CHECK(count_of("ONCE", tfe::Context<tfe::Cpu>()) == 1);
}

TEST_CASE("N3: a plugin of another version is refused before anything else in it is called") {
  const Twin twin("version", "FUTURE");
  check_fails(tfe::load_plugin(twin.path), Code::FailedPrecondition,
              fmt::format("built for version {} of", TFE_PLUGIN_VERSION + 1));
  CHECK(twin.calls() == "version ");
}

TEST_CASE("N3: a failed initialisation is the plugin's error, each time, and adds no device") {
  const Twin twin("device", "BROKEN");
  for (int attempt = 0; attempt < 2; ++attempt) {
    check_fails(tfe::load_plugin(twin.path), Code::Unavailable,
                "tfe_plugin_device failed: no card was found");
  }
  CHECK(twin.calls() == "version device ");
  check_fails(tfe::load_plugin(Twin("kernels", "BROKEN").path), Code::Internal,
              "tfe_plugin_kernels failed: the compiler is missing");
  CHECK(count_of("BROKEN", tfe::Context<tfe::Cpu>()) == 0);
}

TEST_CASE("what a plugin declares is checked") {
  check_invalid(tfe::load_plugin(Twin("", "my/card").path), "got \"my/card\"");
  check_invalid(tfe::load_plugin(Twin("count", "CARD").path), "from 0 to 1024, got -1");
  check_invalid(tfe::load_plugin(Twin("function", "CARD").path), "must set allocate");
  check_invalid(tfe::load_plugin(Twin("dtype", "CARD").path), "kernel 1 needs");
  check_fails(tfe::load_plugin(Twin("twice", "CARD").path), Code::AlreadyExists,
              "two Neg kernels for float32");
  check_fails(tfe::load_plugin(Twin("", "CPU").path), Code::AlreadyExists, "CPU is taken");
  check_fails(tfe::load_plugin(Twin("", "GPU").path), Code::AlreadyExists, "GPU is taken");
  CHECK(tfe::load_plugin(Twin("", "CARD").path));
  check_fails(tfe::load_plugin(Twin("", "CARD").path), Code::AlreadyExists, "CARD is taken");
}

}  // namespace plugin_loading
