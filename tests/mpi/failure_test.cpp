#include <string>
#include <string_view>
#include <tfe/async.hpp>
#include <tfe/devices.hpp>
#include <thread>
#include <utility>
#include <vector>

#include "ranks.hpp"

namespace test::on_ranks {
namespace {

using tfe::Code;

auto one() { return tfe::tensor<float>(1); }

}  // namespace

TEST_CASE_METHOD(Ranks, "O7 ranks that disagree all get an error that names the difference") {
  const bool odd = rank == last;
  const auto says = [&](std::string_view what, std::string_view first, std::string_view other) {
    return fmt::format("disagree on the {}: rank 0 has {} and rank {} has {}", what, first, last,
                       other);
  };
  SECTION("op") {
    check_invalid(odd ? mpi::all_gather(cluster, one()) : mpi::all_reduce(cluster, one()),
                  says("op", "MpiAllReduce", "MpiAllGather"));
  }
  SECTION("shape, with as many elements") {
    check_invalid(mpi::all_reduce(cluster, tfe::ones<float>({odd ? 3 : 2, odd ? 2 : 3})),
                  says("shape", "[2,3]", "[3,2]"));
  }
  SECTION("shape, of which only one is valid") {
    check_invalid(mpi::reduce_scatter(cluster, tfe::ones<float>({odd ? 1 : 0})),
                  says("shape", "[0]", "[1]"));
  }
  SECTION("dtype, of the same size") {
    const std::string text = says("dtype", "float32", "int32");
    if (odd) check_invalid(mpi::broadcast(cluster, tfe::tensor<int>(1)), text);
    if (!odd) check_invalid(mpi::broadcast(cluster, one()), text);
  }
  SECTION("root") {
    check_invalid(mpi::broadcast(cluster, one(), odd ? -1 : 0), says("root", "0", "-1"));
  }
  SECTION("reduction") {
    check_invalid(mpi::all_reduce(cluster, one(), odd ? mpi::Reduction::Max : mpi::Reduction::Sum),
                  says("reduction", "Sum", "Max"));
  }
  SECTION("one of a list") {
    const std::vector list = {*one(), *tfe::ones<float>({odd ? 5 : 4})};
    check_invalid(mpi::average_gradients(cluster, list), says("shape of tensor 1", "[4]", "[5]"));
  }
  CHECK_THAT(mpi::barrier(cluster), FailsWith(Code::InvalidArgument, "disagree"));
}

TEST_CASE_METHOD(Ranks, "a tensor that its receiver doesn't expect fails both ends") {
  if (rank == 0) CHECK_THAT(mpi::send(cluster, tfe::ones<float>({2}), 1), IsOk());
  const std::string text = "disagree on the shape: rank 0 has [2] and rank 1 has []";
  if (rank == 1) check_invalid(mpi::receive(cluster, one(), 0), text);
  check_invalid(mpi::barrier(cluster), text);
}

TEST_CASE_METHOD(Ranks, "bad arguments are errors") {
  SECTION("root") { check_invalid(mpi::broadcast(cluster, one(), size), "root must be a rank"); }
  SECTION("receiver") { check_invalid(mpi::send(cluster, one(), -1), "must be a rank from 0"); }
  SECTION("sender") { check_invalid(mpi::receive(cluster, one(), size), "must be a rank from 0"); }
  SECTION("rows") {
    check_invalid(mpi::all_to_all(cluster, tfe::ones<float>({size + 1})), "must be a multiple of");
  }
  SECTION("a scalar") { check_invalid(mpi::reduce_scatter(cluster, one()), "got shape []"); }
  SECTION("a mean of integers") {
    check_invalid(mpi::all_reduce(cluster, tfe::tensor<int>(1), mpi::Reduction::Mean),
                  "Mean isn't defined for int32");
  }
  SECTION("a null handle") {
    check_invalid(mpi::all_reduce(cluster, tfe::TensorHandle<float>()), "handle is null");
  }
  SECTION("buckets") {
    check_invalid(mpi::average_gradients(cluster, std::vector{*one()}, {.bucket_bytes = -1}),
                  "bucket_bytes must be 0 or more");
  }
  SECTION("a parallel tensor") {
    tfe::Context<tfe::Cpu> context({.cpu_devices = 2});
    const auto parallel = tfe::parallel_device(context, {context.device(0), context.device(1)});
    const auto x = tfe::replicate(tfe::ones<float>({}, context.device()), parallel);
    check_fails(mpi::all_reduce(cluster, x), Code::Unimplemented, "bring it over with copy_to");
  }
  SECTION("a timeout") { check_invalid(cluster.set_timeout(-1s), "must be 0 or more"); }
}

TEST_CASE_METHOD(Ranks, "one rank's failed operand fails the others, and isn't skipped") {
  const auto x = rank == 1 ? tfe::reshape(one(), {2}) : one();
  CHECK_THAT(mpi::all_reduce(cluster, x),
             FailsWith(Code::InvalidArgument, rank == 1 ? "[2]" : "rank 1 failed: Reshape: "));
  CHECK(tfe::code_of(mpi::all_reduce(cluster, one())) == Code::InvalidArgument);
}

TEST_CASE_METHOD(Ranks, "O8 an abort fails every later op, and a new cluster recovers") {
  CHECK(only(mpi::all_reduce(cluster, one())) == static_cast<float>(size));
  if (rank == 1) cluster.abort(tfe::Error(Code::DataLoss, "the disk is gone"));
  const auto lost = FailsWith(Code::DataLoss, "the disk is gone");
  CHECK_THAT(rank == 0 ? mpi::receive(cluster, one(), 1) : mpi::all_reduce(cluster, one()), lost);
  cluster.abort(tfe::Error(Code::Unknown, "too late to count"));
  CHECK_THAT(mpi::barrier(cluster), lost);
  CHECK_THAT(mpi::send(cluster, one(), next), lost);
  CHECK_THAT(cluster.status(), lost);
  CHECK_THAT(cluster.meet("the store still works", ample_time), IsOk());

  cluster = fresh();
  CHECK_THAT(cluster.status(), IsOk());
  CHECK(only(mpi::all_reduce(cluster, one())) == static_cast<float>(size));
}

TEST_CASE_METHOD(Ranks, "O7 an absent rank is DeadlineExceeded, for it too once it comes") {
  if (rank == 0) {
    CHECK_THAT(cluster.set_timeout(50ms), IsOk());
    check_fails(mpi::all_reduce(cluster, one()), Code::DeadlineExceeded, "within 0.05 s");
    CHECK_THAT(cluster.set_timeout(ample_time), IsOk());
  }
  CHECK_THAT(mpi::barrier(world()), IsOk());
  CHECK(tfe::code_of(mpi::all_reduce(cluster, one())) == Code::DeadlineExceeded);
  cluster = fresh();
  CHECK(only(mpi::all_reduce(cluster, one())) == static_cast<float>(size));
}

TEST_CASE_METHOD(Ranks, "a stop request ends a wait, and so the other ranks'") {
  const bool async = GENERATE(false, true);
  const bool collective = GENERATE(false, true);
  if (rank == 0) {
    tfe::CancellationManager manager;
    tfe::Executor executor({.async = async});
    const auto x = one();
    const tfe::ExecutorScope executing(executor);
    const tfe::StopScope stoppable(manager.token());
    CHECK_THAT(manager.cancel_after(200ms), IsOk());
    const auto y = collective ? mpi::all_reduce(cluster, x) : mpi::receive(cluster, x, 1);
    const auto read = tfe::item(y);
    CHECK(tfe::code_of(read) == Code::Cancelled);
    // On a slow machine the request may come while the op is queued, and so never reach it.
    if (async && !read) cluster.abort(read.error());
  } else {
    CHECK_THAT(mpi::receive(cluster, one(), 0), FailsWith(Code::Cancelled, "rank 0 failed"));
  }
  CHECK(tfe::code_of(mpi::barrier(cluster)) == Code::Cancelled);
}

TEST_CASE_METHOD(Ranks, "a rank that has ended its cluster is Unavailable") {
  const bool collective = GENERATE(false, true);
  if (rank != 0) {
    CHECK_THAT(mpi::send(cluster, tfe::ones<float>({1 << 20}), 0), IsOk());
    return;
  }
  std::this_thread::sleep_for(300ms);
  CHECK(only(tfe::sum(mpi::receive(cluster, tfe::zeros<float>({1 << 20}), last))) == 1 << 20);
  check_fails(collective ? mpi::all_reduce(cluster, one()) : mpi::receive(cluster, one(), last),
              Code::Unavailable, "has ended its cluster");
}

TEST_CASE_METHOD(Ranks, "a tensor that was never received reaches no later cluster") {
  CHECK_THAT(mpi::send(cluster, one(), next), IsOk());
  cluster = fresh();
  cluster = fresh();
  CHECK_THAT(mpi::send(cluster, one() * 2, next), IsOk());
  CHECK(only(mpi::receive(cluster, one(), previous)) == 2);
}

TEST_CASE_METHOD(Ranks, "a cluster that has ended or was moved from gives errors") {
  const auto x = one();
  tfe::GradientTape tape;
  tape.watch(x);
  const auto y = mpi::all_reduce(cluster, x);
  {
    const mpi::Cluster taken = std::move(cluster);
  }
  CHECK_THAT(tape.gradient(y, x), FailsWith(Code::FailedPrecondition, "the cluster has ended"));
  check_fails(mpi::barrier(cluster), Code::FailedPrecondition, "moved from");
  check_fails(cluster.set("key", ""), Code::FailedPrecondition, "moved from");
}

}  // namespace test::on_ranks
