#pragma once

// NumPy's file of one array. This header needs neither zlib nor JSON.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <utility>

#include "tfe/io/elements.hpp"
#include "tfe/io/file_system.hpp"
#include "tfe/io/npy_header.hpp"
#include "tfe/io/npy_strings.hpp"

namespace tfe {
namespace detail {

/// The numbers or bools that fill `stream`, as a host tensor on no device yet.
inline Result<AnyTensor> read_npy_numbers(ByteStream& stream, const NpyHeader& header) {
  const std::uint64_t size = TFE_TRY(stored_size(header.dtype, header.shape));
  if (size < stream.remaining()) {
    return data_loss("it is damaged, or holds several arrays: {} bytes follow the array of {} {}",
                     stream.remaining() - size, header.dtype, header.shape);
  }
  AnyTensor stored = TFE_TRY(read_elements(stream, header.dtype, header.shape));
  if (header.big_endian) swap_byte_order(stored);
  if (!header.column_major || stored.rank() < 2 || stored.size() == 0) return stored;
  Ints strides;
  for (int axis = 0; axis < stored.rank(); ++axis) {
    strides.push_back(header.shape.num_elements(0, axis));
  }
  return gather_strided(header.dtype, header.shape, element_bytes(stored).data(), strides);
}

inline Result<AnyTensor> read_npy(ByteStream& stream) {
  const NpyHeader header = TFE_TRY(read_npy_header(stream));
  return header.dtype == DType::String ? read_npy_strings(stream, header)
                                       : read_npy_numbers(stream, header);
}

inline Result<AnyTensor> read_npy_file(const std::filesystem::path& path, DeviceState& device) {
  const std::unique_ptr<ByteSource> source = TFE_TRY(open_source(path));
  SourceStream stream(*source);
  return place_fresh(TFE_TRY(read_npy(stream)), device);
}

inline Status write_npy_file(const std::filesystem::path& path, const AnyTensor& value) {
  AtomicFile file = TFE_TRY(AtomicFile::create(path));
  if (value.dtype() == DType::String) {
    TFE_TRY(write_npy_strings(file, value));
  } else {
    TFE_TRY(file.append(bytes_of(npy_header_for(value.dtype(), value.shape()))));
    TFE_TRY(file.append(element_bytes(value)));
  }
  return file.commit();
}

}  // namespace detail

/// Writes a tensor, a variable's value or an `AnyTensor` as an npy file, atomically: a failure or a
/// crash leaves any old file as it was. NumPy has no bfloat16, so that is written as two raw bytes
/// ("<V2"), as the ml_dtypes package does. Strings are written as bytes ("|S"), of which NumPy
/// drops trailing zeros.
template <detail::AnyTensorLike X>
Status save_npy(const std::filesystem::path& path, const X& tensor,
                Location caller = Location::current()) {
  const detail::FileCall call{"save_npy", path, caller};
  const AnyTensor value =
      TFE_TRY(detail::value_to_save(detail::erased_of(tensor, call.function, caller), call,
                                    dtypes::all | DTypeSet{DType::String}));
  return call(detail::write_npy_file(path, value));
}

/// Reads an npy file of version 1 to 3, in either order and byte order; "V2" elements are bfloat16.
/// Bytes ("S") and text ("U", as UTF-8) become `DType::String`, less their trailing zeros. A
/// missing file is `NotFound`, a damaged one `DataLoss`, and one of objects or records
/// `Unimplemented`.
template <DeviceLike On = detail::DefaultDevice>
Result<AnyTensor> load_npy(const std::filesystem::path& path, const On& device = default_device(),
                           Location caller = Location::current()) {
  detail::DeviceState& state = *TFE_TRY(detail::state_of(device));
  return detail::FileCall{"load_npy", path, caller}(detail::read_npy_file(path, state));
}

/// The same for a file whose elements must be `T`; it converts nothing.
template <Element T, DeviceLike On = detail::DefaultDevice>
Result<TensorHandle<T, detail::FamilyOf<On>>> load_npy(const std::filesystem::path& path,
                                                       const On& device = default_device(),
                                                       Location caller = Location::current()) {
  AnyTensor tensor = TFE_TRY(load_npy(path, device, caller));
  return detail::FileCall{"load_npy", path, caller}(as<T, detail::FamilyOf<On>>(std::move(tensor)));
}

}  // namespace tfe
