#pragma once

// Addresses, and what each side must have before it uses one.

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

#include "tfe/core/result.hpp"
#include "tfe/distributed/remote/options.hpp"

namespace tfe::detail::rpc {

/// Whether `text` is a decimal number from 0 to `most`, without leading zeros.
inline bool read_decimal(std::string_view text, int most, int& value) {
  const char* const end = std::to_address(text.end());
  const auto [rest, fault] = std::from_chars(std::to_address(text.begin()), end, value);
  return fault == std::errc() && rest == end && value <= most && text[0] != '-' &&
         (text[0] != '0' || text.size() == 1);
}

struct Address {
  /// A name, an IPv4 address, or an IPv6 address in brackets.
  std::string host;
  int port = 0;

  static Result<Address> parse(std::string_view text) {
    const std::size_t colon = text.rfind(':');
    Address address{std::string(text.substr(0, colon))};
    if (colon != std::string_view::npos && is_host(address.host) &&
        read_decimal(text.substr(colon + 1), 65535, address.port)) {
      return address;
    }
    return invalid_argument("an address is HOST:PORT, such as 127.0.0.1:2222, got \"{}\"", text);
  }

  [[nodiscard]] std::string to_string() const { return fmt::format("{}:{}", host, port); }

  /// Only what needs no lookup counts, so that no name server has a say.
  [[nodiscard]] bool is_loopback() const {
    if (host == "localhost" || host == "[::1]") return true;
    if (!host.starts_with("127.") || std::ranges::count(host, '.') != 3) return false;
    for (std::size_t start = 0, end = 0; start <= host.size(); start = end + 1) {
      end = std::min(host.find('.', start), host.size());
      int part = 0;
      if (!read_decimal(std::string_view(host).substr(start, end - start), 255, part)) return false;
    }
    return true;
  }

 private:
  static bool is_host(std::string_view host) {
    // gRPC would take these for its schemes, and the port for a file's name.
    if (host == "unix" || host == "unix-abstract" || host == "external") return false;
    const bool bracketed = host.size() > 2 && host.front() == '[' && host.back() == ']';
    if (bracketed) host = host.substr(1, host.size() - 2);
    return !host.empty() && std::ranges::all_of(host, [&](char c) {
      return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
             c == '.' || c == '-' || c == '_' || (bracketed && c == ':');
    });
  }
};

/// `Security`, with its files read. What wasn't given is empty.
struct Credentials {
  std::string certificate;
  std::string key;
  std::string authority;
  std::string token;
  bool insecure = false;

  static Result<Credentials> load(const remote::Security& security) {
    if (security.certificate_file.empty() != security.key_file.empty()) {
      return invalid_argument("a certificate and its key go together, got only the {}",
                              security.key_file.empty() ? "certificate" : "key");
    }
    const auto is_visible = [](char c) { return c > ' ' && c <= '~'; };
    if (security.token.size() > 1024 || !std::ranges::all_of(security.token, is_visible)) {
      return invalid_argument("a token is up to 1024 visible ASCII characters, without spaces");
    }
    Credentials loaded;
    loaded.certificate = TFE_TRY(read_pem(security.certificate_file, "CERTIFICATE"));
    loaded.key = TFE_TRY(read_pem(security.key_file, "PRIVATE KEY"));
    loaded.authority = TFE_TRY(read_pem(security.authority_file, "CERTIFICATE"));
    loaded.token = security.token;
    loaded.insecure = security.insecure;
    return loaded;
  }

  [[nodiscard]] Status may_listen_on(const Address& address) const {
    if (!authority.empty() && certificate.empty()) {
      return invalid_argument("to check client certificates a worker needs one of its own");
    }
    const bool guarded = !certificate.empty() && !(authority.empty() && token.empty());
    if (guarded || insecure || address.is_loopback()) return {};
    return fail(Code::PermissionDenied,
                "{} isn't loopback, so a worker there needs a certificate, with a token or with an "
                "authority for its clients' certificates; or else to be called insecure",
                address.host);
  }

  [[nodiscard]] Status may_connect_to(const Address& address) const {
    if (!certificate.empty() && authority.empty()) {
      return invalid_argument("to show a certificate a client needs the workers' authority too");
    }
    if (address.port == 0) return invalid_argument("a worker's port can't be 0");
    if (!authority.empty() || insecure || address.is_loopback()) return {};
    return fail(Code::PermissionDenied,
                "{} isn't loopback, so a client needs the authority of the workers' certificates, "
                "or else to be called insecure",
                address.host);
  }

 private:
  static Result<std::string> read_pem(const std::string& path, std::string_view label) {
    constexpr std::size_t largest = std::size_t{4} << 20;
    std::string text;
    if (path.empty()) return text;
    std::FILE* const file = std::fopen(path.c_str(), "rb");
    if (file == nullptr) return fail(Code::NotFound, "{} can't be opened", path);
    std::array<char, 4096> block{};
    for (std::size_t got = 1; got > 0 && text.size() <= largest;) {
      got = std::fread(block.data(), 1, block.size(), file);
      text.append(block.data(), got);
    }
    std::fclose(file);
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    if (text.size() > largest || text.find(fmt::format("{}-----", label)) == std::string::npos) {
      return invalid_argument("{} must be a PEM file of up to 4 MiB that holds a {}", path, label);
    }
    // OpenSSL would ask for the passphrase on the terminal.
    if (label == "PRIVATE KEY" && (text.find("BEGIN ENCRYPTED") != std::string::npos ||
                                   text.find(",ENCRYPTED") != std::string::npos)) {
      return invalid_argument("the key in {} must not be encrypted", path);
    }
    return text;
  }
};

/// Takes as long wherever the two differ.
inline bool is_same_secret(std::string_view shown, std::string_view wanted) {
  std::size_t difference = shown.size() ^ wanted.size();
  for (std::size_t i = 0; i < shown.size() && !wanted.empty(); ++i) {
    difference |= static_cast<unsigned char>(shown[i] ^ wanted[i % wanted.size()]);
  }
  return difference == 0;
}

}  // namespace tfe::detail::rpc
