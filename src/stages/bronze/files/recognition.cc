#include "stages/bronze/files/recognition.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "base/text.h"
#include "io/sql/executor.h"
#include "stages/bronze/exclusion.h"
#include "stages/bronze/files/source_files.h"
#include "stages/bronze/files/file_marks.h"
#include "stages/bronze/files/file_match.h"

namespace podium::bronze {
namespace {

/// A file is compared with this many entries at most whose bytes are unknown, each a slow read.
constexpr int kMostSlowComparisons = 4;

class Recognizer {
 public:
  Recognizer(const IngestContext& context, Ledger& ledger) : context_(context), ledger_(ledger) {}

  Recognition Run(const Listing& listing) && {
    for (const SourceFile& file : listing.files) CheckUnderOwnName(file);
    if (!unknown_.empty()) {
      IndexFiles(listing);
      for (const Unknown& unknown : unknown_) Identify(unknown);
    }
    ReturnUnclaimed();
    // A file that is missing may be the one that could not be listed or read yet.
    if (listing.problems.empty() && result_.unreadable.empty() && !is_waiting_) {
      for (auto& [key, entry] : ledger_) {
        if (entry.status.empty() && !listed_.contains(key)) entry.status = kGone;
      }
    }
    std::ranges::sort(result_.candidates, {}, [](const Candidate& candidate) -> const std::string& {
      return candidate.file.name;
    });
    return std::move(result_);
  }

 private:
  /// A file that is not the one that the ledger has under its name.
  struct Unknown {
    const SourceFile* file;
    bool was_rewritten = false;
  };

  [[nodiscard]] LocalFile Content(const SourceFile& file) const {
    return {file, context_.open_context};
  }
  [[nodiscard]] std::string KeyOf(const SourceFile& file) const {
    return FileKey(folder_, file.name);
  }

  void CheckUnderOwnName(const SourceFile& file) {
    const std::string& key = *listed_.insert(KeyOf(file)).first;
    const auto known = ledger_.find(key);
    if (known == ledger_.end()) return unknown_.push_back({&file});
    LedgerEntry& entry = known->second;
    if (entry.fingerprint != file.fingerprint) RestoreOwnEntry(file, key, entry);
    if (entry.fingerprint == file.fingerprint) {
      entry.status.clear();
      return RecordContent(file, entry);
    }
    if (entry.records == 0) return unknown_.push_back({&file});

    LocalFile content = Content(file);
    Match continued = MatchFile(context_, content, entry);
    if (!continued) return result_.unreadable.push_back({file, continued.error()});
    if (*continued) return Accept(file, **std::move(continued));

    if (IsBeingRefilled(file, entry, content)) {
      refilling_.insert(key);
      if (file.size > 0) WaitFor(file);
    } else {
      unknown_.push_back({&file, true});
    }
    displaced_.insert(ledger_.extract(known));
  }

  /// Machines that share a lake may each have a file of one name, and replace each other's entries.
  void RestoreOwnEntry(const SourceFile& file, const std::string& key, LedgerEntry& current) {
    if (file.is_remote() || (!file.inode.empty() && current.inode == file.inode)) return;
    auto own = ledger_.extract(ReplacedKey(key, file.inode));
    if (!own) own = ledger_.extract(ReplacedKey(key, file.fingerprint));
    if (!own) return;
    current.status = kReplaced;
    ledger_[LedgerKey(folder_, current)] = current;
    current = std::move(own.mapped());
    current.status.clear();
  }

  /// Completes an entry of release 0.1.0 while its file is known to be unchanged.
  void RecordContent(const SourceFile& file, LedgerEntry& entry) const {
    if (entry.content_size > 0 || entry.records == 0 || file.is_remote()) return;
    const Result<files::Digest> digest = Content(file).DigestOfStart();
    if (!digest || HasChanged(file)) return;
    SetContent(entry, *digest);
    entry.inode = file.inode;
  }

  /// Whether it was emptied, and may yet get its earlier records back from whoever is writing it.
  static bool IsBeingRefilled(const SourceFile& file, const LedgerEntry& entry,
                              LocalFile& content) {
    if (file.size == 0) return true;
    if (file.size >= entry.content_size || !IsRecent(file)) return false;
    const Result<files::Digest> head = content.DigestOfStart(files::Digest::kHeadBytes);
    const bool may_agree = head && (head->hash == entry.head_hash ||
                                    std::cmp_less(head->size, files::Digest::kHeadBytes));
    return may_agree && HasWriter(file);
  }

  void IndexFiles(const Listing& listing) {
    const auto index = [&](const std::string& key, const LedgerEntry& entry, Ledger& holder) {
      if (entry.records == 0) return;
      for (std::string& mark : MarksOfMissing(entry)) {
        missing_.emplace(std::move(mark), Missing{&holder, key});
      }
    };
    for (const auto& [key, entry] : displaced_) index(key, entry, displaced_);
    for (const auto& [key, entry] : ledger_) {
      if (listed_.contains(key)) continue;
      index(key, entry, ledger_);
      has_just_missed_ |= entry.status.empty();
    }
    has_just_missed_ |= !displaced_.empty();
    for (const SourceFile& file : listing.files) {
      for (std::string& mark : MarksOfOriginal(file)) originals_.emplace(std::move(mark), &file);
    }
  }

