#include "tables/catalog/rest_client/rest_catalog.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>

#include "base/random.h"
#include "tables/catalog/rest_client/journal.h"

namespace podium::catalog {
namespace {

using iceberg::Listing;
using iceberg::Swap;
using iceberg::TableName;

constexpr int kMaxListings = 30;
constexpr std::string_view kMalformed = "the catalog's reply is malformed";

class RestCatalog : public iceberg::Catalog {
 public:
  RestCatalog(RemoteTables tables, storage::ObjectStore& store, Access access)
      : tables_(std::move(tables)), store_(store), access_(access) {}

  Result<Listing> List() override {
    const std::scoped_lock lock(mutex_);
    return Checked(kMalformed, [&] { return ListAtOneInstant(); });
  }

  Result<std::optional<std::string>> Find(const TableName& name) override {
    const std::scoped_lock lock(mutex_);
    const RemoteTable table = PODIUM_TRY(Checked(kMalformed, [&] { return tables_.Load(name); }));
    return table.exists() ? std::optional(table.location) : std::nullopt;
  }

  Result<void> Apply(std::span<const Swap> swaps) override {
    if (access_ == Access::kReadOnly)
      return Fail(Code::kIo, "the catalog is open only for reading");
    const std::scoped_lock lock(mutex_);
    Result<void> applied = Checked(kMalformed, [&] { return Commit(swaps); });
    if (!applied && applied.error().code == Code::kCorrupt) {
      applied.error().code = Code::kOutcomeUnknown;
    }
    return applied;
  }

  std::string Landed(const std::string& next) override {
    const std::scoped_lock lock(mutex_);
    const auto found = landed_.find(next);
    return found == landed_.end() ? next : found->second;
  }

  [[nodiscard]] bool KeepsMetadataAsWritten() const override { return false; }

  /// Nessie adds `gc.enabled` to its replies, and not to the metadata files. For a table that was
  /// dropped, the journal's stands in.
  Result<bool> AllowsGc(const TableName& name) override {
    const std::scoped_lock lock(mutex_);
    return Checked(kMalformed, [&]() -> Result<bool> {
      RemoteTable table = PODIUM_TRY(tables_.Load(name));
      if (!table.exists()) table = PODIUM_TRY(journal_.Read()).table;
      return table.exists() && table.IsGcEnabled();
    });
  }

 private:
  Result<Listing> ListAtOneInstant() {
    for (int attempt = 1; attempt <= kMaxListings; ++attempt) {
      const JournalHead head = PODIUM_TRY(journal_.Read());
      if (access_ == Access::kReadWrite) PODIUM_TRY(Complete(head));
      Listing entries = PODIUM_TRY(ListWith(head.entry));
      if (PODIUM_TRY(journal_.Read()).table.location == head.table.location) return entries;
      PauseBeforeRetry(attempt);
    }
    return Fail(Code::kBusy, "the catalog keeps changing while it is read", "run again");
  }

  Result<Listing> ListWith(const JournalEntry& newest) {
    Listing locations;
    std::map<TableName, int64_t> last_entries;
    const std::vector<TableName> names = PODIUM_TRY(tables_.Names());
    for (const TableName& name : names) {
      if (!iceberg::IsPipelineSpace(name.space)) {
        locations[name] = "";
      } else if (const RemoteTable table = PODIUM_TRY(tables_.Load(name)); table.exists()) {
        locations[name] = table.location;
        last_entries[name] = LastEntryOf(table);
      }
    }
    const auto is_applied = [&](const Swap& swap) {
      return last_entries[swap.name] >= newest.number;
    };
    if (std::ranges::any_of(newest.swaps, is_applied)) {
      for (const Swap& swap : newest.swaps) {
        const bool was_dropped = swap.base && !locations.contains(swap.name);
        if (!is_applied(swap) && !was_dropped) locations[swap.name] = swap.next;
      }
    }
    return locations;
  }

  /// Succeeds also if the entry has come to nothing.
  Result<void> Complete(const JournalHead& head) {
    const std::vector<Swap>& swaps = head.entry.swaps;
    if (swaps.empty() || landed_.contains(swaps.front().next)) return {};
    std::vector<RemoteTable> current;
    current.reserve(swaps.size());
    for (const Swap& swap : swaps) current.push_back(PODIUM_TRY(tables_.Load(swap.name)));
    const Result<void> applied = journal_.Apply(head.entry, current);
    if (applied || applied.error().code != Code::kOutcomeUnknown) return {};
    return Fail(Code::kIo, "cannot complete an earlier commit: " + applied.error().message,
                applied.error().hint);
  }

  Result<void> Commit(std::span<const Swap> swaps) {
    const JournalHead head = PODIUM_TRY(journal_.Read());
    PODIUM_TRY(Complete(head));
    // Callers put the main table last, after its companions.
    JournalEntry entry{.number = head.entry.number + 1};
    std::vector<RemoteTable> current;
    for (const Swap& swap : swaps | std::views::reverse) {
      RemoteTable table = PODIUM_TRY(tables_.Load(swap.name));
      if (!PODIUM_TRY(IsBaseOf(swap, table, store_))) return ChangedByAnother(swap.name);
      entry.number = std::max(entry.number, LastEntryOf(table) + 1);
      if (swap.next.empty()) continue;
      entry.swaps.push_back(swap);
      current.push_back(std::move(table));
    }
    // A drop gets an entry too, so that the one before cannot bring its table back.
    PODIUM_TRY(journal_.Append(head, entry));
    if (Result<void> applied = journal_.Apply(entry, current); !applied) {
      if (applied.error().code == Code::kUnsupported && !Withdraw(entry)) {
        applied.error().code = Code::kOutcomeUnknown;
      }
      return applied;
    }
    landed_.clear();
    for (size_t i = 0; i < current.size(); ++i) {
      if (LastEntryOf(current[i]) == entry.number)
        landed_[entry.swaps[i].next] = current[i].location;
    }
    for (const Swap& swap : swaps) {
      if (swap.next.empty()) PODIUM_TRY(tables_.Drop(swap.name));
    }
    return {};
  }

  /// Keeps later writers from applying a refused entry, whose files are about to be removed.
  /// False if one may have.
  bool Withdraw(const JournalEntry& entry) {
    const Result<JournalHead> head = journal_.Read();
    return head && head->entry.number == entry.number &&
           journal_.Append(*head, {.number = entry.number + 1});
  }

  std::mutex mutex_;
  RemoteTables tables_;
  storage::ObjectStore& store_;
  Access access_;
  Journal journal_{tables_, store_};
  std::map<std::string, std::string> landed_;  ///< For this object's last complete commit.
};

}  // namespace

Result<std::unique_ptr<iceberg::Catalog>> OpenRestCatalog(const Address& address,
                                                          const std::string& environment,
                                                          storage::ObjectStore& store,
                                                          Access access) {
  RemoteTables tables(PODIUM_TRY(RestConnection::Open(address)), environment, store);
  return std::make_unique<RestCatalog>(std::move(tables), store, access);
}

}  // namespace podium::catalog
