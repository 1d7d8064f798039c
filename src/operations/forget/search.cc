#include "operations/forget/search.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/vector.h"
#include "operations/forget/known_tables.h"
#include "operations/forget/owners.h"
#include "operations/forget/value_test.h"
#include "stages/bronze/erased/forgotten_filter.h"
#include "stages/bronze/files/ledger.h"
#include "stages/bronze/table.h"
#include "stages/silver/plan.h"

namespace podium::operations {
namespace {

using bronze::Forgotten;
using bronze::ForgottenFilter;
using MatchKind = Forgotten::Kind;

/// Shorter numbers occur in too many records by chance.
constexpr size_t kShortestSearchableNumber = 6;

/// By `_source_file` and batch.
using RecordCounts = std::map<std::pair<std::string, int64_t>, int64_t>;

/// `owner`, without a fraction of zero.
constexpr const char* kOwner = R"(regexp_replace(owner, '^(-?[0-9]+)\.0+$', '\1'))";

bool HasNumericPerson(const project::SilverSpec& table) {
  using enum values::Scalar;
  const values::Scalar type = table.FindColumn(table.person)->cast.type.scalar;
  return type == kInt || type == kLong || type == kFloat || type == kDouble || type == kDecimal;
}

class Search {
 public:
  Search(const step::Context& context, const ForgetOptions& options,
         std::shared_ptr<Forgotten> forgotten, Receipt& receipt)
      : context_(context),
        engine_(context.engine()),
        options_(options),
        users_(options.users.begin(), options.users.end()),
        forgotten_(std::move(forgotten)),
        receipt_(receipt) {}

  Result<void> Run() {
    receipt_.people = std::ssize(users_);
    for (const project::SilverSpec& table : context_.project.silver) {
      const lake::TablePtr source = PODIUM_TRY(context_.lake.Find(table.from));
      if (table.person.empty() || source == nullptr) continue;
      const auto added =
          owners_.emplace(table.from, PODIUM_TRY(FindOwners(context_, table, *source)));
      if (HasNumericPerson(table)) PODIUM_TRY(AddPlainNumbers(*source, added->second));
    }
    const std::vector<std::string> ids(users_.begin(), users_.end());
    people_ = PODIUM_TRY(sql::TempTable::Create(
        engine_, "people",
        PODIUM_SQL("SELECT unnest([{ids}]::VARCHAR[]) AS id", sql::QuoteTexts(ids))));
    is_theirs_ = PODIUM_SQL("(owner IN (FROM {name}) OR {kOwner} IN (FROM {name}))", kOwner,
                            people_->name());
    PODIUM_TRY(AddUsers());
    PODIUM_TRY(AddDevices());
    for (const lake::TableName& name : context_.lake.List()) {
      if (name.role() == TableRole::kBronze)
        PODIUM_TRY(AddRecords(*PODIUM_TRY(context_.lake.Get(name))));
    }
    return {};
  }

 private:
  /// A column of numbers stores `0042` as 42. If another table keeps ids as text, the two may be
  /// two people, so a record must show that they are one.
  Result<void> AddPlainNumbers(const lake::Table& source, const Owners& owners) {
    std::vector<std::string> padded;
    std::ranges::copy_if(users_, std::back_inserter(padded), [](const std::string& id) {
      return id.size() > 1 && (id[0] == '0' || id[0] == '+');
    });
    if (padded.empty()) return {};
    std::string numbers = Format(
        R"(SELECT id, regexp_extract(id, '^\+?0*([0-9]+)$', 1) AS number FROM unnest([{}]) AS ids(id))",
        sql::QuoteTexts(padded));
    const auto has_no_text = [](const auto& it) {
      return it.person.empty() || HasNumericPerson(it);
    };
    if (!std::ranges::all_of(context_.project.silver, has_no_text)) {
      numbers = Format(
          "FROM {} JOIN {} USING (_position) JOIN ({}) ON {} = number WHERE contains(_data, id)",
          PODIUM_TRY(RawRecords(context_, source)), owners.rows.name(), numbers, kOwner);
    }
    const sql::TextRows found = PODIUM_TRY(engine_.Texts(
        PODIUM_SQL("SELECT DISTINCT number FROM ({numbers}) WHERE number <> ''", numbers)));
    for (const auto& row : found) users_.insert(*row[0]);
    return {};
  }

