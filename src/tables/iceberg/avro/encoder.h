#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace podium::iceberg::avro {

/// Appends values in Avro's binary encoding. The caller follows its schema.
class Encoder {
 public:
  /// An int, a long, a count or the index of a union's branch.
  void Long(int64_t value) { AppendVarint(bytes_, value); }
  void Bool(bool value) { bytes_ += value ? '\1' : '\0'; }
  void Fixed(std::string_view value) { bytes_ += value; }

  /// Bytes or a string.
  void Bytes(std::string_view value) { AppendSized(bytes_, value); }

  /// Picks the branch of a union of null and one type. If `present`, the value must follow.
  bool Optional(bool present) {
    Long(present ? 1 : 0);
    return present;
  }

  /// An array, or a map.
  template <typename Range, typename Write>
  void Items(const Range& items, Write write) {
    if (!items.empty()) Long(static_cast<int64_t>(items.size()));
    for (const auto& item : items) write(item);
    Long(0);
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

}  // namespace podium::iceberg::avro
