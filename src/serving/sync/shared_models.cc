#include "serving/sync/shared_models.h"

#include <array>

#include "base/hash.h"
#include "base/text.h"

namespace podium::serving {
namespace {

/// Small enough to be read within a request's deadline, and not to hold up other clients.
constexpr size_t kModelChunkBytes = 256 << 10;

constexpr std::string_view kExtentKey = "extent";

struct ModelHead {
  std::string version;  ///< Empty if the ranking has no model.
  std::string slot;
  int64_t chunks = 0;
  std::string checksum;

  static ModelHead Of(const Record& record) {
    ByteReader in(record != nullptr ? std::string_view(*record) : "");
    return {std::string(in.Sized()), std::string(in.Sized()), static_cast<int64_t>(in.Varint()),
            std::string(in.Sized())};
  }

  [[nodiscard]] std::string Encode() const {
    std::string record;
    AppendSized(record, version);
    AppendSized(record, slot);
    AppendVarint(record, chunks);
    AppendSized(record, checksum);
    return record;
  }
};

std::string ChunkKey(const std::string& slot, int64_t chunk) { return Format("{}{}", slot, chunk); }

/// Nothing if the chunks are not all there, or are not the head's.
Result<std::optional<std::string>> ReadChunks(Store& store, const std::string& space,
                                              const ModelHead& head) {
  std::string bytes;
  for (int64_t i = 0; i < head.chunks; ++i) {
    const Record chunk = PODIUM_TRY(store.GetOne(space, ChunkKey(head.slot, i)));
    if (chunk == nullptr) return std::nullopt;
    bytes += *chunk;
  }
  if (HashHex(bytes) != head.checksum) return std::nullopt;
  return bytes;
}

}  // namespace

Result<std::string> SendModel(Store& store, const std::string& ranking,
                              const learning::ModelPtr& model, int64_t age, bool overrides) {
  const std::string space = ModelSpace(ranking);
  Lease lease{.version = age, .writer = RandomUuid(), .overrides = overrides};
  PODIUM_TRY(store.Acquire(space, lease));
  const auto put = [&](std::vector<Change> changes) {
    return store.Put(space, lease, std::move(changes)).transform([&] { ++lease.writes; });
  };
  const auto put_one = [&](std::string_view key, std::optional<std::string> record) {
    return put({{std::string(key), std::move(record)}});
  };

  const auto held = PODIUM_TRY(store.Get(space, std::array{kOnlyKey, kExtentKey}, &lease));
  ModelHead head = ModelHead::Of(held[0]);
  auto extent = static_cast<int64_t>(held[1] != nullptr ? ByteReader(*held[1]).Varint() : 0);
  if (const std::string version = model != nullptr ? model->version : "";
      held[0] == nullptr || head.version != version) {
    const std::string bytes = model != nullptr ? learning::EncodeModel(*model) : "";
    const auto chunks =
        static_cast<int64_t>((bytes.size() + kModelChunkBytes - 1) / kModelChunkBytes);
    extent = std::max({extent, head.chunks, chunks});
    head = {version, head.slot == "a" ? "b" : "a", chunks, HashHex(bytes)};
    std::string record;
    AppendVarint(record, extent);
    if (extent > 0) PODIUM_TRY(put_one(kExtentKey, record));
    for (int64_t i = 0; i < chunks; ++i) {
      PODIUM_TRY(
          put_one(ChunkKey(head.slot, i), bytes.substr(i * kModelChunkBytes, kModelChunkBytes)));
    }
    PODIUM_TRY(put_one(kOnlyKey, head.Encode()));
  }
  PODIUM_TRY(put_one(kFilledKey, SyncStamp{WallClock(), store.epoch()}.Encode()));
  if (extent == 0) return head.Encode();

  std::vector<Change> disowned;
  for (const std::string slot : {"a", "b"}) {
    for (int64_t i = slot == head.slot ? head.chunks : 0; i < extent; ++i)
      disowned.push_back({ChunkKey(slot, i)});
  }
  PODIUM_TRY(put(std::move(disowned)));
  PODIUM_TRY(put_one(kExtentKey, std::nullopt));
  return head.Encode();
}

Result<void> ModelReceiver::Receive(Store& store, const std::string& ranking) {
  const std::string space = ModelSpace(ranking);
  Received& received = rankings_[ranking];
  const auto records = GetIfFilled(store, space, std::array{kOnlyKey}, &received.newest_sync);
  if (!records && records.error().code == Code::kNotFound) return {};
  const Record record = PODIUM_TRY(records).front();
  if (record == nullptr) return {};
  const ModelHead head = ModelHead::Of(record);
  if (head.version.empty()) received.model = nullptr;
  if (head.version == (received.model != nullptr ? received.model->version : "")) return {};

  if (const auto bytes = PODIUM_TRY(ReadChunks(store, space, head))) {
    received.model = PODIUM_TRY(learning::DecodeModel(*bytes));
    return {};
  }
  // If another has taken its place meanwhile, the next call loads that.
  const Record again = PODIUM_TRY(store.GetOne(space, kOnlyKey));
  if (again == nullptr || *again != *record) return {};
  return Fail(Code::kCorrupt,
              Format("{} holds a damaged model of `{}`", store.traits().name, ranking),
              Format("`podium train {}` sends a new one", ranking));
}

learning::ModelPtr ModelReceiver::Find(const std::string& ranking) const {
  const auto found = rankings_.find(ranking);
  return found != rankings_.end() ? found->second.model : nullptr;
}

}  // namespace podium::serving
