#include "operations/forget/eraser.h"

#include <algorithm>
#include <cctype>

#include "base/random.h"
#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "operations/forget/known_tables.h"
#include "operations/forget/remains.h"
#include "operations/forget/silver_rows.h"
#include "operations/forget/value_test.h"
#include "stages/bronze/table.h"
#include "stages/silver/backlog.h"
#include "stages/silver/judge/new_fields.h"
#include "stages/step/inputs.h"
#include "stages/step/publish.h"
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
      : erasure_(erasure),
        lake_(erasure.context.lake),
        source_(std::move(source)),
        with_named_columns_(with_named_columns) {}

  Result<void> Run() {
    is_their_record_ = PODIUM_TRY(erasure_.IsTheirRecord(source_->name()));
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
    Revision* revision = PODIUM_TRY(erasure_.Remove(source_, is_their_record_));
    if (revision != nullptr && LosesRows(*revision)) {
      const int64_t removed = erasure_.receipt.rows.at(erasure_.Label(source_->name()));
      const int64_t ingested = bronze::RowsIngested(*source_).value_or(removed);
      revision->SetProperty(bronze::kRowsIngestedProperty, std::to_string(ingested - removed));
      head.generation = generations_.emplace_back(RandomUuid());
      revision->SetProperty(kGenerationsProperty, Join(generations_, " "));
    }
    if (revision == nullptr) return {};
    lake::Progress progress = head.ToProgress();
    progress.merge(source_->progress().value_or(lake::Progress()));
    revision->SetProgress(std::move(progress));
    return {};
  }

  Result<std::string> TheirRowsIn(const lake::Table& companion,
                                  const std::optional<project::SilverSpec>& spec,
                                  const lake::Table& table, const TheirRows& rows) {
    if (companion.name().role() == TableRole::kQuarantine) return is_their_record_;
    if (companion.name().role() == TableRole::kIdentity)
      return erasure_.tests.is_user + "(user_id::VARCHAR)";
    return FindTheirState(erasure_, spec.value_or(project::SilverSpec{.from = source_->name()}),
                          table, rows, companion);
  }

  Result<void> EraseSilver(const lake::TablePtr& table) {
    std::optional<project::SilverSpec> spec = DefinitionOf(erasure_.context.project, *table);
    TheirRows rows{"false"};
    if (spec) {
      // After a crash, their records would be matched with the equal rows of others.
      const bool is_erased = PODIUM_TRY(erasure_.HasLostRows(table->name()));
      if (!is_erased || !spec->person.empty() || !spec->key.empty()) {
        rows = PODIUM_TRY(FindTheirRows(erasure_, *spec, *table));
      }
    }
    std::optional<lake::Progress> progress = table->progress();
    bool loses_rows = false;
    for (const lake::TableName& name : step::SilverCompanions(table->name())) {
      const lake::TablePtr companion = PODIUM_TRY(lake_.Find(name));
      if (companion == nullptr) continue;
      const std::string predicate = PODIUM_TRY(TheirRowsIn(*companion, spec, *table, rows));
      const Revision* revision = PODIUM_TRY(erasure_.Remove(companion, predicate));
      if (revision == nullptr || !LosesRows(*revision)) continue;
      loses_rows = true;
      if (progress) (*progress)[step::VersionKey(name)] = revision->version();
    }
    Revision* revision = PODIUM_TRY(erasure_.Remove(table, rows.predicate));
    if (revision == nullptr) return {};
    if (rows.has_untraced) NoteUntracedRows(*revision);
    const bool loses_columns = ForgetFields(*table, *revision);
    if (!progress) return {};

    // Another's row may now win a key, which only a replay can tell.
    const bool needs_replay = loses_rows || LosesRows(*revision) || loses_columns;
    if (!silver::OutlivesBronze(*table, *source_)) {
      if (needs_replay) progress->erase("generation");
    } else if (std::ranges::contains(generations_, lake::ValueOf(*progress, "generation"))) {
      (*progress)["generation"] = generations_.back();
      // A replay carries the other rows over. It is only asked for where it follows at once.
      const bool runs_now = erasure_.context.project.FindSilver(table->name()) != nullptr &&
                            lake_.address().environment.empty() && !lake::IsHeld(*table);
      if (needs_replay && runs_now && spec && !spec->key.empty()) progress->erase("definition");
    }
    revision->SetProgress(std::move(progress));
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
  lake::Lake& lake_;
  lake::TablePtr source_;
  TableSet& with_named_columns_;
  std::string is_their_record_;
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
  sql::Engine& engine = erasure.context.engine();
  const std::string mentions =
      PODIUM_TRY(DefineTextTest(engine, [set = erasure.forgotten](std::string_view text) {
        return set->IsMentionedIn(text, Forgotten::Kind::kUser, [](const auto&) { return true; });
      }));
  std::string is_suspect = "false";
  for (const lake::TableName& name : erasure.context.lake.List()) {
    if (erasure.Before(name) != nullptr && PODIUM_TRY(erasure.HasLostRows(name))) {
      is_suspect = "started_at < " + sql::InstantLiteral(start);
    }
  }
  for (const auto& [log, message] : {std::pair("runs", "error"), std::pair("checks", "detail")}) {
    const lake::TablePtr table = PODIUM_TRY(erasure.context.lake.Find({"meta", log}));
    if (table == nullptr) continue;
    const std::string rows = PODIUM_TRY(table->Scan());
    const std::string goes =
        PODIUM_SQL("{message} <> {kErased} AND ({mentions}({message}) OR {is_suspect})", message,
                   kErased, mentions, is_suspect);
    if (PODIUM_TRY(engine.Integer(
            PODIUM_SQL("SELECT count(*) FROM {rows} WHERE {goes}", rows, goes))) == 0) {
      continue;
    }
    PODIUM_TRY(erasure.Replace(
        table,
        PODIUM_SQL("SELECT * REPLACE (if({goes}, {kErased}, {message}) AS {message}) FROM {rows}",
                   goes, kErased, message, rows)));
  }
  return erasure.Commit();
}

}  // namespace podium::operations
