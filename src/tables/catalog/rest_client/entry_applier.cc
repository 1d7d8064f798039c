#include "tables/catalog/rest_client/journal.h"
#include "tables/catalog/rest_client/table_diff.h"

namespace podium::catalog {
namespace {

using iceberg::Swap;

constexpr int kMaxApplyAttempts = 4;

struct Applier {
  const JournalEntry& entry;
  std::vector<RemoteTable>& current;
  RemoteTables& tables;
  storage::ObjectStore& store;

  [[nodiscard]] bool IsApplied(size_t i) const { return LastEntryOf(current[i]) >= entry.number; }

  /// Spares other engines the sight of half a commit, where the catalog can.
  Result<void> TryTogether() {
    if (entry.swaps.size() < 2) return {};
    std::vector<RestChange> changes;
    for (size_t i = 0; i < entry.swaps.size(); ++i) {
      const Swap& swap = entry.swaps[i];
      if (!swap.base || IsApplied(i) || !PODIUM_TRY(IsBaseOf(swap, current[i], store))) return {};
      Result<RestChange> change = Describe(swap, current[i]);
      if (!change) return {};
      changes.push_back(*std::move(change));
    }
    tables.TryToCommitTogether(changes);
    for (size_t i = 0; i < entry.swaps.size(); ++i) PODIUM_TRY(Reload(i));
    return {};
  }

  /// Gives the leader's definite refusal, if there is one. After an error the swap is still to do.
  Result<std::optional<Error>> ApplySwap(size_t i) {
    const Swap& swap = entry.swaps[i];
    const bool leads = i == 0;
    for (int attempt = 1; !IsApplied(i); ++attempt) {
      const bool is_base = PODIUM_TRY(IsBaseOf(swap, current[i], store));
      if (!is_base && leads) return ChangedByAnother(swap.name).error();
      if (!is_base && PODIUM_TRY(WasReplaced(i))) break;
      const Result<void> sent = Send(
          is_base ? swap : PODIUM_TRY(RebaseSwap(swap, current[i].location, store)), current[i]);
      if (sent) break;
      PODIUM_TRY(Reload(i));
      if (IsApplied(i)) break;

      Error error = Within("cannot commit " + swap.name.ToString(), sent.error()).error();
      if (error.code == Code::kConflict && attempt < kMaxApplyAttempts) continue;
      if (error.code == Code::kIo || !leads) return std::unexpected(std::move(error));
      return Error{Code::kUnsupported, error.message, error.hint};
    }
    return std::nullopt;
  }

  /// Whether another engine has dropped the table, or made one of its own under that name.
  [[nodiscard]] Result<bool> WasReplaced(size_t i) const {
    const Swap& swap = entry.swaps[i];
    if (!swap.base || !current[i].exists()) return true;
    return PODIUM_TRY(ReadDocument(store, swap.next)).at("table-uuid") !=
           current[i].metadata.at("table-uuid");
  }

  Result<void> Send(const Swap& swap, RemoteTable& table) {
    table = PODIUM_TRY(swap.base ? tables.Commit(PODIUM_TRY(Describe(swap, table)))
                                 : tables.Create(swap.name, PODIUM_TRY(StampedDraft(swap))));
    if (LastEntryOf(table) >= entry.number) return {};
    return Fail(Code::kIo, "the catalog's reply does not show the commit");
  }

  [[nodiscard]] Result<Document> StampedDraft(const Swap& swap) const {
    Document next = PODIUM_TRY(ReadDocument(store, swap.next));
    StampWithEntry(next, entry);
    return next;
  }

  [[nodiscard]] Result<RestChange> Describe(const Swap& swap, const RemoteTable& table) const {
    const Document base = PODIUM_TRY(ReadDocument(store, swap.base.value_or("")));
    return ChangeOf(swap.name, table, UpdatesBetween(base, PODIUM_TRY(StampedDraft(swap))));
  }

  Result<void> Reload(size_t i) {
    current[i] = PODIUM_TRY(tables.Load(entry.swaps[i].name));
    return {};
  }
};

}  // namespace

Result<bool> IsBaseOf(const Swap& swap, const RemoteTable& table, storage::ObjectStore& store) {
  if (!swap.base || !table.exists()) return !swap.base && !table.exists();
  if (*swap.base == table.location) return true;
  const Result<Document> base = ReadDocument(store, *swap.base);
  if (!base && base.error().code == Code::kNotFound) return false;
  return HaveSameState(PODIUM_TRY(base), table.metadata);
}

Result<void> Journal::Apply(const JournalEntry& entry, std::vector<RemoteTable>& current) {
  Applier applier{entry, current, tables_, store_};
  std::optional<Error> refusal;
  const Result<void> done = Checked("the catalog's reply is malformed", [&]() -> Result<void> {
    PODIUM_TRY(applier.TryTogether());
    for (size_t i = 0; i < entry.swaps.size() && !refusal; ++i)
      refusal = PODIUM_TRY(applier.ApplySwap(i));
    return {};
  });
  if (refusal) return std::unexpected(*std::move(refusal));
  if (done) return {};
  const Error& cause = done.error();
  return Fail(Code::kOutcomeUnknown, cause.message,
              cause.hint.empty() ? "run again: the next run completes this commit" : cause.hint);
}

}  // namespace podium::catalog
