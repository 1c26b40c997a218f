#pragma once

// Every call to libcurl.

#if !__has_include(<curl/curl.h>)
#error "tfe/http.hpp needs libcurl: on Debian, apt install libcurl4-openssl-dev"
#endif

#include <curl/curl.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/io/http_options.hpp"
#include "tfe/io/http_response.hpp"
#include "tfe/runtime/on_stop.hpp"

namespace tfe::detail {

inline Code code_of_curl(CURLcode code) {
  switch (code) {
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_GOT_NOTHING:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
    case CURLE_PARTIAL_FILE:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
    case CURLE_SSL_CONNECT_ERROR: return Code::Unavailable;
    case CURLE_OPERATION_TIMEDOUT: return Code::DeadlineExceeded;
    case CURLE_OUT_OF_MEMORY: return Code::ResourceExhausted;
    case CURLE_PEER_FAILED_VERIFICATION: return Code::Unauthenticated;
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_URL_MALFORMAT: return Code::InvalidArgument;
    default: return Code::FailedPrecondition;
  }
}

/// It gives only libcurl's fixed texts, since the detailed ones may quote a URL.
inline Status check_curl(CURLcode code) {
  if (code == CURLE_OK) return {};
  if (code == CURLE_UNSUPPORTED_PROTOCOL) {
    return fail(Code::FailedPrecondition,
                "the server must speak HTTP, and may redirect only to https, or from http to http");
  }
  return fail(code_of_curl(code), "the request failed: {}", curl_easy_strerror(code));
}

/// GET requests for one URL, over a connection that is kept open. One thread uses it at a time.
class HttpConnection {
 public:
  static Result<std::unique_ptr<HttpConnection>> create(const std::string& url,
                                                        const HttpOptions& options) {
    TFE_TRY(check_curl(start_curl()));
    auto connection = std::make_unique<HttpConnection>(options);
    if (!connection->easy_ || !connection->multi_) TFE_TRY(check_curl(CURLE_OUT_OF_MEMORY));
    TFE_TRY(connection->configure(url));
    return connection;
  }

  explicit HttpConnection(const HttpOptions& options) : options_(options) {}

  /// Asks for a range such as "0-99", or for everything if that is empty. It tries again after a
  /// failure that may pass, and ends at once on a stop request.
  Status get(const std::string& range, HttpReceiver& receiver) {
    TFE_TRY(set(CURLOPT_RANGE, range.empty() ? nullptr : range.c_str()));
    const OnStop wake(StopSignal::current(), [this] { curl_multi_wakeup(multi_.get()); });
    Milliseconds delay = options_.retry_delay;
    for (int attempt = 1;; ++attempt, delay *= 2) {
      Status status = transfer(receiver);
      const Code code = code_of(status);
      if (code != Code::Unavailable && code != Code::DeadlineExceeded) return status;
      if (attempt == options_.attempts) {
        return fail(code, "{} (attempt {} of {})", status.error().message(), attempt, attempt);
      }
      for (const Clock::time_point start = Clock::now(); Clock::now() - start < delay;) {
        TFE_TRY(wait(delay - (Clock::now() - start)));
      }
    }
  }

 private:
  using Clock = std::chrono::steady_clock;
  /// Floating, so that no setting overflows.
  using Milliseconds = std::chrono::duration<double, std::milli>;

  struct EasyCleanup {
    void operator()(CURL* easy) const { curl_easy_cleanup(easy); }
  };
  struct MultiCleanup {
    void operator()(CURLM* multi) const { curl_multi_cleanup(multi); }
  };

  struct Transfer {
    Transfer(HttpConnection& owner, HttpReceiver& to) : connection(owner), receiver(to) {}
    Transfer(const Transfer&) = delete;
    Transfer& operator=(const Transfer&) = delete;
    ~Transfer() { curl_multi_remove_handle(connection.multi_.get(), connection.easy_.get()); }

    Status begin() {
      if (std::exchange(begun, true)) return {};
      TFE_TRY(check_curl(
          curl_easy_getinfo(connection.easy_.get(), CURLINFO_RESPONSE_CODE, &head.status)));
      return receiver.begin(head);
    }

    Result<bool> take(std::string_view bytes) {
      TFE_TRY(begin());
      return receiver.take(bytes);
    }

    HttpConnection& connection;
    HttpReceiver& receiver;
    HttpHead head;
    bool begun = false;
    /// Whether the receiver wants more, or why it refused.
    Result<bool> goes_on = true;
    Clock::time_point last_heard = Clock::now();
  };

