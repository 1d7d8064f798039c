#pragma once

// Views of DuckDB's column vectors. They last only as long as the call that was given them.

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/decimal.h"
#include "io/sql/type.h"

namespace podium::sql {

/// The most rows that one vector holds.
inline constexpr size_t kBatchRows = 2048;

/// Where a list's or map's items lie in its child vectors.
struct ItemRange {
  uint64_t offset;
  uint64_t length;
};

class Vector {
 public:
  Vector(void* handle, const Type& type);

  [[nodiscard]] const Type& type() const { return *type_; }

  [[nodiscard]] bool IsNull(size_t row) const {
    return validity_ != nullptr && ((validity_[row / 64] >> (row % 64)) & 1) == 0;
  }

  /// The value as stored; `T` must be the type's own representation.
  template <typename T>
  [[nodiscard]] const T& At(size_t row) const {
    return static_cast<const T*>(data_)[row];
  }

  /// A boolean, integer, unscaled decimal, date, time or timestamp; a UUID's 128 bits.
  [[nodiscard]] Int128 Integer(size_t row) const;
  [[nodiscard]] double Real(size_t row) const;

  /// A string, JSON text or blob.
  [[nodiscard]] std::string_view Text(size_t row) const;

  [[nodiscard]] ItemRange Items(size_t row) const { return At<ItemRange>(row); }

  /// One per child of the type.
  [[nodiscard]] const Vector& child(size_t index) const { return children_[index]; }

 private:
  const Type* type_;
  const void* data_;
  const uint64_t* validity_;
  std::vector<Vector> children_;
};

/// Some rows of a result.
class Batch {
 public:
  Batch(void* chunk, const std::vector<Column>& columns);

  [[nodiscard]] size_t rows() const { return rows_; }
  [[nodiscard]] size_t columns() const { return vectors_.size(); }
  [[nodiscard]] const Vector& operator[](size_t column) const { return vectors_[column]; }

 private:
  size_t rows_;
  std::vector<Vector> vectors_;
};

/// Fills a vector of scalars, structs, lists or maps. Each row is set once.
class VectorWriter {
 public:
  VectorWriter(void* handle, const Type& type);

  [[nodiscard]] const Type& type() const { return *type_; }

  void SetNull(size_t row);
  void SetInteger(size_t row, Int128 value);
  void SetReal(size_t row, double value);

  /// Copies `text`, which must be UTF-8 unless this is a blob.
  void SetText(size_t row, std::string_view text);

  /// Like `SetText`, but empty text is null.
  void SetTextOrNull(size_t row, std::string_view text);

  /// Sets rows 0 to `count - 1` to one copy of `text`.
  void FillText(size_t count, std::string_view text);

  /// What `SetText` has stored.
  [[nodiscard]] std::string_view Text(size_t row) const;

  /// Gives the list at `row` room for `count` items, and says where they start in `child(0)`.
  /// A map has its keys there, which must differ, and its values in `child(1)`.
  size_t AddItems(size_t row, size_t count);

  [[nodiscard]] VectorWriter& child(size_t index) { return children_[index]; }

 private:
  void* handle_;
  const Type* type_;
  void* data_;
  uint64_t* validity_ = nullptr;
  std::vector<VectorWriter> children_;
};

}  // namespace podium::sql
