#pragma once

// Writing `learned.NAME`, and what its checkpoint tells without reading the model.

#include "stages/learning/table/model_table.h"

namespace podium::learning {

/// What a training started from.
struct Basis {
  Micros at = 0;
  std::string definition;  ///< See `Model::definition`.
  /// Changes with the tables that it read. Empty if those already held more than it could see.
  std::string inputs;
  int64_t rows = 0;  ///< Of the table that it learns from.
};

/// All of a `Model` but what it has learned.
struct ModelFacts {
  std::string version;
  Micros trained_at = 0;
  int64_t events = 0;
  std::string why_popular;
  std::optional<HeldOut> held_out;

  static ModelFacts Of(const Model& model);

  /// Its held-out NDCG over popularity's; nothing unless both are known, and that is above 0.
  [[nodiscard]] std::optional<double> Lift() const;

  /// One line for users, with the events and the held-out result.
  [[nodiscard]] std::string Describe() const;
};

/// It is committed with the model, and rolls back with it.
struct StoredModel {
  ModelFacts facts;
  bool is_interim = false;  ///< It only stands in until a training has ended.
  Basis last_training;      ///< The model's own, or that of a later one that was refused.
  std::string objection;    ///< To that later one.

  /// Nothing if the table is null or empty, or another engine has changed it.
  static std::optional<StoredModel> In(const lake::Table* table);
};

/// Null if the table holds none. kCorrupt if it is damaged.
Result<ModelPtr> ReadModel(const lake::Table& table);

/// Checks the files alone, which costs a moment at most once a minute.
Result<void> CheckModelFiles(const lake::Table& table);

enum class Standing { kInterim, kTrained };

/// Names `model` as a new version, and commits it. These three end any hold.
Result<ModelFacts> PublishModel(lake::Lake& lake, const lake::TableName& name, Model model,
                                const Basis& basis, Standing standing, const std::string& reason);

/// Keeps the model, and records that a training did not replace it.
Result<void> RecordRefusal(lake::Lake& lake, const lake::TableName& name, const Basis& basis,
                           const std::string& objection);

/// Leaves the table without a model.
Result<void> ClearModel(lake::Lake& lake, const lake::TableName& name, const std::string& reason);

/// The snapshot of the model that was in service before the current one, passing over interim ones.
Result<const iceberg::Snapshot*> PreviousModel(const lake::Table& table);

}  // namespace podium::learning
