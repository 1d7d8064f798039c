#include "operations/forget/eraser.h"

#include <algorithm>
#include <cctype>

#include "base/random.h"
#include "base/text.h"
#include "operations/forget/known_tables.h"
#include "operations/forget/remains.h"
#include "operations/forget/silver_rows.h"
#include "stages/bronze/table.h"
#include "stages/silver/judge/new_fields.h"
#include "stages/step/checkpoint.h"
#include "stages/step/publish.h"
#include "stages/step/retention.h"
#include "tables/lake/rollback.h"

namespace podium::operations {
namespace {

using bronze::Forgotten;
using upkeep::Revision;

/// A property of a bronze table: its latest generations, oldest first, between which nothing but
/// erasures came.
constexpr const char* kGenerationsProperty = "podium.erased-generations";
constexpr ptrdiff_t kMostGenerations = 20;

/// The last is the current one.
std::vector<std::string> GenerationsOf(const lake::Table& source, const bronze::Head& head) {
  std::vector<std::string> all =
      Split(lake::ValueOf(source.metadata().properties, kGenerationsProperty), " ");
  if (all.empty() || all.back() != head.generation) return {head.generation};
  return {all.end() - std::min(std::ssize(all), kMostGenerations), all.end()};
}

/// Whether `on_new_field: add` made a column of the field. Its name keeps the path's letters and
/// digits.
bool IsColumn(const lake::Table& table, const std::string& path) {
  const auto letters = [](std::string text) {
    std::erase_if(text, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0; });
    return ToLower(text);
  };
  return std::ranges::contains(sql::NamesOf(table.columns()), letters(path), letters);
}

/// A dot may part two keys, or be part of an id. For a column, only a distinctive id counts: a
/// field with a short name may be in anyone's record.
bool IsMentionedInPath(const Forgotten& forgotten, const std::string& path, bool is_column) {
  const auto counts = [&](const bronze::Word& word) {
    return !is_column || bronze::IsDistinctive(word.text);
  };
  const std::vector<std::string> parts = Split(path, ".");
  for (size_t first = 0; first < parts.size(); ++first) {
    std::string key;
    for (size_t last = first; last < parts.size(); ++last) {
      key += parts[last];
      if (forgotten.IsMentionedIn(key, Forgotten::Kind::kUser, counts) ||
          forgotten.IsMentionedIn(key, Forgotten::Kind::kDevice, counts) ||
          (!is_column && forgotten.HasUser(key))) {
        return true;
      }
      key += '.';
    }
  }
  return false;
}

/// Erases one source and the silver tables that were made from it.
class SourceEraser {
 public:
  SourceEraser(Erasure& erasure, lake::TablePtr source, TableSet& with_named_columns)
      : erasure_(erasure), source_(std::move(source)), with_named_columns_(with_named_columns) {}

  Result<void> Run() {
    const bronze::Head head = PODIUM_TRY(bronze::ReadHead(*source_));
    generations_ = GenerationsOf(*source_, head);
    if (lake_.address().environment.empty()) PODIUM_TRY(EraseBronze(head));
    for (const lake::TablePtr& table : PODIUM_TRY(upkeep::OwnTables(lake_))) {
      if (SourceOf(erasure_.context.project, *table) == source_->name()) {
        PODIUM_TRY(EraseSilver(table));
      }
    }
    return erasure_.Commit();
  }

 private:
  Result<void> EraseBronze(bronze::Head head) {
    const std::string theirs = PODIUM_TRY(erasure_.FilterOf(source_->name()).Sql(lake_.engine()));
    Revision* revision = PODIUM_TRY(erasure_.Remove(source_, theirs));
    if (revision == nullptr) return {};
    if (LosesRows(revision)) {
      const int64_t removed = erasure_.receipt.rows.at(source_->name().ToString());
      const int64_t ingested = bronze::RowsIngested(*source_).value_or(removed);
      revision->SetProperty(bronze::kRowsIngestedProperty, std::to_string(ingested - removed));
      head.generation = generations_.emplace_back(RandomUuid());
      revision->SetProperty(kGenerationsProperty, Join(generations_, " "));
    }
    lake::Progress progress = head.ToProgress();
    progress.merge(source_->progress().value_or(lake::Progress()));
    revision->SetProgress(std::move(progress));
    return {};
  }

