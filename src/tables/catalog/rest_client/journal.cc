#include "tables/catalog/rest_client/journal.h"

#include "base/random.h"
#include "base/stored_format.h"
#include "base/text.h"
#include "tables/catalog/rest_client/table_diff.h"
#include "tables/iceberg/commit/history.h"
#include "tables/iceberg/evolution.h"
#include "tables/iceberg/manifests/manifest_list.h"

namespace podium::catalog {
namespace {

constexpr const char* kEntryKey = "podium.entry";
constexpr int kEntryFormat = 1;

iceberg::TableName JournalName() { return {"meta", "commits"}; }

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
  const Document stored = PODIUM_TRY(ParseDocument(text));
  const Result<void> known = CheckStoredFormat(stored.value("format", 1), kEntryFormat);
  if (!known) return Within("cannot read the catalog's journal, meta.commits", known.error());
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

Result<JournalHead> Journal::Read() {
  JournalHead head{.table = PODIUM_TRY(tables_.Load(JournalName()))};
  const Document& metadata = head.table.metadata;
  const Document* newest = FindItem(Member(metadata, "snapshots"), "snapshot-id",
                                    Member(metadata, "current-snapshot-id"));
  if (newest != nullptr && Member(*newest, "summary").contains(kEntryKey)) {
    head.entry = PODIUM_TRY(Decode(newest->at("summary").at(kEntryKey)));
  }
  return head;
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
    return Fail(Code::kConflict, "another writer committed first", "run again");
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
  return ParseDocument(iceberg::SerializeMetadata(table));
}

}  // namespace podium::catalog
