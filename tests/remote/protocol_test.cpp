// A client that writes its own records, and gets them wrong.

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <tfe/distributed/remote/link/grpc_client.hpp>
#include <tfe/distributed/remote/wire/attributes.hpp>
#include <tfe/distributed/remote/wire/records.hpp>

#include "remote/site.hpp"
#include "remote/support.hpp"

namespace remote_test {

namespace rpc = tfe::detail::rpc;
using rpc::Ask;
using rpc::Writer;
using tfe::DType;

class RawClient final : rpc::LinkListener {
 public:
  explicit RawClient(const Worker& worker, const std::string& version = rpc::protocol_version)
      : link_(std::make_shared<rpc::ClientLink>(unwrap(rpc::Address::parse(worker.address())),
                                                rpc::Credentials(), 600s, version)) {
    unwrap(link_->start(*this));
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return welcome_ || end_; });
  }
  RawClient(const RawClient&) = delete;
  RawClient& operator=(const RawClient&) = delete;
  ~RawClient() { link_->close({Code::Cancelled, "done"}); }

  [[nodiscard]] rpc::Welcome welcome() const { return welcome_.value_or(rpc::Welcome()); }
  [[nodiscard]] std::uint64_t last_number() const { return last_number_; }

  void send(std::string message) {
    link_->append(rpc::Outgoing{std::move(message)});
    link_->flush();
  }

  Writer record(Ask kind, const Writer& body, std::uint64_t made = 0) {
    const rpc::RequestRecord request{
        .kind = kind, .number = next_number_, .made = made, .answered = true, .body = body.bytes()};
    last_number_ = std::exchange(next_number_, request.next_number());
    return request.write();
  }

  /// A request that takes long is cancelled. An error that ends the session is returned too.
  tfe::Result<std::string> ask(Ask kind, const Writer& body, std::uint64_t made = 0,
                               std::string_view tail = "") {
    send(record(kind, body, made).raw(tail).bytes());
    std::unique_lock lock(mutex_);
    const auto is_over = [&] { return answers_.contains(last_number_) || end_; };
    if (kind == Ask::Op && !changed_.wait_for(lock, 200ms, is_over)) {
      link_->send_urgent(Writer(Ask::Cancel).number(last_number_));
    }
    changed_.wait(lock, is_over);
    if (end_) return tfe::Failure(*end_);
    return answers_.extract(last_number_).mapped();
  }

  /// Returns its id.
  std::uint64_t put(const tfe::AnyTensor& tensor) {
    unwrap(ask(Ask::Put,
               Writer()
                   .number(0)
                   .dtype(tensor.dtype())
                   .shape(tensor.shape())
                   .flag(false)
                   .text(tfe::detail::element_chars(tensor)),
               1));
    return last_number_;
  }

  tfe::Status await_end() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return end_.has_value(); });
    return tfe::Failure(end_.value_or(tfe::Error(Code::Unknown, "")));
  }

 private:
  tfe::Status on_message(rpc::Incoming message) override {
    if (message.starts_with(rpc::Reply::Data)) return {};
    const std::string bytes = message.first_bytes(message.size);
    const std::lock_guard lock(mutex_);
    for (rpc::Reader in(bytes); in.left() > 0;) {
      const auto kind = in.kind<rpc::Reply>();
      if (kind == rpc::Reply::Welcome) {
        welcome_ = rpc::Welcome::read(in);
        continue;
      }
      const std::uint64_t number = in.number();
      if (kind == rpc::Reply::Answer) answers_.emplace(number, std::string(in.text()));
      if (kind == rpc::Reply::Failed)
        answers_.emplace(number, tfe::Failure(rpc::Fault{in.number(), in.error()}.error));
    }
    changed_.notify_all();
    return {};
  }

  void on_end(const tfe::Error& reason) override {
    const std::lock_guard lock(mutex_);
    end_ = reason;
    changed_.notify_all();
  }

  std::shared_ptr<rpc::ClientLink> link_;
  std::uint64_t next_number_ = 1;
  std::uint64_t last_number_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<rpc::Welcome> welcome_;
  std::map<std::uint64_t, tfe::Result<std::string>> answers_;
  std::optional<tfe::Error> end_;
};

/// Up to its attributes.
Writer op_body(std::string_view name, DType dtype = DType::Float32,
               std::uint64_t derivative_order = 0) {
  return Writer().text(name).flag(true).number(derivative_order).dtype(dtype).number(0).integer(-1);
}

