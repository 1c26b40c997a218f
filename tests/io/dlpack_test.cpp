#include <array>
#include <cstring>

#include "io/files.hpp"

using namespace test;

namespace {

/// Another library's floats 0 to 7, offered in any layout.
template <class Managed = DLManagedTensorVersioned>
struct Offer {
  explicit Offer(Int64s shape, Int64s steps = {}, std::uint64_t byte_offset = 0)
      : sizes(std::move(shape)), strides(std::move(steps)) {
    managed.dl_tensor = {
        numbers.data(),    {kDLCPU, 0},  static_cast<int>(sizes.size()),
        {kDLFloat, 32, 1}, sizes.data(), strides.empty() ? nullptr : strides.data(),
        byte_offset};
    managed.manager_ctx = this;
    managed.deleter = [](Managed* self) { ++static_cast<Offer*>(self->manager_ctx)->deletions; };
    if constexpr (requires { managed.version; }) managed.version = {1, 99};
  }

  auto take(tfe::Location caller = tfe::Location::current()) {
    return tfe::from_dlpack<float>(&managed, tfe::default_device(), caller);
  }

  std::array<float, 8> numbers = {0, 1, 2, 3, 4, 5, 6, 7};
  Int64s sizes;
  Int64s strides;
  Managed managed{};
  int deletions = 0;
};

}  // namespace

TEST_CASE("an export shares its buffer until the deleter is called") {
  const Floats numbers = {0, 1, 2, 3, 4, 5};
  int releases = 0;
  DLManagedTensorVersioned* exported =
      tfe::unwrap(tfe::to_dlpack(tfe::wrap(numbers, {2, 1, 3}, [&] { ++releases; })));
  const DLTensor& seen = exported->dl_tensor;
  CHECK(exported->version.major == 1);
  CHECK(exported->flags == DLPACK_FLAG_BITMASK_READ_ONLY);
  CHECK(seen.data == numbers.data());
  CHECK(seen.byte_offset == 0);
  CHECK(seen.device.device_type == kDLCPU);
  CHECK(Int64s(seen.shape, seen.shape + seen.ndim) == Int64s{2, 1, 3});
  CHECK(Int64s(seen.strides, seen.strides + seen.ndim) == Int64s{3, 3, 1});
  CHECK(releases == 0);
  exported->deleter(exported);
  CHECK(releases == 1);
}

TEST_CASE("an exported buffer is not reused or updated") {
  auto x = tfe::tensor<float>({1, 2});
  const auto weights = tfe::unwrap(tfe::variable(tfe::tensor<float>({3, 4})));
  const auto of_tensor = tfe::from_dlpack<float>(tfe::unwrap(tfe::to_dlpack_legacy(x)));
  const auto of_variable = tfe::from_dlpack<float>(tfe::unwrap(tfe::to_dlpack(weights)));
  CHECK(address(of_tensor) == address(x));
  tfe::unwrap(weights.assign_add(std::move(x) + 1));
  CHECK(elements(of_tensor) == Floats{1, 2});
  CHECK(elements(of_variable) == Floats{3, 4});
}

TEST_CASE("every dtype has its DLPack code, and comes back") {
  const std::pair<std::string_view, int> codes[] = {{"int", 0},    {"uint", 1},    {"float", 2},
                                                    {"bfloat", 4}, {"complex", 5}, {"bool", 6}};
  for (const auto& [name, tensor] : samples()) {
    DLManagedTensor* exported = tfe::unwrap(tfe::to_dlpack_legacy(tensor));
    const DLDataType type = exported->dl_tensor.dtype;
    for (const auto& [kind, code] : codes) CHECK(name.starts_with(kind) == (type.code == code));
    CHECK(type.bits == 8 * tfe::size_of(tensor->dtype()));
    CHECK(exactly(tfe::from_dlpack(exported)) == exactly(tensor));
  }
}

