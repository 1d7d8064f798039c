#include "backends/spark/table_scan.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "backends/spark/staging.h"
#include "base/text.h"
#include "io/sql/function.h"

namespace podium::spark {
namespace {

using lake::RowSet;
using lake::Slice;

constexpr int kBitsPerWord = 64;

/// A slice names the rows that it keeps or those that it drops, whichever are fewer.
bool NamesKeptRows(const Slice& slice) { return slice.rows.size() < slice.file->record_count / 2; }

/// The named rows of each slice, 64 to a word. A word's number is that of its first row, shifted
/// down, with the slice's place in the list above the row's 32 bits.
class WordSource : public sql::RowSource {
 public:
  explicit WordSource(const lake::Slices& slices) {
    for (int64_t place = 0; const Slice& slice : slices) {
      const int64_t first = place++ << 32;
      if (slice.IsWholeFile()) continue;
      for (const uint32_t row : (NamesKeptRows(slice) ? slice.rows : slice.OtherRows()).Sorted()) {
        const int64_t number = (first + row) / kBitsPerWord;
        if (words_.empty() || words_.back().first != number) words_.emplace_back(number, 0);
        words_.back().second |= uint64_t{1} << (row % kBitsPerWord);
      }
    }
  }

  [[nodiscard]] const std::vector<sql::Column>& columns() const override { return columns_; }

  size_t Fill(std::span<sql::VectorWriter> out) override {
    const std::scoped_lock lock(mutex_);
    size_t row = 0;
    for (; row < sql::kBatchRows && !words_.empty(); ++row, words_.pop_back()) {
      out[0].SetInteger(row, words_.back().first);
      out[1].SetInteger(row, static_cast<int64_t>(words_.back().second));
    }
    if (words_.empty()) words_.shrink_to_fit();
    return row;
  }

 private:
  std::vector<sql::Column> columns_{{"number", {sql::Kind::kBigInt}},
                                    {"bits", {sql::Kind::kBigInt}}};
  std::vector<std::pair<int64_t, uint64_t>> words_;
  std::mutex mutex_;
};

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
      schema_(std::move(schema)),
      slices_(std::move(slices)),
      positions_(positions) {
  std::erase_if(slices_, [](const Slice& slice) { return slice.rows.empty(); });
}

bool TableScan::SuitsSpark() const {
  std::set<std::string_view> names;
  return std::ranges::all_of(schema_.fields, SparkReads) &&
         std::ranges::all_of(slices_, [&](const Slice& slice) {
           const std::string_view path = slice.file->path;
           const std::string_view name = path.substr(path.rfind('/') + 1);
           return slice.mapping == nullptr && slice.if_absent.empty() && IsPlainName(name) &&
                  names.insert(name).second;
         });
}

Result<Json> TableScan::Describe(const std::string& folder) {
  if (description_) return *description_;
  Parts words;
  if (!std::ranges::all_of(slices_, &Slice::IsWholeFile)) {
    const sql::Relation source = PODIUM_TRY(engine_->Define(std::make_shared<WordSource>(slices_)));
    words = PODIUM_TRY(StageHere({*engine_, *store_}, source.SelectAll(), folder));
  }
  const auto file_json = [&](const Slice& slice) {
    return Json::Object({{"path", store_->EnginePath(slice.file->path)},
                         {"first_position", int64_t{slice.number} << 32},
                         {"words_keep", slice.IsWholeFile() ? Json() : NamesKeptRows(slice)}});
  };
  description_ =
      Json::Object({{"fields", FieldsJson(schema_.fields)},
                    {"positions", positions_ == lake::Positions::kInclude},
                    {"files", Json::List(slices_, file_json)},
                    {"words", Json::List(words, [](const Part& part) { return part.path; })}});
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
  for (const lake::Slices& share : shares) {
    queries.push_back(
        PODIUM_TRY(lake::ScanFilesSql({*engine_, *store_}, schema_, share, positions_))
            .SelectAll());
  }
  return queries;
}

Json FieldsJson(const std::vector<iceberg::Field>& fields) {
  return Json::List(fields, [](const iceberg::Field& field) {
    using enum iceberg::Kind;
    const iceberg::Kind kind = field.type.kind;
    std::string type = kind == kStruct ? "struct" : kind == kList ? "list" : "map";
    if (field.type.fields.empty()) type = iceberg::TypeName(field.type);
    return Json::Object({{"id", field.id},
                         {"name", field.name},
                         {"type", type},
                         {"fields", FieldsJson(field.type.fields)}});
  });
}

}  // namespace podium::spark
