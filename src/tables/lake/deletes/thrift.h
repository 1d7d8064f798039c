#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace podium::lake {

/// In groups of seven bits, lowest first.
inline void AppendUnsigned(std::string& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

/// A struct in Thrift's compact protocol, in which Parquet describes a file. Fields are added in
/// the order of their ids, no more than 15 apart.
class ThriftStruct {
 public:
  enum Type : uint8_t { kI32 = 5, kI64 = 6, kBinary = 8, kList = 9, kStruct = 12 };

  static std::string Number(int64_t number) {
    std::string bytes;
    AppendVarint(bytes, number);
    return bytes;
  }

  static std::string Binary(std::string_view text) {
    std::string bytes;
    AppendUnsigned(bytes, text.size());
    return bytes.append(text);
  }

  ThriftStruct& I32(int id, int64_t number) { return Add(id, kI32, Number(number)); }
  ThriftStruct& I64(int id, int64_t number) { return Add(id, kI64, Number(number)); }
  ThriftStruct& Text(int id, std::string_view text) { return Add(id, kBinary, Binary(text)); }
  ThriftStruct& Struct(int id, const ThriftStruct& value) {
    return Add(id, kStruct, value.Close());
  }

  /// Of fewer than 15 items, which are already encoded.
  ThriftStruct& List(int id, Type type, const std::vector<std::string>& items) {
    Add(id, kList, std::string(1, static_cast<char>((items.size() << 4) | type)));
    for (const std::string& item : items) fields_ += item;
    return *this;
  }

  [[nodiscard]] std::string Close() const { return fields_ + '\0'; }

 private:
  ThriftStruct& Add(int id, Type type, std::string_view value) {
    fields_ += static_cast<char>(((id - last_id_) << 4) | type);
    fields_ += value;
    last_id_ = id;
    return *this;
  }

  std::string fields_;
  int last_id_ = 0;
};

}  // namespace podium::lake
