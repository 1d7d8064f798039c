#include "stages/features/sweep/event.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "io/sql/value.h"

namespace podium::features {
namespace {

using sql::IsReal;
using sql::IsText;
using sql::Kind;

bool IsWide(const sql::Type& type) { return type.kind == Kind::kDecimal && type.precision > 18; }

/// Between a double's bits and a number with the same order; its own inverse.
int64_t FlipIfNegative(int64_t bits) { return bits < 0 ? bits ^ INT64_MAX : bits; }

size_t BitCells(size_t inputs) { return (inputs + 63) / 64; }

template <typename T>
void AppendRaw(std::string& out, const T* values, size_t count = 1) {
  out.append(reinterpret_cast<const char*>(values), count * sizeof(T));
}

template <typename T>
T PeekRaw(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

std::string_view Take(std::string_view& saved, size_t size) {
  const std::string_view front = saved.substr(0, size);
  saved.remove_prefix(size);
  return front;
}

template <typename T>
T* TakeRaw(std::string_view& saved, T* values, size_t count = 1) {
  const std::string_view bytes = Take(saved, count * sizeof(T));
  std::memcpy(values, bytes.data(), bytes.size());
  return values;
}

/// What a cell points to, if anything.
void SaveTarget(Event::Cell cell, const sql::Type& type, std::string& out) {
  if (IsText(type) || IsWide(type)) {
    out.append(cell.bytes, sizeof(uint32_t) + PeekRaw<uint32_t>(cell.bytes));
  } else if (type.kind == Kind::kList) {
    const auto count = static_cast<size_t>(cell.items->number);
    AppendRaw(out, cell.items, count + 1);
    for (size_t i = 1; i <= count; ++i) SaveTarget(cell.items[i], type.children[0].type, out);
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

Scalar ReadCell(Event::Cell cell, const sql::Type& type) {
  if (!IsText(type) && !IsWide(type)) return {cell.number};
  const char* bytes = cell.bytes + sizeof(uint32_t);
  if (IsText(type)) return {.text = {bytes, PeekRaw<uint32_t>(cell.bytes)}};
  return {PeekRaw<Int128>(bytes)};
}

const Event* EventArena::Add(std::span<const sql::Vector> events, size_t row) {
  const size_t inputs = events.size() - kFirstInput;
  const size_t bit_cells = BitCells(inputs);
  auto* event = Allocate<Event>(1);
  Event::Cell* cells =
      std::fill_n(Allocate<Event::Cell>(bit_cells + inputs), bit_cells + inputs, Event::Cell{}) -
      inputs;
  for (size_t input = 0; input < inputs; ++input) {
    const sql::Vector& values = events[kFirstInput + input];
    if (values.IsNull(row)) continue;
    cells[-1 - static_cast<ptrdiff_t>(input / 64)].number |= int64_t{1} << (input % 64);
    cells[input] = Pack(values, row);
  }
  return new (event) Event{Copy(events[kEntity].Text(row)), events[kTime].At<Micros>(row),
                           events[kFrom].At<Micros>(row), events[kUntil].At<Micros>(row), cells};
}

std::string_view EventArena::Copy(std::string_view text) {
  char* copy = Allocate<char>(text.size());
  std::ranges::copy(text, copy);
  return {copy, text.size()};
}

void EventArena::Save(const Event& event, std::span<const sql::Type> inputs, std::string& out) {
  const size_t bit_cells = BitCells(inputs.size());
  AppendRaw(out, &event);
  AppendRaw(out, event.cells - bit_cells, bit_cells + inputs.size());
  out += event.entity;
  for (size_t input = 0; input < inputs.size(); ++input) {
    if (event.Has(input)) SaveTarget(event.cells[input], inputs[input], out);
  }
}

const Event* EventArena::Restore(std::string_view& saved, std::span<const sql::Type> inputs) {
  const size_t bit_cells = BitCells(inputs.size());
  const size_t all_cells = bit_cells + inputs.size();
  Event* event = TakeRaw(saved, Allocate<Event>(1));
  Event::Cell* cells = TakeRaw(saved, Allocate<Event::Cell>(all_cells), all_cells) + bit_cells;
  event->cells = cells;
  event->entity = Copy(Take(saved, event->entity.size()));
  for (size_t input = 0; input < inputs.size(); ++input) {
    if (event->Has(input)) RestoreTarget(cells[input], inputs[input], saved);
  }
  return event;
}

void EventArena::RestoreTarget(Event::Cell& cell, const sql::Type& type, std::string_view& saved) {
  if (IsText(type) || IsWide(type)) {
    cell.bytes = Copy(Take(saved, sizeof(uint32_t) + PeekRaw<uint32_t>(&saved.front()))).data();
  } else if (type.kind == Kind::kList) {
    const auto count = static_cast<size_t>(PeekRaw<int64_t>(&saved.front()));
    Event::Cell* items = TakeRaw(saved, Allocate<Event::Cell>(count + 1), count + 1);
    for (size_t i = 1; i <= count; ++i) RestoreTarget(items[i], type.children[0].type, saved);
    cell.items = items;
  }
}

Event::Cell EventArena::Pack(const sql::Vector& values, size_t row) {
  const sql::Type& type = values.type();
  if (IsText(type)) return {.bytes = PackBytes(values.Text(row))};
  if (IsReal(type)) return {.number = Scalar::FromReal(values.Real(row))};
  if (IsWide(type)) {
    const Int128 wide = values.Integer(row);
    return {.bytes = PackBytes({reinterpret_cast<const char*>(&wide), sizeof wide})};
  }
  if (type.kind != Kind::kList) return {.number = static_cast<int64_t>(values.Integer(row))};

  const auto [offset, length] = values.Items(row);
  auto* items = Allocate<Event::Cell>(length + 1);
  int64_t count = 0;
  for (size_t item = offset; item < offset + length; ++item) {
    if (!values.child(0).IsNull(item)) items[++count] = Pack(values.child(0), item);
  }
  items[0].number = count;
  return {.items = items};
}

const char* EventArena::PackBytes(std::string_view bytes) {
  const auto length = static_cast<uint32_t>(bytes.size());
  char* packed = Allocate<char>(sizeof length + length);
  std::memcpy(packed, &length, sizeof length);
  std::ranges::copy(bytes, packed + sizeof length);
  return packed;
}

}  // namespace podium::features
