#include "io/sql/repeats/held_tables.h"

#include "io/sql/sql_format.h"
#include "io/storage/spill_file.h"

namespace podium::sql {
namespace {

constexpr size_t kMostHeldBytes = 1 << 20;

/// Rows in the order in which they were added. All but the last megabyte are on the disk.
class SpillingRows : public EncodedRows, public std::enable_shared_from_this<SpillingRows> {
 public:
  /// An empty folder forbids spilling.
  explicit SpillingRows(const std::string& folder) : may_spill_(!folder.empty()), file_(folder) {}

  Result<void> Add(std::string_view row) {
    ++count_;
    last_ += row;
    if (last_.size() < kMostHeldBytes || !may_spill_) return {};
    spilled_.push_back(PODIUM_TRY(file_.Append(last_)));
    last_.clear();
    return {};
  }

  [[nodiscard]] bool HasSpilled() const { return !spilled_.empty(); }

  [[nodiscard]] int64_t EstimateRows() const override { return count_; }

  [[nodiscard]] Result<std::unique_ptr<RowReader>> Read(
      size_t /*part*/, const std::vector<bool>& /*wanted*/) const override {
    return std::make_unique<Reader>(shared_from_this());
  }

 private:
  struct Reader : RowReader {
    explicit Reader(std::shared_ptr<const SpillingRows> given) : rows(std::move(given)) {}

    Result<std::optional<KeyedRows>> Next() override {
      const size_t piece = next++;
      if (piece > rows->spilled_.size()) return std::nullopt;
      if (piece == rows->spilled_.size()) return KeyedRows{0, rows->last_};
      restored = PODIUM_TRY(rows->file_.Read(rows->spilled_[piece]));
      return KeyedRows{0, restored};
    }

    std::shared_ptr<const SpillingRows> rows;
    size_t next = 0;
    std::string restored;
  };

  bool may_spill_;
  storage::SpillFile file_;
  std::vector<storage::SpillFile::Extent> spilled_;
  std::string last_;
  int64_t count_ = 0;
};

}  // namespace

Result<std::optional<EncodedTable::Contents>> HeldTables::Compute(const std::string& query) {
  const auto rows = std::make_shared<SpillingRows>(spill_folder_);
  const RowCodec::Visit add = [&](uint64_t, std::string_view row) { return rows->Add(row); };
  std::optional<RowCodec> codec;
  const Result<void> ran =
      prepare_(PODIUM_SQL("SELECT 0::BIGINT AS _podium_no_key, * FROM ({query})", query),
               [&](const Prepared& statement) -> Result<void> {
                 codec = PODIUM_TRY(RowCodec::OfStatement(statement.get()));
                 return StreamPrepared(statement, codec->ChunkReader(add));
               });
  if (!codec) return std::nullopt;
  PODIUM_TRY(ran);
  // The work is not small after all.
  if (rows->HasSpilled()) PODIUM_TRY(engine_.UseAllThreads());
  return EncodedTable::Contents{*codec, rows};
}

Result<std::optional<HeldTables::Made>> HeldTables::Create(const std::string& query) {
  const std::optional<EncodedTable::Contents> contents = PODIUM_TRY(Compute(query));
  if (!contents) return std::nullopt;
  auto table = std::make_unique<EncodedTable>(contents->codec, contents->rows);
  const Relation name =
      PODIUM_RELATION("SELECT * EXCLUDE (_podium_no_key) FROM {relation}", table->relation());
  const std::scoped_lock lock(mutex_);
  tables_.emplace(name.text(), std::move(table));
  return Made{name, contents->rows->EstimateRows()};
}

bool HeldTables::Has(const Relation& name) {
  const std::scoped_lock lock(mutex_);
  return tables_.contains(name.text());
}

Result<int64_t> HeldTables::Replace(const Relation& name, const std::string& query) {
  const std::optional<EncodedTable::Contents> after = PODIUM_TRY(Compute(query));
  if (!after) {
    PODIUM_TRY(engine_.Describe(query));
    return Fail(Code::kSql, "the rows do not fit their working table");
  }
  const std::scoped_lock lock(mutex_);
  EncodedTable& table = *tables_.at(name.text());
  const int64_t before = EncodedTable::Find(table.handle())->rows->EstimateRows();
  table.Replace(*after);
  return after->rows->EstimateRows() - before;
}

bool HeldTables::Drop(const Relation& name) {
  const std::scoped_lock lock(mutex_);
  return tables_.erase(name.text()) > 0;
}

}  // namespace podium::sql