TEST_CASE("only host tensors are exported") {
  using tfe::detail::DeviceState;
  const auto x = tfe::unwrap(tfe::tensor<float>(1));
  const tfe::DeviceRef<tfe::Cpu> remote(*new DeviceState(tfe::detail::device_state_of(x)->context(),
                                                         "CPU", 9, DeviceState::Kind::TakesCalls));
  check_invalid(tfe::to_dlpack(tfe::tensor<float>(1, remote)), "CPU:9 doesn't keep its tensors");
  check_invalid(tfe::to_dlpack(tfe::variable(x)->resource()), "no type for a resource");
  check_invalid(tfe::to_dlpack_legacy(tfe::AnyTensor()), "null");
  check_invalid(tfe::to_dlpack(tfe::zeros<float>({-1})), "negative");
}

TEMPLATE_TEST_CASE("an import is shared, never written, and released after its last use", "",
                   DLManagedTensor, DLManagedTensorVersioned) {
  Offer<TestType> offer({1, 3}, {77, 1}, 4);
  {
    auto x = offer.take();
    CHECK(address(x) == &offer.numbers[1]);
    CHECK(x->device_name().ends_with("CPU:0"));
    const auto view = tfe::reshape(std::move(x), {3});
    CHECK(elements(view) == Floats{1, 2, 3});
    CHECK(offer.deletions == 0);
  }
  CHECK(offer.deletions == 1);

  Offer<TestType> unowned({2, 2});
  unowned.managed.deleter = nullptr;
  CHECK(elements(unowned.take() + 1) == Floats{1, 2, 3, 4});
  CHECK(unowned.numbers[0] == 0);
}

TEST_CASE("other layouts are copied and released at once") {
  const auto copied = [](Offer<>&& offer) {
    const auto x = offer.take();
    CHECK(offer.deletions == 1);
    return elements(x);
  };
  CHECK(copied(Offer({4}, {-1}, 12)) == Floats{3, 2, 1, 0});
  CHECK(copied(Offer({2, 3}, {1, 2})) == Floats{0, 2, 4, 1, 3, 5});
  CHECK(copied(Offer({2, 2, 2}, {0, -4, 2}, 20)) == Floats{5, 7, 1, 3, 5, 7, 1, 3});
  CHECK(copied(Offer({0, 3}, {INT64_MAX, -5}, 1000)).empty());

  Offer misaligned({}, {}, 1);
  const float number = 2.5;
  std::memcpy(reinterpret_cast<char*>(misaligned.numbers.data()) + 1, &number, sizeof number);
  const auto realigned = copied(std::move(misaligned));
  CHECK(realigned == Floats{2.5});
}

TEST_CASE("a refused import stays the caller's") {
  Offer offer({2, 2}, {2, 1});
  DLTensor& tensor = offer.managed.dl_tensor;
  check_invalid(tfe::from_dlpack(static_cast<DLManagedTensor*>(nullptr)), "null");
  check_invalid(tfe::from_dlpack<double>(&offer.managed), "expected float64 elements");

  // Each fault is noticed before those above it.
  offer.sizes[0] = std::int64_t{1} << 50;
  offer.strides[0] = 0;
  check_fails(offer.take(), Code::ResourceExhausted, "can't allocate");
  offer.strides[1] = INT64_MIN;
  check_invalid(offer.take(), "a stride of -9223372036854775808");
  tensor.byte_offset = UINT64_MAX;
  check_invalid(offer.take(), "byte_offset");
  tensor.data = nullptr;
  check_invalid(offer.take(), "the data pointer is null");
  offer.sizes[0] = -2;
  check_invalid(offer.take(), "negative");
  tensor.shape = nullptr;
  check_invalid(offer.take(), "the shape pointer is null");
  tensor.ndim = -1;
  check_invalid(offer.take(), "ndim must be");
  tensor.dtype.bits = 8;
  check_invalid(offer.take(), "type code 2 with 8 bits");
  tensor.dtype.lanes = 4;
  check_invalid(offer.take(), "1 lane, got 4");
  tensor.device.device_type = kDLCUDA;
  check_invalid(offer.take(), "host memory");
  offer.managed.version.major = 2;
  check_invalid(offer.take(), "got version 2.99");
  CHECK(offer.deletions == 0);
}
