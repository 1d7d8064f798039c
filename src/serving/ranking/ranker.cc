#include "serving/ranking/ranker.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "io/http/metrics.h"
#include "io/sql/value_text.h"
#include "stages/features/score_inputs.h"

namespace podium::serving {
namespace {

using sql::Kind;
using sql::Value;

/// The longest that a request may take for the next to count as quick.
constexpr Micros kMostQuickTime = 2'000;

std::vector<sql::Column> MembersOf(const Group* group) {
  if (group == nullptr) return {};
  return features::ScoreMembers(group->shape().entity, group->shape().values);
}

/// Null if the group's ids are numbers and this is none.
Value IdValue(const Group& group, std::string_view id) {
  const sql::Type& type = group.shape().entity.type;
  if (!sql::IsIntOrLong(type.kind)) return Value::OfText(id);
  int64_t number = 0;
  const auto [end, error] = std::from_chars(id.begin(), id.end(), number);
  const bool fits = type.kind == Kind::kBigInt || std::in_range<int32_t>(number);
  return error == std::errc() && end == id.end() && fits ? Value::OfInteger(number, type) : Value();
}

}  // namespace

void KeepBest(std::vector<Ranking::Entry>& entries, size_t count) {
  const auto end = entries.begin() + static_cast<ptrdiff_t>(std::min(count, entries.size()));
  std::ranges::partial_sort(
      entries, end, [](const Ranking::Entry& left, const Ranking::Entry& right) {
        return left.score != right.score ? left.score > right.score : left.item < right.item;
      });
  entries.erase(end, entries.end());
}

Result<std::shared_ptr<Ranker>> Ranker::Make(const project::RankingSpec& spec,
                                             std::shared_ptr<Group> user,
                                             std::shared_ptr<Group> item, Sandbox& sandbox) {
  const std::vector<sql::Column> inputs =
      features::ScoreInputs(MembersOf(user.get()), MembersOf(item.get()));
  {
    const std::scoped_lock lock(sandbox.mutex);
    PODIUM_TRY(features::BindRanking(*sandbox.engine, spec, inputs));
  }
  auto ranker = std::make_shared<Ranker>(spec.name, std::move(user), std::move(item));
  ranker->sandbox_.engine = PODIUM_TRY(sql::OpenSandbox());
  const auto scorer = [&](const project::Sql& sql) {
    return std::make_unique<Scorer>(ranker->sandbox_, sql.text, inputs);
  };
  ranker->score_ = scorer(spec.score);
  if (spec.filter) ranker->filter_ = scorer(*spec.filter);
  ranker->tops_.reserve(spec.candidates.size());
  for (const auto& [top, count] : spec.candidates)
    ranker->tops_.push_back({scorer(top), static_cast<size_t>(count)});
  return ranker;
}

bool Ranker::IsQuick(size_t items) const {
  return items <= kMostQuickIds && !was_slow_ && !score_->UsesDuckDb() &&
         !(filter_ && filter_->UsesDuckDb());
}

Subject Ranker::UnknownUser() const { return {.row = user_ ? user_->empty_row() : nullptr}; }

Result<Subject> Ranker::ReadUser(const RankRequest& request, Micros at) const {
  if (user_ == nullptr || (!request.user_id && !request.anonymous_id)) return UnknownUser();
  const std::string person = request.user_id ? std::string(*request.user_id)
                                             : PODIUM_TRY(user_->PersonAt(*request.anonymous_id));
  const auto read = [&](std::string_view id) -> Result<Subject> {
    return Subject{IdValue(*user_, id), PODIUM_TRY(user_->Read({&id, 1}, at)).front()};
  };
  Subject user = PODIUM_TRY(read(person));
  if (user.row->is_found || request.user_id) return user;
  // A group that is behind the links still has the device's history under the device.
  const std::string device_entity = user_->DeviceEntity(*request.anonymous_id);
  if (device_entity == person) return user;
  Subject device = PODIUM_TRY(read(device_entity));
  return device.row->is_found ? device : user;
}

std::vector<Subject> Ranker::Items(std::span<const std::string_view> ids,
                                   std::vector<RowPtr> rows) const {
  std::vector<Subject> items;
  items.reserve(ids.size());
  for (size_t i = 0; i < ids.size(); ++i)
    items.push_back({IdValue(*item_, ids[i]), std::move(rows[i])});
  return items;
}

Result<Ranking> Ranker::ReadInputs(const RankRequest& request, Micros at) const {
  Ranking ranking{.user = PODIUM_TRY(ReadUser(request, at))};
  ranking.is_cold_start = user_ != nullptr && !ranking.user.row->is_found;
  std::vector<RowPtr> rows;
  rows.reserve(request.items.size());
  // Each read has its own deadline, and lets others' reads in.
  for (const auto some : request.items | std::views::chunk(kMostQuickIds)) {
    std::ranges::move(PODIUM_TRY(item_->Read(some, at)), std::back_inserter(rows));
  }
  ranking.items = Items(request.items, std::move(rows));
  return ranking;
}

Result<Ranking> Ranker::Rank(const RankRequest& request, Micros at) {
  const Micros started_at = http::SteadyClock();
  Result<Ranking> read = ReadInputs(request, at);
  if (!read && filter_) return std::unexpected(read.error());
  Ranking ranking = read ? *std::move(read)
                         : Ranking{.user = UnknownUser(),
                                   .items = Items(request.items, std::vector(request.items.size(),
                                                                             item_->empty_row())),
                                   .is_cold_start = true,
                                   .outage = read.error()};

  const auto scores = PODIUM_TRY(score_->Compute(ranking.user, ranking.items));
  Scorer::Results passes;
  if (filter_) passes = PODIUM_TRY(filter_->Compute(ranking.user, ranking.items));
  bool has_null_verdict = false;
  ranking.entries.reserve(scores.size());
  for (size_t i = 0; i < scores.size(); ++i) {
    if (request.skips_unknown_items && !ranking.outage && !ranking.items[i].row->is_found) continue;
    if (!filter_ || passes[i] == 1) {
      ranking.entries.push_back({i, scores[i]});
    } else {
      ++ranking.filtered_out;
      has_null_verdict |= !passes[i];
    }
  }
  Result<void> checked;
  if (ranking.entries.empty() && has_null_verdict)
    checked = filter_->Check(ranking.user, ranking.items);
  KeepBest(ranking.entries, request.k);
  if (request.items.size() <= kMostQuickIds)
    was_slow_ = http::SteadyClock() - started_at > kMostQuickTime;
  if (!checked) return Within("`filter` left no item", checked.error());
  return ranking;
}

}  // namespace podium::serving
