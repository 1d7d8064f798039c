#include "serving/sync/shared_writes.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "serving/store/layout.h"

namespace podium::serving {
namespace {

constexpr size_t kMostSentKeys = 10'000;

}  // namespace

Result<std::string> WriteSender::RecordFor(const std::shared_ptr<Group>& group,
                                           const std::string& version, Store& store) {
  if (group_.lock() != group) *this = {};
  group_ = group;
  if (version == version_) return record_;
  const std::string from = std::exchange(version_, version);
  record_.clear();
  const WriteLog::Keys keys = group->write_log().Read(cursor_);
  if (!keys || keys->size() > kMostSentKeys) return record_;
  const std::string space = ValuesSpace(group->name(), group->shape().definition);
  const std::vector<std::string_view> asked(keys->begin(), keys->end());
  for (const auto some : asked | std::views::chunk(kRecordsAtOnce)) {
    if (std::ranges::contains(PODIUM_TRY(store.Get(space, some, nullptr)), nullptr)) return record_;
  }
  AppendSized(record_, from);
  AppendSized(record_, version);
  for (const std::string& key : *keys) AppendSized(record_, key);
  return record_;
}

void ReceiveWrites(Group& group, const std::string& from, const std::string& to, Store& store) {
  if (from == to) return;
  const Record record = store.GetOne(GroupSpace(group.name()), kWrittenKey).value_or(nullptr);
  ByteReader in(record != nullptr ? std::string_view(*record) : "");
  WriteLog::Keys keys;
  if (in.Sized() == from && in.Sized() == to) keys.emplace();
  while (keys && !in.rest().empty()) keys->emplace_back(in.Sized());
  group.write_log().Add(in.ok() ? std::move(keys) : std::nullopt);
}

}  // namespace podium::serving