TEST_CASE("version 1 of the protocol is as its page gives it") {
  using namespace std::string_literals;
  const Worker worker = start_worker();
  RawClient client(worker, "1");
  CHECK(client.welcome().devices == 1);
  // Put int8 [2] = {3, 4} as value 1, and square it into value 2.
  client.send("\x05\x01\x01\x00\x00\x00\x00\x08\x00\x01\x02\x04\x00\x02\x03\x04"s);
  client.send("\x04\x02\x01\x00\x00\x00\x00\x0c\x03Mul\x01\x00\x01\x00\x01\x02\x01\x01"s);
  client.record(Ask::Stats, {}, 2);
  CHECK(unwrap(client.ask(Ask::Get, Writer().raw("\x02\x01\x02\x04"))) == "\x09\x10");
  std::string dtypes;
  for (int i = 0; i <= static_cast<int>(DType::Invalid); ++i)
    dtypes += fmt::format("{} ", static_cast<DType>(i));
  CHECK(dtypes ==
        "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 "
        "float64 complex64 complex128 resource string variant invalid ");
  check_code(RawClient(worker, "2").await_end(), Code::FailedPrecondition,
             "version 1 of the protocol");
}

TEST_CASE("a malformed request gets an error, and the session goes on") {
  const Worker worker = start_worker({.memory_limit = 64 << 20});
  RawClient client(worker);
  const std::uint64_t x = client.put(noise<float>({2}));
  const std::uint64_t integers = client.put(counting<int>({2}));
  const auto ids = [](std::uint64_t a, std::uint64_t b) {
    return Writer().number(2).number(a).number(b).bytes();
  };
  const auto refused = [&](Ask kind, const Writer& body, std::uint64_t made, std::string_view text,
                           Code code = Code::InvalidArgument) {
    check_code(client.ask(kind, body, made), code, text);
  };
  const auto put = [](DType dtype, const tfe::Shape& shape, bool chunked, std::string_view bytes) {
    return Writer().number(0).dtype(dtype).shape(shape).flag(chunked).text(bytes);
  };

  refused(Ask::Op, op_body("Mystery"), 1, "no op \"Mystery\"", Code::NotFound);
  refused(Ask::Op, op_body("Mul", DType::Resource), 1, "no kernel", Code::NotFound);
  refused(Ask::Op, op_body("Mul", DType::Float32, 200), 1, "that derivative", Code::NotFound);
  refused(Ask::Op, op_body("Mul").number(1).number(x), 1, "takes 2 inputs, got 1");
  refused(Ask::Op, op_body("Mul").raw(ids(x, integers)), 1, "input 1 can't be int32");
  refused(Ask::Op, op_body("Mul").raw(ids(x, 999)), 1, "no value 999");
  refused(Ask::Op, op_body("Mul").raw(ids(x, x)), 3, "makes 1 values");
  refused(Ask::Op, op_body("Mul").raw(ids(x, x)).number(0), 1, "bytes follow");
  refused(Ask::Op, op_body("MatMul").raw(ids(x, x)), 1, "transpose_a is missing");
  refused(Ask::Put, put(DType::Float32, {2}, false, "short"), 1, "takes 8 bytes, got 5");
  refused(Ask::Put, put(DType::Float32, {-1}, true, ""), 1, "-1");
  refused(Ask::Put, put(DType::Resource, {}, true, ""), 1, "can't hold");
  refused(Ask::Put, put(DType::Float32, {1 << 30}, true, ""), 1, "memory limit",
          Code::ResourceExhausted);
  refused(Ask::Get, Writer().number(x).dtype(DType::Float32).shape({200}), 0, "is read as");
  refused(Ask::Copy, Writer().number(5).number(x), 1, "got index 5");
  refused(Ask::Stats, {}, 1 << 20, "handles", Code::ResourceExhausted);

  // What another client left in memory must not be readable.
  REQUIRE(client.ask(Ask::Put, put(DType::Int8, {4}, true, ""), 1));
  const std::uint64_t partial = client.last_number();
  const Writer get = Writer().number(partial).dtype(DType::Int8).shape({4});
  REQUIRE(client.ask(Ask::Chunk, Writer().number(partial).number(0), 0, "ab"));
  refused(Ask::Get, get, 0, "lacks 2 bytes", Code::FailedPrecondition);
  check_code(client.ask(Ask::Chunk, Writer().number(partial).number(2), 0, "cde"),
             Code::InvalidArgument);
  check_code(client.ask(Ask::Chunk, Writer().number(partial).number(3), 0, "d"),
             Code::InvalidArgument);
  REQUIRE(client.ask(Ask::Chunk, Writer().number(partial).number(2), 0, "cd"));
  CHECK(unwrap(client.ask(Ask::Get, get)) == "abcd");
}

