#include "tables/state/covering_index.h"

#include <algorithm>
#include <array>

#include "base/hash.h"
#include "base/text.h"
#include "io/sql/function.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::lake {
namespace {

bool FitsInEntry(const sql::Type& type) {
  return sql::IsIntOrLong(type.kind) || type.IsTime() ||
         (type.kind == sql::Kind::kDecimal && type.precision <= 18);
}

/// Whether equal values have equal bytes.
bool CanDigest(const sql::Type& type) {
  return type.kind == sql::Kind::kVarchar || type.kind == sql::Kind::kBoolean ||
         type.kind == sql::Kind::kDecimal || FitsInEntry(type);
}

/// Two independent hashes of each row. The engine's own collides on ordinary text.
void DigestKeys(const sql::Batch& keys, sql::VectorWriter& result) {
  for (size_t row = 0; row < keys.rows(); ++row) {
    std::array<uint64_t, 2> digest = {0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F};
    for (size_t column = 0; column < keys.columns(); ++column) {
      const sql::Vector& values = keys[column];
      Int128 number = 0;
      std::string_view bytes(reinterpret_cast<const char*>(&number), sizeof number);
      if (values.IsNull(row)) {
        for (uint64_t& half : digest) half = ~half;
      } else if (values.type().kind == sql::Kind::kVarchar) {
        bytes = values.Text(row);
      } else {
        number = values.Integer(row);
      }
      for (uint64_t& half : digest) half = Hash64(bytes, half);
    }
    result.child(0).SetInteger(row, static_cast<int64_t>(digest[0]));
    result.child(1).SetInteger(row, static_cast<int64_t>(digest[1]));
  }
}

Result<std::string> DefineDigest(sql::Engine& engine, const std::vector<sql::Column>& key) {
  const sql::Type half{sql::Kind::kBigInt};
  sql::RowFunction::Signature signature{
      .result = {.kind = sql::Kind::kStruct, .children = {{"first", half}, {"second", half}}}};
  std::string name = "key-digest";
  for (const sql::Column& column : key) {
    signature.parameters.push_back(column.type);
    name += " " + column.type.ToSql();
  }
  const auto define = [&] { return sql::DefineLambda(engine, signature, DigestKeys); };
  return *PODIUM_TRY(engine.Memo<const std::string>(name, define));
}

struct WantedKey {
  uint64_t hash;
  uint64_t second_hash;
  int64_t id;

  auto operator<=>(const WantedKey&) const = default;
};

}  // namespace

Result<std::optional<CoveringIndex>> CoveringIndex::Of(const std::string& root, const Table& table,
                                                       const std::vector<std::string>& key,
                                                       const std::string& value) {
  const RecordIndex plain(root, table, key);
  if (!PODIUM_TRY(plain.IsUsed())) return std::nullopt;
  const std::vector<sql::Column> columns = table.columns();
  const iceberg::Field* field = table.schema().Find(value);
  PODIUM_CHECK(value.empty() || field != nullptr);
  CoveringIndex index(table, plain.Path(field == nullptr ? " covering"
                                                         : Format(" covering {}:{}", field->id,
                                                                  iceberg::TypeName(field->type))));
  index.key_.reserve(key.size());
  for (const std::string& name : key) index.key_.push_back(*sql::FindColumn(columns, name));
  if (field != nullptr) index.value_ = *sql::FindColumn(columns, value);
  if (!std::ranges::all_of(index.key_, CanDigest, &sql::Column::type) ||
      (index.value_ && !FitsInEntry(index.value_->type))) {
    return std::nullopt;
  }
  return index;
}

/// Adds an entry for each of `rows`, with the BIGINT that is its `number`.
Result<void> CoveringIndex::ReadEntries(const sql::Relation& rows, const std::string& value,
                                        const std::string& number,
                                        const Folder::AddEntry& add) const {
  sql::Engine& engine = table_.services().engine;
  const std::string digest = PODIUM_TRY(DefineDigest(engine, key_));
  const std::string query =
      PODIUM_SQL("SELECT {digest}({key}), {value}, {number} FROM {rows}", digest,
                 sql::QuoteNames(sql::NamesOf(key_)), value, number, rows);
  return engine.ForEachBatch(query, [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      add({.hash = batch[0].child(0).At<uint64_t>(row),
           .second_hash = batch[0].child(1).At<uint64_t>(row),
           .value = static_cast<int64_t>(batch[1].Integer(row))},
          batch[2].At<int64_t>(row));
    }
  });
}

Result<CoveringIndex::Folder> CoveringIndex::OpenFolder() const {
  const auto indexer = [this](const Slices& files, const Folder::AddEntry& add) -> Result<void> {
    const sql::Relation rows = PODIUM_TRY(table_.Scan(files, Positions::kInclude));
    return ReadEntries(rows, value_ ? sql::QuoteName(value_->name) : "0", kPosition, add);
  };
  const Slices& live = PODIUM_TRY(table_.contents())->live;
  return Folder(path_, live, indexer);
}

Result<void> CoveringIndex::Update() const { return PODIUM_TRY(OpenFolder()).Update(); }

Result<std::optional<sql::Relation>> CoveringIndex::Lookup(const sql::Relation& wanted,
                                                           const std::string& id) const {
  std::vector<WantedKey> keys;
  PODIUM_TRY(ReadEntries(wanted, "0", sql::QuoteName(id), [&](CoveringEntry entry, int64_t own_id) {
    keys.push_back({entry.hash, entry.second_hash, own_id});
  }));
  if (keys.empty()) return std::nullopt;
  std::ranges::sort(keys);
  std::vector<uint64_t> hashes;
  for (const WantedKey& key : keys) {
    if (hashes.empty() || hashes.back() != key.hash) hashes.push_back(key.hash);
  }

  const std::vector<Folder::Found> found = PODIUM_TRY(PODIUM_TRY(OpenFolder()).Find(hashes));
  std::vector<std::array<int64_t, 3>> rows;
  for (const auto& [entry, position] : found) {
    const auto key =
        std::ranges::lower_bound(keys, WantedKey{entry.hash, entry.second_hash, INT64_MIN});
    if (key == keys.end() || key->hash != entry.hash || key->second_hash != entry.second_hash)
      continue;
    rows.push_back({key->id, position, entry.value});
  }
  if (rows.empty()) return std::nullopt;

  std::vector<sql::Column> columns = {{id, {sql::Kind::kBigInt}},
                                      {kPosition, {sql::Kind::kBigInt}}};
  if (value_) columns.push_back(*value_);
  auto fill = [rest = std::move(rows)](std::span<sql::VectorWriter> out) mutable {
    size_t count = 0;
    for (; count < sql::kBatchRows && !rest.empty(); ++count, rest.pop_back()) {
      for (size_t i = 0; i < out.size(); ++i) out[i].SetInteger(count, rest.back()[i]);
    }
    return count;
  };
  return PODIUM_TRY(sql::DefineRows(table_.services().engine, std::move(columns), std::move(fill)));
}

}  // namespace podium::lake
