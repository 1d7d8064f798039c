#include "io/sql/vector.h"

#include <duckdb.h>

#include <algorithm>

#include "base/result.h"

namespace podium::sql {
namespace {

duckdb_vector AsVector(void* handle) { return static_cast<duckdb_vector>(handle); }

std::string_view TextAt(const void* data, size_t row) {
  const auto& text = static_cast<const duckdb_string_t*>(data)[row].value;
  const uint32_t length = text.inlined.length;
  return {length <= sizeof text.inlined.inlined ? text.inlined.inlined : text.pointer.ptr, length};
}

template <typename View>
std::vector<View> ChildViews(void* handle, const Type& type) {
  std::vector<View> views;
  if (type.children.empty() || type.kind == Kind::kArray) return views;
  duckdb_vector parent = AsVector(handle);
  if (type.kind != Kind::kStruct) parent = duckdb_list_vector_get_child(parent);
  for (size_t i = 0; i < type.children.size(); ++i) {
    views.emplace_back(
        type.kind == Kind::kList ? parent : duckdb_struct_vector_get_child(parent, i),
        type.children[i].type);
  }
  return views;
}

/// Calls `use` with a zero of the integer type in which DuckDB stores `type`.
template <typename Use>
auto WithStorage(const Type& type, Use use) {
  switch (type.kind) {
    case Kind::kBoolean:
    case Kind::kUTinyInt:
      return use(uint8_t{});
    case Kind::kTinyInt:
      return use(int8_t{});
    case Kind::kSmallInt:
      return use(int16_t{});
    case Kind::kUSmallInt:
      return use(uint16_t{});
    case Kind::kInteger:
    case Kind::kDate:
      return use(int32_t{});
    case Kind::kUInteger:
      return use(uint32_t{});
    case Kind::kBigInt:
    case Kind::kTime:
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      return use(int64_t{});
    case Kind::kUBigInt:
      return use(uint64_t{});
    case Kind::kDecimal:
      if (type.precision <= 4) return use(int16_t{});
      if (type.precision <= 9) return use(int32_t{});
      if (type.precision <= 18) return use(int64_t{});
      return use(Int128{});
    default:
      PODIUM_CHECK(type.kind == Kind::kHugeInt || type.kind == Kind::kUuid);
      return use(Int128{});
  }
}

}  // namespace

Vector::Vector(void* handle, const Type& type)
    : type_(&type),
      data_(duckdb_vector_get_data(AsVector(handle))),
      validity_(duckdb_vector_get_validity(AsVector(handle))),
      children_(ChildViews<Vector>(handle, type)) {}

Int128 Vector::Integer(size_t row) const {
  const Int128 stored = WithStorage(*type_, [&](auto value) -> Int128 {
    std::memcpy(&value, static_cast<const char*>(data_) + (row * sizeof value), sizeof value);
    return value;
  });
  // DuckDB flips a UUID's top bit so that it sorts as a signed number.
  return type_->kind == Kind::kUuid ? stored ^ (Int128{1} << 127) : stored;
}

double Vector::Real(size_t row) const {
  return type_->kind == Kind::kFloat ? At<float>(row) : At<double>(row);
}

std::string_view Vector::Text(size_t row) const { return TextAt(data_, row); }

Batch::Batch(void* chunk, const std::vector<Column>& columns)
    : rows_(duckdb_data_chunk_get_size(static_cast<duckdb_data_chunk>(chunk))) {
  vectors_.reserve(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    vectors_.emplace_back(duckdb_data_chunk_get_vector(static_cast<duckdb_data_chunk>(chunk), i),
                          columns[i].type);
  }
}

VectorWriter::VectorWriter(void* handle, const Type& type)
    : handle_(handle),
      type_(&type),
      data_(duckdb_vector_get_data(AsVector(handle))),
      children_(ChildViews<VectorWriter>(handle, type)) {}

void VectorWriter::SetNull(size_t row) {
  if (validity_ == nullptr) {
    duckdb_vector_ensure_validity_writable(AsVector(handle_));
    validity_ = duckdb_vector_get_validity(AsVector(handle_));
  }
  validity_[row / 64] &= ~(uint64_t{1} << (row % 64));
  if (type_->kind == Kind::kStruct) {
    for (VectorWriter& member : children_) member.SetNull(row);
  }
}

void VectorWriter::SetInteger(size_t row, Int128 value) {
  WithStorage(*type_, [&](auto stored) {
    stored = static_cast<decltype(stored)>(value);
    std::memcpy(static_cast<char*>(data_) + (row * sizeof stored), &stored, sizeof stored);
  });
}

void VectorWriter::SetReal(size_t row, double value) {
  if (type_->kind == Kind::kFloat) {
    static_cast<float*>(data_)[row] = static_cast<float>(value);
  } else {
    static_cast<double*>(data_)[row] = value;
  }
}

void VectorWriter::SetText(size_t row, std::string_view text) {
  // A short text lies in the vector itself, padded with zeros. The call costs more than that copy.
  duckdb_string_t inlined{};
  if (text.size() > sizeof inlined.value.inlined.inlined) {
    duckdb_unsafe_vector_assign_string_element_len(AsVector(handle_), row, text.data(),
                                                   text.size());
    return;
  }
  inlined.value.inlined = {static_cast<uint32_t>(text.size()), {}};
  std::ranges::copy(text, inlined.value.inlined.inlined);
  static_cast<duckdb_string_t*>(data_)[row] = inlined;
}

void VectorWriter::SetTextOrNull(size_t row, std::string_view text) {
  text.empty() ? SetNull(row) : SetText(row, text);
}

void VectorWriter::FillText(size_t count, std::string_view text) {
  SetText(0, text);
  auto* texts = static_cast<duckdb_string_t*>(data_);
  std::fill_n(texts, count, texts[0]);
}

std::string_view VectorWriter::Text(size_t row) const { return TextAt(data_, row); }

size_t VectorWriter::AddItems(size_t row, size_t count) {
  const size_t offset = duckdb_list_vector_get_size(AsVector(handle_));
  const bool grown =
      duckdb_list_vector_reserve(AsVector(handle_), offset + count) == DuckDBSuccess &&
      duckdb_list_vector_set_size(AsVector(handle_), offset + count) == DuckDBSuccess;
  PODIUM_CHECK(grown);
  // Growing may have moved the items.
  for (VectorWriter& items : children_) items = VectorWriter(items.handle_, *items.type_);
  static_cast<ItemRange*>(data_)[row] = {offset, count};
  return offset;
}

}  // namespace podium::sql
