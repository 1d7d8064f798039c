#include "serving/store/mirror.h"

#include <array>

#include "base/random.h"
#include "serving/store/layout.h"

namespace podium::serving {
namespace {

Record RecordOf(const Layers& layers) {
  std::optional<std::string> bytes = layers.Encode();
  return bytes ? std::make_shared<const std::string>(*std::move(bytes)) : nullptr;
}

}  // namespace

Mirror::Mirror(Store& store, std::string space, SummaryOf summary_of)
    : store_(store), space_(std::move(space)), summary_of_(std::move(summary_of)) {}

bool Mirror::IsIntact() { return is_leased_ && Put({}) && !version_.empty(); }

Result<std::string> Mirror::Prepare(int64_t publish_version, bool overrides) {
  if (!overrides && IsIntact()) {
    if (std::exchange(lease_.version, publish_version) != publish_version) {
      PODIUM_TRY(Checked(store_.Acquire(space_, lease_)));
    }
    return version_;
  }
  lease_ = {.version = publish_version, .writer = RandomUuid(), .overrides = overrides};
  PODIUM_TRY(Checked(store_.Acquire(space_, lease_)));
  lease_.overrides = false;
  const std::vector<Record> marks =
      PODIUM_TRY(Checked(store_.GetLeased(space_, lease_, std::array{kOnlyKey, kFilledKey})));
  is_marked_ = marks[0] != nullptr;
  is_filled_ = marks[1] != nullptr;
  version_ = is_marked_ && !overrides ? *marks[0] : "";
  unwritten_.clear();
  is_leased_ = true;
  return version_;
}

Result<void> Mirror::Begin(Delta delta) {
  if (!is_leased_ || delta.version == version_) return {};
  if (delta.is_whole) {
    for (std::string& key : PODIUM_TRY(Checked(store_.Keys(space_)))) {
      if (!IsReserved(key)) delta.entries.try_emplace(std::move(key));
    }
  }
  PODIUM_TRY(Send({}));
  version_ = std::move(delta.version);
  delta.entries.merge(unwritten_);
  unwritten_ = std::move(delta.entries);
  return {};
}

HotPart& Mirror::Touch(const std::string& key) {
  touched_.insert(key);
  HotPart& part = hot_[key];
  if (!part.adopter.empty()) touched_.insert(part.adopter);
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
  if (!is_filled_) marks.push_back({std::string(kFilledKey), "yes"});
  if (hot_.empty() && !is_marked_) marks.push_back({std::string(kOnlyKey), version_});
  if (!marks.empty()) PODIUM_TRY(Put(std::move(marks)));
  is_filled_ = true;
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
    needed.append_range(hot_part(std::string(key)).adopted);
  }
  const std::vector<Record> stored = PODIUM_TRY(Checked(store_.GetLeased(space_, lease_, needed)));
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
    for (const std::string& device : part.adopted) {
      hot.append(summary_of_(from_lake(device, *next++))).append(hot_part(device).bytes);
    }
    rewrites.push_back({old, RecordOf({from_lake(key, old), !part.adopter.empty(), hot})});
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
    if (!passes[i]) hot[i]->wanted = RecordOf({Layers::Of(records[i]).lake});
  }
}

Result<std::vector<Record>> Mirror::Read(std::span<const std::string_view> keys) {
  if (!is_leased_ || version_.empty()) return NoSuchSpace(space_);
  std::vector<Rewrite> rewrites = PODIUM_TRY(Compose(keys));
  std::vector<Record> records;
  records.reserve(rewrites.size());
  for (Rewrite& rewrite : rewrites) records.push_back(std::move(rewrite.wanted));
  return records;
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
  }
  records_sent_ += std::ssize(changes);
  return changes.empty() ? Result<void>() : Send(std::move(changes));
}

Result<void> Mirror::Put(std::vector<Change> changes) {
  const bool has_changes = !changes.empty();
  PODIUM_TRY(Checked(store_.Put(space_, lease_, std::move(changes))));
  if (has_changes) ++lease_.writes;
  return {};
}

Result<void> Mirror::Send(std::vector<Change> changes) {
  if (is_marked_) PODIUM_TRY(Put({{std::string(kOnlyKey)}}));
  is_marked_ = false;
  return Put(std::move(changes));
}

}  // namespace podium::serving
