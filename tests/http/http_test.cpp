#include <chrono>
#include <fstream>
#include <future>
#include <numeric>
#include <string>
#include <tfe/http.hpp>
#include <vector>

#include "http/server.hpp"
#include "support/temporary_folder.hpp"
#include "support/tensors.hpp"

namespace http_test {
namespace {

using Catch::Matchers::ContainsSubstring;
using std::chrono::hours;
using std::chrono::milliseconds;
using test::check_fails;
using test::check_invalid;
using test::elements;
using test::Floats;
using tfe::Code;
using tfe::load_npy;
using tfe::unwrap;
using Log = std::vector<std::string>;

tfe::TensorHandle<float> ramp(std::int64_t size, float first = 0) {
  Floats values(static_cast<std::size_t>(size));
  std::iota(values.begin(), values.end(), first);
  return unwrap(tfe::tensor<float>(values, {size}));
}

/// A server with a file of four blocks, and options that reach it without a proxy.
struct Site {
  Site() { unwrap(tfe::save_npy(path("x.npy"), x)); }

  [[nodiscard]] std::filesystem::path path(const char* name) const { return folder.path() / name; }
  [[nodiscard]] tfe::Mount mount() const { return unwrap(tfe::mount_http(options)); }

  test::TemporaryFolder folder;
  test::Server server{folder.path()};
  tfe::TensorHandle<float> x = ramp(900);
  tfe::HttpOptions options = {
      .cache = {.block_size = 1024}, .attempts = 3, .retry_delay = milliseconds(0), .proxy = ""};
};

TEST_CASE_METHOD(Site, "Every loader takes a URL") {
  const auto http = mount();
  unwrap(tfe::save_npz(path("x.npz"), {{"x", x}}, {.compress = true}));
  unwrap(tfe::save_safetensors(path("x.safetensors"), {{"x", x}}));
  CHECK(elements(load_npy<float>(server.url("plain/x.npy"))) == elements(x));
  const auto arrays = unwrap(tfe::load_npz(server.url("plain/x.npz")));
  CHECK(elements(arrays.get<float>("x")) == elements(x));
  const auto file = unwrap(tfe::load_safetensors(server.url("plain/x.safetensors")));
  CHECK(elements(file.tensors.get<float>("x")) == elements(x));

  const std::ofstream empty(path("empty"));
  check_fails(load_npy(server.url("plain/empty")), Code::DataLoss, "it is empty");
}

TEST_CASE_METHOD(Site, "One tensor comes from a large safetensors file without the rest") {
  const auto http = mount();
  const auto large = ramp(1 << 18);
  unwrap(tfe::save_safetensors(path("model"), {{"a", large}, {"b", ramp(3, 7)}, {"c", large}}));
  const std::string url = server.url("plain/model");
  const auto file = unwrap(tfe::load_safetensors(url, {.only = {"b"}}));
  CHECK(file.tensors.size() == 1);
  CHECK(elements(file.tensors.get<float>("b")) == Floats{7, 8, 9});
  CHECK(server.requests() ==
        Log{"bytes=0-0 None", "bytes=0-1023 None", "bytes=1048576-1049599 None"});
  check_fails(tfe::load_safetensors(url, {.only = {"d"}}), Code::NotFound, "no tensor named \"d\"");
}

TEST_CASE_METHOD(Site, "A second load uses cached blocks, unless the file has changed") {
  const auto http = mount();
  CHECK(load_npy(server.url("plain/x.npy")));
  CHECK(server.requests().size() == 5);
  CHECK(load_npy(server.url("plain/x.npy")));
  CHECK(server.requests() == Log{"bytes=0-0 None"});
  unwrap(tfe::save_npy(path("x.npy"), ramp(900, 5)));
  CHECK(elements(load_npy<float>(server.url("plain/x.npy"))) == elements(ramp(900, 5)));
}

TEST_CASE_METHOD(Site, "A file that changes during a load is an error") {
  const auto http = mount();
  for (const char* file : {"changing/x.npy", "changing-dated/x.npy", "growing/x.npy"}) {
    check_fails(load_npy(server.url(file)), Code::Aborted, "it changed on the server");
  }
  CHECK(elements(load_npy<float>(server.url("changing/x.npy"))).back() != elements(x).back());
}

TEST_CASE_METHOD(Site, "Servers without ranges, sizes or signatures still give the file") {
  const std::vector<std::pair<std::string, std::size_t>> requests_by_manner = {
      {"dated", 5}, {"fickle", 5}, {"no-ranges", 1}, {"weak", 2}, {"sizeless", 2}};
  for (const auto& [manner, requests] : requests_by_manner) {
    INFO(manner);
    const auto http = mount();
    CHECK(elements(load_npy<float>(server.url(manner + "/x.npy"))) == elements(x));
    CHECK(server.requests().size() == requests);
  }
  options.max_download_bytes = 1000;
  const auto http = mount();
  check_fails(load_npy(server.url("no-ranges/x.npy")), Code::ResourceExhausted,
              "max_download_bytes");
}

TEST_CASE_METHOD(Site, "A response of other bytes than were asked for is refused") {
  const auto http = mount();
  check_fails(load_npy(server.url("shifted/x.npy")), Code::DataLoss, "\"bytes 1-1024/3728\"");
  check_fails(load_npy(server.url("overlong/x.npy")), Code::DataLoss, "more than the 1024 bytes");
}

TEST_CASE_METHOD(Site, "Failures that may pass are tried again, a bounded number of times") {
  const auto http = mount();
  CHECK(elements(load_npy<float>(server.url("flaky/x.npy"))) == elements(x));
  CHECK(server.requests().size() == 15);
  check_fails(load_npy(server.url("drop/x.npy")), Code::Unavailable, "attempt 3 of 3");
  CHECK(server.requests().size() == 4);
  check_fails(load_npy(server.url("status/503")), Code::Unavailable, "HTTP status 503");
  CHECK(server.requests().size() == 3);

  check_fails(load_npy(server.url("plain/missing")), Code::NotFound, "HTTP status 404");
  check_fails(load_npy(server.url("status/401")), Code::Unauthenticated, "HTTP status 401");
  check_fails(load_npy(server.url("status/403")), Code::PermissionDenied, "HTTP status 403");
  CHECK(server.requests().size() == 3);
}

TEST_CASE_METHOD(Site, "A stalled server times out") {
  options.timeout = milliseconds(100);
  options.attempts = 2;
  const auto http = mount();
  check_fails(load_npy(server.url("stall/x.npy")), Code::DeadlineExceeded,
              "nothing for 100 ms (attempt 2 of 2)");
}

TEST_CASE_METHOD(Site, "A stop request ends a stalled transfer, and the wait for a retry") {
  options.timeout = milliseconds::max();
  options.retry_delay = hours(1);
  const auto http = mount();
  const std::string manner = GENERATE("stall", "drop");
  std::stop_source stop;
  auto load = std::async(std::launch::async, [&] {
    const tfe::StopScope scope(stop.get_token());
    return tfe::code_of(load_npy(server.url(manner + "/x.npy")));
  });
  CHECK(server.next_line() == "cut");
  stop.request_stop();
  CHECK(load.get() == Code::Cancelled);
}

TEST_CASE_METHOD(Site, "Redirects lead only to http and https, and credentials stay behind") {
  options.bearer_token = "secret";
  const auto http = mount();
  test::Server mirror(folder.path());
  const std::string url = server.url("redirect/x?" + mirror.url("plain/x.npy"));
  CHECK(elements(load_npy<float>(url)) == elements(x));
  CHECK(server.requests().at(0) == "bytes=0-0 Bearer secret");
  CHECK(mirror.requests().at(0) == "bytes=0-0 None");

  check_fails(load_npy(server.url("redirect/loop")), Code::FailedPrecondition, "redirects");
  std::string local = "file://";
  for (const char letter : path("x.npy").string()) {
    local += letter == ' ' ? "%20" : std::string(1, letter);
  }
  check_fails(load_npy(server.url("redirect/x?" + local)), Code::FailedPrecondition,
              "may redirect only");
  check_fails(load_npy(server.url("redirect/x?" + mirror.url("x").replace(0, 4, "ftp"))),
              Code::FailedPrecondition, "may redirect only");
}

TEST_CASE_METHOD(Site, "Errors hold no credentials") {
  const auto http = mount();
  for (const char* host : {"me:secret@127.0.0.1", "me:secret secret@127.0.0.1"}) {
    const auto failed = load_npy(server.url("status/403?key=secret", host));
    REQUIRE_FALSE(failed);
    CHECK_THAT(failed.error().to_string(), ContainsSubstring("/status/403"));
    CHECK_THAT(failed.error().to_string(), !ContainsSubstring("secret"));
  }
  CHECK(server.requests().at(0) == "bytes=0-0 Basic bWU6c2VjcmV0");
}

TEST_CASE_METHOD(Site, "https needs a trusted certificate of that host, and stays https") {
  test::Server secure(folder.path(), "IP:127.0.0.1");
  {
    const auto http = mount();
    check_fails(load_npy(secure.url("plain/x.npy")), Code::Unauthenticated, "certificate");
  }
  options.ca_file = path("certificate.pem");
  const auto http = mount();
  CHECK(secure.requests().empty());
  CHECK(elements(load_npy<float>(secure.url("plain/x.npy"))) == elements(x));
  check_fails(load_npy(secure.url("redirect/x?" + server.url("plain/x.npy"))),
              Code::FailedPrecondition, "may redirect only");
  CHECK(server.requests().empty());

  // Its certificate replaces the trusted one.
  const test::Server misnamed(folder.path(), "DNS:other.invalid");
  check_fails(load_npy(misnamed.url("plain/x.npy")), Code::Unauthenticated, "certificate");
}

TEST_CASE("Bad HTTP options are refused, and so is a second mount") {
  check_invalid(tfe::mount_http({.attempts = 0}), "attempts must be from 1 to 16, got 0");
  check_invalid(tfe::mount_http({.timeout = milliseconds(0)}), "timeout must be over 0");
  check_invalid(tfe::mount_http({.bearer_token = "token\n"}), "bearer_token must be printable");
  const auto http = unwrap(tfe::mount_http());
  check_fails(tfe::mount_http(), Code::AlreadyExists, "mount_http");
}

}  // namespace
}  // namespace http_test
