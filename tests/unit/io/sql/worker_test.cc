#include "io/sql/worker.h"

#include <gmock/gmock.h>

#include <future>
#include <latch>

#include "base/text.h"
#include "io/sql/clock.h"
#include "io/sql/function.h"
#include "io/sql/sql_format.h"
#include "support/expect.h"

namespace podium::sql {
namespace {

using testing::Must;

/// Defines a table of no rows, which holds on to `token`.
Result<Relation> DefineHolder(Engine& engine, const std::shared_ptr<int>& token) {
  return DefineRows(engine, {{"n", {Kind::kBigInt}}}, [token](auto) { return size_t{0}; });
}

TEST(Worker, HasViewsAndTemporaryTablesOfItsOwnAndTheEnginesClock) {
  const auto engine = Must(Engine::Open());
  Must(SetClock(*engine, 5 * kSecond));
  std::latch defined(2);
  const auto work = [&](int own) {
    const auto worker = Must(Worker::Start(*engine));
    const Result<void> made = engine->Execute(
        Format("CREATE SCHEMA {0}.s; CREATE VIEW {0}.s.v AS SELECT {1} AS a, epoch(now()) AS t;"
               "CREATE TEMP TABLE w AS SELECT {1}0 AS b",
               engine->catalog(), own));
    defined.arrive_and_wait();
    Must(made);
    return Must(engine->Integer("SELECT (100 * t + a + b)::INT FROM s.v, w"));
  };
  auto first = std::async(std::launch::async, work, 1);
  auto second = std::async(std::launch::async, work, 2);
  EXPECT_EQ(first.get(), 511);
  EXPECT_EQ(second.get(), 522);
  EXPECT_FALSE(engine->Execute("FROM s.v"));
}

TEST(Memo, IsMadeOnceAndKeepsItsFunctionsButNoFailure) {
  const auto engine = Must(Engine::Open());
  const auto token = std::make_shared<int>();
  int calls = 0;
  const auto make = [&]() -> Result<Relation> {
    if (++calls == 1) return Fail(Code::kIo, "not yet");
    return DefineHolder(*engine, token);
  };
  EXPECT_FALSE(engine->Memo<const Relation>("holder", make));
  const auto kept = Must(engine->Memo<const Relation>("holder", make));
  EXPECT_EQ(Must(engine->Memo<const Relation>("holder", make)), kept);
  EXPECT_EQ(calls, 2);

  const Relation passing = Must(DefineHolder(*engine, token));
  EXPECT_EQ(token.use_count(), 3);
  engine->ReleaseFunctions();
  EXPECT_EQ(token.use_count(), 2);
  const auto read = [&](const Relation& rows) {
    return engine->Execute(PODIUM_SQL("FROM {rows}", rows));
  };
  EXPECT_TRUE(read(*kept));
  EXPECT_FALSE(read(passing));
}

TEST(Threads, ComeBackOnlyToAnEngineThatGaveThemUp) {
  const auto engine = Must(Engine::Open());
  const auto threads = [&] { return Must(engine->Integer("SELECT current_setting('threads')")); };
  Must(engine->Set("threads", "3"));
  Must(engine->UseAllThreads());
  EXPECT_EQ(threads(), 3);
  for (int time = 0; time < 2; ++time) Must(engine->UseOneThread());
  EXPECT_EQ(threads(), 1);
  EXPECT_EQ(engine->CountThreads(), 3);
  Must(engine->UseAllThreads());
  EXPECT_EQ(threads(), 3);
}

}  // namespace
}  // namespace podium::sql
