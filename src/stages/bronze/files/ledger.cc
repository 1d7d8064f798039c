#include "stages/bronze/files/ledger.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "base/json.h"
#include "base/text.h"
#include "inputs/values/json/json.h"
#include "io/sql/executor.h"
#include "io/sql/function.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/bronze/files/source_files.h"

namespace podium::bronze {
namespace {

template <typename T>
struct Member {
  const char* column;
  T LedgerEntry::* value;
};

constexpr auto kTexts = std::to_array<Member<std::string>>({
    {"file", &LedgerEntry::name},
    {"fingerprint", &LedgerEntry::fingerprint},
    {"dialect", &LedgerEntry::dialect},
});

constexpr auto kNumbers = std::to_array<Member<int64_t>>({
    {"batch_id", &LedgerEntry::batch},
    {"records", &LedgerEntry::records},
    {"records_hash", &LedgerEntry::hash},
    {"open_length", &LedgerEntry::open_length},
    {"open_hash", &LedgerEntry::open_hash},
    {"hash_before_open", &LedgerEntry::hash_before_open},
    {"open_is_whole", &LedgerEntry::open_is_whole},
    {"last_offset", &LedgerEntry::last_offset},
    {"content_size", &LedgerEntry::content_size},
    {"content_hash", &LedgerEntry::content_hash},
    {"head_hash", &LedgerEntry::head_hash},
    {"lines_moved", &LedgerEntry::lines_moved},
});

/// A table's columns can only be added at its end.
constexpr auto kLaterTexts = std::to_array<Member<std::string>>({
    {"inode", &LedgerEntry::inode},
    {"settings", &LedgerEntry::settings},
    {"status", &LedgerEntry::status},
});

/// The stored columns, then the position.
std::vector<sql::Column> ScanColumns() {
  using sql::Kind;
  std::vector<sql::Column> columns;
  columns.reserve(kTexts.size() + kNumbers.size() + kLaterTexts.size() + 2);
  for (const auto& member : kTexts) columns.push_back({member.column, {Kind::kVarchar}});
  for (const auto& member : kNumbers) columns.push_back({member.column, {Kind::kBigInt}});
  for (const auto& member : kLaterTexts) columns.push_back({member.column, {Kind::kVarchar}});
  columns.push_back({"spans", {Kind::kVarchar}});
  columns.push_back({lake::kPosition, {Kind::kBigInt}});
  return columns;
}

std::string SpansToJson(const std::vector<Span>& spans) {
  const auto object = [](const Span& span) {
    return Json::Object(
        {{"name", span.name}, {"first_batch", span.first_batch}, {"last_batch", span.last_batch}});
  };
  return Json::List(spans, object).text();
}

std::vector<Span> SpansOf(const LedgerEntry& entry, const values::JsonNode* json) {
  if (json == nullptr) return {{entry.name, 0, entry.batch}};
  std::vector<Span> spans;
  for (const values::JsonNode& object : *json) {
    iceberg::Properties members;
    for (const values::JsonNode& member : object) members.emplace(member.key, member.text);
    spans.push_back({members["name"], iceberg::FindNumber(members, "first_batch").value_or(0),
                     iceberg::FindNumber(members, "last_batch").value_or(0)});
  }
  return spans;
}

LedgerEntry EntryAt(const sql::Batch& batch, size_t row, values::JsonParser& parser) {
  size_t column = 0;
  const auto text = [&] {
    const sql::Vector& values = batch[column++];
    return values.IsNull(row) ? std::string_view() : values.Text(row);
  };
  const auto number = [&] {
    const sql::Vector& values = batch[column++];
    return values.IsNull(row) ? 0 : values.At<int64_t>(row);
  };
  LedgerEntry entry;
  for (const auto& member : kTexts) entry.*member.value = text();
  for (const auto& member : kNumbers) entry.*member.value = number();
  for (const auto& member : kLaterTexts) entry.*member.value = text();
  const std::string_view spans = text();
  entry.spans = SpansOf(entry, spans.empty() ? nullptr : parser.Parse(spans));
  entry.position = number();
  return entry;
}

class EntrySource : public sql::RowSource {
 public:
  explicit EntrySource(std::vector<LedgerEntry> entries) : entries_(std::move(entries)) {}

