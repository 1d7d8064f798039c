#include "tables/catalog/rest_client/journal.h"

#include "base/random.h"
#include "base/result.h"
#include "base/text.h"
#include "tables/catalog/rest_client/table_diff.h"
#include "tables/iceberg/commit/history.h"
#include "tables/iceberg/evolution.h"
#include "tables/iceberg/manifests/manifest.h"

namespace podium::catalog {
namespace {

constexpr const char* kEntryKey = "podium.entry";
constexpr const char* kLastEntryProperty = "podium.last-commit";
constexpr int kEntryFormat = 1;

iceberg::TableName JournalName() { return iceberg::TableName::Of(TableRole::kMeta, "commits"); }

std::string Encode(const JournalEntry& entry) {
  Document swaps = Document::array();
  for (const iceberg::Swap& swap : entry.swaps) {
    swaps.push_back({{"namespace", swap.name.space},
                     {"table", swap.name.name},
                     {"base", swap.base ? Document(*swap.base) : Document()},
                     {"next", swap.next}});
  }
  return TextOf({{"format", kEntryFormat}, {"number", entry.number}, {"swaps", swaps}});
}

Result<JournalEntry> Decode(const std::string& text) {
  const Document stored = PODIUM_TRY(ParseJson(text));
  PODIUM_TRY(Within("cannot read the catalog's journal, meta.commits",
                    CheckStoredFormat(stored.at("format"), kEntryFormat)));
  JournalEntry entry{.number = stored.at("number")};
  for (const Document& swap : stored.at("swaps")) {
    entry.swaps.push_back({{swap.at("namespace"), swap.at("table")}, {}, swap.at("next")});
    if (!swap.at("base").is_null()) entry.swaps.back().base = swap.at("base").get<std::string>();
  }
  return entry;
}

Result<iceberg::TableMetadata> NewJournal(const std::string& root) {
  iceberg::TableMetadata table =
      PODIUM_TRY(iceberg::NewTable(root + "/meta/commits", {{.name = "unused"}}, {}));
  table.properties = {{std::string(iceberg::kKeptSnapshotsProperty), "20"},
                      {"write.metadata.delete-after-commit.enabled", "true"},
                      {"write.metadata.previous-versions-max", "20"},
                      {"comment", "Podium's journal of commits"}};
  return table;
}

}  // namespace

void StampWithEntry(Document& metadata, const JournalEntry& entry) {
  Document& properties = metadata["properties"];
  properties[kLastEntryProperty] = std::to_string(entry.number);
  properties.erase(kEntryKey);
  if (entry.swaps.size() > 1) properties[kEntryKey] = Encode(entry);
}

int64_t LastEntryOf(const RemoteTable& table) {
  const Document& number = Member(Member(table.metadata, "properties"), kLastEntryProperty);
  return number.is_string() ? std::strtoll(number.get<std::string>().c_str(), nullptr, 10) : 0;
}

Result<JournalHead> Journal::Read() {
  JournalHead head{.table = PODIUM_TRY(tables_.Load(JournalName()))};
  const Document& metadata = head.table.metadata;
  const Document* newest = FindItem(Member(metadata, "snapshots"), "snapshot-id",
                                    Member(metadata, "current-snapshot-id"));
  if (newest != nullptr && Member(*newest, "summary").contains(kEntryKey)) {
    head.entry = PODIUM_TRY(Decode(newest->at("summary").at(kEntryKey)));
  } else {
    head.entry = PODIUM_TRY(NewestEntryInTables());
  }
  return head;
}

Result<JournalEntry> Journal::NewestEntryInTables() {
  JournalEntry newest;
  const std::vector<iceberg::TableName> names = PODIUM_TRY(tables_.Names());
  for (const iceberg::TableName& name : names) {
    if (!iceberg::IsPipelineSpace(name.space)) continue;
    const RemoteTable table = PODIUM_TRY(tables_.Load(name));
    // Another lake's entry names files that are not this lake's to commit.
    if (LastEntryOf(table) <= newest.number ||
        !table.metadata.at("location").get<std::string>().starts_with(store_.Root() + "/")) {
      continue;
    }
    const Document& copy = Member(table.metadata.at("properties"), kEntryKey);
    newest = copy.is_string() ? PODIUM_TRY(Decode(copy)) : JournalEntry{LastEntryOf(table)};
  }
  return newest;
}

Result<void> Journal::Append(const JournalHead& head, const JournalEntry& entry) {
  const Document& base = head.table.metadata;
  const Document next = PODIUM_TRY(Draft(head, entry));
  const Result<RemoteTable> appended =
      head.table.exists()
          ? tables_.Commit(ChangeOf(JournalName(), head.table, UpdatesBetween(base, next)))
          : tables_.Create(JournalName(), next);
  if (appended) return {};

  // Whatever the answer, an earlier attempt at the request may have landed.
  Error error = appended.error();
  const Result<RemoteTable> now = tables_.Load(JournalName());
  const Document* winner = now ? FindItem(Member(now->metadata, "snapshots"), "sequence-number",
                                          next.at("last-sequence-number"))
                               : nullptr;
  if (winner != nullptr) {
    if (winner->at("snapshot-id") == next.at("current-snapshot-id")) return {};
    return iceberg::Conflict("another writer committed first");
  }
  const bool was_refused = error.code != Code::kIo && now && now->location == head.table.location;
  if (!was_refused) error.code = Code::kOutcomeUnknown;
  return std::unexpected(std::move(error));
}

Result<Document> Journal::Draft(const JournalHead& head, const JournalEntry& entry) {
  iceberg::TableMetadata table =
      PODIUM_TRY(head.table.exists() ? iceberg::ParseMetadata(TextOf(head.table.metadata))
                                     : NewJournal(store_.Root()));
  if (table.location != store_.Root() + "/meta/commits") {
    return Fail(Code::kUnsupported,
                Format("this catalog has another lake's tables, such as {}", table.location),
                "give each lake a `warehouse` of its own, or correct `lake`");
  }
  iceberg::Snapshot snapshot = iceberg::NextSnapshot(table);
  snapshot.summary = {{"operation", "append"}, {kEntryKey, Encode(entry)}};
  if (const iceberg::Snapshot* previous = table.CurrentSnapshot()) {
    snapshot.manifest_list = previous->manifest_list;
  } else {
    snapshot.manifest_list = Format("{}/metadata/snap-{}.avro", table.location, RandomUuid());
    PODIUM_TRY(store_.Write(snapshot.manifest_list, iceberg::EncodeManifestList(snapshot, {})));
  }
  iceberg::MakeCurrent(table, std::move(snapshot));
  PODIUM_TRY(iceberg::ApplyRetention(table));
  return ParseJson(iceberg::SerializeMetadata(table));
}

}  // namespace podium::catalog
