#include <tfe/async.hpp>
#include <thread>

#include "ranks.hpp"

namespace test::on_ranks {

TEST_CASE_METHOD(Ranks, "a cluster adopts a communicator, and leaves it as it was") {
  MPI_Comm alike = MPI_COMM_NULL;
  REQUIRE(MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &alike) == MPI_SUCCESS);
  {
    // The application's receive would take any message of the cluster's that it could.
    int own = 0;
    MPI_Request receiving = MPI_REQUEST_NULL;
    MPI_Irecv(&own, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, alike, &receiving);
    const auto part = tfe::unwrap(mpi::Cluster::adopt(alike));
    Int32s members;
    for (int other = last; other >= 0; --other) {
      if (other % 2 == rank % 2) members.push_back(other);
    }
    CHECK(elements(mpi::all_gather(part, tfe::tensor<int>(rank))) == members);
    CHECK_THAT(part.meet("apart", ample_time), IsOk());
    MPI_Send(&size, 1, MPI_INT, part.rank(), 0, alike);
    MPI_Wait(&receiving, MPI_STATUS_IGNORE);
    CHECK(own == size);
  }
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_get_errhandler(alike, &handler);
  CHECK(handler == MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler_free(&handler);
  CHECK(MPI_Comm_free(&alike) == MPI_SUCCESS);
  check_invalid(mpi::Cluster::adopt(MPI_COMM_NULL), "MPI_COMM_NULL");
}

TEST_CASE_METHOD(Ranks, "two threads work on two clusters at once") {
  const mpi::Cluster second = fresh();
  const auto add_up = [&](const mpi::Cluster& on, int& total) {
    for (int i = 0; i < 20; ++i) total += only(mpi::all_reduce(on, tfe::tensor<int>(i)));
  };
  int here = 0;
  int there = 0;
  std::thread other([&] { add_up(second, there); });
  add_up(cluster, here);
  other.join();
  CHECK(here == 190 * size);
  CHECK(there == here);
}

TEST_CASE_METHOD(Ranks, "an error inside MPI comes back as an Error") {
  const auto group = tfe::unwrap(tfe::detail::mpi::group_of(cluster));
  const auto held = tfe::detail::mpi::Library::lock();
  CHECK_THAT(group->mailbox.send({.kind = tfe::detail::mpi::Message::Kind::Left, .rank = size}),
             FailsWith(tfe::Code::Unavailable, "MPI failed with error"));
}

// Each of the rest needs processes of its own.

TEST_CASE("MPI ends with the last cluster, and can't start again", "[.owned]") {
  check_fails(mpi::Cluster::adopt(MPI_COMM_WORLD), tfe::Code::FailedPrecondition, "MPI_Init");
  CHECK_THAT(mpi::barrier(tfe::unwrap(mpi::Cluster::start())), IsOk());
  check_fails(mpi::Cluster::start(), tfe::Code::FailedPrecondition, "MPI has ended");
}

TEST_CASE("an application's MPI keeps its thread level and its end", "[.adopted]") {
  REQUIRE(MPI_Init(nullptr, nullptr) == MPI_SUCCESS);
  {
    const auto cluster = tfe::unwrap(mpi::Cluster::start());
    CHECK_THAT(cluster.meet("without a thread", ample_time), IsOk());
    tfe::Executor executor;
    const tfe::ExecutorScope scope(executor);
    CHECK_THAT(tfe::item(mpi::all_reduce(cluster, tfe::tensor<int>(1))),
               FailsWith(tfe::Code::FailedPrecondition, "main thread alone"));
  }
  const auto cluster = tfe::unwrap(mpi::Cluster::adopt(MPI_COMM_WORLD));
  CHECK(only(mpi::all_reduce(cluster, tfe::tensor<int>(1))) == cluster.size());
  CHECK(MPI_Finalize() == MPI_SUCCESS);
  check_fails(mpi::barrier(cluster), tfe::Code::FailedPrecondition, "MPI_Finalize");
}

TEST_CASE("a rank that hangs keeps no other from exiting", "[.hung]") {
  const auto cluster = tfe::unwrap(mpi::Cluster::start());
  CHECK_THAT(mpi::barrier(cluster), IsOk());
  if (cluster.rank() == 1) std::this_thread::sleep_for(1h);
  CHECK_THAT(cluster.set_timeout(100ms), IsOk());
  check_fails(mpi::barrier(cluster), tfe::Code::DeadlineExceeded, "didn't answer");
}

}  // namespace test::on_ranks