TEST_CASE("a broken stream ends that session alone, with the reason") {
  const Pair pair;
  RawClient client(pair.worker);
  const std::string stats = client.record(Ask::Stats, {}).bytes();
  const auto ends = [&](const std::string& message, Code code, std::string_view text) {
    client.send(message);
    check_code(client.await_end(), code, text);
  };
  SECTION("an unknown kind") { ends(std::string(1, 112), Code::InvalidArgument, "kind 112"); }
  SECTION("a cut record") { ends(stats.substr(0, 3), Code::InvalidArgument, "cut"); }
  SECTION("a request that comes twice") { ends(stats + stats, Code::InvalidArgument, "must rise"); }
  SECTION("a request behind a ping") {
    ends("\x01\x01" + stats, Code::InvalidArgument, "only pings");
  }
  SECTION("a huge message") {
    ends(std::string(5 << 20, '\x03'), Code::ResourceExhausted, "larger than max");
  }
  CHECK(only(pair.client.number(1) + 1) == 2);
  CHECK(eventually([&] { return pair.worker.stats().clients == 1; }));
}

TEST_CASE("a worker has no op that touches files") {
  const Worker worker = start_worker();
  const rpc::Welcome welcome = RawClient(worker).welcome();
  CHECK(welcome.ops.size() > 200);
  for (const auto& [name, builtin] : welcome.ops) {
    for (const char* word : {"File", "Save", "Restore", "Checkpoint", "Print"}) {
      CHECK(name.find(word) == std::string::npos);
    }
  }
}

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t count) { return static_cast<std::size_t>(engine_() % count); }

  template <class T>
  T among(std::initializer_list<T> values) {
    return values.begin()[below(values.size())];
  }

  std::int64_t integer() {
    if (below(12) > 0) return among<std::int64_t>({0, 1, 1, 1, 2, 2, 3, -1});
    return among<std::int64_t>({-2, -7, 9, INT32_MAX, INT64_MAX, INT64_MIN, std::int64_t{1} << 32});
  }

  DType dtype() { return static_cast<DType>(below(static_cast<std::size_t>(DType::Invalid) + 1)); }

  tfe::Shape shape() {
    tfe::Shape sizes;
    for (std::size_t rank = below(6); rank > 0; --rank)
      sizes.push_back(among<std::int64_t>({0, 1, 2, 2, 2, 2, 3}));
    return sizes;
  }

  tfe::AnyTensor tensor(DType type, const tfe::Shape& sizes) {
    const tfe::AnyTensor made = unwrap(tfe::detail::allocate_on_host(type, sizes, nullptr));
    tfe::detail::visit_dtype(type, [&]<class T>(std::type_identity<T>) {
      for (T& element : tfe::View<T>(made)) {
        if constexpr (std::is_integral_v<T>) {
          element = static_cast<T>(integer());
        } else {
          element = T(static_cast<float>(integer()));
        }
      }
    });
    return made;
  }

 private:
  std::mt19937_64 engine_;
};

/// Gives attributes any value that the wire can carry.
class AttrScrambler final : public tfe::detail::AttrExchange {
 public:
  explicit AttrScrambler(Dice& dice) : dice_(&dice) {}

 private:
  void begin_field(std::string_view) override { keeps_ = dice_->below(3) == 0; }
  void exchange(std::int64_t& value) override { value = keeps_ ? value : dice_->integer(); }
  void exchange(double& value) override {
    if (!keeps_) value = dice_->among<double>({0, 0.5, 1, -1, 1e300, not_a_number});
  }
  void exchange(std::string& value) override {
    if (!keeps_) value = dice_->among({"", "a", "NHWC", "NCHW", "SAME", "VALID", "ij,jk->ik"});
  }
  void exchange(DType& value) override { value = keeps_ ? value : dice_->dtype(); }
  void exchange(tfe::Ints& values) override {
    if (!keeps_) values.resize(dice_->among<std::size_t>({0, 1, 1, 2, 2, 3, 4, 4, 5, 8}));
    for (std::int64_t& value : values) exchange(value);
  }
  void exchange(tfe::Shape& value) override {
    value = dice_->below(20) == 0 ? tfe::Shape::unknown_rank() : dice_->shape();
    if (value.rank() > 0 && dice_->below(4) == 0) value[0] = dice_->integer();
  }
  void exchange(tfe::AnyTensor& value) override {
    const DType type = dice_->dtype();
    value =
        tfe::dtypes::all.contains(type) ? dice_->tensor(type, dice_->shape()) : tfe::AnyTensor();
  }
  std::size_t exchange_count(std::size_t count) override {
    return keeps_ ? count : dice_->below(3);
  }
  std::size_t exchange_label(std::size_t, std::initializer_list<std::string_view> labels) override {
    return dice_->below(labels.size());
  }
  void refuse(std::string_view) override {}

