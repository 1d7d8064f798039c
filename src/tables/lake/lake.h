#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"
#include "io/storage/local_store.h"
#include "tables/iceberg/catalog.h"
#include "tables/lake/address.h"
#include "tables/lake/stores/moved_store.h"
#include "tables/lake/table_writer.h"

namespace podium::lake {

using TablePtr = std::shared_ptr<const Table>;

/// A lake's tables as of the moment that it was opened, plus this object's own commits.
/// Threads may find tables, and write different ones, side by side; the other calls need the lake
/// to themselves. The engine must outlive it, and it must outlive its tables and writers.
class Lake {
 public:
  /// Writes nothing and waits for no one. A folder with no lake in it has no tables.
  static Result<std::unique_ptr<Lake>> OpenForReading(const Address& address, sql::Engine& engine);

  /// Creates the lake if need be. The caller holds its `WriterLock`.
  static Result<std::unique_ptr<Lake>> OpenForWriting(const Address& address, sql::Engine& engine,
                                                      storage::Disk& disk = storage::Disk::Real());

  Lake(const Lake&) = delete;
  Lake& operator=(const Lake&) = delete;
  ~Lake();

  /// Shows the tables of `other` in `space` as if they were this lake's. They cannot be written.
  /// `other` must outlive this lake.
  void Borrow(Lake& other, std::string space) {
    lender_ = &other;
    borrowed_space_ = std::move(space);
  }

  [[nodiscard]] sql::Engine& engine() const { return engine_; }
  [[nodiscard]] const Address& address() const { return address_; }

  /// Reads any location, and changes only what is under the lake's root.
  [[nodiscard]] storage::ObjectStore& store() const { return *store_; }

  /// Catches up with what others have committed. No writer may be open.
  [[nodiscard]] Result<void> Reload();

  /// Makes a lake that is open for writing as it would be if opened anew, but keeps the tables that
  /// are loaded and have not changed. No writer may be open.
  [[nodiscard]] Result<void> Reopen();

  [[nodiscard]] std::vector<TableName> List() const;

  /// Null if there is no such table.
  [[nodiscard]] Result<TablePtr> Find(const TableName& name);

  /// Where a path that a table names is now; they differ in a lake that was moved.
  [[nodiscard]] std::string Resolve(const std::string& location) const {
    return moved_store_.Resolve(lender_ != nullptr ? lender_->Resolve(location) : location);
  }

  /// Like `Find`, but a missing table is kNotFound.
  [[nodiscard]] Result<TablePtr> Get(const TableName& name);

  /// Starts the table's next snapshot, or its first.
  [[nodiscard]] Result<std::unique_ptr<TableWriter>> Begin(const TableName& name,
                                                           const Layout& layout, WriteMode mode);

  /// Publishes the writers that have changes, all or none, durably. Null writers are skipped.
  /// kConflict if someone else has changed the rows of one of the tables.
  [[nodiscard]] Result<void> Commit(const std::vector<TableWriter*>& writers);

  /// Likewise for changes that need no writer, having no new files.
  [[nodiscard]] Result<void> CommitChanges(const std::vector<iceberg::TableChange>& changes);

  /// Takes a table that Podium made out of the catalog, if there is one. Its files stay.
  [[nodiscard]] Result<void> Drop(const TableName& name);

  /// See `iceberg::Catalog::AllowsGc`.
  [[nodiscard]] Result<bool> AllowsGc(const TableName& name) {
    return catalog_ != nullptr ? catalog_->AllowsGc(name) : true;
  }

  /// The tables that `OpenForWriting` found moved here, and took over.
  [[nodiscard]] int relocated_tables() const { return relocated_tables_; }

 private:
  Lake(Address address, sql::Engine& engine, storage::Disk& disk);

  Result<void> ReadCatalog();
  Result<void> RelocateMovedTables();
  std::unique_ptr<TableWriter> NewWriter(const TableName& name, TablePtr base,
                                         iceberg::TableMetadata draft, const Layout& layout,
                                         WriteMode mode);
  Services services() { return {engine_, store(), address_.local_folder, address_.index_folder}; }

  sql::Engine& engine_;
  Address address_;
  std::unique_ptr<storage::ObjectStore> root_store_;
  MovedStore moved_store_;                       ///< Over `root_store_`.
  std::unique_ptr<storage::ObjectStore> store_;  ///< Over `moved_store_`.
  std::unique_ptr<iceberg::Catalog> catalog_;
  std::string staging_;  ///< Empty when only reading.
  storage::Disk& disk_;
  mutable std::recursive_mutex mutex_;  ///< Guards the three maps.
  std::map<TableName, std::string> locations_;
  std::map<TableName, TablePtr> loaded_;
  std::map<std::thread::id, Micros> instants_;  ///< Of the transactions that are being written.
  int relocated_tables_ = 0;
  Lake* lender_ = nullptr;
  std::string borrowed_space_;
};

}  // namespace podium::lake
