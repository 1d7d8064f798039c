#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace roaring::api {
struct roaring_bitmap_s;  // NOLINT(readability-identifier-naming): the library names it.
}  // namespace roaring::api

namespace podium::lake {

/// Row numbers within one file, as a roaring bitmap. A value: copies are independent.
class RowSet {
 public:
  RowSet();
  /// Rows 0 to `count - 1`.
  static RowSet All(uint32_t count);

  RowSet(const RowSet& other);
  RowSet(RowSet&& other) noexcept;
  RowSet& operator=(RowSet other) noexcept;
  ~RowSet();

  void Add(uint32_t row);
  RowSet& operator|=(const RowSet& other);
  RowSet& operator&=(const RowSet& other);
  RowSet& operator-=(const RowSet& other);

  [[nodiscard]] bool Contains(uint32_t row) const;
  [[nodiscard]] bool empty() const;
  [[nodiscard]] int64_t size() const;
  [[nodiscard]] uint32_t front() const;
  [[nodiscard]] uint32_t back() const;
  [[nodiscard]] std::vector<uint32_t> Sorted() const;

  /// In the portable format that all roaring libraries share.
  [[nodiscard]] std::string Serialize() const;

  /// Takes one set off the front of `bytes`; nothing if they are damaged.
  static std::optional<RowSet> Deserialize(std::string_view& bytes);

 private:
  roaring::api::roaring_bitmap_s* bitmap_;
};

inline RowSet operator-(RowSet left, const RowSet& right) {
  left -= right;
  return left;
}

}  // namespace podium::lake