  /// Of one source, or of all.
  [[nodiscard]] std::string OwnedRows(const lake::TableName* source) const {
    std::string rows = sql::EmptyRelation({{lake::kPosition, {sql::Kind::kBigInt}}, {"owner", {}}});
    for (const auto& [name, owners] : owners_) {
      if (source == nullptr || name == *source) rows += " UNION ALL FROM " + owners.rows.name();
    }
    return Format("({})", rows);
  }

  Result<void> AddUsers() {
    std::string known = "SELECT owner FROM " + OwnedRows(nullptr);
    // `retain` may have left them in silver alone.
    for (const project::SilverSpec& spec : context_.project.silver) {
      const lake::TablePtr table = PODIUM_TRY(context_.lake.Find(spec.table.name));
      if (table == nullptr || table->schema().Find(spec.person) == nullptr) continue;
      known += PODIUM_SQL(" UNION ALL SELECT {person}::VARCHAR FROM {Scan}",
                          sql::QuoteName(spec.person), PODIUM_TRY(table->Scan()));
    }
    const sql::TextRows found = PODIUM_TRY(engine_.Texts(PODIUM_SQL(
        "SELECT DISTINCT {kOwner} FROM ({known}) WHERE {is_theirs}", kOwner, known, is_theirs_)));
    std::set<std::string> seen;
    for (const auto& row : found) seen.insert(*row[0]);
    receipt_.people_found = std::min<int64_t>(std::ssize(seen), receipt_.people);

    for (const std::string& user : users_) {
      const bool is_number = bronze::IsNumber(user);
      // A plain word that no user has is more likely a slip than an id.
      const bool is_id =
          seen.contains(user) || user.find_first_of("0123456789@") != std::string::npos;
      const bool is_searchable = is_id && (!is_number || user.size() >= kShortestSearchableNumber);
      forgotten_->Add(MatchKind::kUser, user, is_searchable);
      any_id_->Add(MatchKind::kUser, user, is_id);
      searchable_id_->Add(MatchKind::kUser, user, is_searchable);
      known_id_->Add(MatchKind::kUser, user, is_searchable && seen.contains(user));
    }
    return {};
  }

  Result<void> AddDevices() {
    std::string links = sql::EmptyRelation({{"device", {}}, {"owner", {}}});
    for (const auto& [name, owners] : owners_) links += " UNION ALL FROM " + owners.links.name();
    std::string last_seen =
        sql::EmptyRelation({{"device", {}}, {"seen", {sql::Kind::kTimestampTz}}});
    for (const auto& [name, owners] : owners_) {
      last_seen += " UNION ALL FROM " + owners.last_seen.name();
    }
    const std::string theirs = PODIUM_SQL(
        "SELECT device, bool_and(is_theirs) AS is_alone FROM (SELECT device, {is_theirs} AS "
        "is_theirs "
        "FROM ({links})) GROUP BY device HAVING bool_or(is_theirs)",
        is_theirs_, links);
    return engine_.ForEachBatch(
        PODIUM_SQL(
            "SELECT device, is_alone, coalesce(epoch_us(max(seen)), {now}) "
            "FROM ({theirs}) LEFT JOIN ({last_seen}) USING (device) GROUP BY device, is_alone",
            context_.now, theirs, last_seen),
        [&](const sql::Batch& batch) {
          for (size_t row = 0; row < batch.rows(); ++row) {
            const bool is_alone = batch[1].Integer(row) != 0;
            ++(is_alone ? receipt_.devices : receipt_.shared_devices);
            if (is_alone) forgotten_->AddDevice(batch[0].Text(row), batch[2].At<Micros>(row));
          }
        });
  }

  Result<std::string> Mentions(const std::shared_ptr<Forgotten>& set,
                               const Forgotten::WordTest& counts) {
    return DefineTextTest(engine_, [set, counts](std::string_view text) {
      return set->IsMentionedIn(text, MatchKind::kUser, counts);
    });
  }

