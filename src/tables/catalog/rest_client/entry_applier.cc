#include "tables/catalog/rest_client/entry_applier.h"

#include <tuple>

#include "base/text.h"
#include "tables/catalog/rest_client/rebased_swap.h"
#include "tables/catalog/rest_client/table_diff.h"

namespace podium::catalog {
namespace {

using iceberg::Swap;

constexpr int kMostApplyAttempts = 4;

std::unexpected<Error> Unfinished(Error cause) {
  return Fail(Code::kOutcomeUnknown, std::move(cause.message),
              cause.hint.empty() ? "run again: the next run completes this commit" : cause.hint);
}

class Applier {
 public:
  Applier(const JournalEntry& entry, std::vector<RemoteTable>& current, RemoteTables& tables,
          storage::ObjectStore& store, const iceberg::Catalog& catalog)
      : entry_(entry), current_(current), tables_(tables), store_(store), catalog_(catalog) {}

  Result<void> Run() {
    if (const Result<void> tried = TryTogether(); !tried) return Unfinished(tried.error());
    for (size_t i = 0; i < entry_.swaps.size(); ++i) PODIUM_TRY(ApplySwap(i));
    return {};
  }

 private:
  [[nodiscard]] bool IsApplied(size_t i) const { return LastEntryOf(current_[i]) >= entry_.number; }

  /// Spares other engines the sight of half a commit, where the catalog can.
  Result<void> TryTogether() {
    if (entry_.swaps.size() < 2) return {};
    std::vector<RemoteChange> changes;
    for (size_t i = 0; i < entry_.swaps.size(); ++i) {
      const Swap& swap = entry_.swaps[i];
      if (!swap.base || IsApplied(i) || !PODIUM_TRY(IsBaseOf(swap, current_[i], store_))) return {};
      Result<RemoteChange> change = Describe(swap, current_[i]);
      if (!change) return {};
      changes.push_back(*std::move(change));
    }
    // The tables themselves then show what it did.
    std::ignore = tables_.CommitTogether(changes);
    for (size_t i = 0; i < entry_.swaps.size(); ++i) PODIUM_TRY(Reload(i));
    return {};
  }

  Result<void> ApplySwap(size_t i) {
    const Swap& swap = entry_.swaps[i];
    const bool leads = i == 0;
    for (int attempt = 1; !IsApplied(i); ++attempt) {
      const Result<bool> is_base = IsBaseOf(swap, current_[i], store_);
      if (!is_base) return Unfinished(is_base.error());
      if (!*is_base && leads) {
        return Fail(Code::kConflict, Format("another writer changed `{}`", swap.name.ToString()),
                    "run again");
      }
      const Result<bool> was_replaced = *is_base ? false : WasReplaced(i);
      if (!was_replaced) return Unfinished(was_replaced.error());
      if (*was_replaced) return {};
      const Result<Swap> due =
          *is_base ? swap : RebaseSwap(swap, current_[i].location, store_, catalog_);
      if (!due) return Unfinished(due.error());
      const Result<void> sent = Send(*due, current_[i]);
      if (sent) return {};
      if (const Result<void> loaded = Reload(i); !loaded) return Unfinished(loaded.error());
      if (IsApplied(i)) return {};

      Error error = Within("cannot commit " + swap.name.ToString(), sent.error()).error();
      if (error.code == Code::kConflict && attempt < kMostApplyAttempts) continue;
      if (error.code == Code::kIo || !leads) return Unfinished(std::move(error));
      error.code = Code::kUnsupported;
      return std::unexpected(std::move(error));
    }
    return {};
  }

  /// Whether another engine has dropped the table, or made one of its own under that name.
  [[nodiscard]] Result<bool> WasReplaced(size_t i) const {
    const Swap& swap = entry_.swaps[i];
    if (!swap.base || !current_[i].exists()) return true;
    return PODIUM_TRY(ReadDocument(store_, swap.next)).at("table-uuid") !=
           current_[i].metadata.at("table-uuid");
  }

  Result<void> Send(const Swap& swap, RemoteTable& table) {
    table = PODIUM_TRY(swap.base ? tables_.Commit(PODIUM_TRY(Describe(swap, table)))
                                 : tables_.Create(swap.name, PODIUM_TRY(StampedDraft(swap))));
    if (LastEntryOf(table) >= entry_.number) return {};
    return Fail(Code::kIo, "the catalog's reply does not show the commit");
  }

  [[nodiscard]] Result<Document> StampedDraft(const Swap& swap) const {
    Document next = PODIUM_TRY(ReadDocument(store_, swap.next));
    StampWithEntry(next, entry_);
    return next;
  }

  [[nodiscard]] Result<RemoteChange> Describe(const Swap& swap, const RemoteTable& table) const {
    const Document base = PODIUM_TRY(ReadDocument(store_, swap.base.value_or("")));
    return ChangeOf(swap.name, table, UpdatesBetween(base, PODIUM_TRY(StampedDraft(swap))));
  }

  Result<void> Reload(size_t i) {
    current_[i] = PODIUM_TRY(tables_.Load(entry_.swaps[i].name));
    return {};
  }

  const JournalEntry& entry_;
  std::vector<RemoteTable>& current_;
  RemoteTables& tables_;
  storage::ObjectStore& store_;
  const iceberg::Catalog& catalog_;
};

}  // namespace

Result<bool> IsBaseOf(const Swap& swap, const RemoteTable& table, storage::ObjectStore& store) {
  if (!swap.base || !table.exists()) return !swap.base && !table.exists();
  if (*swap.base == table.location) return true;
  const Result<Document> base = ReadDocument(store, *swap.base);
  if (!base && base.error().code == Code::kNotFound) return false;
  return HaveSameState(PODIUM_TRY(base), table.metadata);
}

Result<void> ApplyEntry(const JournalEntry& entry, std::vector<RemoteTable>& current,
                        RemoteTables& tables, storage::ObjectStore& store,
                        const iceberg::Catalog& catalog) {
  Result<void> applied = Checked("the catalog's reply is malformed", [&] {
    return Applier(entry, current, tables, store, catalog).Run();
  });
  if (!applied && applied.error().code == Code::kCorrupt) return Unfinished(applied.error());
  return applied;
}

}  // namespace podium::catalog
