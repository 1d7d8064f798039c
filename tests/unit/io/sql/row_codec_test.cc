#include "io/sql/row_codec.h"

#include <gmock/gmock.h>

#include <random>

#include "base/text.h"
#include "io/sql/held_rows.h"
#include "io/sql/sql_text.h"
#include "support/expect.h"

namespace podium::sql {
namespace {

using testing::Must;
using testing::MustFail;

class RowCodecTest : public ::testing::Test {
 protected:
  /// The rows of the table `given`, after `alter` has had each one's bytes.
  std::unique_ptr<EncodedTable> Encode(const std::function<void(std::string&)>& alter = {}) {
    const RowCodec codec = Must(RowCodec::Bind(*engine_, "FROM given"));
    const auto held = std::make_shared<HeldRows>();
    Must(codec.Encode(*engine_, "FROM given", [&](uint64_t key, std::string_view row) {
      std::string bytes(row);
      if (alter) alter(bytes);
      held->Add({key, bytes});
      return Result<void>();
    }));
    return std::make_unique<EncodedTable>(codec, held);
  }

  void ExpectSame(const EncodedTable& table, const std::string& columns) {
    const std::string ours = Format("SELECT {} FROM {}", columns, table.relation().text());
    const std::string theirs = Format("SELECT {} FROM given", columns);
    EXPECT_EQ(Must(engine_->Texts("DESCRIBE " + ours)), Must(engine_->Texts("DESCRIBE " + theirs)));
    EXPECT_EQ(Must(engine_->Integer(Format(
                  "SELECT count(*) FROM (({0} EXCEPT ALL {1}) UNION ALL ({1} EXCEPT ALL {0}))",
                  ours, theirs))),
              0)
        << columns;
  }

  std::unique_ptr<Engine> engine_ = Must(Engine::Open());
};

TEST_F(RowCodecTest, TheExtremesOfEveryTypeComeBack) {
  Must(engine_->Execute(R"(
      CREATE TEMP TABLE given AS
      SELECT row_number() OVER () AS key, * FROM test_all_types())"));
  const auto table = Encode();
  ExpectSame(*table, "*");
  // Equality would miss the sign of a zero, or a month that became thirty days.
  ExpectSame(*table, "COLUMNS(*)::VARCHAR");
  for (const Column& column : Must(engine_->Describe("FROM given"))) {
    ExpectSame(*table, QuoteName(column.name));
  }
}

constexpr const char* kNestedRows = R"(
    CREATE MACRO unless(i, n, v) AS CASE WHEN hash(i, n) % n <> 0 THEN v END;
    CREATE TEMP TABLE given AS
    SELECT hash(i) AS key,
      unless(i, 5, [unless(i + j, 3, {{
          'text': unless(i + j, 4, repeat('é', (i * j) % 90)),
          'items': unless(j, 6, [unless(i + k, 7, k * -0.0::DOUBLE) FOR k IN range(j % 4)]),
          'pair': unless(j, 3, [unless(i + j, 2, i::HUGEINT << 70), -j])
        }}) FOR j IN range(i % 9)])
        ::STRUCT(text VARCHAR, items DOUBLE[], pair HUGEINT[2])[] AS deep,
      IF(i % 3 = 0, NULL, [[i], NULL, []])::BIGINT[][3] AS lists,
      unless(i, 8, MAP {{i: unless(i, 9, INTERVAL (i) MONTH), -1: NULL}}) AS map,
      CASE i % 3 WHEN 0 THEN i::UNION(n BIGINT, s VARCHAR)
                 WHEN 1 THEN ('s' || i)::UNION(n BIGINT, s VARCHAR) END AS either,
      ['a', 'b', NULL][1 + i % 3]::ENUM('a', 'b') AS label
    FROM range({}) AS numbers(i))";

TEST_F(RowCodecTest, NullsAtAnyDepthComeBackAcrossChunks) {
  Must(engine_->Execute(Format(kNestedRows, 5000)));
  const auto table = Encode();
  for (const char* columns : {"*", "COLUMNS(*)::VARCHAR", "label, lists", "either", "count(*)"}) {
    ExpectSame(*table, columns);
  }
}

TEST_F(RowCodecTest, DamagedBytesAreRefusedOrReadWithinBounds) {
  Must(engine_->Execute(Format(kNestedRows, 9)));
  std::mt19937 dice(3);
  int refused = 0;
  for (int round = 0; round < 200; ++round) {
    const auto table = Encode([&](std::string& row) {
      if (dice() % 4 == 0) row[dice() % row.size()] = static_cast<char>(dice());
    });
    const Result<void> read = engine_->ForEachChunk(table->relation().SelectAll(),
                                                    [](void* /*chunk*/) { return Result<void>(); });
    if (read) continue;
    EXPECT_EQ(read.error().code, Code::kCorrupt);
    ++refused;
  }
  EXPECT_GT(refused, 50);
}

TEST_F(RowCodecTest, RowsOfOtherTypesAreRefused) {
  const RowCodec codec = Must(RowCodec::Bind(*engine_, "SELECT 1::BIGINT, 1::DECIMAL(9,2)"));
  const auto ignore = [](uint64_t /*key*/, std::string_view /*row*/) { return Result<void>(); };
  EXPECT_TRUE(codec.Encode(*engine_, "SELECT 1::BIGINT, 2::DECIMAL(9,2)", ignore));
  EXPECT_FALSE(codec.Encode(*engine_, "SELECT 1::BIGINT, 2::DECIMAL(9,3)", ignore));
  EXPECT_FALSE(codec.Encode(*engine_, "SELECT NULL::BIGINT, 2::DECIMAL(9,2)", ignore));
}

TEST_F(RowCodecTest, RowsAreReleasedWithTheirOwner) {
  auto held = std::make_shared<HeldRows>();
  const std::weak_ptr<HeldRows> watched = held;
  std::optional<EncodedTable> table;
  table.emplace(RowCodec::For({{"key", {Kind::kBigInt}}}), std::move(held));
  const std::string count = "SELECT count(*) FROM " + table->relation().text();
  EXPECT_EQ(Must(engine_->Integer(count)), 0);
  table.reset();
  EXPECT_TRUE(watched.expired());
  EXPECT_EQ(MustFail(engine_->Integer(count)).code, Code::kSql);
}

}  // namespace
}  // namespace podium::sql
