#include <gmock/gmock.h>

#include <random>

#include "base/text.h"
#include "operations/run/run.h"
#include "serving/training/interaction_loader.h"
#include "serving/training/offline_ranker.h"
#include "support/expect.h"
#include "support/temp_folder.h"

namespace podium::serving {
namespace {

using testing::Must;

constexpr Micros kFirstDay = 20'000 * kDay;
constexpr int64_t kAmpleBytes = int64_t{1} << 30;

constexpr std::string_view kOrdersProject = R"(
bronze:
  orders: {files: landing/orders/*}
  items: {files: landing/items/*}
silver:
  items:
    {from: bronze.items, key: id, time: ts, order_by: updated, history: true,
     columns: {id: int, ts: timestamp, updated: timestamp, price: double}}
  orders:
    from: bronze.orders
    key: id
    time: ts
    SETTINGS
    enrich: {from: silver.items, key: item, columns: [price]}
    columns:
      {id: int, ts: timestamp, updated: timestamp, gone: boolean, user_id: string, device: string,
       item: int, stars: int}
ranking:
  home:
    learn: {from: silver.orders, user: USER, item: item, weight: "WEIGHT"}
)";

struct Variant {
  const char* settings;
  const char* rule;
  const char* user;
  const char* weight;
};

constexpr auto kVariants = std::to_array<Variant>({
    {"", "next", "person_id", "1"},
    {"", "last", "user_id", "stars / 10"},
    {"order_by: updated\n    deleted_when: gone", "next", "person_id", "stars * price"},
    {"order_by: _arrival\n    deleted_when: gone", "last", "person_id", "stars"},
    {"order_by: updated\n    history: true", "next", "user_id", "is_current::INT * price"},
});

using Entries = std::vector<std::tuple<std::string, Micros, double>>;

Entries EntriesOf(const learning::History& history) {
  Entries entries;
  entries.reserve(history.entries.size());
  for (const auto& [item, time, weight] : history.entries) entries.emplace_back(item, time, weight);
  return entries;
}

Entries HistoryOf(const learning::Interactions& all, std::string_view user, Micros at) {
  const auto place = static_cast<uint32_t>(std::ranges::find(all.users, user) - all.users.begin());
  return EntriesOf(learning::HistoryAt(all, all.Of(place), at));
}

auto RowsOf(const learning::Interactions& all) {
  std::vector<std::tuple<std::string, std::string, Micros, Micros, Micros, float>> rows;
  rows.reserve(all.events.size());
  for (const learning::Interaction& event : all.events) {
    rows.emplace_back(all.users[event.user], all.items[event.item], event.time, event.from,
                      event.until, event.weight);
  }
  return rows;
}

/// A lake of random orders, corrections, deletes, logins and prices.
class OrdersLake {
 public:
  OrdersLake(const Variant& variant, unsigned seed) : random_(seed) {
    const std::string settings =
        Format("identity: {{user: user_id, anonymous: device, rule: {}}}\n    {}", variant.rule,
               variant.settings);
    std::string text = ReplaceAll(kOrdersProject, "SETTINGS", settings);
    folder_.Write("podium.yaml",
                  ReplaceAll(ReplaceAll(text, "USER", variant.user), "WEIGHT", variant.weight));
  }

  /// From `first` on, within two days; often the very instant of another.
  Micros Moment(Micros first) { return first + (kHour * 6 * Draw(8)) + (Draw(3) / 2); }

  /// Lands rows that are dated from `first` on, and runs two days after that. Some correct the
  /// orders of earlier days.
  void Deliver(Micros first, int orders, int users = 3) {
    std::string rows;
    for (int i = 0; i < orders; ++i) {
      const bool corrects = orders_ > 0 && Draw(3) == 0;
      const Micros time = Moment(first);
      const std::string user = Draw(2) == 0 ? "null" : Format("\"u{}\"", Draw(users));
      rows += Format(
          R"({{"id":{},"ts":"{}","updated":"{}","gone":{},"user_id":{},"device":"d{}","item":{},)"
          R"("stars":{}}})"
          "\n",
          corrects ? Draw(orders_) : orders_++, FormatInstant(corrects ? Moment(kFirstDay) : time),
          FormatInstant(time), corrects && Draw(4) == 0, user, Draw(users + 2), Draw(5),
          Draw(5) - 1);
    }
    std::string prices;
    for (int i = 0; i < 4; ++i) {
      const std::string time = FormatInstant(Moment(first));
      prices += Format(R"({{"id":{},"ts":"{}","updated":"{}","price":0.{}}})"
                       "\n",
                       Draw(5), time, time, Draw(10));
    }
    folder_.Write(Format("landing/orders/{}.jsonl", first), rows);
    folder_.Write(Format("landing/items/{}.jsonl", first), prices);
    session_.reset();
    session_ = Must(operations::Session::OpenProject({folder_.path()}));
    operations::Observer silent;
    const auto no_erasure = [](auto&&...) { return Result<void>(); };
    const operations::RunReport report =
        Must(operations::Run(*session_, {.now = first + (2 * kDay)}, silent, no_erasure));
    ASSERT_EQ(report.Failure(), std::nullopt);
  }

  learning::Interactions Load(Micros at, int64_t most_bytes = kAmpleBytes) {
    const step::Context context = Must(session_->MakeContext(at));
    PastGroups groups(context, spec());
    return Must(LoadInteractions(*Must(groups.Get(spec().learn->history)), at, most_bytes));
  }

  /// As a server reads them, from what the last run published or from a sweep as of `at`.
  std::map<std::string_view, Entries> Serve(Micros at, bool is_published) {
    const std::vector<std::string_view> users = {"u0",      "u1",      "u2",      "anon:d0",
                                                 "anon:d1", "anon:d2", "anon:d3", "anon:d4"};
    const step::Context context = Must(session_->MakeContext(at));
    PastGroups groups(context, spec());
    const FindRecords find =
        is_published ? FindRecords(std::bind_front(PublishedRecords, std::cref(context)))
                     : groups.At(at);
    const auto store = Must(OfflineStore::Open(context.engine(), spec(), find));
    const sql::TempTable wanted = Must(StoreUsers(context.engine(), users));
    Must(store->SelectUsers(wanted.name(), OfflineStore::Histories::kStored));
    Must(store->LoadUsers(0, wanted.rows()));
    std::map<std::string_view, Entries> histories;
    for (const std::string_view user : users) {
      histories[user] = EntriesOf(Must(store->inputs().ReadHistory({.user_id = user}, at)));
    }
    return histories;
  }

 private:
  int Draw(int count) { return static_cast<int>(random_() % count); }
  [[nodiscard]] const project::RankingSpec& spec() const {
    return session_->project().rankings.front();
  }

  testing::TempFolder folder_;
  std::mt19937 random_;
  int orders_ = 0;
  std::unique_ptr<operations::Session> session_;
};

class LoadedInteractions : public ::testing::TestWithParam<unsigned> {};

TEST_P(LoadedInteractions, GiveTheHistoriesThatAServerReadAtEachTime) {
  OrdersLake lake(kVariants[GetParam() % kVariants.size()], GetParam());
  std::map<Micros, std::map<std::string_view, Entries>> served;
  const Micros end = kFirstDay + (4 * kDay);
  for (Micros first = kFirstDay; first < end; first += 2 * kDay) {
    lake.Deliver(first, 30);
    served[first + (2 * kDay)] = lake.Serve(first + (2 * kDay), true);
  }
  for (const Micros first : {kFirstDay, kFirstDay + kDay, kFirstDay + (2 * kDay)}) {
    const Micros at = lake.Moment(first);
    served.try_emplace(at, lake.Serve(at, false));
  }

  const learning::Interactions all = lake.Load(end);
  ASSERT_GT(all.events.size(), 5);
  for (const auto& [at, histories] : served) {
    for (const auto& [user, entries] : histories) {
      EXPECT_EQ(HistoryOf(all, user, at), entries) << user << " at " << FormatInstant(at);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, LoadedInteractions, ::testing::Range(0U, 5U));

TEST(Interactions, AreTheSameAfterLaterRowsArrive) {
  OrdersLake lake(kVariants[2], 7);
  const Micros at = kFirstDay + (2 * kDay);
  lake.Deliver(kFirstDay, 60);
  const learning::Interactions before = lake.Load(at);
  lake.Deliver(at + 1, 60);
  const learning::Interactions after = lake.Load(at);
  ASSERT_GT(before.events.size(), 10);
  EXPECT_EQ(after.users, before.users);
  EXPECT_EQ(after.items, before.items);
  EXPECT_EQ(RowsOf(after), RowsOf(before));
}

TEST(Interactions, FitTheirMemoryByKeepingSomeUsersWhole) {
  OrdersLake lake(kVariants[0], 8);
  const Micros at = kFirstDay + (2 * kDay);
  lake.Deliver(kFirstDay, 9000, 500);
  constexpr int64_t kMostBytes = 100'000;
  const learning::Interactions all = lake.Load(at);
  const learning::Interactions sample = lake.Load(at, kMostBytes);

  EXPECT_EQ(all.share, 1);
  EXPECT_THAT(sample.events.size() * sizeof(learning::Interaction),
              ::testing::AllOf(::testing::Gt(kMostBytes / 2), ::testing::Le(kMostBytes)));
  EXPECT_NEAR(static_cast<double>(sample.users.size()) / static_cast<double>(all.users.size()),
              sample.share, 0.06);
  auto wanted = RowsOf(all);
  std::erase_if(wanted, [&](const auto& row) {
    return !std::ranges::binary_search(sample.users, std::get<0>(row));
  });
  EXPECT_EQ(RowsOf(sample), wanted);
}

}  // namespace
}  // namespace podium::serving