  /// A predicate for the rows that go although no table gives them to one of the people.
  Result<std::string> GoesAnyway(const lake::TableName& source) {
    const project::Project& project = context_.project;
    std::vector<std::string> user_paths;
    // Where tables hold other things than people, a record without a user is one of those.
    bool is_of_people = NamesPeople(project, source) || !HasSilverTable(project, source);
    for (const project::SilverSpec& table : project.silver) {
      if (table.from != source || table.person.empty()) continue;
      user_paths.push_back(table.person);
      user_paths.append_range(table.FindColumn(table.person)->from);
      is_of_people &= !bronze::SharesItsSource(project, table);
    }
    const auto may_be_user = [user_paths](const bronze::Word& word) {
      return bronze::MayBeUser(word, user_paths);
    };
    std::string predicate =
        Format("((_problem IS NOT NULL OR NOT json_valid(_data)) AND {}(_data))",
               PODIUM_TRY(Mentions(any_id_, may_be_user)));
    if (!is_of_people) return predicate;
    const auto is_distinctive = [](const auto& word) { return bronze::IsDistinctive(word.text); };
    return Format("{} OR ({}(_data) AND _position NOT IN (SELECT _position FROM {}))", predicate,
                  PODIUM_TRY(Mentions(known_id_, is_distinctive)), OwnedRows(&source));
  }

  /// The rows that go or that mention them.
  Result<std::string> Candidates(const lake::Table& source, const ForgottenFilter& filter) {
    const std::string is_owned = Format("_position IN (SELECT _position FROM {} WHERE {})",
                                        OwnedRows(&source.name()), is_theirs_);
    const std::string judged =
        Format("SELECT *, {} OR {} OR {} AS goes, {}(_data) AS is_mentioned FROM {}", is_owned,
               PODIUM_TRY(filter.Sql(engine_)), PODIUM_TRY(GoesAnyway(source.name())),
               PODIUM_TRY(Mentions(searchable_id_, [](const auto&) { return true; })),
               PODIUM_TRY(RawRecords(context_, source)));
    return Format(
        "SELECT _data, coalesce(_dialect, ''), _problem IS NOT NULL, goes OR {}, "
        "CASE WHEN _sequence >= {} THEN _source_file END, _batch_id "
        "FROM ({}) WHERE _data IS NOT NULL AND (goes OR is_mentioned)",
        options_.mentions, int64_t{1} << bronze::kRecordBits, judged);
  }

  /// Of the anonymous events that `retain` has dropped, only silver can tell which were theirs.
  Result<void> AddExpiredEvents(const project::BronzeSpec& source, const ForgottenFilter& filter) {
    for (const project::SilverSpec& spec : context_.project.silver) {
      if (spec.from != source.table.name || !spec.identity) continue;
      const lake::TablePtr table = PODIUM_TRY(context_.lake.Find(spec.table.name));
      if (table == nullptr) continue;
      const project::ColumnSpec* event = filter.EventColumn(spec);
      const bool has_event = event != nullptr && table->schema().Find(event->name) != nullptr;
      const std::string query = Format(
          "SELECT coalesce(event::VARCHAR, ''), device, epoch_us(time::TIMESTAMPTZ) FROM "
          "(SELECT {} AS event, {} AS device, {} AS time, {}::VARCHAR AS owner FROM {} "
          "WHERE {} IS NULL) WHERE {} AND device IS NOT NULL AND time IS NOT NULL",
          has_event ? sql::QuoteName(event->name) : "NULL",
          sql::QuoteName(spec.identity->anonymous), sql::QuoteName(spec.time),
          sql::QuoteName(spec.person), PODIUM_TRY(table->Scan()), silver::kSentUser, is_theirs_);
      // The table may not have been built with those columns yet.
      if (!engine_.Describe(query)) continue;
      PODIUM_TRY(engine_.ForEachBatch(query, [&](const sql::Batch& batch) {
        for (size_t row = 0; row < batch.rows(); ++row) {
          filter.Remember(ForgottenFilter::AnonymousEvent{std::string(batch[0].Text(row)),
                                                          std::string(batch[1].Text(row)),
                                                          batch[2].At<Micros>(row)},
                          *forgotten_);
        }
      }));
    }
    if (!source.files.empty() || (!source.http && !source.stream && !source.outside_table)) {
      receipt_.unreached.push_back({"files", source.table.name.ToString(),
                                    "`retain` has dropped its older records, so older landing "
                                    "files that held theirs cannot be listed"});
    }
    return {};
  }