  void Identify(const Unknown& unknown) {
    const SourceFile& file = *unknown.file;
    LocalFile content = Content(file);
    Result<bool> is_known = ClaimMissing(unknown, content);
    if (!is_known.value_or(false)) {
      if (Result<bool> is_copy = FindOriginal(file, content); is_known || is_copy.value_or(false)) {
        is_known = std::move(is_copy);
      }
    }
    if (!is_known) return result_.unreadable.push_back({file, is_known.error()});
    if (!*is_known) result_.candidates.push_back({file, {}, unknown.was_rewritten, file.name});
  }

  /// Whether the file is one that has gone from its earlier name.
  Result<bool> ClaimMissing(const Unknown& unknown, LocalFile& content) {
    const SourceFile& file = *unknown.file;
    std::vector<Mark> marks = MarksOfNew(file);
    if (has_just_missed_ && !file.is_remote()) {
      marks.push_back(HeadMark(PODIUM_TRY(content.DigestOfStart(files::Digest::kHeadBytes)).hash));
    }
    int slow_comparisons = 0;
    for (const Mark& mark : marks) {
      for (auto [found, end] = missing_.equal_range(mark.text); found != end; ++found) {
        const auto& [holder, key] = found->second;
        const auto missing = holder->find(key);
        if (missing == holder->end()) continue;
        const LedgerEntry& entry = missing->second;
        // A file that goes back to what it held before is a new arrival.
        if (unknown.was_rewritten && FileKey(folder_, entry.name) == KeyOf(file)) continue;
        if (!mark.shows_origin && AreInSeries(entry.name, file.name)) continue;
        if (mark.is_of_content && !MayHaveLostOrigin(file, entry)) continue;
        if (entry.content_size == 0 && ++slow_comparisons > kMostSlowComparisons) continue;
        std::optional<LedgerEntry> moved = PODIUM_TRY(MatchMovedFile(context_, content, entry));
        const bool has_grown = moved && moved->fingerprint.empty() && !entry.fingerprint.empty();
        if (!moved || (has_grown && !mark.allows_growth)) continue;
        result_.notes.push_back(Format("{} was read before, as {}", file.name, entry.name));
        holder->erase(missing);
        Accept(file, *std::move(moved));
        return true;
      }
    }
    return false;
  }

  /// Whether the file is, or is becoming, a second form of one that is still there.
  Result<bool> FindOriginal(const SourceFile& file, LocalFile& content) {
    for (const std::string& mark : MarksOfCopy(file)) {
      for (auto [found, end] = originals_.equal_range(mark); found != end; ++found) {
        const SourceFile& original = *found->second;
        if (&original == &file || copies_.contains(&original)) continue;
        const bool is_known = ledger_.contains(KeyOf(original));
        const bool is_growing = IsRecent(file) && HasWriter(file);
        if (is_growing && IsPackedName(file.name)) return WaitFor(file);
        if (!is_known && !HasTimeOf(file, original)) continue;
        // The original may have grown since it was copied; its new records are read from there.
        const files::Digest digest = PODIUM_TRY(content.DigestOfStart());
        if (digest.size == 0 || Content(original).DigestOfStart(digest.size) != digest) continue;
        if (is_growing) return WaitFor(file);
        if (is_known && digest.size < ledger_[KeyOf(original)].content_size) continue;
        copies_.insert(&file);
        result_.copies.push_back({file, original});
        return true;
      }
    }
    return false;
  }

  bool WaitFor(const SourceFile& file) {
    result_.notes.push_back(Format("{} is still being written", file.name));
    is_waiting_ = true;
    return true;
  }

  void Accept(const SourceFile& file, LedgerEntry entry) {
    result_.found_other_settings |= entry.settings != SettingsHash(context_.source.read);
    if (entry.fingerprint.empty()) {
      const std::string excluded = ExcludedName(context_.source, entry);
      result_.candidates.push_back({file, entry, false, excluded.empty() ? file.name : excluded});
    }
    ledger_[KeyOf(file)] = std::move(entry);
  }

  void ReturnUnclaimed() {
    for (auto& [key, entry] : displaced_) {
      if (!refilling_.contains(key)) entry.status = kReplaced;
      const std::string own_key = LedgerKey(folder_, entry);
      ledger_[own_key] = std::move(entry);
    }
  }

  struct Missing {
    Ledger* holder;
    std::string key;
  };

  const IngestContext& context_;
  const std::string& folder_ = context_.project.settings.folder;
  Ledger& ledger_;
  Recognition result_;

  std::unordered_set<std::string> listed_;  ///< By key.
  std::vector<Unknown> unknown_;
  Ledger displaced_;  ///< The entries under whose names there are now other files.
  std::unordered_set<std::string> refilling_;
  std::multimap<std::string, Missing> missing_;  ///< By mark.
  std::multimap<std::string, const SourceFile*> originals_;
  std::unordered_set<const SourceFile*> copies_;
  bool has_just_missed_ = false;
  bool is_waiting_ = false;
};

}  // namespace

bool IsNewOrChanged(const Ledger& ledger, const std::string& project_folder,
                    const SourceFile& file) {
  const auto known = ledger.find(FileKey(project_folder, file.name));
  return known == ledger.end() || known->second.fingerprint != file.fingerprint;
}

Recognition Recognize(const IngestContext& context, const Listing& listing, Ledger& ledger) {
  const sql::EmbeddedScope embedded(context.engine());
  return Recognizer(context, ledger).Run(listing);
}

}  // namespace podium::bronze
