#pragma once

#include <memory>
#include <string>

#include "backends/spark/jobs.h"
#include "tables/lake/cluster.h"

namespace podium::spark {

/// Spark, as the cluster of an engine. Nothing that it writes is published until a commit names it.
class Cluster : public lake::Cluster {
 public:
  /// Starts a Spark session, which lasts as long as the object. `engine` must outlive it.
  static Result<std::unique_ptr<Cluster>> Start(const Setup& setup, sql::Engine& engine);

  [[nodiscard]] Jobs& jobs() { return *jobs_; }

  Result<std::string> Localize(const std::string& statement) override;
  void NoteFunction(const std::string& name, std::weak_ptr<sql::Portable> function) override;
  void NoteView(const std::string& name, const std::string& relation) override;
  Result<std::string> Shard(const std::string& relation, const std::string& key,
                            int64_t rows) override;
  Result<std::string> InTasks(const std::string& query) override;
  Result<std::string> Substitute(const std::string& query, const std::string& own_dialect) override;
  void Release() override { jobs_->Release(); }

  Result<std::string> Scan(lake::Services services, const iceberg::Schema& schema,
                           const lake::Slices& slices, lake::Positions positions) override;
  [[nodiscard]] bool Takes(const std::string& query) const override;
  Result<std::vector<iceberg::DataFile>> Write(const iceberg::TableMetadata& table,
                                               const std::string& query,
                                               const lake::WriteOrder& order) override;

 private:
  explicit Cluster(sql::Engine& engine) : engine_(engine) {}

  /// The rows of `query` as a relation with no name yet.
  Result<Relation> Stage(const std::string& query, const Arrangement& arrangement = {});

  /// Registers it, defines the engine's view, and gives it as a parenthesised query.
  Result<std::string> Define(Relation relation, const std::string& view = {});

  Result<std::string> CreateTable(const std::string& name, const std::string& query);
  Result<std::string> Insert(Relation table, const std::string& query);
  Result<std::string> Delete(const Relation& table, const std::string& predicate);

  sql::Engine& engine_;
  Relations relations_;
  std::unique_ptr<Jobs> jobs_;
};

}  // namespace podium::spark
