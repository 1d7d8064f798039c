#include "serving/training/interaction_loader.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <mutex>
#include <numeric>

#include "base/hash.h"
#include "base/memory_budget.h"
#include "base/text.h"
#include "io/sql/function.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/events.h"

namespace podium::serving {
namespace {

using learning::Interaction;

/// Numbers ids in the order in which they come.
class IdNumbers {
 public:
  uint32_t Add(std::string_view id) {
    if (const auto found = numbers_.find(id); found != numbers_.end()) return found->second;
    const auto number = static_cast<uint32_t>(ids_.size());
    numbers_.emplace(ids_.emplace_back(id), number);
    bytes_ += kBytesPerId + std::ssize(id);
    return number;
  }

  [[nodiscard]] const std::string& IdOf(uint32_t number) const { return ids_[number]; }
  [[nodiscard]] int64_t bytes() const { return bytes_; }

  /// Moves the ids to `sorted`, and gives each number's place there.
  std::vector<uint32_t> MoveSorted(std::vector<std::string>& sorted) {
    numbers_ = {};
    std::vector<uint32_t> order(ids_.size());
    std::ranges::iota(order, 0U);
    std::ranges::sort(order, {}, [&](uint32_t number) { return std::string_view(ids_[number]); });
    std::vector<uint32_t> places(order.size());
    sorted.reserve(order.size());
    for (const uint32_t number : order) {
      places[number] = static_cast<uint32_t>(sorted.size());
      sorted.push_back(std::move(ids_[number]));
    }
    return places;
  }

 private:
  static constexpr int64_t kBytesPerId = 64;

  std::deque<std::string> ids_;
  boost::unordered_flat_map<std::string_view, uint32_t, TextHash> numbers_;
  int64_t bytes_ = 0;
};

/// Orders one user's events, and joins the stretches of one that were cut for no reason that shows
/// here. Gives the new end.
Interaction* SortAndJoin(std::span<Interaction> events, Interaction* out) {
  const auto what = [](const Interaction& event) {
    return std::tuple(event.time, event.item, event.weight);
  };
  std::ranges::sort(events, {}, [&](const Interaction& event) {
    return std::tuple(what(event), event.from, event.until);
  });
  Interaction* open = out;  // The first that may be this event's earlier stretch.
  for (const Interaction event : events) {
    while (open != out && (what(*open) != what(event) || open->until < event.from)) ++open;
    Interaction* earlier = event.from == INT64_MIN
                               ? out
                               : std::ranges::find(open, out, event.from, &Interaction::until);
    if (earlier != out) {
      earlier->until = event.until;
    } else {
      *out++ = event;
    }
  }
  return out;
}

/// Keeps the events of the users whose hash is low enough. That bound falls in fixed steps until
/// they fit, so the order in which they come does not matter. Thread-safe.
class UserSample {
 public:
  UserSample(Micros at, int64_t most_bytes) : at_(at), most_bytes_(most_bytes) {}

  /// Takes the user, item, time, `from`, `until` and weight.
  void Add(const sql::Batch& batch) {
    const std::scoped_lock lock(mutex_);
    for (size_t row = 0; row < batch.rows(); ++row) {
      const std::string_view user = batch[0].Text(row);
      if (!Has(user)) continue;
      Interaction event{.user = users_.Add(user),
                        .item = items_.Add(batch[1].Text(row)),
                        .time = batch[2].At<Micros>(row),
                        .weight = batch[5].At<float>(row)};
      if (const auto from = batch[3].At<Micros>(row); from > event.time) event.from = from;
      if (const auto until = batch[4].At<Micros>(row); until < at_) event.until = until;
      events_.push_back(event);
    }
    while (!events_.empty() && CountBytes() > most_bytes_) Shrink();
  }

  learning::Interactions Finish() {
    learning::Interactions all{.at = at_, .share = Share()};
    const std::vector<uint32_t> users = users_.MoveSorted(all.users);
    const std::vector<uint32_t> items = items_.MoveSorted(all.items);
    std::vector<size_t> next(users.size() + 1);
    for (const Interaction& event : events_) ++next[users[event.user] + 1];
    std::inclusive_scan(next.begin(), next.end(), next.begin());
    all.events.resize(events_.size());
    for (; !events_.empty(); events_.pop_front()) {
      Interaction event = events_.front();
      event.user = users[event.user];
      event.item = items[event.item];
      all.events[next[event.user]++] = event;
    }
    Interaction* end = all.events.data();
    for (size_t user = 0, first = 0; user < users.size(); first = next[user++]) {
      end = SortAndJoin(std::span(all.events).subspan(first, next[user] - first), end);
    }
    all.events.resize(end - all.events.data());
    return all;
  }

