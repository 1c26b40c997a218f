#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tfe::remote {

/// For each job, the "HOST:PORT" of each task. An empty address is a task that is absent, so that
/// one can leave and the others keep their numbers.
using ClusterSpec = std::map<std::string, std::vector<std::string>>;

/// How a worker and its clients know each other. Beyond loopback a worker needs TLS with a token or
/// with client certificates, and a client needs TLS. The files are PEM.
struct Security {
  /// This side's certificate chain. It turns TLS on for a worker.
  std::string certificate_file{};
  /// That certificate's private key, unencrypted.
  std::string key_file{};
  /// The authority that must have signed the other side's certificate. It turns TLS on for a
  /// client, and makes a worker demand client certificates.
  std::string authority_file{};
  /// A secret that a worker demands and a client shows: up to 1,024 visible ASCII characters.
  std::string token{};
  /// Allows any address without those. Whoever reaches the port can then use the worker.
  bool insecure = false;
};

/// The options of `Cluster::connect`.
struct ClusterOptions {
  /// How long a worker may take to come up, or stay silent, before it is `Unavailable`. A busy
  /// worker isn't silent.
  std::chrono::duration<double> timeout = std::chrono::seconds(10);
  /// The longest that one call waits for a live worker, as a dequeue may, before it is
  /// `DeadlineExceeded`.
  std::chrono::duration<double> wait_limit = std::chrono::minutes(30);
  Security security{};  ///< How to prove who this is, and to check the workers.
};

/// The options of `Worker::start`.
struct WorkerOptions {
  /// "HOST:PORT". Port 0 takes any that is free.
  std::string address = "127.0.0.1:0";
  /// As in `ContextOptions`.
  int threads = 0;
  int cpu_devices = 1;  ///< As in `ContextOptions`.
  /// The most bytes of tensors and kernels' work, for all clients together; by default half of the
  /// machine's memory. Handles, queued tensors and names may take as much again, at 256 bytes or
  /// more each.
  std::optional<std::size_t> memory_limit{};
  /// How long a client may stay silent before its ops are cancelled and its tensors freed.
  std::chrono::duration<double> client_timeout = std::chrono::seconds(60);
  Security security{};  ///< Any address but loopback needs some.
};

/// What a worker holds for all of its clients.
struct WorkerStats {
  std::size_t clients = 0;  ///< Those that are connected.
  std::size_t handles = 0;  ///< To its tensors and resources.
  /// With the variables and queues that have names, which outlive their clients.
  std::size_t bytes_in_use = 0;
  std::size_t memory_limit = 0;  ///< In bytes.
};

}  // namespace tfe::remote
