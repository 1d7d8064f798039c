#include "tables/lake/lake.h"

#include <filesystem>

#include "base/bounded_cache.h"
#include "base/text.h"
#include "io/storage/open_store.h"
#include "tables/iceberg/table_name.h"
#include "tables/lake/read/row_cache.h"
#include "tables/lake/stored_keys.h"
#include "tables/lake/stores/engine_store.h"
#include "tables/lake/stores/open_catalog.h"
#include "tables/lake/write/layout.h"

namespace podium::lake {
namespace {

Result<void> CheckFormatVersion(const iceberg::TableMetadata& table) {
  const std::string version = ValueOf(table.properties, kFormatVersionProperty);
  return CheckStoredFormat(std::strtol(version.c_str(), nullptr, 10), kFormatVersion);
}

/// A copy must not take over a catalog that the original still uses.
Result<void> CheckOriginalIsGone(storage::ObjectStore& store, const std::string& old_location) {
  if (!store.Read(old_location)) return {};
  return Fail(
      Code::kConflict,
      Format("this lake is a copy, and its catalog belongs to the original: {}", old_location),
      "give the copy a catalog of its own; or, to move the lake, remove the original");
}

/// Keeps other engines' files out of data/, whose names all follow one pattern. Lakekeeper refuses
/// the property, so a REST catalog gets it only for Hudi, whose readers depend on that pattern.
void SetForeignFolder(const Address& address, iceberg::TableMetadata& table) {
  constexpr const char* kProperty = "write.data.path";
  if (!address.catalog.IsRest() || IsPublishedAs(table, "hudi") ||
      table.properties.contains(kProperty)) {
    table.properties[kProperty] = table.location + "/foreign";
  }
}

/// Other engines' tables are lent along with the space that was asked for.
bool IsLent(const TableName& name, const std::string& space) {
  return name.space == space || !iceberg::IsPipelineSpace(name.space);
}

}  // namespace

Lake::Lake(Address address, sql::Engine& engine, storage::Disk& disk)
    : engine_(engine),
      address_(std::move(address)),
      root_store_(storage::OpenStore(address_.root, disk)),
      moved_store_(*root_store_),
      store_(std::make_unique<EngineStore>(moved_store_, engine)),
      disk_(disk) {}

Lake::~Lake() {
  if (staging_.empty()) return;
  std::error_code ignored;
  std::filesystem::remove_all(staging_, ignored);
  // The next writer may erase someone whom the bounds in a manifest name.
  Cache::ClearAll();
}

Result<std::unique_ptr<Lake>> Lake::OpenForReading(const Address& address, sql::Engine& engine) {
  std::unique_ptr<Lake> lake(new Lake(address, engine, storage::Disk::Real()));
  PODIUM_TRY(lake->Reload());
  return lake;
}

Result<std::unique_ptr<Lake>> Lake::OpenForWriting(const Address& address, sql::Engine& engine,
                                                   storage::Disk& disk) {
  std::unique_ptr<Lake> lake(new Lake(address, engine, disk));
  PODIUM_TRY(lake->Reopen());
  return lake;
}

Result<void> Lake::Reopen() {
  const std::string& folder = address_.local_folder;
  PODIUM_TRY(storage::LocalStore(folder, disk_).CreateFolders(folder));
  catalog_ = PODIUM_TRY(OpenCatalog(address_, *root_store_, catalog::Access::kReadWrite));

  // Whatever is staged was left by a writer that died.
  staging_ = folder + "/.staging";
  std::error_code ignored;
  std::filesystem::remove_all(staging_, ignored);
  PODIUM_TRY(storage::Disk::Real().CreateFolder(staging_));

  instants_.clear();
  PODIUM_TRY(ReadCatalog());
  return RelocateMovedTables();
}

Result<void> Lake::ReadCatalog() {
  const iceberg::Listing entries = PODIUM_TRY(catalog_->List());
  std::map<TableName, std::string> known = std::exchange(locations_, {});
  for (const auto& [name, location] : entries) {
    locations_[name] = location;
    if (!location.empty() && known[name] == location) continue;
    loaded_.erase(name);
    moved_store_.Discover(location);
  }
  std::erase_if(loaded_, [&](const auto& table) { return !locations_.contains(table.first); });
  return {};
}

Result<void> Lake::Reload() {
  if (lender_ != nullptr) PODIUM_TRY(lender_->Reload());
  if (catalog_ == nullptr) {
    catalog_ = PODIUM_TRY(OpenCatalog(address_, *root_store_, catalog::Access::kReadOnly));
  }
  return catalog_ != nullptr ? ReadCatalog() : Result<void>();
}

/// Restarts each moved table from one snapshot with the same rows, version and progress.
Result<void> Lake::RelocateMovedTables() {
  std::vector<std::unique_ptr<TableWriter>> owners;
  std::vector<TableWriter*> writers;
  for (const auto& [name, location] : locations_) {
    if (Resolve(location) == location) continue;
    const TablePtr table = PODIUM_TRY(Find(name));
    if (!table->metadata().properties.contains(kFormatVersionProperty)) continue;
    if (!address_.catalog.url.empty()) PODIUM_TRY(CheckOriginalIsGone(*root_store_, location));

    iceberg::TableMetadata draft = table->metadata();
    draft.snapshots.clear();
    draft.current_snapshot_id.reset();
    draft.location = Resolve(draft.location);
    SetForeignFolder(address_, draft);
    TableWriter& writer =
        *owners.emplace_back(NewWriter(name, table, std::move(draft), {}, WriteMode::kReplace));
    const Contents* contents = PODIUM_TRY(table->contents());
    for (const Slice& slice : contents->live) {
      iceberg::DataFile file = *slice.file;
      file.path = Resolve(file.path);
      writer.AddFile(std::move(file), slice.rows);
    }
    writer.MarkRowsUnchanged();
    writer.Note("reason", "the lake was copied or moved");
    writers.push_back(&writer);
  }
  relocated_tables_ = static_cast<int>(writers.size());
  return Commit(writers);
}

std::vector<TableName> Lake::List() const {
  std::vector<TableName> names;
  if (lender_ != nullptr) {
    names = lender_->List();
    std::erase_if(names, [&](const TableName& name) { return !IsLent(name, borrowed_space_); });
  }
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, location] : locations_) {
    if (lender_ == nullptr || !IsLent(name, borrowed_space_)) names.push_back(name);
  }
  return names;
}

