#include "app/server/kept_session.h"

#include <gtest/gtest.h>

#include "io/sql/function.h"
#include "support/expect.h"
#include "support/temp_folder.h"

namespace podium::server {
namespace {

using testing::Must;

TEST(KeptSession, HoldsNoEarlierCyclesFunctionsAndOnlyABoundedNumberOfTheirNames) {
  const testing::TempFolder folder;
  folder.Write("podium.yaml", "bronze: {t: {files: landing/*}}");
  KeptSession kept({folder.path()}, Must(project::LoadSettings(folder.path())));
  const auto token = std::make_shared<int>();
  std::vector<int64_t> inherited;
  for (int cycle = 0; cycle < 4; ++cycle) {
    sql::Engine& engine = Must(kept.Resume())->engine();
    inherited.push_back(engine.CountDefinitions());
    for (int function = 0; function < 4000; ++function) {
      Must(sql::DefineRows(engine, {{"n"}}, [token](auto) { return size_t{0}; }));
    }
    kept.Pause();
    EXPECT_EQ(token.use_count(), 1);
  }
  EXPECT_EQ(inherited, (std::vector<int64_t>{0, 4000, 8000, 0}));
}

}  // namespace
}  // namespace podium::server
