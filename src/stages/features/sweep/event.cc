#include "stages/features/sweep/event.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <ranges>
#include <utility>

#include "io/sql/value.h"

namespace podium::features {
namespace {

using sql::IsReal;
using sql::IsText;
using sql::Kind;

bool IsWide(const sql::Type& type) { return type.kind == Kind::kDecimal && type.precision > 18; }

/// Between a double's bits and a number with the same order; its own inverse.
int64_t FlipIfNegative(int64_t bits) { return bits < 0 ? bits ^ INT64_MAX : bits; }

template <typename T>
void Put(const T& value, size_t offset, std::string& out) {
  std::memcpy(&out[offset], &value, sizeof value);
}

void PadToCell(std::string& out) { out.append(-out.size() % sizeof(Cell), '\0'); }

/// Makes the cell at the offset `cell` refer to the `size` bytes that are appended next.
void ReferToNext(size_t size, size_t cell, std::string& out) {
  Put(uint64_t{out.size() - cell} << 32 | size, cell, out);
}

void PutBytes(std::string_view bytes, size_t cell, std::string& out) {
  ReferToNext(bytes.size(), cell, out);
  out += bytes;
}

void PutValue(const sql::Vector& values, size_t row, size_t cell, std::string& out) {
  const sql::Type& type = values.type();
  if (IsText(type)) return PutBytes(values.Text(row), cell, out);
  if (IsReal(type)) return Put(Scalar::FromReal(values.Real(row)), cell, out);
  if (type.kind != Kind::kList) {
    const Int128 number = values.Integer(row);
    if (!IsWide(type)) return Put(static_cast<int64_t>(number), cell, out);
    return PutBytes({reinterpret_cast<const char*>(&number), sizeof number}, cell, out);
  }
  const auto [offset, length] = values.Items(row);
  auto items = std::views::iota(offset, offset + length) |
               std::views::filter([&](size_t item) { return !values.child(0).IsNull(item); });
  const size_t size = std::ranges::distance(items) * sizeof(Cell);
  PadToCell(out);
  ReferToNext(size, cell, out);
  size_t next = out.size();
  out.resize(next + size);
  for (const size_t item : items) {
    PutValue(values.child(0), item, std::exchange(next, next + sizeof(Cell)), out);
  }
}

}  // namespace

int64_t Scalar::FromReal(double real) {
  constexpr int64_t kNanBits = 0x7ff8'0000'0000'0000;
  if (std::isnan(real)) return kNanBits;
  return real == 0 ? 0 : FlipIfNegative(std::bit_cast<int64_t>(real));
}

double Scalar::ToReal() const {
  return std::bit_cast<double>(FlipIfNegative(static_cast<int64_t>(number)));
}

void Scalar::WriteTo(sql::VectorWriter& out, size_t row) const {
  if (IsText(out.type())) {
    out.SetText(row, text);
  } else if (IsReal(out.type())) {
    out.SetReal(row, ToReal());
  } else {
    out.SetInteger(row, number);
  }
}

Scalar Cell::Read(const sql::Type& type) const {
  if (IsText(type)) return {.text = Bytes()};
  Scalar scalar{bits_};
  if (IsWide(type)) std::memcpy(&scalar.number, Bytes().data(), sizeof scalar.number);
  return scalar;
}

std::vector<sql::Type> Event::ColumnTypes(std::vector<sql::Type> inputs) {
  inputs.insert(inputs.begin(), {{}, {Kind::kBigInt}, {Kind::kBigInt}, {Kind::kBigInt}});
  return inputs;
}

void Event::Append(std::span<const sql::Vector> columns, size_t row, std::string& records) {
  const auto count = static_cast<uint32_t>(columns.size() - kFirstInput);
  const size_t start = records.size();
  const size_t first_cell = start + sizeof(Event);
  const size_t first_flag = first_cell + ((count + 1) * sizeof(Cell));
  records.resize(first_flag + count);
  const sql::Vector& entities = columns[kEntity];
  PutBytes(entities.IsNull(row) ? kNoEntity : entities.Text(row), first_cell, records);
  for (size_t i = 0; i < count; ++i) {
    if (columns[kFirstInput + i].IsNull(row)) continue;
    records[first_flag + i] = 1;
    PutValue(columns[kFirstInput + i], row, first_cell + ((i + 1) * sizeof(Cell)), records);
  }
  PadToCell(records);
  const Event head{columns[kTime].At<Micros>(row), columns[kFrom].At<Micros>(row),
                   columns[kUntil].At<Micros>(row), count,
                   static_cast<uint32_t>(records.size() - start)};
  Put(head, start, records);
}

}  // namespace podium::features
