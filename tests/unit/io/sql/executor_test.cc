#include "io/sql/executor.h"

#include <gmock/gmock.h>

#include "io/sql/embedded_executor.h"
#include "io/sql/temp_table.h"
#include "support/expect.h"

namespace podium::sql {
namespace {

using testing::Must;

/// Answers the query `elsewhere` itself.
struct OtherExecutor : EmbeddedExecutor {
  using EmbeddedExecutor::EmbeddedExecutor;

  Result<std::string> Localize(const std::string& statement) override {
    return statement == "elsewhere" ? "SELECT 7" : statement;
  }
};

TEST(Executor, SeesTheEnginesStatementsOnlyWithinItsScope) {
  const auto engine = Must(Engine::Open());
  OtherExecutor other(*engine);
  {
    const ExecutorScope scope(*engine, other);
    {
      const EmbeddedScope embedded(*engine);
      EXPECT_FALSE(engine->Integer("elsewhere"));
    }
    EXPECT_EQ(Must(engine->Integer("elsewhere")), 7);
  }
  EXPECT_FALSE(engine->Integer("elsewhere"));
}

TEST(Executor, CountsAWorkingTablesRowsAndDropsItWithItsOwner) {
  const auto engine = Must(Engine::Open());
  TempTable table = Must(TempTable::Create(*engine, "numbers", "FROM range(5)"));
  const Relation name = table.name();
  EXPECT_EQ(table.rows(), 5);
  EXPECT_EQ(Must(engine->executor().Insert(name, "FROM range(2)")), 2);
  EXPECT_EQ(Must(engine->executor().Delete(name, "range < 2")), 4);

  table = Must(TempTable::Create(*engine, "numbers", "FROM range(1)"));
  EXPECT_FALSE(engine->Execute(name.SelectAll()));
  EXPECT_TRUE(engine->Execute(table.name().SelectAll()));
}

}  // namespace
}  // namespace podium::sql
