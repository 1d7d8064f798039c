#include "backends/spark/table_scan.h"

#include <algorithm>
#include <set>

#include "backends/spark/staging.h"
#include "io/sql/function.h"
#include "tables/delta/schema.h"
#include "tables/formats/common.h"

namespace podium::spark {
namespace {

using lake::RowSet;
using lake::Slice;

constexpr int kBitsPerWord = 64;

/// A slice names the rows that it keeps or those that it drops, whichever are fewer.
bool NamesKeptRows(const Slice& slice) { return slice.rows.size() < slice.file->record_count / 2; }

/// The named rows of each slice, 64 to a word. A word's number is that of its first row, shifted
/// down, with the slice's place in the list above the row's 32 bits.
Result<Parts> StageWords(lake::Services services, const lake::Slices& slices,
                         const std::string& folder) {
  std::vector<std::pair<int64_t, uint64_t>> words;
  for (int64_t place = 0; const Slice& slice : slices) {
    const int64_t first = place++ << 32;
    if (slice.IsWholeFile()) continue;
    for (const uint32_t row : (NamesKeptRows(slice) ? slice.rows : slice.OtherRows()).Sorted()) {
      const int64_t number = (first + row) / kBitsPerWord;
      if (words.empty() || words.back().first != number) words.emplace_back(number, 0);
      words.back().second |= uint64_t{1} << (row % kBitsPerWord);
    }
  }
  if (words.empty()) return Parts();
  const auto fill = [&](std::span<sql::VectorWriter> out) {
    size_t row = 0;
    for (; row < sql::kBatchRows && !words.empty(); ++row, words.pop_back()) {
      out[0].SetInteger(row, words.back().first);
      out[1].SetInteger(row, static_cast<int64_t>(words.back().second));
    }
    return row;
  };
  const sql::Relation rows = PODIUM_TRY(sql::DefineRows(
      services.engine, {{"number", {sql::Kind::kBigInt}}, {"bits", {sql::Kind::kBigInt}}}, fill));
  return StageLocally(services, rows.SelectAll(), folder);
}

bool SparkReads(const iceberg::Field& field) {
  using enum iceberg::Kind;
  const iceberg::Kind kind = field.type.kind;
  return kind != kTime && kind != kUuid && kind != kFixed && field.initial_default.index() == 0 &&
         std::ranges::all_of(field.type.fields, SparkReads);
}

/// Spark tells a row's file by its name alone, and escapes or hides unusual ones.
bool IsPlainName(std::string_view name) {
  return std::isalnum(static_cast<unsigned char>(name.front())) != 0 &&
         std::ranges::all_of(name, [](char c) {
           return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '_' ||
                  c == '.';
         });
}

}  // namespace

TableScan::TableScan(lake::Services services, iceberg::Schema schema, lake::Slices slices,
                     lake::Positions positions)
    : engine_(&services.engine),
      store_(&services.store),
      local_folder_(services.local_folder),
      schema_(std::move(schema)),
      slices_(std::move(slices)),
      positions_(positions) {
  std::erase_if(slices_, [](const Slice& slice) { return slice.rows.empty(); });
}

bool TableScan::SuitsSpark() const {
  std::set<std::string_view> names;
  return std::ranges::all_of(schema_.fields, SparkReads) &&
         std::ranges::all_of(slices_, [&](const Slice& slice) {
           const std::string_view name = formats::NameOf(slice.file->path);
           return slice.mapping == nullptr && slice.if_absent.empty() && IsPlainName(name) &&
                  names.insert(name).second;
         });
}

Result<Json> TableScan::Describe(const std::string& folder) {
  if (description_) return *description_;
  const Parts words = PODIUM_TRY(StageWords({*engine_, *store_}, slices_, folder));
  const std::string fields = PODIUM_TRY(formats::delta::SchemaString(schema_.fields, true));
  const auto file_json = [&](const Slice& slice) {
    return Json::Object({{"path", store_->EnginePath(slice.file->path)},
                         {"first_position", int64_t{slice.number} << 32},
                         {"words_keep", slice.IsWholeFile() ? Json() : NamesKeptRows(slice)}});
  };
  description_ = Json::Object({{"fields", Json::Raw(fields)},
                               {"positions", positions_ == lake::Positions::kInclude},
                               {"files", Json::List(slices_, file_json)},
                               {"words", Json::List(words, std::mem_fn(&Part::path))}});
  return *description_;
}

Result<std::vector<std::string>> TableScan::Split(int64_t rows_per_task) const {
  std::vector<lake::Slices> shares(1);
  int64_t rows = 0;
  const auto add = [&](Slice slice) {
    if (rows > 0 && rows + slice.rows.size() > rows_per_task) {
      shares.emplace_back();
      rows = 0;
    }
    rows += slice.rows.size();
    if (!slice.rows.empty()) shares.back().push_back(std::move(slice));
  };
  for (const Slice& slice : slices_) {
    const int64_t pieces = ((slice.rows.size() - 1) / rows_per_task) + 1;
    const auto start = [&](int64_t piece) {
      return RowSet::All(static_cast<uint32_t>(slice.file->record_count * piece / pieces));
    };
    for (int64_t piece = 0; piece < pieces; ++piece) {
      Slice share = slice;
      share.rows &= start(piece + 1) - start(piece);
      add(std::move(share));
    }
  }
  std::vector<std::string> queries;
  queries.reserve(shares.size());
  const lake::Services services{*engine_, *store_, local_folder_};
  for (const lake::Slices& share : shares) {
    queries.push_back(
        PODIUM_TRY(lake::ScanFilesSql(services, schema_, share, positions_)).SelectAll());
  }
  return queries;
}

}  // namespace podium::spark
