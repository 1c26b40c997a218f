#pragma once

// DLPack's structs and type codes, whichever version of its header is installed.

#if !__has_include(<dlpack/dlpack.h>)
#error "tfe/io.hpp needs DLPack: on Debian, apt install libdlpack-dev"
#endif

#include <dlpack/dlpack.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include "tfe/core/dtype.hpp"
#include "tfe/core/result.hpp"

// Headers before 1.0 lack the versioned struct. Its layout is fixed, so programs can use it anyway.
#if !defined(DLPACK_FLAG_BITMASK_READ_ONLY)
#define DLPACK_FLAG_BITMASK_READ_ONLY 1UL

struct DLPackVersion {
  std::uint32_t major;
  std::uint32_t minor;
};

struct DLManagedTensorVersioned {
  DLPackVersion version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned*);
  std::uint64_t flags;
  DLTensor dl_tensor;
};
#endif

namespace tfe::detail {

template <class Managed>
concept ManagedDlpack =
    std::same_as<Managed, DLManagedTensor> || std::same_as<Managed, DLManagedTensorVersioned>;

/// tfe uses nothing newer, whatever the header offers.
inline constexpr DLPackVersion dlpack_version = {1, 0};

/// `kDLBool`, which headers before 0.8 lack.
inline constexpr std::uint8_t dlpack_bool = 6;

/// In the order of `DType`.
inline constexpr std::array<std::uint8_t, ElementTypes::size> dlpack_type_codes = {
    dlpack_bool, kDLInt,   kDLInt,    kDLInt,   kDLInt,   kDLUInt,    kDLUInt,   kDLUInt,
    kDLUInt,     kDLFloat, kDLBfloat, kDLFloat, kDLFloat, kDLComplex, kDLComplex};

inline DLDataType dlpack_type_of(DType dtype) {
  return {dlpack_type_codes[static_cast<std::size_t>(dtype)],
          static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

inline Result<DType> dtype_of_dlpack(DLDataType type) {
  if (type.lanes != 1) return invalid_argument("elements must have 1 lane, got {}", type.lanes);
  for (std::size_t index = 0; index < dlpack_type_codes.size(); ++index) {
    const auto dtype = static_cast<DType>(index);
    if (dlpack_type_codes[index] == type.code && 8 * size_of(dtype) == type.bits) return dtype;
  }
  return invalid_argument("tfe has no dtype for DLPack's type code {} with {} bits", type.code,
                          type.bits);
}

}  // namespace tfe::detail
