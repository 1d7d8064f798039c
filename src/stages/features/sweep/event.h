#pragma once

#include <compare>
#include <memory_resource>
#include <span>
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

/// An event as one entity has it. It counts at the times after `from`, up to and including `until`.
struct Event {
  /// An input's value, or the bits that tell which inputs are not null.
  union Cell {
    int64_t number;
    const char* bytes;  ///< After their 32-bit length.
    const Cell* items;  ///< After their count.
  };

  std::string_view entity;
  Micros time;
  Micros from;
  Micros until;
  const Cell* cells;  ///< One per input; the bits lie before them, going down.

  [[nodiscard]] bool Has(size_t input) const {
    return ((cells[-1 - static_cast<ptrdiff_t>(input / 64)].number >> (input % 64)) & 1) != 0;
  }

  /// The items of a list that are not null.
  [[nodiscard]] std::span<const Cell> Items(size_t input) const {
    return {cells[input].items + 1, static_cast<size_t>(cells[input].items->number)};
  }
};

Scalar ReadCell(Event::Cell cell, const sql::Type& type);

/// Copies rows of a batch into memory that lasts as long as this object.
class EventArena {
 public:
  /// The columns of a batch of events. The program's inputs follow.
  enum Column { kEntity, kTime, kFrom, kUntil, kFirstInput };

  const Event* Add(std::span<const sql::Vector> events, size_t row);
  std::string_view Copy(std::string_view text);

  /// Appends bytes that only this process can read back. `inputs` are the program's.
  static void Save(const Event& event, std::span<const sql::Type> inputs, std::string& out);

  /// Takes one saved event off the front of `saved`.
  const Event* Restore(std::string_view& saved, std::span<const sql::Type> inputs);

  [[nodiscard]] int64_t bytes() const { return bytes_; }

 private:
  Event::Cell Pack(const sql::Vector& values, size_t row);
  const char* PackBytes(std::string_view bytes);
  void RestoreTarget(Event::Cell& cell, const sql::Type& type, std::string_view& saved);

  template <typename T>
  T* Allocate(size_t count) {
    bytes_ += static_cast<int64_t>(count * sizeof(T));
    return static_cast<T*>(memory_.allocate(count * sizeof(T), alignof(T)));
  }

  std::pmr::monotonic_buffer_resource memory_;
  int64_t bytes_ = 0;
};

}  // namespace podium::features