 private:
  [[nodiscard]] bool Has(std::string_view user) const {
    return bound_ == UINT64_MAX || Hash64(user, kSeed) < bound_;
  }

  [[nodiscard]] double Share() const {
    return static_cast<double>(bound_) / static_cast<double>(UINT64_MAX);
  }

  [[nodiscard]] int64_t CountBytes() const {
    return static_cast<int64_t>(events_.size() * sizeof(Interaction)) + users_.bytes() +
           items_.bytes();
  }

  void Shrink() {
    bound_ = bound_ / 5 * 4;
    const IdNumbers users = std::exchange(users_, {});
    const IdNumbers items = std::exchange(items_, {});
    std::erase_if(events_, [&](const Interaction& event) { return !Has(users.IdOf(event.user)); });
    for (Interaction& event : events_) {
      event.user = users_.Add(users.IdOf(event.user));
      event.item = items_.Add(items.IdOf(event.item));
    }
  }

  /// So that the sample has nothing to do with other uses of the hash.
  static constexpr uint64_t kSeed = 0x73616d706c65;

  Micros at_;
  int64_t most_bytes_;
  std::mutex mutex_;
  uint64_t bound_ = UINT64_MAX;
  IdNumbers users_;
  IdNumbers items_;
  std::deque<Interaction> events_;
};

/// What `UserSample::Add` takes, from the group's `events`.
std::string InteractionsQuery(const features::Plan& plan, const std::string& events, Micros at) {
  const features::Measure& measure =
      *std::ranges::find(plan.program.measures, project::kTotalWeight, &features::Measure::name);
  const auto input = [](size_t number) { return Format("_input{}", number); };
  std::string inputs;
  for (size_t i = 0; i < plan.inputs.size(); ++i) inputs += Format(", {}", input(i));
  const bool is_list = plan.program.inputs[*measure.by].kind == sql::Kind::kList;
  const std::string item = is_list ? Format("unnest({})", input(*measure.by)) : input(*measure.by);
  const std::string weight = measure.argument ? input(*measure.argument) : "1";
  std::string counts = measure.filter ? input(*measure.filter) : "true";
  if (plan.HidesDevices()) {
    counts += Format(" AND NOT starts_with(_entity, {})", sql::QuoteText(plan.device_prefix));
  }
  return PODIUM_SQL(R"(
      FROM (SELECT _entity, {item}::VARCHAR AS _item, _time, _from, _until,
                   TRY_CAST({weight} AS FLOAT) AS _weight
            FROM ({events}) AS event(_entity, _time, _from, _until{inputs})
            WHERE {counts} AND _from < {at})
      WHERE _item IS NOT NULL AND _weight <> 0 AND isfinite(_weight))",
                    item, weight, events, inputs, counts, at);
}

}  // namespace

Result<learning::Interactions> LoadInteractions(const PastGroup& histories, Micros at,
                                                int64_t most_bytes) {
  const step::Context then = PODIUM_TRY(histories.ContextAt(at));
  sql::Engine& engine = then.engine();
  PODIUM_TRY(engine.UseAllThreads());
  features::Workspace work(then, histories.plan());
  const features::Scope scope{.times = {at}, .at_earlier_times = true};
  const features::EventQuery events = PODIUM_TRY(features::PrepareEvents(work, scope));

  const MemoryReservation memory(most_bytes);
  UserSample sample(at, most_bytes);
  const auto take = [&](const sql::Batch& batch, sql::VectorWriter& result) {
    sample.Add(batch);
    for (size_t row = 0; row < batch.rows(); ++row) result.SetInteger(row, 1);
  };
  const sql::Type time{sql::Kind::kBigInt};
  const sql::RowFunction::Signature signature{{{}, {}, time, time, time, {sql::Kind::kFloat}},
                                              {sql::Kind::kBoolean}};
  const std::string sink = PODIUM_TRY(sql::DefineLambda(engine, signature, take));
  const std::string query = InteractionsQuery(histories.plan(), events.sql, at);
  const Result<int64_t> read = engine.Integer(PODIUM_SQL(
      "SELECT count({sink}(_entity, _item, _time, _from, _until, _weight)) FROM ({query})", sink,
      query));
  if (events.owners != nullptr) events.owners->Clear();
  PODIUM_TRY(read);
  return sample.Finish();
}

int64_t MemoryForInteractions() {
  // They are held twice while they are put in order.
  return MemoryFor(MemoryUse::kEvents) / (MemoryLimit() ? 2 : 1);
}

}  // namespace podium::serving
