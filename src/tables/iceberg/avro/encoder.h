#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace podium::iceberg::avro {

/// Appends values in Avro's binary encoding. The caller follows its schema.
class Encoder {
 public:
  /// An int, a long, a count or the index of a union's branch.
  void Long(int64_t value) {
    uint64_t zigzag = (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
    for (; zigzag >= 0x80; zigzag >>= 7) bytes_ += static_cast<char>(zigzag | 0x80);
    bytes_ += static_cast<char>(zigzag);
  }

  void Bool(bool value) { bytes_ += value ? '\1' : '\0'; }
  void Fixed(std::string_view value) { bytes_ += value; }

  /// Bytes or a string.
  void Bytes(std::string_view value) {
    Long(static_cast<int64_t>(value.size()));
    Fixed(value);
  }

  /// Picks the branch of a union of null and one type. If `present`, the value must follow.
  bool Optional(bool present) {
    Long(present ? 1 : 0);
    return present;
  }

  void OptionalLong(std::optional<int64_t> value) {
    Optional(value.has_value());
    if (value) Long(*value);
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
