#pragma once

#include <memory>
#include <string>

#include "backends/spark/jobs.h"
#include "io/sql/executor.h"
#include "tables/lake/distributed_files.h"

namespace podium::spark {

/// Has Spark read and write the rows. Nothing that it writes is published until a commit names it.
class SparkExecutor : public sql::Executor, public lake::DistributedFiles {
 public:
  /// `engine` must outlive it. Open its `jobs` before it is used.
  SparkExecutor(Setup setup, sql::Engine& engine)
      : engine_(engine), jobs_(std::move(setup), engine, datasets_) {}

  [[nodiscard]] Jobs& jobs() { return jobs_; }

  [[nodiscard]] sql::Capabilities capabilities() const override { return {}; }
  [[nodiscard]] bool Distributes(const std::string& query) const override {
    return datasets_.HasRowsFor(query);
  }
  Result<std::string> Localize(const std::string& statement) override;

  Result<int64_t> CreateTable(const sql::Relation& table, const std::string& query,
                              sql::Visibility visibility) override;
  Result<int64_t> Insert(const sql::Relation& table, const std::string& query) override;
  Result<int64_t> Delete(const sql::Relation& table, const std::string& predicate) override;
  Result<void> DropTable(const sql::Relation& table) override;

  Result<sql::Relation> Shard(const sql::Relation& rows, const std::string& key,
                              int64_t total) override;
  Result<sql::Relation> InTasks(const std::string& query) override;
  Result<sql::Relation> Substitute(const sql::Relation& rows,
                                   const std::string& own_dialect) override;

  void NoteFunction(const std::string& name, const std::weak_ptr<sql::Portable>& function) override;
  void NoteView(const std::string& qualified_name, const sql::Relation& rows) override;
  void NoteClock(Micros now) override { jobs_.SetClock(now); }
  void Release() override { jobs_.Release(); }

  Result<sql::Relation> Scan(lake::Services services, const iceberg::Schema& schema,
                             const lake::Slices& slices, lake::Positions positions) override;
  Result<std::vector<iceberg::DataFile>> Write(const iceberg::TableMetadata& table,
                                               const std::string& query,
                                               const lake::WriteOrder& order) override;

 private:
  /// The rows of `query` as a dataset with no name yet.
  Result<Dataset> Stage(const std::string& query, const Distribution& distribution = {});

  /// Registers it, and defines the engine's view of it: `rows`, or else its staged parts.
  Result<sql::Relation> Define(Dataset dataset, const sql::Relation& rows = {});

  sql::Engine& engine_;
  Datasets datasets_;
  Jobs jobs_;
};

}  // namespace podium::spark
