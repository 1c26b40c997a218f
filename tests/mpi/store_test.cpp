#include <string>
#include <tfe/async.hpp>
#include <thread>

#include "ranks.hpp"

namespace test::on_ranks {

TEST_CASE_METHOD(Ranks, "O6 a key is set once, and a get waits for it") {
  const std::string value = std::string("a\0b", 3) + std::string(1 << 20, 'c');
  if (rank == last) {
    std::this_thread::sleep_for(50ms);
    CHECK_THAT(cluster.set("key", value), IsOk());
  }
  CHECK((tfe::unwrap(cluster.get("key", ample_time)) == value));
  check_fails(cluster.set("key", "other"), tfe::Code::AlreadyExists, "\"key\" is set already");

  const auto won = tfe::tensor<int>(cluster.set("contested", "") ? 1 : 0);
  CHECK(only(mpi::all_reduce(cluster, won)) == 1);
}

TEST_CASE_METHOD(Ranks, "O6 a get ends at its timeout or a stop request, and fails nothing else") {
  check_fails(cluster.get("absent", 20ms), tfe::Code::DeadlineExceeded, "within 0.02 s");
  {
    tfe::CancellationManager manager;
    const tfe::StopScope scope(manager.token());
    CHECK_THAT(manager.cancel_after(20ms), IsOk());
    check_fails(cluster.get("absent", ample_time), tfe::Code::Cancelled, "Cluster::get");
  }
  check_invalid(cluster.get("", 1s), "must not be empty");
  check_invalid(cluster.get("key", -1s), "must be 0 or more");
  check_invalid(cluster.set("key", std::string(16 << 20, ' ')), "may have 16777216 bytes");
  CHECK_THAT(mpi::barrier(cluster), IsOk());
}

TEST_CASE_METHOD(Ranks, "O6 erasing a key takes its subtree, and nothing else") {
  const auto key = [&](const char* rest) { return fmt::format("{}/{}", rank, rest); };
  for (const char* rest : {"a", "a/b", "a/b/c", "a.", "ab"}) CHECK(cluster.set(key(rest), rest));
  CHECK_THAT(cluster.erase(key("a")), IsOk());
  CHECK_THAT(cluster.erase(key("never set")), IsOk());
  for (const char* rest : {"a", "a/b", "a/b/c"}) CHECK_THAT(cluster.set(key(rest), "anew"), IsOk());
  for (const char* rest : {"a.", "ab"}) CHECK(cluster.get(key(rest), ample_time) == rest);
}

TEST_CASE_METHOD(Ranks,
                 "O6 a named barrier times out, names who is absent, and can be used again") {
  if (rank == 0) {
    const auto others = size == 2 ? "" : fmt::format(" and {} more", size - 2);
    check_fails(cluster.meet("start", 20ms), tfe::Code::DeadlineExceeded,
                fmt::format("rank 1{} didn't reach the barrier \"start\"", others));
  }
  CHECK_THAT(mpi::barrier(cluster), IsOk());
  // Rank 0 has left it, so the others alone don't pass.
  if (rank != 0) CHECK(tfe::code_of(cluster.meet("start", 50ms)) == tfe::Code::DeadlineExceeded);
  CHECK_THAT(mpi::barrier(cluster), IsOk());
  for (int round = 0; round < 3; ++round) CHECK_THAT(cluster.meet("start", ample_time), IsOk());
}

TEST_CASE_METHOD(Ranks, "the store answers while rank 0 is busy elsewhere") {
  if (rank != 0) CHECK_THAT(cluster.set(std::to_string(rank), ""), IsOk());
  CHECK(MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS);
}

}  // namespace test::on_ranks
