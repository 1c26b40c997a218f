#include <fstream>
#include <tfe/distributed/remote/link/security.hpp>

#include "remote/process.hpp"
#include "remote/support.hpp"
#include "support/temporary_folder.hpp"

namespace remote_test {

/// A self-signed certificate for loopback, which is its own authority.
struct Identity {
  Identity() {
    Process openssl({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                     "ec_paramgen_curve:prime256v1", "-nodes", "-days", "1", "-subj",
                     "/CN=tfe-test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key,
                     "-out", certificate});
    REQUIRE(openssl.wait() == 0);
  }

  TemporaryFolder folder;
  std::string certificate = folder.path() / "certificate.pem";
  std::string key = folder.path() / "key.pem";
};

tfe::Result<float> use(const Worker& worker, const tfe::remote::Security& security,
                       std::chrono::duration<double> timeout = 500ms) {
  tfe::Context<tfe::Cpu> context;
  const Cluster cluster = TFE_TRY(Cluster::connect(context, {{"worker", {worker.address()}}},
                                                   {.timeout = timeout, .security = security}));
  return tfe::item(tfe::tensor<float>(1, context.device(first_task)) + 1);
}

TEST_CASE("a worker is on loopback unless it is guarded or called insecure") {
  CHECK(start_worker().address().starts_with("127.0.0.1:"));
  const Identity own;
  for (const char* address : {"0.0.0.0:0", "[::]:0", "127.0.0.1.example:0"}) {
    check_fails(Worker::start({.address = address}), Code::PermissionDenied, "isn't loopback");
  }
  const auto open_to_all = [](const tfe::remote::Security& security) {
    return Worker::start({.address = "0.0.0.0:0", .security = security});
  };
  check_code(open_to_all({.token = "secret"}), Code::PermissionDenied);
  check_code(open_to_all({own.certificate, own.key}), Code::PermissionDenied);

  // The rule alone, so that no test listens or calls beyond loopback.
  const auto outside = unwrap(tfe::detail::rpc::Address::parse("worker.invalid:1"));
  const auto load = [](const tfe::remote::Security& security) {
    return unwrap(tfe::detail::rpc::Credentials::load(security));
  };
  CHECK(load({.insecure = true}).may_listen_on(outside));
  CHECK(load({own.certificate, own.key, own.certificate}).may_listen_on(outside));
  CHECK(load({own.certificate, own.key, "", "secret"}).may_listen_on(outside));
  check_code(load({.token = "secret"}).may_connect_to(outside), Code::PermissionDenied);
  CHECK(load({.authority_file = own.certificate}).may_connect_to(outside));
  CHECK(load({.insecure = true}).may_connect_to(outside));
}

TEST_CASE("TLS with a token") {
  const Identity own;
  const Identity stranger;
  const Worker worker = start_worker({.security = {own.certificate, own.key, "", "secret"}});
  CHECK(unwrap(use(worker, {.authority_file = own.certificate, .token = "secret"}, 60s)) == 2);
  for (const char* token : {"secre", "secrets", "secretsecret"}) {
    check_code(use(worker, {.authority_file = own.certificate, .token = token}, 60s),
               Code::Unauthenticated);
  }
  check_code(use(worker, {.authority_file = stranger.certificate, .token = "secret"}),
             Code::Unavailable);
  check_code(use(worker, {.token = "secret"}), Code::Unavailable);
}

TEST_CASE("TLS with client certificates") {
  const Identity own;
  const Identity known;
  const Identity stranger;
  const Worker worker = start_worker({.security = {own.certificate, own.key, known.certificate}});
  CHECK(unwrap(use(worker, {known.certificate, known.key, own.certificate}, 60s)) == 2);
  check_code(use(worker, {stranger.certificate, stranger.key, own.certificate}), Code::Unavailable);
  check_code(use(worker, {.authority_file = own.certificate}), Code::Unavailable);
}

TEST_CASE("bad credentials are named") {
  const Identity own;
  const Identity other;
  const std::string damaged = own.folder.path() / "damaged.pem";
  std::ofstream(damaged) << "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
  const auto start = [](const tfe::remote::Security& security) {
    return Worker::start({.security = security});
  };
  check_code(start({own.certificate}), Code::InvalidArgument, "only the certificate");
  check_code(start({own.key, own.certificate}), Code::InvalidArgument, "holds a CERTIFICATE");
  check_code(start({own.certificate, own.key + "?"}), Code::NotFound, "key.pem?");
  check_code(start({own.certificate, other.key}), Code::Unavailable,
             "the key isn't the certificate's");
  check_code(start({damaged, own.key}), Code::Unavailable, "certificate");
  check_code(start({.token = "two words"}), Code::InvalidArgument, "without spaces");
  check_code(
      use(start_worker({.security = {own.certificate, own.key}}), {.authority_file = damaged}),
      Code::Unavailable);
}

}  // namespace remote_test
