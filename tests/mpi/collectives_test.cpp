#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <thread>
#include <vector>

#include "ranks.hpp"

namespace test::on_ranks {
namespace {

using mpi::Reduction;

/// Whole numbers that every dtype holds and adds exactly, different on each rank.
template <class T>
tfe::TensorHandle<T> small_numbers(const tfe::Shape& shape, int rank) {
  const auto drawn = noise<float>(shape, static_cast<std::uint64_t>(rank) + 1, 0, 9);
  return tfe::unwrap(tfe::cast<T>(tfe::floor(drawn)));
}

/// Compares each op with the same computed from all ranks' inputs in one process.
template <class T>
void check_against_one_process(const Ranks& ranks, std::int64_t rows, std::int64_t width) {
  CAPTURE(tfe::dtype_of<T>, rows, width);
  const auto& [cluster, rank, size, last, next, previous] = ranks;
  const tfe::Shape shape = {rows * size, width};
  const auto inputs = ranks.each([&](int other) { return small_numbers<T>(shape, other); });
  const auto input_of = [&](int other) { return inputs[static_cast<std::size_t>(other)]; };
  const auto own_block = [&, first = rows * rank](const auto& whole) {
    return tfe::slice(whole, {first, 0}, {rows, width});
  };
  const auto x = input_of(rank);
  const auto total = tfe::sum(tfe::stack(inputs), {.axes = {0}});

  CHECK_THAT(mpi::all_reduce(cluster, x), AllEqual(total));
  CHECK_THAT(mpi::reduce_scatter(cluster, x), AllEqual(own_block(total)));
  CHECK_THAT(mpi::all_gather(cluster, x), AllEqual(tfe::concat(inputs)));
  CHECK_THAT(mpi::broadcast(cluster, x, last), AllEqual(input_of(last)));
  const auto blocks = ranks.each([&](int other) { return own_block(input_of(other)); });
  CHECK_THAT(mpi::all_to_all(cluster, x), AllEqual(tfe::concat(blocks)));
  CHECK_THAT(mpi::send(cluster, x, next), IsOk());
  CHECK_THAT(mpi::receive(cluster, x, previous), AllEqual(input_of(previous)));
}

template <class... T>
void check_dtypes(const Ranks& ranks) {
  (check_against_one_process<T>(ranks, 3, 701), ...);
}

}  // namespace

TEST_CASE_METHOD(Ranks, "O7 every numeric dtype gives what one process would") {
  REQUIRE(size > 1);
  check_dtypes<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t,
               std::uint32_t, std::uint64_t, tfe::float16, tfe::bfloat16, float, double,
               tfe::complex64, tfe::complex128>(*this);
}

TEST_CASE_METHOD(Ranks, "sizes from nothing to several pieces give what one process would") {
  const std::int64_t piece = tfe::detail::mpi::piece_size(size) / 8;
  check_against_one_process<double>(*this, 0, 5);
  for (const std::int64_t width :
       Int64s{0, 1, 63, 64, 65, piece - 1, piece, piece + 1, 9 * piece / 2}) {
    check_against_one_process<double>(*this, 1, width);
  }
}

TEST_CASE_METHOD(Ranks, "scalars and bools travel too") {
  const auto number = tfe::tensor<int>(rank);
  CHECK_THAT(mpi::all_gather(cluster, number), AllEqual(tfe::range(size)));
  CHECK_THAT(mpi::all_reduce(cluster, number, Reduction::Max), AllEqual(tfe::tensor<int>(last)));
  CHECK(only(mpi::broadcast(cluster, tfe::tensor<bool>(rank == 1), 1)));
}

TEST_CASE_METHOD(Ranks, "means, minima and maxima") {
  const auto inputs = each([&](int other) { return small_numbers<float>({size, 100}, other); });
  const auto x = small_numbers<float>({size, 100}, rank);
  const auto all = tfe::stack(inputs);
  const auto check = [&](Reduction reduction, const auto& expected) {
    CHECK_THAT(mpi::all_reduce(cluster, x, reduction), AllClose(expected));
    CHECK_THAT(mpi::reduce_scatter(cluster, x, reduction), AllClose(mpi::shard(cluster, expected)));
  };
  check(Reduction::Mean, tfe::mean(all, {.axes = {0}}));
  check(Reduction::Min, tfe::min(all, {.axes = {0}}));
  check(Reduction::Max, tfe::max(all, {.axes = {0}}));

  const auto turning = tfe::tensor<tfe::complex64>(tfe::complex64(1, static_cast<float>(rank)));
  CHECK(only(mpi::all_reduce(cluster, turning, Reduction::Mean)) ==
        tfe::complex64(1, static_cast<float>(last) / 2));
}

TEST_CASE_METHOD(Ranks, "NaNs win, integers wrap, and 16-bit floats are added as floats") {
  const auto with_nans =
      tfe::tensor<float>({rank == 0 ? not_a_number : 1, rank == last ? not_a_number : 1});
  for (const Reduction reduction : {Reduction::Min, Reduction::Max}) {
    const Floats picked = elements(mpi::all_reduce(cluster, with_nans, reduction));
    CHECK((std::isnan(picked[0]) && std::isnan(picked[1])));
  }
  CHECK_THAT(mpi::all_reduce(cluster, tfe::full<std::int8_t>({200}, 100)),
             AllEqual(tfe::full<std::int8_t>({200}, static_cast<std::int8_t>(100 * size))));
  constexpr std::uint64_t top = std::numeric_limits<std::uint64_t>::max();
  const auto large = tfe::tensor<std::uint64_t>(rank == 1 ? top : 1);
  CHECK(only(mpi::all_reduce(cluster, large, Reduction::Max)) == top);
  const auto nearly_infinite = tfe::full<tfe::float16>({}, 60000);
  CHECK(static_cast<float>(only(mpi::all_reduce(cluster, nearly_infinite, Reduction::Mean))) ==
        60000);
}

TEST_CASE_METHOD(Ranks, "sends wait for no receiver, keep their order, and copy lent memory") {
  Floats lent(5'000'000);
  const auto x = tfe::wrap(std::span(lent), {lent.size()});
  for (const float value : {1.0f, 2.0f}) {
    std::ranges::fill(lent, value);
    CHECK_THAT(mpi::send(cluster, x, next), AllEqual(tfe::tensor<float>(0)));
  }
  std::ranges::fill(lent, 3.0f);
  CHECK_THAT(mpi::barrier(cluster), IsOk());
  for (const float value : {1.0f, 2.0f}) {
    CHECK(only(tfe::max(tfe::abs(mpi::receive(cluster, x, previous) - value))) == 0);
  }
  CHECK_THAT(mpi::send(cluster, tfe::tensor<int>(7), rank), IsOk());
  CHECK(only(mpi::receive(cluster, tfe::tensor<int>(0), rank)) == 7);
}

TEST_CASE_METHOD(Ranks, "no rank passes a barrier before the last has reached it") {
  if (rank == last) {
    std::this_thread::sleep_for(100ms);
    CHECK_THAT(cluster.set("late", "but here"), IsOk());
  }
  CHECK_THAT(mpi::barrier(cluster), IsOk());
  CHECK(tfe::code_of(cluster.set("late", "")) == tfe::Code::AlreadyExists);
}

// Hidden, since each rank needs over 4 GB.
TEST_CASE_METHOD(Ranks, "more than 2^31 elements", "[.huge]") {
  const std::int64_t count = ((std::int64_t{1} << 31) / size + 1) * size;
  const auto marked = [&](int mark) {
    return tfe::edit(tfe::zeros<std::uint8_t>({count}), [&](tfe::View<std::uint8_t> view) {
      view[count - 1] = static_cast<std::uint8_t>(mark);
    });
  };
  const auto check_ends_in = [](const auto& result, int mark) {
    const auto all = tfe::unwrap(tfe::values(result));
    CHECK(all[all.size() - 1] == mark);
    CHECK(only(tfe::max(result)) == mark);
  };
  const auto x = marked(rank + 1);
  const int total = size * (size + 1) / 2;
  check_ends_in(mpi::all_reduce(cluster, x), total);
  check_ends_in(mpi::reduce_scatter(cluster, x), rank == last ? total : 0);
  check_ends_in(mpi::broadcast(cluster, x, last), size);
  check_ends_in(mpi::all_to_all(cluster, x), rank == last ? size : 0);
  check_ends_in(mpi::all_gather(cluster, mpi::shard(cluster, x)), size);
  CHECK_THAT(mpi::send(cluster, x, next), IsOk());
  check_ends_in(mpi::receive(cluster, x, previous), previous + 1);
}

}  // namespace test::on_ranks
