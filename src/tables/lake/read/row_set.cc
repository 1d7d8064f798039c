#include "tables/lake/read/row_set.h"

#include <roaring/roaring.h>

#include <utility>

namespace podium::lake {

RowSet::RowSet() : bitmap_(roaring_bitmap_create()) {}

RowSet RowSet::All(uint32_t count) {
  RowSet rows;
  roaring_bitmap_add_range(rows.bitmap_, 0, count);
  return rows;
}

RowSet::RowSet(const RowSet& other) : bitmap_(roaring_bitmap_copy(other.bitmap_)) {}
RowSet::RowSet(RowSet&& other) noexcept : bitmap_(std::exchange(other.bitmap_, nullptr)) {}

RowSet& RowSet::operator=(RowSet other) noexcept {
  std::swap(bitmap_, other.bitmap_);
  return *this;
}

RowSet::~RowSet() {
  if (bitmap_ != nullptr) roaring_bitmap_free(bitmap_);
}

void RowSet::Add(uint32_t row) { roaring_bitmap_add(bitmap_, row); }

RowSet& RowSet::operator|=(const RowSet& other) {
  roaring_bitmap_or_inplace(bitmap_, other.bitmap_);
  return *this;
}

RowSet& RowSet::operator&=(const RowSet& other) {
  roaring_bitmap_and_inplace(bitmap_, other.bitmap_);
  return *this;
}

RowSet& RowSet::operator-=(const RowSet& other) {
  roaring_bitmap_andnot_inplace(bitmap_, other.bitmap_);
  return *this;
}

bool RowSet::Contains(uint32_t row) const { return roaring_bitmap_contains(bitmap_, row); }
bool RowSet::empty() const { return roaring_bitmap_is_empty(bitmap_); }
int64_t RowSet::size() const {
  return static_cast<int64_t>(roaring_bitmap_get_cardinality(bitmap_));
}
uint32_t RowSet::front() const { return roaring_bitmap_minimum(bitmap_); }
uint32_t RowSet::back() const { return roaring_bitmap_maximum(bitmap_); }

std::vector<uint32_t> RowSet::Sorted() const {
  std::vector<uint32_t> rows(size());
  roaring_bitmap_to_uint32_array(bitmap_, rows.data());
  return rows;
}

std::string RowSet::Serialize() const {
  const RowSet compact = *this;
  roaring_bitmap_run_optimize(compact.bitmap_);
  std::string bytes(roaring_bitmap_portable_size_in_bytes(compact.bitmap_), '\0');
  roaring_bitmap_portable_serialize(compact.bitmap_, bytes.data());
  return bytes;
}

std::optional<RowSet> RowSet::Deserialize(std::string_view& bytes) {
  const size_t size = roaring_bitmap_portable_deserialize_size(bytes.data(), bytes.size());
  if (size == 0) return {};
  RowSet rows;
  roaring_bitmap_free(rows.bitmap_);
  rows.bitmap_ = roaring_bitmap_portable_deserialize_safe(bytes.data(), bytes.size());
  const char* reason = nullptr;
  if (rows.bitmap_ == nullptr || !roaring_bitmap_internal_validate(rows.bitmap_, &reason))
    return {};
  bytes.remove_prefix(size);
  return rows;
}

}  // namespace podium::lake
