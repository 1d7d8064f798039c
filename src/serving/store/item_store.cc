// A space is three kinds of item:
//   its head     the lease, the number of pages, and the records that the latest batch writes
//   pages        the names of the records that a batch added, written before those records
//   records      a key and its bytes; a removed one is empty, and keeps its fence
//
// Each batch first writes the head with the next fence, which only one writer can do, and then its
// items with that fence. So an earlier writer has at most the head's batch on its way, and a new
// lease puts a later fence on those records.

#include "serving/store/item_store.h"

#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/stored_format.h"
#include "serving/store/layout.h"

namespace podium::serving {
namespace {

using Names = std::vector<std::string>;

/// Its keys are the other spaces.
constexpr const char* kSpaceOfSpaces = "";

std::string ItemName(std::string_view kind, const std::string& space, std::string_view key = {}) {
  const std::string text = Format("{} {} {}{}", kind, space.size(), space, key);
  std::array<uint64_t, SHA256_DIGEST_LENGTH / sizeof(uint64_t)> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return Format("{:016x}{:016x}", digest[0], digest[1]);
}

std::string PageName(const std::string& space, int64_t page) {
  return ItemName("page", space, std::to_string(page));
}

/// Every item that is not empty is its format, then sized texts.
std::string EncodeItem(const std::vector<std::string>& texts) {
  std::string bytes;
  AppendVarint(bytes, kRecordFormat);
  for (const std::string& text : texts) AppendSized(bytes, text);
  return bytes;
}

/// No texts, or else at least `least`.
Result<std::vector<std::string>> DecodeItem(const ItemStore::Held& item, size_t least) {
  std::vector<std::string> texts;
  if (item.bytes.empty()) return texts;
  ByteReader in(item.bytes);
  PODIUM_TRY(CheckStoredFormat(static_cast<int64_t>(in.Varint()), kRecordFormat));
  while (!in.rest().empty()) texts.emplace_back(in.Sized());
  if (in.ok() && texts.size() >= least) return texts;
  return Fail(Code::kCorrupt, "the online store holds a damaged item", "empty the store");
}

struct Head {
  int64_t fence = 0;
  Lease lease;  ///< Without a writer, the space is missing.
  int64_t pages = 0;
  Names batch;
};

class StoreOverItems : public Store {
 public:
  StoreOverItems(std::unique_ptr<ItemStore> items, Wording wording)
      : items_(std::move(items)), wording_(std::move(wording)) {}

  [[nodiscard]] Wording wording() const override { return wording_; }

  Result<std::vector<Record>> Get(const std::string& space,
                                  std::span<const std::string_view> keys) override {
    Names names;
    names.reserve(keys.size());
    for (const std::string_view key : keys) names.push_back(ItemName("record", space, key));
    std::vector<Record> records;
    records.reserve(keys.size());
    for (const ItemStore::Held& item : PODIUM_TRY(items_->Get(names))) {
      std::vector<std::string> texts = PODIUM_TRY(DecodeItem(item, 2));
      records.push_back(texts.empty() ? nullptr
                                      : std::make_shared<const std::string>(std::move(texts[1])));
    }
    return records;
  }

  Result<std::vector<Record>> GetLeased(const std::string& space, const Lease& lease,
                                        std::span<const std::string_view> keys) override {
    std::vector<Record> records = PODIUM_TRY(Get(space, keys));
    PODIUM_TRY(ReadOwnHead(space, lease));
    return records;
  }

  Result<void> Acquire(const std::string& space, const Lease& lease) override {
    if (space != kSpaceOfSpaces && PODIUM_TRY(GetOne(kSpaceOfSpaces, space)) == nullptr) {
      PODIUM_TRY(PutWhole(*this, kSpaceOfSpaces, {{space, ""}}));
    }
    Head head = PODIUM_TRY(lease.writes > 0 ? ReadOwnHead(space, lease) : ReadHead(space));
    if (head.lease.version > lease.version && !lease.overrides) return LeaseLost(space);
    head.lease = lease;
    PODIUM_TRY(WriteHead(space, head));
    const std::vector<ItemStore::Held> held = PODIUM_TRY(items_->Get(head.batch));
    std::vector<ItemStore::Item> same;
    same.reserve(held.size());
    for (size_t i = 0; i < held.size(); ++i) same.push_back({head.batch[i], held[i].bytes});
    return Write(space, head, std::move(same));
  }

