#include "io/sql/row_decoder.h"

#include <algorithm>
#include <cstring>

namespace podium::sql {

ValueDecoder::ValueDecoder(duckdb_vector vector, const ValueLayout& layout)
    : vector_(vector), layout_(&layout), data_(static_cast<char*>(duckdb_vector_get_data(vector))) {
  children_.reserve(layout.children.size());
  for (size_t i = 0; i < layout.children.size(); ++i) {
    children_.emplace_back(ChildVector(vector, layout, i), layout.children[i]);
  }
}

bool ValueDecoder::Take(std::string_view& bytes, size_t row) {
  uint64_t count = 0;
  if (!TakeCount(bytes, count)) return false;
  if (count-- == 0) {
    SetNull(row);
    return true;
  }
  // An item takes at least a byte, so this bounds lists too.
  if (count > bytes.size()) return false;
  switch (layout_->form) {
    case ValueLayout::Form::kFixed:
      return TakeFixed(std::exchange(bytes, bytes.substr(count)).substr(0, count), row);
    case ValueLayout::Form::kString:
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): `count` is its length.
      duckdb_unsafe_vector_assign_string_element_len(vector_, row, bytes.data(), count);
      bytes.remove_prefix(count);
      return true;
    case ValueLayout::Form::kList:
      return TakeList(bytes, count, row);
    case ValueLayout::Form::kArray:
      for (size_t i = 0; i < layout_->size; ++i) {
        if (!children_[0].Take(bytes, (row * layout_->size) + i)) return false;
      }
      return true;
    case ValueLayout::Form::kStruct:
      return std::ranges::all_of(children_,
                                 [&](ValueDecoder& member) { return member.Take(bytes, row); });
  }
  return false;
}

bool ValueDecoder::Skip(std::string_view& bytes, const ValueLayout& layout) {
  uint64_t count = 0;
  if (!TakeCount(bytes, count)) return false;
  if (count-- == 0) return true;
  if (count > bytes.size()) return false;
  if (layout.children.empty()) {
    bytes.remove_prefix(count);
    return true;
  }
  if (layout.form == ValueLayout::Form::kArray) count = layout.size;
  if (layout.form == ValueLayout::Form::kStruct) count = 1;
  for (size_t i = 0; i < count; ++i) {
    for (const ValueLayout& child : layout.children) {
      if (!Skip(bytes, child)) return false;
    }
  }
  return true;
}

bool ValueDecoder::TakeFixed(std::string_view value, size_t row) {
  if (value.size() > layout_->size) return false;
  __uint128_t bits = 0;
  std::memcpy(&bits, value.data(), value.size());
  std::memcpy(data_ + (row * layout_->size), &bits, layout_->size);
  return layout_->limit == 0 || bits < layout_->limit;
}

bool ValueDecoder::TakeList(std::string_view& bytes, size_t count, size_t row) {
  const size_t first = items_;
  items_ += count;
  if (items_ > room_for_items_) {
    room_for_items_ = std::max<size_t>(2 * items_, duckdb_vector_size());
    if (duckdb_list_vector_reserve(vector_, room_for_items_) == DuckDBError) return false;
    children_[0].Refresh();
  }
  duckdb_list_vector_set_size(vector_, items_);
  reinterpret_cast<duckdb_list_entry*>(data_)[row] = {first, count};
  for (size_t i = 0; i < count; ++i) {
    if (!children_[0].Take(bytes, first + i)) return false;
  }
  return true;
}

void ValueDecoder::SetNull(size_t row) {
  if (validity_ == nullptr) {
    duckdb_vector_ensure_validity_writable(vector_);
    validity_ = duckdb_vector_get_validity(vector_);
  }
  validity_[row / 64] &= ~(uint64_t{1} << (row % 64));
  if (layout_->form == ValueLayout::Form::kList) {
    reinterpret_cast<duckdb_list_entry*>(data_)[row] = {};
  } else if (layout_->form == ValueLayout::Form::kArray) {
    for (size_t i = 0; i < layout_->size; ++i) children_[0].SetNull((row * layout_->size) + i);
  } else {
    for (ValueDecoder& member : children_) member.SetNull(row);
  }
}

void ValueDecoder::Refresh() {
  data_ = static_cast<char*>(duckdb_vector_get_data(vector_));
  validity_ = nullptr;
  for (ValueDecoder& child : children_) child.Refresh();
}

}  // namespace podium::sql
