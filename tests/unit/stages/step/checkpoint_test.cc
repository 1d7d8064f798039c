#include "stages/step/checkpoint.h"

#include <gmock/gmock.h>

#include "support/expect.h"
#include "support/temp_folder.h"

namespace podium::step {
namespace {

using testing::Must;

TEST(Checkpoint, KeepsTheKeysThatTheFirstReleaseStored) {
  const lake::Progress stored = {{"definition", "d"},
                                 {"generation", "g"},
                                 {"batch", "0"},
                                 {"offset.clicks/0", "7"},
                                 {"table.silver.items", "v"}};
  const Checkpoint checkpoint = Checkpoint::From(stored);
  EXPECT_EQ(checkpoint.VersionOf({"silver", "items"}), "v");
  EXPECT_EQ(checkpoint.cursors.at("clicks/0"), "7");
  EXPECT_EQ(checkpoint.ToProgress(), stored);
}

TEST(Checkpoint, SaysWhyATableMustBeMadeFromScratch) {
  const testing::TempFolder folder;
  const auto engine = Must(sql::Engine::Open());
  const auto lake = Must(lake::Lake::OpenForWriting(lake::Address::Local(folder.path()), *engine));
  const project::Project project;
  Meter meter;
  const Context context{.project = project, .lake = *lake, .meter = meter};
  const lake::TableName state{"state", "t"};
  const Checkpoint done{
      .definition = "d", .versions = {{state, "v"}}, .generation = "g", .batch = 2};
  const auto writer =
      Must(lake->Begin({"silver", "t"}, {.columns = {{"id"}}}, lake::WriteMode::kReplace));
  writer->SetProgress(done.ToProgress());
  Must(lake->Commit({writer.get()}));
  const lake::TablePtr table = Must(lake->Get({"silver", "t"}));
  const auto reason = [&](const Checkpoint& goal) {
    return Must(WorkFromScratch(context, table.get(), goal)).reason;
  };

  EXPECT_EQ(Must(WorkFromScratch(context, nullptr, done)).action, Action::kCreate);
  EXPECT_EQ(reason({.definition = "d", .generation = "g", .batch = 3}), "");
  EXPECT_EQ(reason({.definition = "e", .generation = "g", .batch = 2}), "its definition changed");
  EXPECT_EQ(reason({.definition = "d", .generation = "g", .batch = 1}),
            "bronze rows were replaced");
  EXPECT_TRUE(Must(WorkFromScratch(context, table.get(), done, {state})).is_repair);
}

}  // namespace
}  // namespace podium::step
