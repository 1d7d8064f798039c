#include "operations/forget/erasure.h"

#include <charconv>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "operations/forget/owners.h"
#include "operations/forget/remains.h"
#include "operations/forget/value_test.h"
#include "tables/iceberg/table_name.h"
#include "tables/lake/time_travel.h"

namespace podium::operations {
namespace {

using upkeep::Revision;

constexpr const char* kBeforeProperty = "podium.version-before-erasure";

/// Null unless the table has lost rows in an erasure that is not finished.
const iceberg::Snapshot* SnapshotBefore(const lake::Table& table) {
  const std::string version = lake::ValueOf(table.metadata().properties, kBeforeProperty);
  return version.empty() ? nullptr : table.SnapshotOf(version);
}

/// `event` is a time in microseconds, if it is known, then a space and a device.
bool IsTheirEvent(const bronze::Forgotten& forgotten, std::string_view event) {
  Micros time = 0;
  const bool has_time = std::from_chars(event.begin(), event.end(), time).ec == std::errc();
  return forgotten.ClaimOn(event.substr(event.find(' ') + 1),
                           has_time ? std::optional(time) : std::nullopt) >= bronze::Claim::kForNow;
}

}  // namespace

Erasure::Erasure(const step::Context& run, const project::Project& whole,
                 std::shared_ptr<const bronze::Forgotten> hashes, bool apply, Receipt& report)
    : context(run), readers(whole), forgotten(std::move(hashes)), receipt(report), apply_(apply) {}

Result<std::unique_ptr<Erasure>> Erasure::Begin(const step::Context& context,
                                                const project::Project& readers,
                                                std::shared_ptr<const bronze::Forgotten> forgotten,
                                                bool apply, Receipt& receipt) {
  std::unique_ptr<Erasure> erasure(
      new Erasure(context, readers, std::move(forgotten), apply, receipt));
  sql::Engine& engine = context.engine();
  const auto& set = erasure->forgotten;
  erasure->tests = {
      PODIUM_TRY(DefineTextTest(engine, [set](auto id) { return set->HasUser(id); })),
      PODIUM_TRY(DefineTextTest(engine, [set](auto text) { return set->IsMentionedIn(text); })),
      PODIUM_TRY(DefineTextTest(
          engine, [set](auto bytes) { return set->IsEmbeddedIn(bytes); }, sql::Kind::kBlob))};
  erasure->is_on_their_device_ =
      PODIUM_TRY(DefineTextTest(engine, [set](auto event) { return IsTheirEvent(*set, event); }));
  for (const lake::TableName& name : context.lake.List()) {
    if (!iceberg::IsPipelineSpace(name.space)) continue;
    const lake::TablePtr table = PODIUM_TRY(context.lake.Find(name));
    if (table == nullptr) continue;
    const iceberg::Snapshot* before = SnapshotBefore(*table);
    erasure->before_[name] = before != nullptr ? lake::AtSnapshot(*table, before) : table;
  }
  return erasure;
}

lake::TablePtr Erasure::Before(const lake::TableName& name) const {
  const auto found = before_.find(name);
  return found == before_.end() ? nullptr : found->second;
}

Result<bool> Erasure::HasLostRows(const lake::TableName& name) const {
  const lake::TablePtr table = PODIUM_TRY(context.lake.Find(name));
  return table != nullptr && SnapshotBefore(*table) != nullptr;
}

Result<std::string> Erasure::IsTheirRecord(const lake::TableName& source) {
  std::shared_ptr<bronze::ForgottenFilter>& filter = filters_[source];
  if (filter == nullptr) {
    filter =
        std::make_shared<bronze::ForgottenFilter>(readers, *readers.FindBronze(source), forgotten);
  }
  return filter->Sql(context.engine());
}

Result<std::string> Erasure::TheirRecords(const lake::TableName& source) {
  std::string& name = their_records_[source];
  if (!name.empty()) return name;
  const std::string records = PODIUM_TRY(RawRecords(context, *Before(source)));
  name = PODIUM_TRY(Keep(Format("FROM {} WHERE {}", records, PODIUM_TRY(IsTheirRecord(source)))));
  return name;
}

std::string Erasure::IsOnTheirDevice(const std::string& device, const std::string& time) const {
  return Format("{}(concat(epoch_us({}::TIMESTAMPTZ), ' ') || {})", is_on_their_device_, time,
                device);
}

Result<std::string> Erasure::Keep(const std::string& query) {
  return kept_.emplace_back(PODIUM_TRY(sql::TempTable::Create(context.engine(), "kept", query)))
      .name();
}

Result<Revision*> Erasure::Remove(const lake::TablePtr& table, const std::string& predicate) {
  if (table == nullptr || !upkeep::IsOurs(*table)) return nullptr;
  Revision* revision = nullptr;
  int64_t count = 0;
  if (apply_) {
    revision = &revisions_.emplace_back(context.lake, table, "forget");
    count = PODIUM_TRY(revision->Remove(predicate, PODIUM_TRY(table->contents())->live));
  } else {
    const std::string rows = PODIUM_TRY(table->Scan(lake::Positions::kInclude));
    count = PODIUM_TRY(context.engine().Integer(
        PODIUM_SQL("SELECT count(*) FROM {rows} WHERE {predicate}", rows, predicate)));
  }
  if (count == 0) return revision;
  receipt.rows[Label(table->name())] += count;
  if (revision == nullptr) return nullptr;
  if (SnapshotBefore(*table) == nullptr) revision->SetProperty(kBeforeProperty, table->version());
  if (IsToBeMadeAgain(*table)) NoteToBeMadeAgain(*revision);
  return revision;
}

Result<Revision*> Erasure::Replace(const lake::TablePtr& table, const std::string& query) {
  Revision& revision = revisions_.emplace_back(context.lake, table, "forget");
  PODIUM_TRY(revision.Remove("true", PODIUM_TRY(table->contents())->live));
  PODIUM_TRY(revision.Write(query, nullptr));
  if (IsToBeMadeAgain(*table)) NoteToBeMadeAgain(revision);
  return &revision;
}

Result<void> Erasure::Commit() {
  std::list<Revision> staged = std::exchange(revisions_, {});
  std::vector<Revision*> all;
  all.reserve(staged.size());
  for (Revision& revision : staged) all.push_back(&revision);
  return Revision::CommitAll(all);
}

std::string Erasure::Label(const lake::TableName& name) const {
  return LabelOf(context.lake, name);
}

Result<void> DropVersionBefore(lake::Lake& lake, const lake::TablePtr& table) {
  Revision revision(lake, table, "forget");
  revision.SetProperty(kBeforeProperty, "");
  return revision.Commit();
}

void AskForRebuild(Revision& revision) {
  std::optional<lake::Progress> progress = revision.table().progress();
  if (progress) progress->erase("definition");
  revision.SetProgress(std::move(progress));
}

}  // namespace podium::operations
