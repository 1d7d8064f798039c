#pragma once

#include <compare>
#include <span>
#include <string>
#include <string_view>

#include "base/decimal.h"
#include "io/sql/vector.h"
#include "stages/features/sweep/program.h"

namespace podium::features {

/// A value of any scalar type, ordered as SQL orders it. Text uses `text`, the rest `number`.
struct Scalar {
  Int128 number = 0;
  std::string_view text;

  /// The number that stands for a real. All NaNs are one value, the greatest, and so are both
  /// zeros.
  static int64_t FromReal(double real);
  [[nodiscard]] double ToReal() const;

  void WriteTo(sql::VectorWriter& out, size_t row) const;

  auto operator<=>(const Scalar&) const = default;
};

/// An input's value: a number, or where its bytes or items lie, counted from this very cell.
class Cell {
 public:
  Cell(const Cell&) = delete;

  [[nodiscard]] int64_t number() const { return bits_; }
  [[nodiscard]] Scalar Read(const sql::Type& type) const;
  [[nodiscard]] std::string_view Bytes() const {
    return {reinterpret_cast<const char*>(this) + (bits_ >> 32), static_cast<uint32_t>(bits_)};
  }

  /// Those of a list that are not null.
  [[nodiscard]] std::span<const Cell> Items() const {
    return {reinterpret_cast<const Cell*>(Bytes().data()), Bytes().size() / sizeof(Cell)};
  }

 private:
  int64_t bits_;
};

/// An event as one entity has it. It counts at the times after `from`, up to and including `until`.
///
/// It heads a record that holds no pointers, so that it can be spilled as it is. There follow a
/// cell for the entity, a cell and then a flag for each input, and what the cells refer to.
struct Event {
  /// The columns of a batch of events. The program's inputs follow.
  enum Column { kEntity, kTime, kFrom, kUntil, kFirstInput };

  /// Stands for a null entity. It is not UTF-8, so no other entity is spelt so.
  static constexpr std::string_view kNoEntity = "\xff";

  Micros time;
  Micros from;
  Micros until;
  uint32_t inputs;
  uint32_t size;  ///< Of the whole record, in bytes.

  static std::vector<sql::Type> ColumnTypes(std::vector<sql::Type> inputs);

  /// Appends the record of a row to `records`, which holds nothing but records.
  static void Append(std::span<const sql::Vector> columns, size_t row, std::string& records);
  static const Event& FirstOf(std::string_view records) {
    return *reinterpret_cast<const Event*>(records.data());
  }

  [[nodiscard]] const Cell* cells() const { return reinterpret_cast<const Cell*>(this + 1); }
  [[nodiscard]] std::string_view entity() const { return cells()[0].Bytes(); }
  [[nodiscard]] const Cell& input(size_t number) const { return cells()[number + 1]; }

  /// Whether an input is not null.
  [[nodiscard]] bool Has(size_t number) const {
    return reinterpret_cast<const char*>(cells() + 1 + inputs)[number] != 0;
  }
};

}  // namespace podium::features
