#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "io/storage/scratch_folder.h"
#include "stages/features/sweep/exact_sum.h"
#include "stages/features/sweep/sweep_source.h"

namespace podium::features {
namespace {

using sql::Kind;

TEST(Window, StartsAtItsHop) {
  constexpr Micros kAt = (100 * kDay) + (5 * kHour) + (7 * kMinute) + (9 * kSecond) + 1;
  EXPECT_EQ(Window::Hopping(kMinute).Start(kAt), kAt - kMinute - 1);
  EXPECT_EQ(Window::Hopping(kHour).Start(kAt), (100 * kDay) + (4 * kHour) + (7 * kMinute));
  EXPECT_EQ(Window::Hopping(7 * kDay).Start(kAt), (93 * kDay) + (5 * kHour));
  EXPECT_EQ(Window::Hopping(8 * kDay).Start(kAt), 92 * kDay);
  EXPECT_EQ(Window::Hopping(8 * kDay).Start(1), -8 * kDay);
}

TEST(RealSum, IsTheSameInAnyOrder) {
  std::vector<double> terms = {-1.5e308, -1e100, 0.5, 1e100, 1.5e308, 1.5e308};
  do {
    RealSum sum;
    for (const double term : terms) sum.Change(term, 1);
    sum.Change(1.5e308, -1);
    ASSERT_EQ(sum.Total(), 0.5);
  } while (std::ranges::next_permutation(terms).found);
}

TEST(RealSum, RecoversWhenAnInfinityLeaves) {
  RealSum sum;
  for (const double term : {2.0, HUGE_VAL, -HUGE_VAL}) sum.Change(term, 1);
  EXPECT_TRUE(std::isnan(sum.Total()));
  sum.Change(HUGE_VAL, -1);
  EXPECT_EQ(sum.Total(), -HUGE_VAL);
  sum.Change(-HUGE_VAL, -1);
  EXPECT_EQ(sum.Total(), 2);
}

TEST(IntegerSum, PassesItsRangeAndComesBack) {
  constexpr Int128 kTerm = Int128{1} << 126;
  IntegerSum sum;
  for (int i = 0; i < 4; ++i) sum.Change(kTerm, 1);
  EXPECT_FALSE(sum.Exact().has_value());
  for (int i = 0; i < 3; ++i) sum.Change(kTerm, -1);
  EXPECT_TRUE(sum.Exact() == kTerm);
}

TEST(EventStore, ASmallBudgetTakesMorePassesForTheSameRows) {
  const auto engine = sql::Engine::Open().value();
  const Program program{
      .inputs = {{Kind::kBigInt}, sql::Type::ListOf({}), {}},
      .measures = {{.aggregate = Aggregate::kSum, .argument = 0, .type = {Kind::kBigInt}},
                   {.aggregate = Aggregate::kMax,
                    .argument = 2,
                    .by = 1,
                    .type = {.kind = Kind::kMap, .children = {{"key", {}}, {"value", {}}}}}}};
  const std::string events = Format(
      "SELECT (range % 5000)::VARCHAR AS entity, range AS time, range, {}, range AS amount, "
      "if(range % 7 > 0, ['any', 'tag' || range % 3], NULL) AS tags, "
      "if(range % 11 > 0, md5(range::VARCHAR), NULL) AS word FROM range(30000)",
      kNever);
  ASSERT_TRUE(engine->Execute(
      "SET preserve_insertion_order = false; "
      "CREATE TABLE swept (entity VARCHAR, \"at\" BIGINT, total BIGINT, word TEXT)"));
  const storage::ScratchFolder scratch(testing::TempDir());
  EventStore store(program, 1'000'000, scratch.path());
  ASSERT_TRUE(store.AddEvents(*engine, events));
  EXPECT_EQ(store.CountEvents(), 30000);
  int passes = 0;
  for (bool has_pass = true; has_pass; ++passes) {
    const auto source = engine->Define(std::make_shared<SweepSource>(
        store, Schedule{Schedule::Kind::kEveryone, {100, 7000, 40000}}));
    ASSERT_TRUE(engine->Execute(
        "INSERT INTO swept SELECT _entity, _at, _measure0, _measure1['tag1'] FROM " +
        source->text()));
    has_pass = store.NextPass().value();
  }
  EXPECT_GT(passes, 2);
  const std::string plain = Format(
      "(SELECT entity, t, sum(amount), max(word) FILTER ('tag1' IN tags) FROM ({}) "
      "JOIN (VALUES (100), (7000), (40000)) AS times(t) "
      "ON time < t GROUP BY ALL)",
      events);
  EXPECT_EQ(engine->Integer("SELECT count(*) FROM swept").value(), 10100);
  EXPECT_EQ(
      engine->Integer(Format("SELECT count(*) FROM ({} EXCEPT ALL FROM swept)", plain)).value(), 0);
}

TEST(EventStore, AnswersSpilledRequestsAtTheirOwnTimes) {
  const auto engine = sql::Engine::Open().value();
  const sql::Type wide{Kind::kDecimal, 38, 0};
  const Program program{.inputs = {wide},
                        .measures = {{.aggregate = Aggregate::kSum, .argument = 0, .type = wide}}};
  const storage::ScratchFolder scratch(testing::TempDir());
  EventStore store(program, 1, scratch.path());
  ASSERT_TRUE(store.AddRequests(*engine, "VALUES ('a', 3, 1), (NULL, 3, 2), ('a', 2, 3)"));
  ASSERT_TRUE(store.AddEvents(
      *engine,
      Format("SELECT 'a', range, range, {}, (range::HUGEINT << 70)::DECIMAL(38, 0) FROM range(9)",
             kNever)));
  ASSERT_TRUE(engine->Execute("CREATE TABLE swept (row BIGINT, entity TEXT, total HUGEINT)"));
  do {
    const auto source =
        engine->Define(std::make_shared<SweepSource>(store, Schedule{Schedule::Kind::kOwnTimes}));
    ASSERT_TRUE(engine->Execute("INSERT INTO swept SELECT _row, _entity, _measure0 FROM " +
                                source->text()));
  } while (store.NextPass().value());
  EXPECT_EQ(engine->Texts("SELECT entity, total >> 70 FROM swept ORDER BY row").value(),
            (sql::TextRows{{"a", "3"}, {std::nullopt, "0"}, {"a", "1"}}));
}

TEST(EventStore, FailsIfItCannotSpill) {
  const auto engine = sql::Engine::Open().value();
  const Program program;
  EventStore store(program, 100'000, "/dev/null/scratch");
  const Result<void> added = store.AddEvents(
      *engine, Format("SELECT range::VARCHAR, range, range, {} FROM range(9000)", kNever));
  ASSERT_FALSE(added);
  EXPECT_TRUE(added.error().message.contains("temporary file in /dev/null/scratch"));
}

}  // namespace
}  // namespace podium::features
