#include <limits>
#include <tfe/all_ops.hpp>

#include "support/gradients.hpp"

namespace shape_ops_test {

using namespace test;
using tfe::Shape;

TEST_CASE("axes of size 1 come and go without a copy") {
  const auto x = counting({1, 3, 1});
  CHECK(tfe::unwrap(tfe::expand_dims(x, -1)).shape() == Shape{1, 3, 1, 1});
  CHECK(tfe::unwrap(tfe::squeeze(x)).shape() == Shape{3});
  CHECK(tfe::unwrap(tfe::squeeze(x, {-1})).shape() == Shape{1, 3});
  CHECK(tfe::unwrap(tfe::squeeze(x, tfe::Ints())).shape() == x.shape());
  CHECK(address(tfe::squeeze(tfe::expand_dims(x, 1))) == address(x));
  check_invalid(tfe::expand_dims(x, 4), "axis 4 is out of range for a new axis in shape [1,3,1]");
  check_invalid(tfe::squeeze(x, {1}), "axis 1 of shape [1,3,1] must have size 1");
}

TEST_CASE("split and unstack undo concat and stack") {
  const auto x = counting({2, 4});
  const auto halves = tfe::unwrap(tfe::split(x, 2, {.axis = -1}));
  CHECK_THAT(flat(halves.at(1)), AllEqual(Floats{2, 3, 6, 7}));
  CHECK(address(tfe::unwrap(tfe::split(x, 2)).at(0)) == address(x));

  const auto parts = tfe::unwrap(tfe::split_by_sizes(x, {1, 0, -1}, {.axis = 1}));
  CHECK(parts.at(1).shape() == Shape{2, 0});
  CHECK_THAT(flat(tfe::concat(parts, {.axis = 1})), AllEqual(flat(x)));

  const auto columns = tfe::unwrap(tfe::unstack(x, {.axis = 1}));
  CHECK_THAT(flat(tfe::stack(columns, {.axis = 1})), AllEqual(flat(x)));
  CHECK_THAT(flat(tfe::stack({columns.at(0), columns.at(3)})), AllEqual(Floats{0, 4, 3, 7}));
  CHECK_THAT(flat(tfe::stack<float>({columns[0], columns[0] + 1})), AllEqual(Floats{0, 4, 1, 5}));
  CHECK(tfe::unwrap(tfe::unstack(counting({0, 2}))).empty());
}

TEST_CASE("bad splits and stacks are refused") {
  const auto x = counting({2, 4});
  check_invalid(tfe::split(x, 3), "doesn't divide into 3 equal parts");
  check_invalid(tfe::split(x, 0), "the number of parts");
  check_invalid(tfe::split(counting({0}), std::int64_t{1} << 40), "the number of parts");
  check_invalid(tfe::split_by_sizes(x, {-1, -1}), "one may be -1");
  check_invalid(tfe::split_by_sizes(x, {3, -1}), "must add up");
  check_invalid(tfe::unstack(x, {.axis = 2}), "Unpack: axis 2 is out of range");
  check_invalid(tfe::stack({x, counting({4, 2})}), "shapes must be equal, got [2,4] and [4,2]");
  check_invalid(tfe::stack(Inputs{}), "at least one");
}

TEST_CASE("tile, flip and roll move elements as NumPy does") {
  constexpr auto most = std::numeric_limits<std::int64_t>::max();
  const auto x = counting({2, 2});
  CHECK_THAT(flat(tfe::tile(x, {1, 2})), AllEqual(Floats{0, 1, 0, 1, 2, 3, 2, 3}));
  CHECK(tfe::unwrap(tfe::tile(counting({0, 0}), {most, most})).size() == 0);
  CHECK_THAT(flat(tfe::flip(x, {-1})), AllEqual(Floats{1, 0, 3, 2}));
  CHECK_THAT(flat(tfe::roll(counting({4}), {most, -2}, {0, -1})), AllEqual(Floats{3, 0, 1, 2}));
  CHECK(tfe::unwrap(tfe::roll(counting({0}), {1}, {0})).size() == 0);
  check_invalid(tfe::tile(x, {2}), "each axis of shape [2,2] needs a multiple");
  check_invalid(tfe::tile(x, {most, 1}), "overflows");
  check_invalid(tfe::flip(x, {1, -1}), "twice");
  check_invalid(tfe::roll(x, {1, 1}, {0}), "Roll: shifts [1,1] and axes [0] must be equally long");
}

TEST_CASE("borders hold a constant or a mirror image") {
  const auto x = counting({3});
  CHECK_THAT(flat(tfe::pad(x, {1, 2}, 7)), AllEqual(Floats{7, 0, 1, 2, 7, 7}));
  CHECK_THAT(flat(tfe::mirror_pad(x, {1, 2})), AllEqual(Floats{1, 0, 1, 2, 1, 0}));
  CHECK_THAT(flat(tfe::mirror_pad(x, {0, 3}, {tfe::MirrorMode::Symmetric})),
             AllEqual(Floats{0, 1, 2, 2, 1, 0}));
  check_invalid(tfe::pad(x, {1, 1}, x), "the value must have 0 axes");
  check_invalid(tfe::mirror_pad(x, {3, 0}), "too short to mirror 3 entries");
  check_invalid(tfe::mirror_pad(x, {1}), "two paddings");
  check_invalid(tfe::call<tfe::ops::MirrorPadGrad>({{2, 2}}, x), "paddings [2,2] exceed shape [3]");
}

TEST_CASE("blocks move to the channels alike in both layouts") {
  const auto images = counting({2, 4, 6, 3});
  const auto deep = tfe::unwrap(tfe::space_to_depth(images, 2));
  CHECK(deep.shape() == Shape{2, 2, 3, 12});
  const auto first = [](const auto& x) { return tfe::transpose(x, {0, 3, 1, 2}); };
  const tfe::DepthBlockOptions nchw = {tfe::DataFormat::NCHW};
  CHECK_THAT(flat(tfe::space_to_depth(first(images), 2, nchw)), AllEqual(flat(first(deep))));
  CHECK_THAT(flat(tfe::depth_to_space(first(deep), 2, nchw)), AllEqual(flat(first(images))));
  check_invalid(tfe::space_to_depth(images, 3),
                "axis 1 of shape [2,4,6,3] must be a multiple of 3");
  check_invalid(tfe::depth_to_space(images, 0), "at least 2");
}

TEST_CASE("blocks move to the batch and back") {
  const auto x = counting({1, 3});
  const auto batch = tfe::space_to_batch(x, {2}, {1, 0});
  CHECK_THAT(flat(batch), AllEqual(Floats{0, 1, 0, 2}));
  CHECK_THAT(flat(tfe::batch_to_space(batch, {2}, {1, 0})), AllEqual(flat(x)));
  check_invalid(tfe::space_to_batch(x, {0}, {0, 0}), "must be positive");
  check_invalid(tfe::space_to_batch(x, {2}, {1}), "two margins");
  check_invalid(tfe::batch_to_space(batch, {2}, {3, 2}), "crops 3 and 2 exceed");
}

TEST_CASE("shapes can be read and computed with as tensors") {
  const auto x = counting({2, 1, 3});
  const auto sizes = tfe::unwrap(tfe::shape_tensor(x));
  const auto other = tfe::unwrap(tfe::tensor<std::int64_t>({4, 1}));
  CHECK_THAT(flat(sizes), AllEqual(Int64s{2, 1, 3}));
  CHECK(only(tfe::size_tensor<std::int32_t>(x)) == 6);
  CHECK(only(tfe::rank_tensor(x)) == 3);
  CHECK_THAT(flat(tfe::broadcast_args(sizes, other)), AllEqual(Int64s{2, 4, 3}));
  CHECK_THAT(flat(std::get<1>(tfe::unwrap(tfe::broadcast_gradient_args(sizes, other)))),
             AllEqual(Int64s{0, 2}));
  CHECK_THAT(flat(tfe::unwrap(tfe::concat_offset(std::vector{sizes, sizes}, -1)).at(1)),
             AllEqual(Int64s{0, 0, 3}));
  CHECK_THAT(flat(tfe::invert_permutation(sizes - 1)), AllEqual(Int64s{1, 0, 2}));
  check_invalid(tfe::invert_permutation(sizes), "got 3 at position 2");
  check_invalid(tfe::shape_tensor<std::int32_t>(tfe::zeros<float>({0, std::int64_t{1} << 31})),
                "can't hold 2147483648");
  check_invalid(tfe::size_tensor<float>(x), "must be int32 or int64");
}

TEST_CASE("bitcast keeps the bytes, and ensure_shape the elements") {
  const auto x = tfe::unwrap(tfe::tensor<float>({1, -2}));
  CHECK_THAT(flat(tfe::bitcast<std::int32_t>(x)), AllEqual(Int32s{0x3f800000, -0x40000000}));
  CHECK_THAT(flat(tfe::bitcast<float>(tfe::bitcast<std::uint8_t>(x))), AllEqual(flat(x)));
  CHECK(address(tfe::ensure_shape(x, {-1})) == address(x));
  check_invalid(tfe::bitcast<tfe::complex128>(x), "Bitcast: to read float32 as complex128");
  check_invalid(tfe::bitcast<bool>(x), "can't read bytes as bool");
  check_invalid(tfe::ensure_shape(x, {3}), "expected shape [3], got [2]");
}

TEST_CASE("the shape ops' rules take partial shapes") {
  namespace ops = tfe::ops;
  const Shape x = {-1, 1, 4};
  CHECK(tfe::unwrap(ops::Squeeze::shape({}, x)) == Shape::unknown_rank());
  CHECK(tfe::unwrap(ops::Squeeze::shape({{0}}, x)) == Shape{1, 4});
  CHECK(tfe::unwrap(ops::Tile::shape({{2, 3, 0}}, x)) == Shape{-1, 3, 0});
  CHECK(tfe::unwrap(ops::Split::shape({0, 2}, x)) == std::vector{x, x});
  CHECK(tfe::unwrap(ops::SplitV::shape({{2, -1}, 0, 2}, x)) == std::vector{Shape{2, 1, 4}, x});
  CHECK(tfe::unwrap(ops::Pack::shape({}, std::vector{Shape::unknown_rank(), x})) ==
        Shape{2, -1, 1, 4});
  CHECK(tfe::unwrap(ops::EnsureShape::shape({{5, -1, -1}}, x)) == Shape{5, 1, 4});
}

TEST_CASE("the shape ops have first and second derivatives") {
  const Inputs matrix = {noise({2, 3})};
  CHECK_THAT(check_gradients(
                 [](const Inputs& x) { return tfe::squeeze(tfe::expand_dims(x[0], 1)); }, matrix),
             IsOk());
  CHECK_THAT(check_gradients(
                 [](const Inputs& x) { return tfe::flip(tfe::tile(x[0], {2, 1}), {1}); }, matrix),
             IsOk());
  CHECK_THAT(
      check_gradients([](const Inputs& x) { return tfe::roll(x[0], {1, -1}, {0, 1}); }, matrix),
      IsOk());
  CHECK_THAT(
      check_gradients([](const Inputs& x) { return tfe::mirror_pad(x[0], {1, 0, 2, 1}); }, matrix),
      IsOk());
  CHECK_THAT(check_gradients([](const Inputs& x) { return tfe::space_to_batch(x[0], {2}, {0, 1}); },
                             matrix),
             IsOk());
  CHECK_THAT(check_gradients([](const Inputs& x) { return tfe::depth_to_space(x[0], 2); },
                             Inputs{noise({1, 1, 2, 4})}),
             IsOk());
  CHECK_THAT(check_gradients([](const Inputs& x) { return tfe::pad(x[0], {1, 0, 0, 2}, x[1]); },
                             Inputs{matrix[0], noise({}, 2)}),
             IsOk());
  CHECK_THAT(check_gradients(
                 [](const Inputs& x) {
                   const Inputs columns = tfe::unwrap(tfe::unstack(x[0], {.axis = 1}));
                   const Inputs thirds = tfe::unwrap(tfe::split(x[0], 3, {.axis = 1}));
                   return tfe::stack({columns[2], columns[0]}, {.axis = -1}) * thirds[1];
                 },
                 matrix),
             IsOk());
}

}  // namespace shape_ops_test
