#pragma once

// The messages that ranks exchange beside their tensors.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <list>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tfe/distributed/mpi/library.hpp"

namespace tfe::detail::mpi {

struct Message {
  enum class Kind : std::uint8_t {
    // Questions to the store, which `number` identifies.
    Set,
    Get,
    Erase,
    Meet,
    Withdraw,
    Answer,
    /// `text` describes a tensor that is on its way.
    Tensor,
    // Its sender has ended `number` collectives, and joins no more.
    Failed,
    Left,
  };

  Kind kind;
  std::int64_t number = 0;
  std::string key{};
  std::string text{};
  Code code = Code::Ok;
  /// Where it goes or, once it is received, where it came from.
  int rank = 0;
};

/// Sends and receives without waiting. Messages between two ranks keep their order. Every member
/// needs the library's lock.
class Mailbox {
 public:
  explicit Mailbox(MPI_Comm communicator) : communicator_(communicator) {}

  Status send(const Message& message) {
    Requests& sending = outgoing_.emplace_back();
    const std::string& bytes = sending.keep(encoded(message));
    ++balance_;
    return checked(MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, message.rank,
                             0, communicator_, sending.next()));
  }

  /// Those that have arrived whole since the last call.
  Result<std::vector<Message>> collect() {
    while (!outgoing_.empty() && TFE_TRY(outgoing_.front().test())) outgoing_.pop_front();
    while (TFE_TRY(begin_receiving())) --balance_;

    std::vector<Message> arrived;
    std::set<int> delayed_ranks;
    for (auto each = incoming_.begin(); each != incoming_.end();) {
      if (delayed_ranks.contains(each->rank) || !TFE_TRY(each->receiving.test())) {
        delayed_ranks.insert(each++->rank);
        continue;
      }
      arrived.push_back(decoded(*each->bytes, each->rank));
      each = incoming_.erase(each);
    }
    return arrived;
  }

  /// Sent less received. Over all ranks it adds up to the messages on their way.
  [[nodiscard]] std::int64_t balance() const { return balance_; }

 private:
  struct Header {
    std::int64_t kind, code, number, key_size;
  };

  struct Incoming {
    Requests receiving;
    std::string* bytes = nullptr;
    int rank = 0;
  };

  static std::string encoded(const Message& message) {
    const Header header = {static_cast<std::int64_t>(message.kind),
                           static_cast<std::int64_t>(message.code), message.number,
                           std::ssize(message.key)};
    return std::string(reinterpret_cast<const char*>(&header), sizeof(header)) + message.key +
           message.text;
  }

  static Message decoded(const std::string& bytes, int rank) {
    Header header{};
    std::memcpy(&header, bytes.data(), sizeof(header));
    const auto key_size = static_cast<std::size_t>(header.key_size);
    return {.kind = static_cast<Message::Kind>(header.kind),
            .number = header.number,
            .key = bytes.substr(sizeof(header), key_size),
            .text = bytes.substr(sizeof(header) + key_size),
            .code = static_cast<Code>(header.code),
            .rank = rank};
  }

  /// Whether there was a message to begin on.
  Result<bool> begin_receiving() {
    int found = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status{};
    TFE_TRY(checked(MPI_Improbe(MPI_ANY_SOURCE, 0, communicator_, &found, &message, &status)));
    if (found == 0) return false;
    int size = 0;
    TFE_TRY(checked(MPI_Get_count(&status, MPI_BYTE, &size)));
    Incoming& incoming = incoming_.emplace_back();
    incoming.rank = status.MPI_SOURCE;
    incoming.bytes = &incoming.receiving.keep(std::string(static_cast<std::size_t>(size), '\0'));
    TFE_TRY(checked(
        MPI_Imrecv(incoming.bytes->data(), size, MPI_BYTE, &message, incoming.receiving.next())));
    return true;
  }

  MPI_Comm communicator_;
  std::list<Requests> outgoing_;
  std::list<Incoming> incoming_;
  std::int64_t balance_ = 0;
};

}  // namespace tfe::detail::mpi
