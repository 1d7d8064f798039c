#include "serving/store/mirror.h"

#include <array>
#include <ranges>
#include <set>

namespace podium::serving {

bool Mirror::IsIntact() {
  return is_leased_ && Put({}) && !version_.empty() && stamp_.epoch == store_.epoch();
}

Result<std::string> Mirror::Prepare(int64_t publish_version, bool overrides) {
  if (!overrides && IsIntact()) {
    if (std::exchange(lease_.version, publish_version) != publish_version) {
      PODIUM_TRY(Checked(store_.Acquire(space_, lease_)));
    }
    return version_;
  }
  written_.reset();
  lease_ = {.version = publish_version, .writer = RandomUuid(), .overrides = overrides};
  PODIUM_TRY(Checked(store_.Acquire(space_, lease_)));
  lease_.overrides = false;
  const std::vector<Record> marks =
      PODIUM_TRY(Checked(store_.Get(space_, std::array{kOnlyKey, kFilledKey}, &lease_)));
  is_marked_ = marks[0] != nullptr;
  stamp_ = SyncStamp::Of(marks[1]);
  is_stamped_ =
      std::exchange(stamp_.epoch, store_.epoch()) == store_.epoch() && marks[1] != nullptr;
  version_ = is_marked_ && !overrides ? *marks[0] : "";
  unwritten_.clear();
  is_leased_ = true;
  return version_;
}

Result<void> Mirror::Begin(Delta delta) {
  if (!is_leased_ || delta.version == version_) return {};
  if (delta.is_whole) written_.reset();
  if (!store_.traits().lists_keys) {
    PODIUM_TRY(Checked(UpdateKeyList(delta)));
  } else if (delta.is_whole) {
    for (std::string& key : PODIUM_TRY(Checked(store_.Keys(space_)))) {
      if (!IsReserved(key)) delta.entries.try_emplace(std::move(key));
    }
  }
  PODIUM_TRY(UnmarkAndPut({}));
  version_ = std::move(delta.version);
  is_stamped_ = false;
  delta.entries.merge(unwritten_);
  unwritten_ = std::move(delta.entries);
  return {};
}

Result<void> Mirror::UpdateKeyList(Delta& delta) {
  if (delta.is_whole) {
    PODIUM_TRY(store_.Drop(space_));
    lease_.writes = 0;
    PODIUM_TRY(store_.Acquire(space_, lease_));
  }
  std::set<std::string> keys(std::from_range, PODIUM_TRY(store_.Keys(space_)));
  for (const auto& [key, record] : delta.entries) {
    keys.erase(key);
    if (record) keys.insert(key);
  }
  std::string& list = delta.entries[std::string(kKeyListKey)].emplace();
  for (const std::string& key : keys) AppendSized(list, key);
  return {};
}

HotPart& Mirror::Touch(const std::string& key) {
  touched_.insert(key);
  HotPart& part = hot_[key];
  if (!part.merged_into.empty()) touched_.insert(part.merged_into);
  return part;
}

void Mirror::ClearHotParts() {
  for (const auto& [key, part] : hot_) due_.insert(key);
  hot_.clear();
  gate_ = nullptr;
}

Result<bool> Mirror::Flush() {
  if (!is_leased_ || version_.empty()) {
    due_.clear();
    return false;
  }
  std::vector<std::string> keys;
  while (!due_.empty() && keys.size() < kRecordsAtOnce) {
    keys.push_back(std::move(due_.extract(due_.begin()).value()));
  }
  for (auto entry = unwritten_.begin(); due_.empty() && entry != unwritten_.end(); ++entry) {
    if (keys.size() == kRecordsAtOnce) break;
    keys.push_back(entry->first);
  }
  if (!keys.empty()) return Write(keys).transform([] { return true; });
  std::vector<Change> marks;
  if (!is_stamped_) {
    stamp_.at = std::max(stamp_.at + 1, WallClock());
    marks.push_back({std::string(kFilledKey), stamp_.Encode()});
  }
  if (hot_.empty() && !is_marked_) marks.push_back({std::string(kOnlyKey), version_});
  if (!marks.empty()) PODIUM_TRY(Put(std::move(marks)));
  is_stamped_ = true;
  is_marked_ |= hot_.empty();
  return false;
}

Result<void> Mirror::WriteTouched() {
  const std::vector<std::string> keys(touched_.begin(), touched_.end());
  touched_.clear();
  return is_leased_ && !version_.empty() && !keys.empty() ? Write(keys) : Result<void>();
}

Result<std::vector<Mirror::Rewrite>> Mirror::Compose(std::span<const std::string_view> keys) {
  static const HotPart nothing;
  const auto hot_part = [&](const std::string& key) -> const HotPart& {
    const auto found = hot_.find(key);
    return found == hot_.end() ? nothing : found->second;
  };
  std::vector<std::string_view> needed;
  for (const std::string_view key : keys) {
    needed.push_back(key);
    needed.append_range(hot_part(std::string(key)).merged_devices);
  }
  const std::vector<Record> stored = PODIUM_TRY(Checked(store_.Get(space_, needed, &lease_)));
  auto next = stored.begin();
  const auto from_lake = [&](const std::string& key, const Record& record) -> std::string_view {
    const auto newer = unwritten_.find(key);
    if (newer == unwritten_.end()) return Layers::Of(record).lake;
    return newer->second ? std::string_view(*newer->second) : "";
  };

  std::vector<Rewrite> rewrites;
  rewrites.reserve(keys.size());
  for (const std::string_view name : keys) {
    const std::string key(name);
    const Record& old = *next++;
    const HotPart& part = hot_part(key);
    std::string hot = part.bytes;
    for (const std::string& device : part.merged_devices) {
      hot.append(summary_of_(from_lake(device, *next++))).append(hot_part(device).bytes);
    }
    rewrites.push_back(
        {old, Layers{from_lake(key, old), !part.merged_into.empty(), hot}.ToRecord()});
  }
  return rewrites;
}

void Mirror::HoldBackRefused(std::span<const std::string_view> keys,
                             std::span<Rewrite> rewrites) const {
  std::vector<Rewrite*> hot;
  std::vector<std::string_view> hot_keys;
  std::vector<Record> records;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (Layers::Of(rewrites[i].wanted).hot.empty()) continue;
    hot.push_back(&rewrites[i]);
    hot_keys.push_back(keys[i]);
    records.push_back(rewrites[i].wanted);
  }
  if (hot.empty()) return;
  const std::vector<bool> passes = gate_(hot_keys, records);
  for (size_t i = 0; i < hot.size(); ++i) {
    if (!passes[i]) hot[i]->wanted = Layers{Layers::Of(records[i]).lake}.ToRecord();
  }
}

