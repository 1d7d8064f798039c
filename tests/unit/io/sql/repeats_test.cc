#include "io/sql/repeats.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "io/sql/clock.h"
#include "io/sql/executor.h"
#include "io/sql/function.h"
#include "io/sql/sql_text.h"
#include "io/sql/temp_table.h"
#include "support/expect.h"

namespace podium::sql {
namespace {

using testing::Must;

/// Enough for a plan to be seen, prepared and used again.
constexpr int kRounds = 4;

class Repeats : public ::testing::Test {
 protected:
  Repeats() {
    ExpectRepeats(*engine_);
    Must(engine_->UseOneThread());
  }

  TempTable Table(const std::string& query) {
    return Must(TempTable::Create(*engine_, "test", query));
  }

  /// The first value of `query`, in which `ROWS` stands for the rows of `rows`.
  std::string Over(const std::string& rows, const std::string& query) {
    const TempTable table = Table(rows);
    return Must(engine_->Texts(ReplaceAll(query, "ROWS", table.name().text())))
        .at(0)
        .at(0)
        .value_or("null");
  }

  std::unique_ptr<Engine> engine_ = Must(Engine::Open({.spill_folder = ::testing::TempDir()}));
};

TEST_F(Repeats, AKeptPlanTakesEachRunsRowsFunctionsAndClock) {
  for (int round = 1; round <= kRounds; ++round) {
    const Micros now = (20'000 + round) * kDay;
    Must(SetClock(*engine_, now));
    const auto multiply = [round](const Batch& arguments, VectorWriter& result) {
      for (size_t row = 0; row < arguments.rows(); ++row)
        result.SetInteger(row, round * arguments[0].Integer(row));
    };
    const std::string times =
        Must(DefineLambda(*engine_, {{{Kind::kBigInt}}, {Kind::kBigInt}}, multiply));
    const std::string rows = Format("SELECT range + 1 AS n FROM range({})", round);
    EXPECT_EQ(Over(rows, Format("SELECT sum({}(n)) FROM ROWS", times)),
              std::to_string(round * round * (round + 1) / 2));
    EXPECT_EQ(Over(rows, Format("SELECT {} + epoch_us({}) FROM ROWS", now, InstantLiteral(now))),
              std::to_string(2 * now));
    EXPECT_EQ(Over(rows, Format("SELECT '{}(' || '{}' FROM ROWS", times, now)),
              Format("{}({}", times, now));
    EXPECT_EQ(Over(rows, "SELECT epoch_us(now()) FROM ROWS"), std::to_string(now));
    engine_->ReleaseFunctions();
  }
}

TEST_F(Repeats, AQueryFollowsTheViewThatItReads) {
  for (int round = 0; round < kRounds; ++round) {
    Must(engine_->Execute(Format("CREATE OR REPLACE VIEW v AS SELECT {} AS m", round)));
    EXPECT_EQ(Over("SELECT 10 AS n", "SELECT n + m FROM ROWS, v"), std::to_string(10 + round));
  }
}

TEST_F(Repeats, RowsOfOtherTypesGetAnotherPlan) {
  for (int round = 0; round < kRounds; ++round) {
    EXPECT_EQ(Over("SELECT {a: 1, b: 2} AS s", "SELECT s.a FROM ROWS"), "1");
    EXPECT_EQ(Over("SELECT {b: 1, a: 2} AS s", "SELECT s.a FROM ROWS"), "2");
    EXPECT_EQ(Over("SELECT '1' AS s", "SELECT typeof(s) FROM ROWS"), "VARCHAR");
    EXPECT_EQ(Over("SELECT '1'::JSON AS s", "SELECT typeof(s) FROM ROWS"), "JSON");
    EXPECT_EQ(Over("SELECT 'a' AS s", "SELECT count(*) FROM ROWS WHERE s = 'A'"), "0");
  }
  EXPECT_EQ(Over("SELECT 'a' COLLATE NOCASE AS s", "SELECT count(*) FROM ROWS WHERE s = 'A'"), "1");
}

TEST_F(Repeats, AQueryThatFailedRunsAgain) {
  const auto cast = [&](const std::string& text) {
    const TempTable table = Table(Format("SELECT '{}' AS s", text));
    return engine_->Integer(Format("SELECT s::INT FROM {}", table.name().text()));
  };
  for (int round = 0; round < kRounds; ++round) EXPECT_EQ(Must(cast("7")), 7);
  EXPECT_FALSE(cast("seven"));
  EXPECT_EQ(Must(cast("8")), 8);
}

TEST_F(Repeats, ATableTakesInsertsAndDeletes) {
  const TempTable table = Table("SELECT unnest([1, 2, NULL]) AS n");
  EXPECT_EQ(Must(engine_->executor().Insert(table.name(), "SELECT unnest([3, 4])")), 2);
  EXPECT_EQ(Must(engine_->executor().Delete(table.name(), "n % 2 = 0")), 2);
  EXPECT_EQ(Must(engine_->Texts("SELECT list(n ORDER BY n)::VARCHAR " + table.name().SelectAll())),
            (TextRows{{"[1, 3, NULL]"}}));
}

TEST_F(Repeats, ALargeTableIsWholeAndEndsThem) {
  EXPECT_EQ(Over("SELECT range AS n, repeat('x', 100) AS s FROM range(50000)",
                 "SELECT sum(n + length(s)) FROM ROWS"),
            std::to_string((int64_t{49'999} * 25'000) + 5'000'000));
  EXPECT_FALSE(IsRepeating(*engine_));
}

}  // namespace
}  // namespace podium::sql
