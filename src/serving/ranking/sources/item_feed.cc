#include "serving/ranking/sources/item_feed.h"

#include <ranges>

namespace podium::serving {
namespace {

constexpr size_t kItemsAtOnce = 256;

}  // namespace

void Expiries::Set(std::string_view id, Micros until) {
  if (const auto old = times_.find(id); old != times_.end()) {
    queue_.erase({old->second, id});
    times_.erase(old);
  }
  if (until != INT64_MAX) queue_.emplace(until, times_.emplace(id, until).first->first);
}

std::vector<std::string> Expiries::ExpiredAt(Micros at) const {
  std::vector<std::string> ids;
  for (const auto& [until, id] : queue_) {
    if (until > at) break;
    ids.emplace_back(id);
  }
  return ids;
}

Result<ItemFeed::Changes> ItemFeed::Next(const RefreshJob& job) {
  Group& items = *inputs_.items;
  WriteLog::Keys ids = items.write_log().Read(cursor_);
  if (!ids || job.starts_over || job.at < at_) return All(job);
  at_ = job.at;
  std::erase_if(*ids, [&](const std::string& key) { return !items.IsId(key); });
  ids->append_range(expiries_.ExpiredAt(job.at));
  std::ranges::sort(*ids);
  ids->erase(std::ranges::unique(*ids).begin(), ids->end());
  return Changes{*std::move(ids)};
}

Result<ItemFeed::Changes> ItemFeed::All(const RefreshJob& job) {
  std::ignore = inputs_.items->write_log().Read(cursor_);
  expiries_ = {};
  at_ = job.at;
  std::vector<std::string> ids = PODIUM_TRY(inputs_.items->Ids());
  return Changes{std::move(ids), true};
}

Result<void> ItemFeed::Read(const Changes& changes, Uses uses, const RefreshJob& job,
                            const Take& take) {
  const bool has_ttl = shape().program.activity.has_value();
  for (const auto chunk : changes.ids | std::views::chunk(kItemsAtOnce)) {
    PODIUM_TRY(job.check_wanted());
    const std::vector<std::string_view> ids(chunk.begin(), chunk.end());
    const auto items = PODIUM_TRY(inputs_.ReadItems(ids, job.at, Group::Purpose::kScan));
    for (size_t i = 0; i < ids.size(); ++i) {
      const Row& row = *items[i].row;
      const bool may_expire = row.record && (uses == Uses::kValues || has_ttl || !row.is_found);
      expiries_.Set(ids[i], may_expire ? row.until : INT64_MAX);
    }
    PODIUM_TRY(take(ids, items));
  }
  return {};
}

}  // namespace podium::serving
