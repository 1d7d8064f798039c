#include "operations/run/alerts/tasks.h"

#include <gtest/gtest.h>

#include "support/temp_folder.h"

namespace podium::operations {
namespace {

TEST(RunningMark, CountsAsAKillOnlyOnceItsProcessHasGone) {
  const testing::TempFolder folder;
  folder.Write(".podium/token", "");
  const Where where{folder.path()};
  {
    const RunningMark running(where);
    EXPECT_FALSE(HasFailed(where, Task::kKilled));
  }
  EXPECT_FALSE(HasFailed(where, Task::kKilled));

  // A process that dies leaves the file, and no lock on it.
  folder.Write(".podium/failed/killed", "");
  EXPECT_TRUE(HasFailed(where, Task::kKilled));
  EXPECT_FALSE(HasFailed({folder.path(), "dev"}, Task::kKilled));
}

}  // namespace
}  // namespace podium::operations
