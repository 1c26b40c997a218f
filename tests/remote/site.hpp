#pragma once

#include <cstdlib>
#include <string>
#include <tfe/remote.hpp>
#include <vector>

namespace remote_test {

/// Where the tests' other processes run: on loopback, unless tools/partition-test.sh has made a
/// network namespace for them.
struct Site {
  static std::string setting(const char* name, const char* otherwise = "") {
    const char* const value = std::getenv(name);
    return value != nullptr ? value : otherwise;
  }

  /// Empty on loopback.
  static std::string far_namespace() { return setting("TFE_TEST_NAMESPACE"); }
  static std::string near_host() { return setting("TFE_TEST_NEAR_HOST", "127.0.0.1"); }
  static std::string far_host() { return setting("TFE_TEST_FAR_HOST", "127.0.0.1"); }

  static std::vector<std::string> far_command(std::vector<std::string> words) {
    if (!far_namespace().empty())
      words.insert(words.begin(), {"ip", "netns", "exec", far_namespace()});
    return words;
  }

  /// A token and, beyond loopback, TLS.
  static tfe::remote::Security security(bool for_worker) {
    const std::string folder = setting("TFE_TEST_KEYS");
    const std::string token = "for-the-tests";
    if (folder.empty()) return {.token = token};
    if (!for_worker) return {.authority_file = folder + "/certificate.pem", .token = token};
    return {.certificate_file = folder + "/certificate.pem",
            .key_file = folder + "/key.pem",
            .token = token};
  }
};

}  // namespace remote_test
