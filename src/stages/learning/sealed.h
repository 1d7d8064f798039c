#pragma once

// Stored models open with a format number and close with a checksum.

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

namespace podium::learning {

std::string Seal(int64_t format, std::string_view body);

/// The body. kCorrupt if the bytes are damaged, and kUnsupported if their format is past `known`.
Result<std::string_view> Unseal(std::string_view bytes, int64_t known);

std::unexpected<Error> DamagedModel();

/// Values without padding or pointers, as they are in memory.
template <typename T>
void AppendArray(std::string& out, std::span<const T> values) {
  static_assert(std::endian::native == std::endian::little && std::is_trivially_copyable_v<T>);
  AppendSized(out, {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

template <typename T>
std::vector<T> ReadArray(ByteReader& reader) {
  const std::string_view bytes = reader.Sized();
  if (bytes.size() % sizeof(T) != 0) reader.Spoil();
  std::vector<T> values(bytes.size() / sizeof(T));
  std::ranges::copy(bytes.substr(0, values.size() * sizeof(T)),
                    reinterpret_cast<char*>(values.data()));
  return values;
}

template <typename T>
void AppendFixed(std::string& out, const T& value) {
  AppendArray(out, std::span(&value, 1));
}

template <typename T>
T ReadFixed(ByteReader& reader) {
  const std::vector<T> values = ReadArray<T>(reader);
  if (values.size() == 1) return values[0];
  reader.Spoil();
  return {};
}

}  // namespace podium::learning
