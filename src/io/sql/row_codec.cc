#include "io/sql/row_codec.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "io/sql/row_layout.h"

namespace podium::sql {
namespace {

static_assert(std::endian::native == std::endian::little);

/// Bytes that grow without being cleared, with room to copy more than is kept.
class RowBuffer {
 public:
  void Clear() { size_ = 0; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] char* data() { return bytes_.data(); }

  /// Where the next `count` bytes go. `Advance` keeps some of them.
  char* Room(size_t count) {
    if (size_ + count > bytes_.size()) bytes_.resize(2 * (size_ + count));
    return bytes_.data() + size_;
  }
  void Advance(size_t count) { size_ += count; }

  void AddCount(uint64_t count) { Advance(WriteCount(Room(kMostCountBytes), count)); }

 private:
  std::string bytes_;
  size_t size_ = 0;
};

/// Reads one flat vector.
class ValueEncoder {
 public:
  ValueEncoder(duckdb_vector vector, const ValueLayout& layout)
      : layout_(layout),
        data_(static_cast<char*>(duckdb_vector_get_data(vector))),
        validity_(duckdb_vector_get_validity(vector)) {
    children_.reserve(layout.children.size());
    for (size_t i = 0; i < layout.children.size(); ++i) {
      children_.emplace_back(ChildVector(vector, layout, i), layout.children[i]);
    }
  }

  [[nodiscard]] bool IsNull(size_t row) const {
    return validity_ != nullptr && ((validity_[row / 64] >> (row % 64)) & 1) == 0;
  }

  template <typename T>
  [[nodiscard]] const T& At(size_t row) const {
    return reinterpret_cast<const T*>(data_)[row];
  }

  void Append(size_t row, RowBuffer& out) const {
    if (IsNull(row)) return out.AddCount(0);
    switch (layout_.form) {
      case ValueLayout::Form::kFixed:
        return AppendFixed(row, out);
      case ValueLayout::Form::kString: {
        const auto& text = At<duckdb_string_t>(row).value;
        const size_t size = text.inlined.length;
        out.AddCount(size + 1);
        const bool is_inlined = size <= sizeof text.inlined.inlined;
        std::memcpy(out.Room(size), is_inlined ? text.inlined.inlined : text.pointer.ptr, size);
        return out.Advance(size);
      }
      case ValueLayout::Form::kList: {
        const auto [first, count] = At<duckdb_list_entry>(row);
        out.AddCount(count + 1);
        for (size_t i = 0; i < count; ++i) children_[0].Append(first + i, out);
        return;
      }
      case ValueLayout::Form::kArray:
        out.AddCount(1);
        for (size_t i = 0; i < layout_.size; ++i) {
          children_[0].Append((row * layout_.size) + i, out);
        }
        return;
      case ValueLayout::Form::kStruct:
        out.AddCount(1);
        for (const ValueEncoder& member : children_) member.Append(row, out);
    }
  }

 private:
  void AppendFixed(size_t row, RowBuffer& out) const {
    uint64_t low = 0;
    uint64_t high = 0;
    switch (layout_.size) {
      case 1:
        low = At<uint8_t>(row);
        break;
      case 2:
        low = At<uint16_t>(row);
        break;
      case 4:
        low = At<uint32_t>(row);
        break;
      case 8:
        low = At<uint64_t>(row);
        break;
      default:
        low = At<uint64_t>(2 * row);
        high = At<uint64_t>((2 * row) + 1);
    }
    const size_t size = ((high != 0 ? 64 + std::bit_width(high) : std::bit_width(low)) + 7) / 8;
    char* at = out.Room(17);
    at[0] = static_cast<char>(size + 1);
    std::memcpy(at + 1, &low, 8);
    std::memcpy(at + 9, &high, 8);
    out.Advance(size + 1);
  }

  const ValueLayout& layout_;
  const char* data_;
  const uint64_t* validity_;
  std::vector<ValueEncoder> children_;
};

Result<void> CheckChunkTypes(duckdb_data_chunk chunk, const RowLayout& layout) {
  std::vector<LogicalType> types(duckdb_data_chunk_get_column_count(chunk));
  for (idx_t i = 0; i < types.size(); ++i) {
    types[i] = LogicalType(duckdb_vector_get_column_type(duckdb_data_chunk_get_vector(chunk, i)));
  }
  if (PODIUM_TRY(RowLayout::Of({}, std::move(types))).fingerprint == layout.fingerprint) return {};
  return Fail(Code::kSql, "the rows to keep have other types than were declared");
}

/// Takes the chunks of one result.
class ChunkEncoder {
 public:
  ChunkEncoder(const RowLayout& layout, const RowCodec::Visit& visit)
      : layout_(layout), visit_(visit) {}