  Result<void> AddRecords(const lake::Table& source) {
    enum { kData, kDialect, kIsUnreadable, kGoes, kFile, kBatch };
    const project::BronzeSpec& spec = *context_.project.FindBronze(source.name());
    const auto filter = std::make_shared<ForgottenFilter>(context_.project, spec, forgotten_);
    if (bronze::RowsExpired(source) > 0) PODIUM_TRY(AddExpiredEvents(spec, *filter));
    RecordCounts files;
    int64_t staying = 0;
    const auto visit = [&](const sql::Batch& batch, size_t row) {
      if (batch[kGoes].Integer(row) == 0) {
        ++staying;
        return;
      }
      filter->Remember(ForgottenFilter::Record{batch[kData].Text(row), batch[kDialect].Text(row),
                                               batch[kIsUnreadable].Integer(row) != 0},
                       *forgotten_);
      if (!batch[kFile].IsNull(row))
        ++files[{std::string(batch[kFile].Text(row)), batch[kBatch].At<int64_t>(row)}];
    };
    PODIUM_TRY(
        engine_.ForEachBatch(PODIUM_TRY(Candidates(source, *filter)), [&](const sql::Batch& batch) {
          for (size_t row = 0; row < batch.rows(); ++row) visit(batch, row);
        }));

    if (spec.outside_table) files.clear();
    if (staying > 0) {
      receipt_.unreached.push_back(
          {"mention", source.name().ToString(),
           Format("an id occurs in {} that may be another's; --mentions removes such records too",
                  Counted(staying, "record"))});
    }
    return NoteFiles(source.name(), files);
  }

  Result<void> NoteFiles(const lake::TableName& source, const RecordCounts& files) {
    const lake::TablePtr table = PODIUM_TRY(context_.lake.Find(bronze::LedgerName(source)));
    if (table == nullptr) return {};
    const bronze::Ledger ledger =
        PODIUM_TRY(bronze::ReadLedger(*table, context_.project.settings.folder));
    std::map<std::string, int64_t> by_name;
    for (const auto& [file, records] : files) {
      for (const std::string& name : bronze::CurrentNames(ledger, file.first, file.second)) {
        by_name[name] += records;
      }
    }
    for (const auto& [name, records] : by_name) {
      receipt_.unreached.push_back(
          {"file", name, Format("it gave {} of theirs", Counted(records, "record"))});
    }
    // The ledger needs a file's name, or it would be read again.
    const auto has_id = [&](const auto& file) { return known_id_->IsEmbeddedIn(file.name); };
    const auto count = std::ranges::count_if(ledger, [&](const auto& file) {
      return has_id(file.second) || std::ranges::any_of(file.second.spans, has_id);
    });
    if (count > 0) {
      receipt_.unreached.push_back(
          {"mention", table->name().ToString(),
           Format("an id occurs in the name of {}", Counted(count, "file"))});
    }
    return {};
  }

  const step::Context& context_;
  sql::Engine& engine_;
  const ForgetOptions& options_;
  std::set<std::string> users_;
  std::shared_ptr<Forgotten> forgotten_;
  Receipt& receipt_;
  std::optional<sql::TempTable> people_;
  std::string is_theirs_;                          ///< A predicate on `owner`.
  std::multimap<lake::TableName, Owners> owners_;  ///< By source.

  // The ids of this request, to search text for.
  std::shared_ptr<Forgotten> any_id_ = std::make_shared<Forgotten>();
  std::shared_ptr<Forgotten> searchable_id_ = std::make_shared<Forgotten>();
  std::shared_ptr<Forgotten> known_id_ = std::make_shared<Forgotten>();
};

}  // namespace

Result<void> SearchForPeople(const step::Context& context, const ForgetOptions& options,
                             const std::shared_ptr<Forgotten>& forgotten, Receipt& receipt) {
  return Search(context, options, forgotten, receipt).Run();
}

}  // namespace podium::operations
