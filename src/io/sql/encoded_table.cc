#include "io/sql/encoded_table.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "base/random.h"
#include "base/text.h"
#include "io/sql/row_decoder.h"
#include "io/sql/vector.h"

namespace podium::sql {
namespace {

using SharedTable = std::shared_ptr<EncodedTable::Contents>;

/// Handles are random, so that a query reaches only the rows that it was given.
struct SharedTables {
  static SharedTables& All() {
    static SharedTables all;
    return all;
  }

  std::mutex mutex;
  std::map<uint64_t, SharedTable> by_handle;
};

/// What the threads of one scan share.
struct TableScan {
  std::vector<bool> wanted;
  std::vector<size_t> outputs;  ///< For each wanted column, its place in a chunk.
  std::atomic<size_t> next_part = 0;
};

struct PartScan {
  std::unique_ptr<RowReader> reader;
  KeyedRows rest;
};

template <typename T>
void DeleteScanState(void* state) {
  delete static_cast<T*>(state);
}

void BindEncodedTable(duckdb_bind_info info) {
  const Owned<duckdb_value, duckdb_destroy_value> handle(duckdb_bind_get_parameter(info, 0));
  SharedTables& tables = SharedTables::All();
  const std::scoped_lock lock(tables.mutex);
  const auto found = duckdb_is_null_value(handle.get())
                         ? tables.by_handle.end()
                         : tables.by_handle.find(duckdb_get_uint64(handle.get()));
  if (found == tables.by_handle.end() || found->second->rows == nullptr) {
    return duckdb_bind_set_error(info, "these rows are no longer held");
  }
  const SharedTable& table = found->second;
  const RowLayout& layout = table->codec.layout();
  for (size_t i = 0; i < layout.names.size(); ++i) {
    duckdb_bind_add_result_column(info, layout.names[i].c_str(), layout.types[i].get());
  }
  duckdb_bind_set_cardinality(info, std::max<int64_t>(table->rows->EstimateRows(), 1), false);
  duckdb_bind_set_bind_data(info, new SharedTable(table), DeleteScanState<SharedTable>);
}

void StartTableScan(duckdb_init_info info) {
  const auto& table = **static_cast<SharedTable*>(duckdb_init_get_bind_data(info));
  auto scan = std::make_unique<TableScan>();
  scan->wanted.resize(table.codec.columns());
  scan->outputs.resize(table.codec.columns());
  for (idx_t i = 0; i < duckdb_init_get_column_count(info); ++i) {
    const idx_t column = duckdb_init_get_column_index(info, i);
    if (column >= scan->wanted.size()) continue;  // A count asks for no real column.
    scan->wanted[column] = true;
    scan->outputs[column] = i;
  }
  duckdb_init_set_max_threads(info, std::max<size_t>(table.rows->CountParts(), 1));
  duckdb_init_set_init_data(info, scan.release(), DeleteScanState<TableScan>);
}

void StartPartScan(duckdb_init_info info) {
  duckdb_init_set_init_data(info, new PartScan(), DeleteScanState<PartScan>);
}

/// False once every part has been taken and this thread's has ended.
Result<bool> FindMoreRows(const EncodedTable::Contents& table, TableScan& scan, PartScan& part) {
  while (part.rest.rows.empty()) {
    if (part.reader == nullptr) {
      const size_t number = scan.next_part++;
      if (number >= table.rows->CountParts()) return false;
      part.reader = PODIUM_TRY(table.rows->Read(number, scan.wanted));
    }
    const std::optional<KeyedRows> next = PODIUM_TRY(part.reader->Next());
    if (!next) part.reader.reset();
    part.rest = next.value_or(KeyedRows());
  }
  return true;
}

Result<size_t> DecodeChunk(const EncodedTable::Contents& table, TableScan& scan, PartScan& part,
                           duckdb_data_chunk chunk) {
  const std::vector<ValueLayout>& values = table.codec.layout().values;
  const auto vector_of = [&](size_t column) {
    return duckdb_data_chunk_get_vector(chunk, scan.outputs[column]);
  };
  auto* keys =
      scan.wanted[0] ? static_cast<uint64_t*>(duckdb_vector_get_data(vector_of(0))) : nullptr;
  // As far as the last column that is wanted.
  std::vector<std::optional<ValueDecoder>> decoders;
  for (size_t column = 1; column < values.size(); ++column) {
    if (!scan.wanted[column]) continue;
    decoders.resize(column + 1);
    decoders[column].emplace(vector_of(column), values[column]);
  }
  size_t row = 0;
  for (; row < kBatchRows && PODIUM_TRY(FindMoreRows(table, scan, part)); ++row) {
    uint64_t size = 0;
    bool is_sound = TakeCount(part.rest.rows, size) && size <= part.rest.rows.size();
    std::string_view bytes = part.rest.rows.substr(0, size);
    part.rest.rows.remove_prefix(bytes.size());
    for (size_t column = 1; is_sound && column < decoders.size(); ++column) {
      std::optional<ValueDecoder>& decoder = decoders[column];
      is_sound = decoder ? decoder->Take(bytes, row) : ValueDecoder::Skip(bytes, values[column]);
    }
    if (!is_sound) return Fail(Code::kCorrupt, "a kept row is damaged");
    if (keys != nullptr) keys[row] = part.rest.key;
  }
  return row;
}

void FillFromEncodedTable(duckdb_function_info info, duckdb_data_chunk chunk) {
  const Result<size_t> rows =
      DecodeChunk(**static_cast<SharedTable*>(duckdb_function_get_bind_data(info)),
                  *static_cast<TableScan*>(duckdb_function_get_init_data(info)),
                  *static_cast<PartScan*>(duckdb_function_get_local_init_data(info)), chunk);
  if (!rows) return duckdb_function_set_error(info, ReportOf(rows.error()).c_str());
  duckdb_data_chunk_set_size(chunk, *rows);
}

}  // namespace

EncodedTable::EncodedTable(RowCodec codec, std::shared_ptr<const EncodedRows> rows)
    : handle_(RandomBits()) {
  Replace({std::move(codec), std::move(rows)});
}

std::optional<EncodedTable::Contents> EncodedTable::Find(uint64_t handle) {
  SharedTables& tables = SharedTables::All();
  const std::scoped_lock lock(tables.mutex);
  const auto found = tables.by_handle.find(handle);
  if (found == tables.by_handle.end() || found->second->rows == nullptr) return std::nullopt;
  return *found->second;
}

void EncodedTable::Replace(Contents contents) const {
  SharedTables& tables = SharedTables::All();
  const std::scoped_lock lock(tables.mutex);
  tables.by_handle[handle_] = std::make_shared<Contents>(std::move(contents));
}

void EncodedTable::Show(std::shared_ptr<const EncodedRows> rows) const {
  SharedTables& tables = SharedTables::All();
  const std::scoped_lock lock(tables.mutex);
  tables.by_handle.at(handle_)->rows.swap(rows);
}

EncodedTable::~EncodedTable() {
  SharedTables& tables = SharedTables::All();
  const std::scoped_lock lock(tables.mutex);
  tables.by_handle.erase(handle_);
}

Relation EncodedTable::relation() const {
  return Relation::Named(Format("{}({}::UBIGINT)", kEncodedTableFunction, handle_));
}

Result<void> DefineEncodedTables(void* connection) {
  const Owned<duckdb_table_function, duckdb_destroy_table_function> table(
      duckdb_create_table_function());
  duckdb_table_function_set_name(table.get(), kEncodedTableFunction);
  duckdb_table_function_add_parameter(table.get(), ToLogicalType({Kind::kUBigInt}).get());
  duckdb_table_function_supports_projection_pushdown(table.get(), true);
  duckdb_table_function_set_bind(table.get(), BindEncodedTable);
  duckdb_table_function_set_init(table.get(), StartTableScan);
  duckdb_table_function_set_local_init(table.get(), StartPartScan);
  duckdb_table_function_set_function(table.get(), FillFromEncodedTable);
  if (duckdb_register_table_function(static_cast<duckdb_connection>(connection), table.get()) ==
      DuckDBError) {
    return Fail(Code::kSql, Format("cannot define the SQL function {}", kEncodedTableFunction));
  }
  return {};
}

}  // namespace podium::sql
