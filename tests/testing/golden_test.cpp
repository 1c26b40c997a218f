#include <cstdlib>
#include <filesystem>
#include <tfe/testing.hpp>

#include "support/catch.hpp"
#include "support/temporary_folder.hpp"

namespace golden_files {

using namespace tfe::testing;
using tfe::Code;

TEST_CASE("a golden file is written only in update mode, and then catches a change") {
  const test::TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "new" / "y.npy";
  const auto y = uniform<float>({2, 3});
  CHECK_THAT(check_golden(y, path, {.update = false}),
             FailsWith(Code::NotFound, "UPDATE_GOLDEN=1"));
  CHECK(!std::filesystem::exists(path));
  CHECK_THAT(y, MatchesGolden(path, {.update = true}));
  CHECK_THAT(y, MatchesGolden(path, {.update = false}));
  CHECK_THAT(check_golden(y + 1e-3, path, {.update = false}),
             FailsWith(Code::FailedPrecondition, "y.npy: 6 of 6 elements differ"));

  CHECK_THAT(y + 1e-3, MatchesGolden(path, {.tolerance = {.atol = 1}, .update = true}));
  CHECK_THAT(tfe::reshape(y, {5}), !MatchesGolden(path, {.update = true}));
  CHECK_THAT(tfe::log(y - 2),
             !MatchesGolden(path, {.tolerance = {.nan = NanPolicy::Fails}, .update = true}));
  CHECK_THAT(tfe::load_npy(path), AllEqual(y));

  setenv("TFE_UPDATE_GOLDEN", "1", 1);
  CHECK_THAT(-y, MatchesGolden(path));
  unsetenv("TFE_UPDATE_GOLDEN");
  CHECK_THAT(tfe::load_npy(path), AllEqual(-y));

  std::filesystem::resize_file(path, 130);
  CHECK_THAT(check_golden(y, path), FailsWith(Code::DataLoss, "y.npy"));
}

}  // namespace golden_files
