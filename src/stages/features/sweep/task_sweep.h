#pragma once

#include <string>
#include <vector>

#include "io/sql/function.h"
#include "stages/features/sweep/sweep_source.h"

namespace podium::features {

/// What fills an `EventStore`.
struct StoreQueries {
  std::string events;
  std::vector<std::string> requests;

  [[nodiscard]] Result<void> Fill(sql::Engine& engine, EventStore& store) const;
};

/// A `SweepSource` for an executor with tasks, each of which sweeps one shard of entities in
/// memory. Only a task can read it.
class TaskSweep : public sql::RowSource, public sql::Portable {
 public:
  static constexpr std::string_view kKind = "sweep";
  static Result<sql::Made> Make(sql::Engine& engine, std::string_view recipe);

  /// `queries` read relations that are sharded by entity.
  TaskSweep(Program program, StoreQueries queries, Schedule schedule);

  [[nodiscard]] const std::vector<sql::Column>& columns() const override {
    return source_.columns();
  }
  size_t Fill(std::span<sql::VectorWriter> out) override { return source_.Fill(out); }

  /// Of the tasks that have reported.
  [[nodiscard]] int64_t CountEvents() const { return events_in_tasks_; }

  [[nodiscard]] std::string_view kind() const override { return kKind; }
  [[nodiscard]] std::vector<std::string> Recipes(int64_t bytes_per_task) const override;
  [[nodiscard]] std::string Reads() const override;
  [[nodiscard]] Result<std::string> Report() override;
  void Absorb(std::string_view report) override {
    events_in_tasks_ += std::stoll(std::string(report));
  }

 private:
  Program program_;
  StoreQueries queries_;
  Schedule schedule_;
  EventStore store_;
  SweepSource source_;
  int64_t events_in_tasks_ = 0;
};

}  // namespace podium::features