  Result<void> Put(const std::string& space, const Lease& lease,
                   std::vector<Change> changes) override {
    Head head = PODIUM_TRY(ReadOwnHead(space, lease));
    if (changes.empty()) return {};
    head.batch.clear();
    std::vector<ItemStore::Item> records;
    records.reserve(changes.size());
    for (const auto& [key, record] : changes) {
      records.push_back({head.batch.emplace_back(ItemName("record", space, key)),
                         record ? EncodeItem({key, *record}) : ""});
    }
    const std::vector<ItemStore::Held> held = PODIUM_TRY(items_->Get(head.batch));
    Names added;
    for (size_t i = 0; i < held.size(); ++i) {
      if (held[i].bytes.empty() && changes[i].record) added.push_back(head.batch[i]);
    }
    std::vector<ItemStore::Item> page;
    if (!added.empty()) page.push_back({PageName(space, head.pages++), EncodeItem(added)});
    ++head.lease.writes;
    PODIUM_TRY(WriteHead(space, head));
    PODIUM_TRY(Write(space, head, std::move(page)));
    return Write(space, head, std::move(records));
  }

  Result<std::vector<std::string>> Keys(const std::string& space) override {
    const Head head = PODIUM_TRY(ReadHead(space));
    if (head.lease.writer.empty()) return NoSuchSpace(space);
    Names pages;
    while (std::ssize(pages) < head.pages) pages.push_back(PageName(space, std::ssize(pages)));
    Names names;
    for (const ItemStore::Held& page : PODIUM_TRY(items_->Get(pages))) {
      names.append_range(PODIUM_TRY(DecodeItem(page, 1)));
    }
    std::ranges::sort(names);
    names.erase(std::ranges::unique(names).begin(), names.end());
    std::vector<std::string> keys;
    for (const ItemStore::Held& item : PODIUM_TRY(items_->Get(names))) {
      if (!item.bytes.empty()) keys.push_back(PODIUM_TRY(DecodeItem(item, 2)).front());
    }
    return keys;
  }

  Result<std::vector<std::string>> Spaces() override {
    if (PODIUM_TRY(ReadHead(kSpaceOfSpaces)).lease.writer.empty()) return Names();
    return Keys(kSpaceOfSpaces);
  }

  Result<void> Drop(const std::string& space) override {
    Lease lease{.writer = RandomUuid(), .overrides = true};
    PODIUM_TRY(Acquire(space, lease));
    // This goes first, so that no reader takes what is left for all.
    PODIUM_TRY(Put(space, lease, {{std::string(kFilledKey)}}));
    ++lease.writes;
    const std::vector<std::string> keys = PODIUM_TRY(Keys(space));
    for (const auto some : keys | std::views::chunk(kRecordsAtOnce)) {
      std::vector<Change> removals;
      removals.reserve(some.size());
      for (const std::string& key : some) removals.push_back({key});
      PODIUM_TRY(Put(space, lease, std::move(removals)));
      ++lease.writes;
    }
    Head dropped{.fence = PODIUM_TRY(ReadOwnHead(space, lease)).fence};
    PODIUM_TRY(WriteHead(space, dropped));
    return PutWhole(*this, kSpaceOfSpaces, {{space}});
  }

 private:
  Result<Head> ReadHead(const std::string& space) {
    const ItemStore::Held item = PODIUM_TRY(items_->Get(Names{ItemName("head", space)})).front();
    const std::vector<std::string> texts = PODIUM_TRY(DecodeItem(item, 2));
    if (texts.empty()) return Head{.fence = item.fence};
    ByteReader numbers(texts[1]);
    const auto next = [&] { return static_cast<int64_t>(numbers.Varint()); };
    return Head{item.fence, {next(), texts[0], next()}, next(), {texts.begin() + 2, texts.end()}};
  }

  Result<Head> ReadOwnHead(const std::string& space, const Lease& lease) {
    Head head = PODIUM_TRY(ReadHead(space));
    if (head.lease.writer.empty()) return NoSuchSpace(space);
    if (head.lease.writer == lease.writer && head.lease.writes == lease.writes) return head;
    return LeaseLost(space);
  }

  /// Takes the next fence. kConflict if another writer has since `head` was read.
  Result<void> WriteHead(const std::string& space, Head& head) {
    std::vector<std::string> texts = {head.lease.writer, ""};
    for (const int64_t number : {head.lease.version, head.lease.writes, head.pages}) {
      AppendVarint(texts[1], number);
    }
    texts.append_range(head.batch);
    ++head.fence;
    return Write(space, head, {{ItemName("head", space), EncodeItem(texts)}});
  }

  Result<void> Write(const std::string& space, const Head& head,
                     std::vector<ItemStore::Item> items) {
    if (items.empty()) return {};
    Result<void> written = items_->Put(head.fence, std::move(items));
    if (!written && written.error().code == Code::kConflict) return LeaseLost(space);
    return written;
  }

  std::unique_ptr<ItemStore> items_;
  Wording wording_;
};

}  // namespace

std::unique_ptr<Store> MakeStoreOver(std::unique_ptr<ItemStore> items, Store::Wording wording) {
  return std::make_unique<StoreOverItems>(std::move(items), std::move(wording));
}

}  // namespace podium::serving
