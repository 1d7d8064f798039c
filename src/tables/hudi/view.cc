// Readers list data/ and show each file whose name ends with an instant of the timeline, unless a
// replacecommit names it. So a file appears when its instant is written, which keeps staged files
// hidden, and an instant can go once no live file needs it.

#include "tables/formats/view.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "tables/formats/common.h"
#include "tables/hudi/avro_types.h"
#include "tables/hudi/files.h"
#include "tables/hudi/properties.h"
#include "tables/hudi/timeline.h"
#include "tables/lake/stored_keys.h"

namespace podium::formats {
namespace {

using hudi::Instant;
using FileIds = std::set<std::string>;

/// Readers trust files from before the first instant, so this empty one always stays.
constexpr const char* kFirstInstant = "20000101000000000";

/// A reader that has just listed the timeline must still find these.
constexpr size_t kKeptInstants = 20;

constexpr const char* kStampKey = "podium.stamp";

hudi::FileName NameParts(const lake::Slice& slice) {
  return hudi::ParseBaseFileName(NameOf(slice.file->path)).value_or(hudi::FileName());
}

class HudiView : public View {
 public:
  HudiView(storage::ObjectStore& store, std::string base) : store_(store), base_(std::move(base)) {}

  Result<std::string> Stamp() override {
    PODIUM_TRY(SyncFolder(folder_));
    PODIUM_TRY(SyncFolder(base_ + "/.hoodie"));
    const std::vector<storage::StoredFile> files = PODIUM_TRY(store_.List(base_ + "/.hoodie"));
    const hudi::Timeline timeline = hudi::FindTimeline(folder_, files);
    if (!HasProperties(files) || timeline.completed.empty()) return "";
    Result<hudi::Commit> last = hudi::ReadCommit(store_, timeline.completed.rbegin()->second);
    if (!last && last.error().code != Code::kCorrupt) return std::unexpected(last.error());
    return last ? last->extra[kStampKey] : "";
  }

  /// Readers list the timeline and then read it, so only one new instant changes what they see at
  /// once. It cannot bring back a replaced file, as a rollback would, nor show the files of several
  /// commits in the place of others.
  Result<void> AddFilesToRewrite(const lake::Table& table, lake::Slices& to_rewrite) override {
    PODIUM_TRY(Load(table));
    FileIds hidden;
    for (const auto& [requested, ids] : replaced_) hidden.insert(ids.begin(), ids.end());
    std::set<std::string> new_instants;
    lake::Slices unseen;
    bool revives = false;
    for (const lake::Slice& slice : PODIUM_TRY(table.contents())->live) {
      const hudi::FileName name = NameParts(slice);
      revives |= hidden.contains(name.file_id);
      if (instants_.contains(name.instant) && !hidden.contains(name.file_id)) continue;
      new_instants.insert(name.instant);
      if (!std::ranges::contains(to_rewrite, slice.number, &lake::Slice::number))
        unseen.push_back(slice);
    }
    // Files that are rewritten anyway get an instant of their own.
    const bool takes_steps = !to_rewrite.empty() || (new_instants.size() > 1 && !Leaving().empty());
    if (revives || (has_properties_ && takes_steps)) to_rewrite.append_range(unseen);
    return {};
  }

  Result<void> Update(const lake::Table& table, const std::string& stamp) override {
    if (loaded_ != table.stored().metadata_location) PODIUM_TRY(Load(table));
    if (!instants_.contains(kFirstInstant)) PODIUM_TRY(Add(kFirstInstant, {}, ""));
    PODIUM_TRY(CatchUp(stamp));
    PODIUM_TRY(Prune(kKeptInstants));
    if (has_properties_) return {};
    // Until now readers have seen no table.
    PODIUM_TRY(store_.Replace(Format("{}/{}", base_, hudi::kPartitionMarker),
                              Format("commitTime={}\npartitionDepth=0\n", kFirstInstant)));
    return store_.Replace(base_ + hudi::kPropertiesPath, hudi::PropertiesText(table.name()));
  }

