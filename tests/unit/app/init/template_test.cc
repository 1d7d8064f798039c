#include <gmock/gmock.h>

#include "app/init/starter.h"
#include "base/hash.h"
#include "base/text.h"
#include "io/sql/sql_text.h"
#include "io/storage/disk.h"
#include "unit/project/load.h"

namespace podium::init {
namespace {

using ::testing::Contains;
using testing::Must;
using testing::MustFail;
using testing::TempFolder;

/// 2026-05-31T15:00:00Z.
constexpr Micros kNow = 1'780'239'600 * kSecond;

/// Each figure is a query's one value, with the range in which it must lie.
struct Figure {
  const char* query;
  double least;
  double most;
};

/// Measures with DuckDB's own readers. `views` names the project's folder as FOLDER.
void ExpectFigures(const TempFolder& folder, std::string_view views,
                   const std::vector<Figure>& figures) {
  const auto engine = Must(sql::Engine::Open());
  Must(engine->Execute(ReplaceAll(views, "FOLDER", sql::QuoteText(folder.path()))));
  for (const auto& [query, least, most] : figures) {
    const double value = std::stod(Must(engine->Texts(query)).at(0).at(0).value_or("nan"));
    EXPECT_TRUE(value >= least && value <= most) << query << " gave " << value;
  }
}

uint64_t Fingerprint(std::string_view name, const SampleSize& size) {
  const TempFolder folder;
  uint64_t hash = 0;
  for (const std::string& file : Must(CreateFromTemplate(folder.path(), name, size, kNow)).files) {
    hash = Hash64(Must(storage::ReadFile(folder.path() + "/" + file)), hash);
  }
  return hash;
}

TEST(Templates, LoadAndDependOnlyOnTheirArguments) {
  for (const auto& [name, models] : {std::pair{"shop", 5}, {"orders", 6}}) {
    SCOPED_TRACE(name);
    const TempFolder folder;
    const std::string path = folder.path() + "/new/project";
    EXPECT_THAT(Must(CreateFromTemplate(path, name, {.events = 100}, kNow)).files,
                Contains(".gitignore"));
    const project::Project project = Must(project::LoadProject(path, testing::SharedEngine()));
    EXPECT_EQ(project.models.size(), models);

    EXPECT_EQ(Fingerprint(name, {.events = 500}), Fingerprint(name, {.events = 500}));
    EXPECT_NE(Fingerprint(name, {.events = 500}), Fingerprint(name, {.events = 500, .seed = 2}));
  }
}

TEST(Templates, WriteExactlyTheLinesAskedForAtAnySizeAndHour) {
  const Micros midnight = FloorDiv(kNow, kDay) * kDay;
  for (const auto& [name, header_lines] : {std::pair("shop", 0), std::pair("orders", 1)}) {
    for (const Micros now : {kNow, midnight, midnight + 1}) {
      for (const SampleSize size : {SampleSize{0, 1}, SampleSize{1, 30}, SampleSize{333, 1}}) {
        const TempFolder folder;
        int64_t lines = 0;
        for (const std::string& file :
             Must(CreateFromTemplate(folder.path(), name, size, now)).files) {
          if (!file.starts_with("landing/events/") && !file.starts_with("landing/orders/"))
            continue;
          lines += std::ranges::count(Must(storage::ReadFile(folder.path() + "/" + file)), '\n');
        }
        EXPECT_EQ(lines, size.events + header_lines) << name << " at " << FormatInstant(now);
      }
    }
  }
}

TEST(Templates, ShopHasTheShapeOfTheBenchmark) {
  const TempFolder folder;
  Must(CreateFromTemplate(folder.path(), "shop", {.events = 60'000}, kNow));
  ExpectFigures(
      folder, R"(
    CREATE TABLE lines AS SELECT parse_filename(filename, true)::DATE AS arrived,
      unnest(split(rtrim(content, chr(10)), chr(10))) AS line FROM read_text(FOLDER || '/landing/events/*');
    CREATE TABLE events AS SELECT arrived, line ->> 'type' AS kind, line ->> 'event' AS event,
      try_cast(line ->> 'timestamp' AS TIMESTAMP) AS moment, line ->> 'userId' AS who,
      coalesce(line ->> 'previousId', line ->> 'anonymousId') AS device,
      line ->> '$.properties.item_id' AS item, (line ->> '$.properties.amount')::DOUBLE AS amount
      FROM (SELECT * FROM lines WHERE json_valid(line) OFFSET 0);
    CREATE TABLE items AS FROM read_csv(FOLDER || '/landing/items/items.csv'))",
      {
          {"SELECT count(*) FROM lines", 60'000, 60'000},
          {"SELECT count(DISTINCT arrived) FROM lines", 30, 30},
          {"SELECT avg(length(line) + 1) FROM lines", 258, 270},
          {"SELECT 1 - count(DISTINCT line) / count(*) FROM lines", 0.017, 0.023},
          {"SELECT 1 - count(*) / 60000 FROM events WHERE moment NOTNULL AND coalesce(amount, 0) "
           ">= 0 "
           "AND event IS DISTINCT FROM 'debug'",
           0.004, 0.006},
          {"SELECT epoch(TIMESTAMP '2026-05-31 15:00' - max(moment)) FROM events", 0, 3600},
          {"SELECT count(*) FROM events WHERE arrived < moment::DATE", 0, 0},
          {"SELECT avg((arrived > moment::DATE)::INT) FROM events", 0.005, 0.015},
          {"SELECT count(DISTINCT who) FROM events", 2500, 3001},
          {"SELECT count(*) FROM events WHERE kind = 'alias' AND who NOTNULL AND device NOTNULL",
           100, 600},
          {"SELECT count(*) FROM events WHERE who = 'null' OR device = 'undefined'", 100, 600},
          {"SELECT count(*) FROM (SELECT 1 FROM events GROUP BY device HAVING count(DISTINCT who) "
           "> 3)",
           10, 16},
          {"SELECT count(DISTINCT item_id) FROM items", 1500, 1500},
          {"SELECT count(*) FROM items", 1600, 1800},
          {"SELECT max(n) / median(n) FROM (SELECT count(item) AS n FROM events GROUP BY item)", 20,
           500},
          {"SELECT count(*) FROM events ASOF LEFT JOIN items ON item = item_id AND moment >= "
           "updated_at "
           "WHERE abs(amount) IS DISTINCT FROM price AND amount NOTNULL AND moment NOTNULL",
           0, 0},
      });
}

TEST(Templates, OrdersHaveUpdatesDuplicatesAndBadRows) {
  const TempFolder folder;
  Must(CreateFromTemplate(folder.path(), "orders", {.events = 10'000}, kNow));
  ExpectFigures(folder, R"(
    CREATE TABLE orders AS FROM read_csv(FOLDER || '/landing/orders/*', all_varchar = true);
    CREATE TABLE customers AS FROM read_csv(FOLDER || '/landing/customers/*'))",
                {
                    {"SELECT count(*) / count(DISTINCT order_id) FROM orders", 2.5, 3.1},
                    {"SELECT 10000 - count(*) FROM (SELECT DISTINCT * FROM orders)", 150, 250},
                    {"SELECT count(*) FROM orders WHERE customer_id ISNULL OR amount LIKE '-%' OR "
                     "try_cast(ordered_at AS TIMESTAMP) ISNULL",
                     25, 75},
                    {"SELECT count(*) FROM orders WHERE updated_at > '2026-05-31T15'", 0, 0},
                    {"SELECT count(*) FROM orders WHERE customer_id::INT NOT IN (SELECT "
                     "customer_id FROM customers)",
                     0, 0},
                    {"SELECT count(*) - count(DISTINCT customer_id) FROM customers", 50, 100},
                });
}

TEST(Templates, WriteNothingIfAFileIsInTheWay) {
  for (const char* obstacle : {"podium.yaml", "landing", "landing/events/2026-05-31.jsonl"}) {
    const TempFolder folder;
    const std::string path = folder.Write(obstacle, "mine");
    const Error error = MustFail(CreateFromTemplate(folder.path(), "shop", {}, kNow));
    EXPECT_EQ(error.code, Code::kUsage);
    EXPECT_EQ(error.message, path + " already exists");
    EXPECT_EQ(Must(storage::ReadFile(path)), "mine");
    EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder.path())), 1);
  }
}

TEST(Templates, LeaveARepositorysIgnoreFile) {
  const TempFolder folder;
  const std::string path = folder.Write(".gitignore", "mine");
  EXPECT_THAT(Must(CreateFromTemplate(folder.path(), "orders", {.events = 1}, kNow)).notes,
              Contains(".gitignore was left as it is: add lake/ and .podium/ to it"));
  EXPECT_EQ(Must(storage::ReadFile(path)), "mine");
}

TEST(Templates, RefuseWrongArguments) {
  const TempFolder folder;
  EXPECT_EQ(MustFail(CreateFromTemplate(folder.path(), "store", {}, kNow)).hint,
            "the templates are: shop, orders");
  EXPECT_EQ(MustFail(CreateFromTemplate(folder.path(), "shop", {.days = 0}, kNow)).code,
            Code::kUsage);
}

}  // namespace
}  // namespace podium::init