Result<TablePtr> Lake::Find(const TableName& name) {
  if (lender_ != nullptr && IsLent(name, borrowed_space_)) return lender_->Find(name);
  const std::scoped_lock lock(mutex_);
  const auto location = locations_.find(name);
  if (location == locations_.end()) return nullptr;
  TablePtr& table = loaded_[name];
  if (table != nullptr) return table;

  if (location->second.empty()) location->second = PODIUM_TRY(catalog_->Find(name)).value_or("");
  if (location->second.empty()) return nullptr;
  const std::string doing = "cannot open " + name.ToString();
  auto stored = PODIUM_TRY(Within(doing, iceberg::LoadVersion(store(), location->second)));
  PODIUM_TRY(Within(doing, CheckFormatVersion(stored.metadata)));
  table = std::make_shared<const Table>(services(), name, std::move(stored));
  return table;
}

Result<TablePtr> Lake::Get(const TableName& name) {
  TablePtr table = PODIUM_TRY(Find(name));
  if (table != nullptr) return table;
  return Fail(Code::kNotFound, Format("{} has not been built yet", name.ToString()),
              "run `podium run`");
}

Result<std::unique_ptr<TableWriter>> Lake::Begin(const TableName& name, const Layout& layout,
                                                 WriteMode mode) {
  PODIUM_CHECK(name.space != borrowed_space_);
  const TablePtr base = PODIUM_TRY(Find(name));
  if (base != nullptr && !base->metadata().properties.contains(kFormatVersionProperty)) {
    return Fail(Code::kConflict,
                Format("{} already exists, and another engine made it", name.ToString()),
                "give one of the two tables another name");
  }
  const Layout settled = SettlePartitioning(layout, base.get());
  iceberg::TableMetadata draft =
      PODIUM_TRY(ApplyLayout(settled, base != nullptr ? &base->metadata() : nullptr,
                             Format("{}/{}/{}", store().Root(), name.space, name.name)));
  SetForeignFolder(address_, draft);
  return NewWriter(name, base, std::move(draft), settled, mode);
}

std::unique_ptr<TableWriter> Lake::NewWriter(const TableName& name, TablePtr base,
                                             iceberg::TableMetadata draft, const Layout& layout,
                                             WriteMode mode) {
  PODIUM_CHECK(!staging_.empty());
  const std::scoped_lock lock(mutex_);
  const Micros instant =
      instants_.try_emplace(std::this_thread::get_id(), WallClock()).first->second;
  return std::make_unique<TableWriter>(
      services(), name, std::move(base), std::move(draft), layout, mode,
      std::make_unique<StagedFiles>(services(), staging_, instant));
}

Result<void> Lake::Commit(const std::vector<TableWriter*>& writers) {
  {
    const std::scoped_lock lock(mutex_);
    instants_.erase(std::this_thread::get_id());
  }
  std::vector<iceberg::TableChange> changes;
  for (TableWriter* writer : writers) {
    if (writer != nullptr && writer->HasChanges()) changes.push_back(PODIUM_TRY(writer->Finish()));
  }
  if (changes.empty()) return {};

  Result<void> committed = CommitChanges(changes);
  if (committed || committed.error().code == Code::kOutcomeUnknown) {
    for (TableWriter* writer : writers) {
      if (writer != nullptr) writer->KeepFiles();
    }
  }
  return committed;
}

Result<void> Lake::CommitChanges(const std::vector<iceberg::TableChange>& changes) {
  PODIUM_CHECK(!staging_.empty());
  std::vector<iceberg::TableVersion> versions =
      PODIUM_TRY(iceberg::Commit(store(), *catalog_, changes));
  const std::scoped_lock lock(mutex_);
  for (size_t i = 0; i < changes.size(); ++i) {
    const TableName& name = changes[i].name;
    locations_[name] = versions[i].metadata_location;
    loaded_[name] = std::make_shared<const Table>(services(), name, std::move(versions[i]));
    if (changes[i].remove_all || !changes[i].removed.empty()) PruneRowCache(*loaded_[name]);
  }
  return {};
}

Result<void> Lake::Drop(const TableName& name) {
  const TablePtr table = PODIUM_TRY(Find(name));
  if (table == nullptr || !table->metadata().properties.contains(kFormatVersionProperty)) return {};
  const iceberg::Swap drop{name, table->stored().metadata_location, ""};
  RemoveRowCache(address_.index_folder, name);
  PODIUM_TRY(catalog_->Apply({&drop, 1}));
  const std::scoped_lock lock(mutex_);
  locations_.erase(name);
  loaded_.erase(name);
  return {};
}

}  // namespace podium::lake
