#include "stages/features/sweep/task_sweep.h"

#include "base/pack.h"
#include "base/text.h"

namespace podium::features {

Result<void> StoreQueries::Fill(sql::Engine& engine, EventStore& store) const {
  for (const std::string& query : requests) PODIUM_TRY(store.AddRequests(engine, query));
  return store.AddEvents(engine, events);
}

Result<sql::Made> TaskSweep::Make(sql::Engine& engine, std::string_view recipe) {
  Program program;
  StoreQueries queries;
  Schedule schedule{};
  Unpack(recipe, program, queries, schedule);
  auto sweep = std::make_shared<TaskSweep>(program, queries, schedule);
  PODIUM_TRY(queries.Fill(engine, sweep->store_));
  return sweep;
}

TaskSweep::TaskSweep(Program program, StoreQueries queries, Schedule schedule)
    : program_(std::move(program)),
      queries_(std::move(queries)),
      schedule_(std::move(schedule)),
      store_(program_, INT64_MAX, ""),
      source_(store_, schedule_) {}

std::vector<std::string> TaskSweep::Recipes(int64_t /*bytes_per_task*/) const {
  return {Pack(program_, queries_, schedule_)};
}

std::string TaskSweep::Reads() const {
  return queries_.events + "; " + Join(queries_.requests, "; ");
}

Result<std::string> TaskSweep::Report() {
  PODIUM_TRY(source_.Status());
  return std::to_string(store_.CountEvents());
}

}  // namespace podium::features