  Result<void> operator()(void* handle) {
    auto* chunk = static_cast<duckdb_data_chunk>(handle);
    if (!std::exchange(is_checked_, true)) PODIUM_TRY(CheckChunkTypes(chunk, layout_));
    std::vector<ValueEncoder> columns;
    columns.reserve(layout_.values.size());
    for (const ValueLayout& value : layout_.values) {
      columns.emplace_back(duckdb_data_chunk_get_vector(chunk, columns.size()), value);
    }
    const idx_t rows = duckdb_data_chunk_get_size(chunk);
    for (size_t row = 0; row < rows; ++row) {
      if (columns[0].IsNull(row)) return Fail(Code::kSql, "a row to keep has no key");
      // The size comes first, but is known last.
      row_.Clear();
      row_.Room(kMostCountBytes);
      row_.Advance(kMostCountBytes);
      for (size_t i = 1; i < columns.size(); ++i) columns[i].Append(row, row_);
      const size_t size = row_.size() - kMostCountBytes;
      const size_t head = WriteCount(row_.data(), size);
      char* start = row_.data() + kMostCountBytes - head;
      std::memmove(start, row_.data(), head);
      PODIUM_TRY(visit_(columns[0].At<uint64_t>(row), {start, head + size}));
    }
    return {};
  }

 private:
  const RowLayout& layout_;
  const RowCodec::Visit& visit_;
  bool is_checked_ = false;
  RowBuffer row_;
};

}  // namespace

Result<RowCodec> RowCodec::Bind(Engine& engine, const std::string& query) {
  Prepared statement;
  if (duckdb_prepare(static_cast<duckdb_connection>(engine.connection()), query.c_str(),
                     statement.address()) == DuckDBError) {
    return SqlError(duckdb_prepare_error(statement.get()));
  }
  return OfStatement(statement.get());
}

Result<RowCodec> RowCodec::OfStatement(void* statement) {
  auto* prepared = static_cast<duckdb_prepared_statement>(statement);
  std::vector<std::string> names(duckdb_prepared_statement_column_count(prepared));
  std::vector<LogicalType> types(names.size());
  for (idx_t i = 0; i < names.size(); ++i) {
    const char* name = duckdb_prepared_statement_column_name(prepared, i);
    names[i] = name;
    duckdb_free(const_cast<char*>(name));
    types[i] = LogicalType(duckdb_prepared_statement_column_logical_type(prepared, i));
  }
  RowLayout layout = PODIUM_TRY(RowLayout::Of(std::move(names), std::move(types)));
  return RowCodec(std::make_shared<const RowLayout>(std::move(layout)));
}

RowCodec RowCodec::For(const std::vector<Column>& columns) {
  std::vector<LogicalType> types;
  types.reserve(columns.size());
  for (const Column& column : columns) types.push_back(ToLogicalType(column.type));
  Result<RowLayout> layout = RowLayout::Of(NamesOf(columns), std::move(types));
  PODIUM_CHECK(layout.has_value());
  return RowCodec(std::make_shared<const RowLayout>(*std::move(layout)));
}

uint64_t RowCodec::fingerprint() const { return layout_->fingerprint; }

size_t RowCodec::columns() const { return layout_->values.size(); }

Result<void> RowCodec::Encode(Engine& engine, const std::string& query, const Visit& visit) const {
  return engine.ForEachChunk(query, ChunkEncoder(*layout_, visit));
}

Result<void> RowCodec::EncodeAside(const Engine& engine, const std::string& query,
                                   const Visit& visit) const {
  const Connection connection = PODIUM_TRY(Connect(engine.database()));
  const Prepared statement = PODIUM_TRY(PrepareSql(connection, query));
  return StreamPrepared(statement, ChunkEncoder(*layout_, visit));
}

std::function<Result<void>(void*)> RowCodec::ChunkReader(const Visit& visit) const {
  return ChunkEncoder(*layout_, visit);
}

std::optional<std::string_view> TakeRow(std::string_view& rows) {
  std::string_view rest = rows;
  uint64_t size = 0;
  if (!TakeCount(rest, size) || size > rest.size()) return std::nullopt;
  const std::string_view row = rows.substr(0, rows.size() - rest.size() + size);
  rows.remove_prefix(row.size());
  return row;
}

}  // namespace podium::sql