  /// Commits hold no values. A removed file's id stays while the file is there to be hidden.
  Result<void> DropHistory(const lake::Table& table, const std::string& stamp) override {
    PODIUM_TRY(Load(table));
    PODIUM_TRY(Prune(1));
    for (const auto& [requested, instant] : instants_) {
      FileIds replaced = replaced_[requested];
      std::erase_if(replaced, [&](const std::string& id) { return !WouldShow(id); });
      const hudi::Commit before = PODIUM_TRY(hudi::ReadCommit(store_, instant));
      if (replaced == replaced_[requested] && before.written.size() == LiveIn(requested).size()) {
        continue;
      }
      PODIUM_TRY(Write(instant, replaced, requested == Last() ? stamp : ""));
    }
    return {};
  }

  /// The properties come first by name, so readers see no table from then on.
  Result<void> Remove() override {
    for (const storage::StoredFile& file : PODIUM_TRY(store_.List(base_ + "/.hoodie"))) {
      PODIUM_TRY(RemoveDurably(store_, file.location));
    }
    return store_.Remove(Format("{}/{}", base_, hudi::kPartitionMarker));
  }

 private:
  [[nodiscard]] bool HasProperties(const std::vector<storage::StoredFile>& files) const {
    return std::ranges::contains(files, base_ + hudi::kPropertiesPath,
                                 &storage::StoredFile::location);
  }

  [[nodiscard]] const std::string& Last() const { return instants_.rbegin()->first; }

  [[nodiscard]] std::vector<hudi::Commit::Written> LiveIn(const std::string& requested) const {
    return live_.contains(requested) ? live_.at(requested) : std::vector<hudi::Commit::Written>();
  }

  /// Whether a file that is not live needs to be replaced.
  [[nodiscard]] bool WouldShow(const std::string& id) const {
    const auto file = dead_.find(id);
    return file != dead_.end() &&
           (instants_.contains(file->second) || live_.contains(file->second));
  }

  Result<void> Load(const lake::Table& table) {
    loaded_ = table.stored().metadata_location;
    schema_ = PODIUM_TRY(hudi::ToAvro(table.schema()));
    live_.clear();
    live_ids_.clear();
    for (const lake::Slice& slice : PODIUM_TRY(table.contents())->live) {
      const std::string name(NameOf(slice.file->path));
      const hudi::FileName parts = NameParts(slice);
      live_[parts.instant].push_back({name, slice.file->record_count, slice.file->size_bytes});
      live_ids_.insert(parts.file_id);
    }
    // No instant will hide a file that has gone, so it must not come back.
    PODIUM_TRY(SyncFolder(base_));
    const std::vector<storage::StoredFile> files = PODIUM_TRY(store_.List(base_));
    dead_.clear();
    for (const storage::StoredFile& file : files) {
      const auto name = hudi::ParseBaseFileName(NameOf(file.location));
      if (name && FolderOf(file.location) == base_ && !live_ids_.contains(name->file_id)) {
        dead_[name->file_id] = name->instant;
      }
    }
    Result<void> loaded = LoadTimeline(files);
    if (loaded || loaded.error().code != Code::kCorrupt) return loaded;
    PODIUM_TRY(Remove());
    return LoadTimeline({});
  }

  Result<void> LoadTimeline(const std::vector<storage::StoredFile>& files) {
    has_properties_ = HasProperties(files);
    instants_ = hudi::FindTimeline(folder_, files).completed;
    for (const storage::StoredFile& file : files) {
      // Two machines may each have finished the same instant.
      const hudi::Timeline one = hudi::FindTimeline(folder_, {file});
      for (const auto& [requested, twin] : one.completed) {
        if (twin.location != instants_.at(requested).location) {
          PODIUM_TRY(store_.Remove(twin.location));
        }
      }
    }
    replaced_.clear();
    for (const auto& [requested, instant] : instants_) {
      if (instant.replaces || requested == Last()) {
        replaced_[requested] = PODIUM_TRY(hudi::ReadCommit(store_, instant)).replaced[""];
      }
      last_completion_ =
          std::max(last_completion_, hudi::ParseInstant(instant.completed).value_or(0));
    }
    return {};
  }

