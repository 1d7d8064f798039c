#include "stages/identity/owners.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <tuple>

#include "base/text.h"
#include "io/sql/engine.h"
#include "io/sql/sql_format.h"
#include "stages/identity/logins.h"
#include "stages/identity/timeline.h"

namespace podium::identity {
namespace {

int64_t OwnerByDefinition(const std::vector<Timeline::Login>& logins, bool last_user_wins,
                          Micros time, Micros at) {
  int64_t owner = Timeline::kNobody;
  for (const Timeline::Login& login : logins) {
    if (login.from >= at || login.until < at) continue;
    owner = login.user;
    if (!last_user_wins && login.time >= time) break;
  }
  return owner;
}

TEST(Timeline, GivesOneRightOwnerAtEachTimeAsked) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&](int limit) { return static_cast<int64_t>(random() % limit); };
    std::vector<Timeline::Login> logins;
    std::vector<Micros> asked;
    for (Micros time = 0; time < 30; ++time) {
      while (below(4) == 0) {
        const Micros from = time + (below(2) * below(10));
        logins.push_back(
            {time, from, below(3), below(3) == 0 ? from + 1 + below(10) : Timeline::kForever});
      }
      if (below(2) == 0) asked.push_back(time);
    }
    const Micros time = below(30);
    const Micros from = time + (below(2) * below(10));
    std::vector<Timeline::Ownership> owners;
    Timeline(logins, seed % 2 == 0).Attribute(time, from, asked, owners);
    for (const Micros at : asked) {
      std::vector<int64_t> found;
      for (const Timeline::Ownership& owner : owners) {
        if (owner.from < at && at <= owner.until) found.push_back(owner.user);
      }
      std::vector<int64_t> expected;
      if (from < at) expected.push_back(OwnerByDefinition(logins, seed % 2 == 0, time, at));
      ASSERT_EQ(found, expected) << "at " << at;
    }
  }
}

/// Seeded logins on many devices, with ties in time and in key, and ids that sort otherwise as
/// text.
class SharedDevices : public testing::Test {
 protected:
  static constexpr int kDevices = 300;
  static constexpr Micros kTimes = 6;
  static constexpr Micros kNow = 100;

  void SetUp() override {
    spec_.time = "at";
    spec_.key = {"id"};
    spec_.identity = project::IdentitySpec{.user = "customer", .anonymous = "device"};
    std::vector<std::string> rows = {"(-1, 0, 0, NULL)", "(NULL, 0, 0, 9)"};
    for (int device = 0; device < kDevices; ++device) {
      std::mt19937 random(device);
      std::vector<std::tuple<Micros, int, int64_t>> drawn(1 + (random() % 6));
      for (auto& [time, id, user] : drawn) {
        time = static_cast<Micros>(random() % kTimes);
        id = 9 + static_cast<int>(random() % 2);
        user = 9 + static_cast<int64_t>(random() % 3);
        rows.push_back(Format("({}, {}, {}, {})", device, time, id, user));
      }
      std::ranges::sort(drawn);
      for (const auto& [time, id, user] : drawn) logins_[device].push_back({time, time, user});
    }
    ASSERT_TRUE(engine_->Execute(PODIUM_SQL(R"(
        CREATE TABLE events AS SELECT * REPLACE (make_timestamp("at"::BIGINT) AS "at")
        FROM (VALUES {rows}) AS drawn(device, "at", id, customer))",
                                            Join(rows, ", "))));
  }

  [[nodiscard]] std::string AllLogins() const {
    return Logins(spec_, sql::Relation::Named("events"), "customer");
  }

  /// Null reads as the least integer.
  std::vector<std::vector<int64_t>> Integers(const std::string& query) {
    std::vector<std::vector<int64_t>> rows;
    const sql::TextRows texts = engine_->Texts(query).value();
    for (const auto& text : texts) {
      std::vector<int64_t>& row = rows.emplace_back();
      for (const auto& value : text) row.push_back(value ? std::stoll(*value) : INT64_MIN);
    }
    return rows;
  }

  std::unique_ptr<sql::Engine> engine_ = sql::Engine::Open().value();
  project::SilverSpec spec_;
  std::map<int64_t, std::vector<Timeline::Login>> logins_;
};

TEST_F(SharedDevices, HaveTheSameOwnersInSqlAndInTheTimeline) {
  for (const bool last_user_wins : {false, true}) {
    spec_.identity->last_user_wins = last_user_wins;
    const std::string spans = OwnerSpans(*spec_.identity, AllLogins());
    const auto rows = Integers(PODIUM_SQL(R"(
        SELECT anonymous_id, instant, user_id FROM ({spans})
        JOIN range(-1, {kTimes} + 1) AS times(instant) ON _from <= instant AND instant < _until)",
                                          spans, kTimes));
    ASSERT_EQ(std::ssize(rows), kDevices * (kTimes + 2));
    for (const auto& row : rows) {
      SCOPED_TRACE(Format("device {} at {}, last_user_wins {}", row[0], row[1], last_user_wins));
      const auto& logins = logins_.at(row[0]);
      std::vector<Timeline::Ownership> owners;
      Timeline(logins, last_user_wins).Attribute(row[1], row[1], {&kNow, 1}, owners);
      ASSERT_EQ(row[2], OwnerByDefinition(logins, last_user_wins, row[1], kNow));
      ASSERT_EQ(row[2], owners.at(0).user);
    }
  }
}

TEST_F(SharedDevices, HaveOneLastUserHoweverItIsFound) {
  const std::string last = LastLogins(AllLogins());
  const std::string linked = LastLoginsOfLinks(sql::Relation::Query(Links(AllLogins())));
  const std::string sort_key = LoginSortKey(spec_, "customer", R"("at")");
  const auto rows = Integers(PODIUM_SQL(R"(
      SELECT anonymous_id, by_login.user_id, by_key.user_id, by_link.user_id,
        epoch_us(by_link.seen), epoch_us(shared_until)
      FROM ({last}) AS by_login JOIN ({linked}) AS by_link USING (anonymous_id)
      JOIN (SELECT device AS anonymous_id, arg_max(customer, {sort_key}) AS user_id
            FROM events GROUP BY device) AS by_key USING (anonymous_id))",
                                        last, linked, sort_key));
  ASSERT_EQ(std::ssize(rows), kDevices);
  for (const auto& row : rows) {
    SCOPED_TRACE(row[0]);
    const auto& logins = logins_.at(row[0]);
    const int64_t user = logins.back().user;
    const Micros seen = row[4];
    const Micros shared_until = row[5];
    ASSERT_EQ(row[1], user);
    ASSERT_EQ(row[2], user);
    ASSERT_TRUE(row[3] == user || shared_until == seen);
    for (Micros time = -1; time <= kTimes; ++time) {
      ASSERT_TRUE(!IsLastUsers(time, seen, shared_until) ||
                  OwnerByDefinition(logins, false, time, kNow) == user);
    }
  }
}

}  // namespace
}  // namespace podium::identity