  static CURLcode start_curl() {
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    return started;
  }

  static std::size_t on_header(char* data, std::size_t /*one*/, std::size_t size, void* state) {
    Transfer& transfer = *static_cast<Transfer*>(state);
    transfer.last_heard = Clock::now();
    transfer.head.add_line({data, size});
    return size;
  }

  static std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* state) {
    Transfer& transfer = *static_cast<Transfer*>(state);
    transfer.last_heard = Clock::now();
    if (transfer.goes_on.value_or(false)) transfer.goes_on = transfer.take({data, size});
    return transfer.goes_on.value_or(false) ? size : 0;
  }

  template <class Value>
  Status set(CURLoption option, Value value) {
    return check_curl(curl_easy_setopt(easy_.get(), option, value));
  }

  Status configure(const std::string& url) {
    const char* protocols = url_scheme(url) == "https" ? "https" : "http,https";
    TFE_TRY(set(CURLOPT_URL, url.c_str()));
    TFE_TRY(set(CURLOPT_PROTOCOLS_STR, protocols));
    TFE_TRY(set(CURLOPT_REDIR_PROTOCOLS_STR, protocols));
    TFE_TRY(set(CURLOPT_FOLLOWLOCATION, 1L));
    TFE_TRY(set(CURLOPT_MAXREDIRS, 10L));
    TFE_TRY(set(CURLOPT_NOSIGNAL, 1L));
    TFE_TRY(set(CURLOPT_USERAGENT, "tfe"));
    TFE_TRY(set(CURLOPT_HEADERFUNCTION, &on_header));
    TFE_TRY(set(CURLOPT_WRITEFUNCTION, &on_body));
    if (options_.proxy) TFE_TRY(set(CURLOPT_PROXY, options_.proxy->c_str()));
    if (!options_.ca_file.empty()) {
      TFE_TRY(set(CURLOPT_CAINFO, options_.ca_file.c_str()));
      // Some TLS libraries have no folder of authorities to forget, and say so.
      curl_easy_setopt(easy_.get(), CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
    if (options_.bearer_token.empty()) return {};
    TFE_TRY(set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER));
    return set(CURLOPT_XOAUTH2_BEARER, options_.bearer_token.c_str());
  }

  static Status check_multi(CURLMcode code) {
    if (code == CURLM_OK) return {};
    return fail(Code::Internal, "libcurl failed: {}", curl_multi_strerror(code));
  }

  /// Returns when there is something to do, after `most` at the latest.
  Status wait(Milliseconds most) {
    if (StopSignal::current().requested()) return cancelled();
    const int milliseconds = 1 + static_cast<int>(std::clamp(most.count(), 0.0, 1000.0));
    return check_multi(curl_multi_poll(multi_.get(), nullptr, 0, milliseconds, nullptr));
  }

  Status transfer(HttpReceiver& receiver) {
    if (StopSignal::current().requested()) return cancelled();
    Transfer transfer(*this, receiver);
    TFE_TRY(set(CURLOPT_HEADERDATA, &transfer));
    TFE_TRY(set(CURLOPT_WRITEDATA, &transfer));
    TFE_TRY(check_multi(curl_multi_add_handle(multi_.get(), easy_.get())));
    const CURLMsg* outcome = nullptr;
    while (true) {
      int count = 0;
      TFE_TRY(check_multi(curl_multi_perform(multi_.get(), &count)));
      outcome = curl_multi_info_read(multi_.get(), &count);
      if (outcome != nullptr) break;
      const Milliseconds left =
          Milliseconds(options_.timeout) - (Clock::now() - transfer.last_heard);
      if (left.count() <= 0) {
        return fail(Code::DeadlineExceeded, "the server sent nothing for {} ms",
                    options_.timeout.count());
      }
      TFE_TRY(wait(left));
    }
    const bool read_to_the_end = TFE_TRY(transfer.goes_on);
    if (read_to_the_end) TFE_TRY(check_curl(outcome->data.result));
    TFE_TRY(transfer.begin());
    return receiver.finish();
  }

  HttpOptions options_;
  std::unique_ptr<CURLM, MultiCleanup> multi_{curl_multi_init()};
  std::unique_ptr<CURL, EasyCleanup> easy_{curl_easy_init()};
};

}  // namespace tfe::detail