  Dice* dice_;
  bool keeps_ = false;
};

/// Whether the op ran.
bool try_scrambled(RawClient& client, const tfe::detail::OpEntry& entry, Dice& dice,
                   const std::vector<std::uint64_t>& resources) {
  DType dtype = dice.below(2) == 0 ? DType::Float32 : dice.dtype();
  while (!entry.dtypes.contains(dtype)) dtype = dice.dtype();
  const tfe::detail::OpInfo& op = *entry.op_for(nullptr, dtype);
  if (op.kernel == nullptr || op.transfers) return false;
  auto attrs = unwrap(tfe::detail::OwnedAttrs::defaults_of(*op.attrs));
  AttrScrambler scrambler(dice);
  attrs.exchange(scrambler);
  Writer body = op_body(op.name, dtype);
  if (!rpc::AttrWriter::write({&op, attrs.get(), {}, {}}, body)) return false;

  const std::uint64_t first = client.last_number() + 1;
  const tfe::Shape common = dice.shape();
  const bool has_list = !entry.kinds.empty() && entry.kinds.back().is_list;
  rpc::Ids inputs;
  for (std::size_t i = 0, count = entry.kinds.size() + (has_list ? dice.below(4) : 0); i < count;
       ++i) {
    const tfe::detail::KindRule& kind = entry.kinds[std::min(i, entry.kinds.size() - 1)];
    DType type = kind.is_data ? dtype : kind.fixed;
    if (type == DType::Invalid)
      type = dice.among({DType::Int32, DType::Int32, DType::Int64, dtype});
    inputs.push_back(
        type == DType::Resource
            ? resources[dice.below(resources.size())]
            : client.put(dice.tensor(type, dice.below(2) == 0 ? common : dice.shape())));
  }
  const tfe::Result<std::string> answer = client.ask(Ask::Op, body.ids(inputs), 1);
  Writer releases;
  for (std::uint64_t id = first; id <= client.last_number(); ++id)
    releases.raw(Writer(Ask::Release).number(id).bytes());
  client.send(releases.bytes());
  return answer || answer.error().message().find("has ids for 1") != std::string::npos;
}

TEST_CASE("no op's attributes or inputs can bring a worker down") {
  const int rounds = std::stoi(Site::setting("TFE_TEST_ROUNDS", "20"));
  const Worker worker = start_worker({.threads = 1, .memory_limit = 16 << 20});
  RawClient client(worker);
  std::vector<std::uint64_t> resources;
  for (int i = 0; i < 3; ++i) {
    REQUIRE(client.ask(Ask::NewVariable, Writer().number(0), 1));
    resources.push_back(client.last_number());
  }
  Dice dice(std::stoull(Site::setting("TFE_TEST_SEED", "1")));
  int ran = 0;
  const auto entries = tfe::detail::HelperOps::and_named(tfe::all_ops());
  for (const auto& [name, entry] : entries) {
    INFO(name);
    if (name.ends_with("Recv")) continue;  // It would only wait.
    for (int round = 0; round < rounds; ++round)
      ran += try_scrambled(client, *entry, dice, resources) ? 1 : 0;
    REQUIRE(client.ask(Ask::Stats, {}));
  }
  CHECK(ran > rounds * static_cast<int>(entries.size()) / 5);
}

TEST_CASE("no damage to a message can bring a worker down") {
  const Pair pair({.memory_limit = 16 << 20});
  Dice dice(2);
  for (int round = 0; round < 60; ++round) {
    RawClient client(pair.worker);
    const std::uint64_t x = client.put(noise<float>({2, 2}));
    std::string message = client
                              .record(Ask::Op,
                                      op_body("MatMul")
                                          .text("transpose_a")
                                          .integer(0)
                                          .text("transpose_b")
                                          .integer(1)
                                          .number(2)
                                          .number(x)
                                          .number(x),
                                      1)
                              .bytes();
    message +=
        client
            .record(Ask::Put,
                    Writer().number(0).dtype(DType::Bool).shape({2}).flag(false).text("ab"), 1)
            .bytes();
    message +=
        client.record(Ask::AbortStep, Writer().integer(3).error({Code::Aborted, "why"})).bytes();
    for (std::size_t i = dice.below(3); i < 3; ++i)
      message[dice.below(message.size())] = static_cast<char>(dice.below(256));
    client.send(message);
    client.send(std::string(1, 112));
    REQUIRE(client.await_end().error().code() == Code::InvalidArgument);
  }
  CHECK(only(pair.client.number(1) + 1) == 2);
  CHECK(eventually([&] { return pair.worker.stats().handles == 0; }));
}

}  // namespace remote_test