  Result<void> EraseSilver(const lake::TablePtr& table) {
    const std::optional<project::SilverSpec> defined =
        DefinitionOf(erasure_.context.project, *table);
    const project::SilverSpec spec = defined.value_or(project::SilverSpec{.from = source_->name()});
    TheirRows rows{"false", IsUntraced(*table)};
    // After a crash, their records would be matched with the equal rows of others.
    const bool is_erased = PODIUM_TRY(erasure_.HasLostRows(table->name()));
    if (defined && (!is_erased || !spec.person.empty() || !spec.key.empty())) {
      rows = PODIUM_TRY(FindTheirRows(erasure_, spec, *table));
    }
    step::Checkpoint checkpoint = step::Checkpoint::Of(table.get());
    // Another's row may now win a key, which only a replay can tell.
    bool needs_replay = false;
    for (const lake::TableName& name : step::SilverCompanions(table->name())) {
      const lake::TablePtr companion = PODIUM_TRY(lake_.Find(name));
      if (companion == nullptr) continue;
      const std::string theirs =
          PODIUM_TRY(name.role() == TableRole::kState
                         ? FindTheirState(erasure_, spec, *table, rows, *companion)
                         : FindTheirRecordsOrLinks(erasure_, name, spec.from));
      const Revision* revision = PODIUM_TRY(erasure_.Remove(companion, theirs));
      if (!LosesRows(revision)) continue;
      needs_replay = true;
      checkpoint.versions[name] = revision->version();
    }
    Revision* revision = PODIUM_TRY(erasure_.Remove(table, rows.predicate));
    if (revision == nullptr) return {};
    MarkUntraced(*revision, rows.has_untraced);
    needs_replay |= ForgetFields(*table, *revision) || LosesRows(revision);
    if (!table->progress()) return {};

    if (!step::OutlivesBronze(*table, *source_)) {
      if (needs_replay) checkpoint.generation.clear();
    } else if (std::ranges::contains(generations_, checkpoint.generation)) {
      checkpoint.generation = generations_.back();
      // A replay carries the other rows over. It is only asked for where it follows at once.
      const bool runs_now = erasure_.context.project.FindSilver(table->name()) != nullptr &&
                            lake_.address().environment.empty() && !lake::IsHeld(*table);
      if (needs_replay && runs_now && !spec.key.empty()) checkpoint.definition.clear();
    }
    revision->SetProgress(checkpoint.ToProgress());
    return {};
  }

  /// Takes the paths in which an id is a key off the table's unread fields. Says whether one of
  /// them was a column.
  bool ForgetFields(const lake::Table& table, Revision& revision) {
    silver::UnreadFields fields = silver::StoredUnreadFields(&table);
    const size_t count = std::erase_if(fields, [&](const auto& field) {
      const bool is_column = IsColumn(table, field.first);
      const bool goes = IsMentionedInPath(*erasure_.forgotten, field.first, is_column);
      if (goes && is_column) with_named_columns_.insert(table.name());
      return goes;
    });
    if (count > 0) {
      revision.SetProperty(silver::kUnreadFieldsProperty, silver::SerializeUnreadFields(fields));
    }
    return with_named_columns_.contains(table.name());
  }

  Erasure& erasure_;
  lake::Lake& lake_ = erasure_.context.lake;
  lake::TablePtr source_;
  TableSet& with_named_columns_;
  std::vector<std::string> generations_;
};

}  // namespace

Result<TableSet> EraseSourcesAndSilver(Erasure& erasure) {
  TableSet with_named_columns;
  for (const project::BronzeSpec& source : erasure.readers.bronze) {
    const lake::TablePtr table = PODIUM_TRY(erasure.context.lake.Find(source.table.name));
    if (table == nullptr || !upkeep::IsOurs(*table)) continue;
    PODIUM_TRY(SourceEraser(erasure, table, with_named_columns).Run());
  }
  return with_named_columns;
}

Result<void> EraseMessages(Erasure& erasure, Micros start) {
  constexpr const char* kErased = "'(erased by `forget`)'";
  const std::string mentions =
      PODIUM_TRY(DefineTextTest(erasure.context.engine(), [set = erasure.forgotten](auto text) {
        return set->IsMentionedIn(text, Forgotten::Kind::kUser, [](const auto&) { return true; });
      }));
  std::string is_suspect = "false";
  for (const lake::TableName& name : erasure.context.lake.List()) {
    if (erasure.Before(name) != nullptr && PODIUM_TRY(erasure.HasLostRows(name))) {
      is_suspect = "started_at < " + sql::InstantLiteral(start);
    }
  }
  for (const auto& [log, message] : {std::pair("runs", "error"), std::pair("checks", "detail")}) {
    const lake::TablePtr table =
        PODIUM_TRY(erasure.context.lake.Find(lake::TableName::Of(TableRole::kMeta, log)));
    const std::string goes =
        PODIUM_SQL("{message} <> {kErased} AND ({mentions}({message}) OR {is_suspect})", message,
                   kErased, mentions, is_suspect);
    if (table == nullptr || !PODIUM_TRY(HasRowWhere(*table, goes))) continue;
    const sql::Relation rows = PODIUM_TRY(table->Scan());
    PODIUM_TRY(erasure.Replace(
        table, PODIUM_RELATION(
                   "SELECT * REPLACE (if({goes}, {kErased}, {message}) AS {message}) FROM {rows}",
                   goes, kErased, message, rows)));
  }
  return erasure.Commit();
}

}  // namespace podium::operations