  /// The files that readers see, or would, and that are not live.
  [[nodiscard]] FileIds Leaving() const {
    FileIds leaving;
    for (const auto& [id, requested] : dead_) {
      if (WouldShow(id)) leaving.insert(id);
    }
    for (const auto& [requested, ids] : replaced_) {
      for (const std::string& id : ids) leaving.erase(id);
    }
    return leaving;
  }

  Result<void> CatchUp(const std::string& stamp) {
    FileIds leaving = Leaving();
    for (const auto& [requested, files] : live_) {
      if (instants_.contains(requested)) continue;
      const bool is_last = requested == live_.rbegin()->first && requested > Last();
      PODIUM_TRY(Add(requested, std::exchange(leaving, {}), is_last ? stamp : ""));
      if (is_last) return {};
    }
    return Add(NextInstant(), leaving, stamp);
  }

  /// It lies just in the past, where no transaction that starts later can have its instant.
  [[nodiscard]] std::string NextInstant() const {
    return lake::InstantDigits(
        std::max(WallClock() - 1000, hudi::ParseInstant(Last()).value_or(0) + 1000));
  }

  Result<void> Add(const std::string& requested, const FileIds& replaced,
                   const std::string& stamp) {
    const Micros begun = hudi::ParseInstant(requested).value_or(0);
    const Micros now = requested == kFirstInstant ? begun : WallClock();
    last_completion_ = std::max({now, begun, last_completion_ + 1000});
    Instant instant{requested, lake::InstantDigits(last_completion_), !replaced.empty()};
    instant.location = Format("{}/{}_{}.{}", folder_, requested, instant.completed,
                              instant.replaces ? "replacecommit" : "commit");
    return Write(instants_[requested] = std::move(instant), replaced, stamp);
  }

  Result<void> Write(const Instant& instant, const FileIds& replaced, const std::string& stamp) {
    hudi::Commit commit{.written = LiveIn(instant.requested),
                        .extra = {{"schema", schema_}, {kStampKey, stamp}}};
    if (!replaced.empty()) commit.replaced[""] = replaced;
    replaced_[instant.requested] = replaced;
    return store_.Replace(instant.location, hudi::EncodeCommit(commit, instant.replaces));
  }

  /// Oldest first: once an instant has gone, nothing need hide its files.
  Result<void> Prune(size_t kept) {
    std::vector<Instant> old;
    for (const auto& [requested, instant] : instants_) {
      if (requested != kFirstInstant) old.push_back(instant);
    }
    old.resize(old.size() - std::min(old.size(), kept));
    for (const Instant& instant : old) {
      const auto hides_another = [&](const std::string& id) {
        return WouldShow(id) && dead_.at(id) != instant.requested;
      };
      if (live_.contains(instant.requested) ||
          std::ranges::any_of(replaced_[instant.requested], hides_another)) {
        continue;
      }
      PODIUM_TRY(RemoveDurably(store_, instant.location));
      instants_.erase(instant.requested);
    }
    return {};
  }

  storage::ObjectStore& store_;
  std::string base_;
  std::string folder_ = base_ + "/.hoodie/timeline";

  std::string loaded_;  ///< The metadata file that the members below were loaded for.
  std::string schema_;
  std::map<std::string, std::vector<hudi::Commit::Written>> live_;  ///< By instant.
  FileIds live_ids_;
  std::map<std::string, std::string> dead_;  ///< The instant of each other file there, by id.

  bool has_properties_ = false;
  std::map<std::string, Instant> instants_;
  std::map<std::string, FileIds> replaced_;  ///< By the instant that replaces them.
  Micros last_completion_ = 0;
};

}  // namespace

std::unique_ptr<View> OpenHudiView(lake::Services services, const std::string& table_location) {
  return std::make_unique<HudiView>(services.store, HudiBase(table_location));
}

}  // namespace podium::formats
