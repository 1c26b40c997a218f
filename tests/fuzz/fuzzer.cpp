// libFuzzer's entry to the reader that TFE_FUZZ_READER names. tools/fuzz.sh builds and runs it.

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <tfe/graph/formats/read.ipp>

#include "fuzz/readers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const test::fuzz::Reader reader = [] {
    const char* name = std::getenv("TFE_FUZZ_READER");
    const test::fuzz::Reader found = test::fuzz::reader_named(name != nullptr ? name : "");
    if (found != nullptr) return found;
    std::fputs("TFE_FUZZ_READER must name a reader: see tools/fuzz.sh --help\n", stderr);
    std::_Exit(2);
  }();
  reader({reinterpret_cast<const char*>(data), size});
  return 0;
}