Result<std::vector<Record>> Mirror::Read(std::span<const std::string_view> keys) {
  if (!is_leased_ || version_.empty()) return NoSuchSpace(space_);
  const std::vector<Rewrite> rewrites = PODIUM_TRY(Compose(keys));
  return rewrites | std::views::transform(&Rewrite::wanted) | std::ranges::to<std::vector>();
}

Result<void> Mirror::Write(const std::vector<std::string>& keys) {
  const std::vector<std::string_view> names(keys.begin(), keys.end());
  std::vector<Rewrite> rewrites = PODIUM_TRY(Compose(names));
  if (gate_) HoldBackRefused(names, rewrites);
  std::vector<Change> changes;
  for (size_t i = 0; i < keys.size(); ++i) {
    unwritten_.erase(keys[i]);
    const auto& [stored, wanted] = rewrites[i];
    if (stored && wanted ? *stored == *wanted : stored == wanted) continue;
    changes.push_back({keys[i], wanted ? std::optional(*wanted) : std::nullopt});
    if (written_) written_->insert(keys[i]);
  }
  if (written_ && written_->size() > kMostLoggedWrites) written_.reset();
  records_sent_ += std::ssize(changes);
  return changes.empty() ? Result<void>() : UnmarkAndPut(std::move(changes));
}

std::optional<std::vector<std::string>> Mirror::TakeWritten() {
  std::optional<std::vector<std::string>> keys;
  if (written_ && is_leased_) keys.emplace(written_->begin(), written_->end());
  written_.emplace();
  return keys;
}

Result<void> Mirror::Put(std::vector<Change> changes) {
  const bool has_changes = !changes.empty();
  PODIUM_TRY(Checked(store_.Put(space_, lease_, std::move(changes))));
  if (has_changes) ++lease_.writes;
  return {};
}

Result<void> Mirror::UnmarkAndPut(std::vector<Change> changes) {
  if (is_marked_) PODIUM_TRY(Put({{std::string(kOnlyKey)}}));
  is_marked_ = false;
  return Put(std::move(changes));
}

}  // namespace podium::serving
