#include "app/server/schedule.h"

#include <gtest/gtest.h>

namespace podium::server {
namespace {

/// Models `a`, `b` and `c`, each reading the one before, with these `every`s in seconds.
Schedule Chain(const std::vector<std::optional<Micros>>& seconds, Micros interval) {
  project::Project project;
  for (size_t i = 0; i < seconds.size(); ++i) {
    const lake::TableName name{"gold", std::string(1, static_cast<char>('a' + i))};
    project::ModelSpec& model = project.models.emplace_back();
    model.table.name = name;
    if (seconds[i]) model.table.every = *seconds[i] * kSecond;
    project.graph.push_back({project::Node::Kind::kModel, i, name});
    if (i > 0) project.graph.back().upstream = {project.graph[i - 1].name};
  }
  return {project, interval * kSecond};
}

std::string DueAt(Schedule& schedule, Micros second, const operations::TableSet& stopped = {}) {
  std::string names;
  for (const lake::TableName& table : schedule.TakeDue(second * kSecond, stopped))
    names += table.name;
  return names;
}

TEST(Schedule, RestsUntilSomethingChangesOrAMinutePasses) {
  Schedule schedule = Chain({{}, {}, {}}, 2);
  EXPECT_EQ(DueAt(schedule, 0), "abc");
  EXPECT_EQ(DueAt(schedule, 2), "");
  schedule.Touch({"gold", "a"});
  EXPECT_EQ(DueAt(schedule, 3), "");
  EXPECT_EQ(schedule.NextTime(), 4 * kSecond);
  EXPECT_EQ(DueAt(schedule, 4), "abc");
  EXPECT_EQ(DueAt(schedule, 62), "");
  EXPECT_EQ(DueAt(schedule, 64), "abc");
}

TEST(Schedule, AQuickTableQuickensItsInputsAndASlowOneCatchesUp) {
  Schedule schedule = Chain({{}, 1, {}}, 10);
  EXPECT_EQ(DueAt(schedule, 0), "abc");
  schedule.Touch({"gold", "a"});
  EXPECT_EQ(DueAt(schedule, 1), "ab");
  EXPECT_EQ(DueAt(schedule, 2), "");
  EXPECT_EQ(DueAt(schedule, 10), "abc");
}

TEST(Schedule, ATableWaitsWithAStoppedInputThatIsNotDue) {
  Schedule schedule = Chain({{}, 30, {}}, 1);
  EXPECT_EQ(DueAt(schedule, 0), "abc");
  schedule.TouchAll();
  EXPECT_EQ(DueAt(schedule, 1, {{"gold", "b"}}), "a");
  schedule.MakeDue({"gold", "b"});
  EXPECT_EQ(DueAt(schedule, 1, {{"gold", "b"}}), "bc");
}

}  // namespace
}  // namespace podium::server