  [[nodiscard]] const std::vector<sql::Column>& columns() const override { return columns_; }

  size_t Fill(std::span<sql::VectorWriter> out) override {
    const size_t first = next_.fetch_add(sql::kBatchRows);
    size_t row = 0;
    for (; row < sql::kBatchRows && first + row < entries_.size(); ++row) {
      const LedgerEntry& entry = entries_[first + row];
      size_t column = 0;
      for (const auto& member : kTexts) out[column++].SetText(row, entry.*member.value);
      for (const auto& member : kNumbers) out[column++].SetInteger(row, entry.*member.value);
      for (const auto& member : kLaterTexts) out[column++].SetText(row, entry.*member.value);
      out[column++].SetText(row, SpansToJson(entry.spans));
      out[column].SetInteger(row, entry.position);
    }
    return row;
  }

 private:
  std::vector<sql::Column> columns_ = ScanColumns();
  std::vector<LedgerEntry> entries_;
  std::atomic<size_t> next_ = 0;
};

/// A table of the entries of `ledger` that `other` does not hold just so.
Result<sql::Relation> DefineDifference(sql::Engine& engine, const Ledger& ledger,
                                       const Ledger& other) {
  std::vector<LedgerEntry> entries;
  for (const auto& [key, entry] : ledger) {
    const auto found = other.find(key);
    if (found == other.end() || found->second != entry) entries.push_back(entry);
  }
  return engine.Define(std::make_shared<EntrySource>(std::move(entries)));
}

}  // namespace

lake::TableName LedgerName(const lake::TableName& source) {
  return lake::TableName::Of(TableRole::kLedger, source.name);
}

std::string LedgerKey(const std::string& project_folder, const LedgerEntry& entry) {
  std::string key = FileKey(project_folder, entry.name);
  if (entry.status == kReplaced) key += '\0';
  return key;
}

Result<Ledger> ReadLedger(const lake::Table& table, const std::string& project_folder) {
  const sql::EmbeddedScope embedded(table.services().engine);
  std::vector<std::string> outputs;
  for (const auto& [name, type] : ScanColumns()) {
    const bool is_stored = name == lake::kPosition || table.schema().Find(name) != nullptr;
    outputs.push_back(is_stored ? sql::QuoteName(name) : "NULL::" + type.ToSql());
  }
  const sql::Relation rows = PODIUM_TRY(table.Scan(lake::Positions::kInclude));
  Ledger ledger;
  values::JsonParser parser;
  PODIUM_TRY(table.services().engine.ForEachBatch(
      PODIUM_SQL("SELECT {outputs} FROM {rows}", Join(outputs, ", "), rows),
      [&](const sql::Batch& batch) {
        for (size_t row = 0; row < batch.rows(); ++row) {
          LedgerEntry entry = EntryAt(batch, row, parser);
          const std::string key = LedgerKey(project_folder, entry);
          ledger[key] = std::move(entry);
        }
      }));
  return ledger;
}

Result<std::unique_ptr<lake::TableWriter>> WriteLedger(lake::Lake& lake,
                                                       const lake::TableName& source,
                                                       lake::WriteMode mode, const Ledger& stored,
                                                       const Ledger& next) {
  lake::Layout layout{.columns = ScanColumns(),
                      .description = Format("The files that {} has read", source.ToString())};
  layout.columns.pop_back();
  auto writer = PODIUM_TRY(lake.Begin(LedgerName(source), layout, mode));
  PODIUM_TRY(writer->Append(PODIUM_TRY(DefineDifference(lake.engine(), next, stored)).SelectAll()));
  const sql::Relation removed = PODIUM_TRY(DefineDifference(lake.engine(), stored, next));
  PODIUM_TRY(writer->Delete(PODIUM_SQL("SELECT _position FROM {removed}", removed)));
  return writer;
}

std::vector<std::string> CurrentNames(const Ledger& ledger, const std::string& source_file,
                                      int64_t batch) {
  std::vector<std::string> names;
  const auto covers = [&](const Span& span) { return span.Covers(source_file, batch); };
  for (const auto& [key, entry] : ledger) {
    if (std::ranges::any_of(entry.spans, covers)) names.push_back(entry.name);
  }
  if (names.empty()) names.push_back(source_file);
  return names;
}

}  // namespace podium::bronze
