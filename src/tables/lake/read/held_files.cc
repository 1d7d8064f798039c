#include "tables/lake/read/held_files.h"

#include <algorithm>

#include "base/bounded_cache.h"
#include "base/hash.h"
#include "base/memory_budget.h"
#include "io/sql/sql_format.h"
#include "tables/iceberg/schema_json.h"
#include "tables/lake/read/encoded_scan.h"
#include "tables/lake/read/file_identity.h"
#include "tables/lake/read/parquet_scan.h"

namespace podium::lake {
namespace {

/// Each takes a statement to read for the first time.
constexpr int64_t kMostHeldFilesPerScan = 64;

int64_t BytesForHeldFiles() { return MemoryFor(MemoryUse::kCaches) / 8; }

/// The encoded rows of a data file, by number. It has none if they were too large to hold.
struct HeldFile {
  struct Span {
    uint32_t begin = 0;
    uint32_t size = 0;
  };

  std::string bytes;
  std::vector<Span> rows;
};

bool IsSmallEnoughToHold(const iceberg::DataFile& file) {
  return file.record_count < kLeastCachedRows && file.size_bytes <= BytesForHeldFiles() / 16;
}

/// A file that needs a name mapping reads differently when that changes.
bool MayBeHeld(const Slice& slice) {
  return !slice.rows.empty() && slice.mapping == nullptr && IsSmallEnoughToHold(*slice.file);
}

/// `query` gives each row's number and values. What goes wrong is left for a scan to report.
HeldFile ReadHeldFile(sql::Engine& engine, const sql::RowCodec& codec, const std::string& query,
                      int64_t count) {
  HeldFile file{.rows = std::vector<HeldFile::Span>(count)};
  const auto take = [&](uint64_t number, std::string_view row) -> Result<void> {
    if (number >= file.rows.size() || std::ssize(file.bytes) > BytesForHeldFiles() / 8) {
      return Fail(Code::kUnsupported, "too many rows to hold");
    }
    file.rows[number] = {static_cast<uint32_t>(file.bytes.size()),
                         static_cast<uint32_t>(row.size())};
    file.bytes += row;
    --count;
    return {};
  };
  if (!codec.Encode(engine, query, take) || count != 0) return {};
  file.bytes.shrink_to_fit();
  return file;
}

/// The engine's held files, as they read under one schema.
class HeldFiles {
 public:
  static Result<HeldFiles> Of(sql::Engine& engine, const iceberg::Schema& schema) {
    using Files = std::unique_ptr<BoundedCache<HeldFile>>;
    const auto make = [] -> Result<Files> {
      return std::make_unique<BoundedCache<HeldFile>>(BytesForHeldFiles());
    };
    return HeldFiles(engine, schema, **PODIUM_TRY(engine.Memo<Files>("held-files", make)));
  }

  [[nodiscard]] const EncodedScan& scan() const { return scan_; }

  /// Null if it is not known.
  [[nodiscard]] std::shared_ptr<const HeldFile> Find(const iceberg::DataFile& file) const {
    return known_.Find(FileIdentity(file) + schema_);
  }

  std::shared_ptr<const HeldFile> Add(const iceberg::DataFile& file, const std::string& query) {
    auto held = std::make_shared<const HeldFile>(
        ReadHeldFile(engine_, scan_.codec(), query, file.record_count));
    const size_t bytes = held->bytes.size() + (held->rows.size() * sizeof(HeldFile::Span));
    known_.Add(FileIdentity(file) + schema_, held, static_cast<int64_t>(bytes));
    return held;
  }

 private:
  HeldFiles(sql::Engine& engine, const iceberg::Schema& schema, BoundedCache<HeldFile>& known)
      : engine_(engine),
        scan_(schema),
        schema_(HashHex(iceberg::SchemaJson(schema))),
        known_(known) {}

  sql::Engine& engine_;
  EncodedScan scan_;
  std::string schema_;
  BoundedCache<HeldFile>& known_;
};

/// A row's key is its `kPosition`.
class RowsOfHeldFiles : public sql::EncodedRows,
                        public std::enable_shared_from_this<RowsOfHeldFiles> {
 public:
  void Add(std::shared_ptr<const HeldFile> file, const Slice& slice) {
    parts_.push_back({std::move(file), slice.number, slice.rows.Sorted()});
    count_ += slice.rows.size();
  }

  [[nodiscard]] int64_t EstimateRows() const override { return count_; }

  [[nodiscard]] Result<std::unique_ptr<sql::RowReader>> Read(
      size_t /*part*/, const std::vector<bool>& /*wanted*/) const override {
    return std::make_unique<Reader>(shared_from_this());
  }

 private:
  struct Part {
    std::shared_ptr<const HeldFile> file;
    uint64_t number;
    std::vector<uint32_t> rows;  ///< Never empty.
  };

  struct Reader : sql::RowReader {
    explicit Reader(std::shared_ptr<const RowsOfHeldFiles> given) : held(std::move(given)) {}

    Result<std::optional<sql::KeyedRows>> Next() override {
      if (next_part == held->parts_.size()) return std::nullopt;
      const auto& [file, number, rows] = held->parts_[next_part];
      const uint32_t row = rows[next_row++];
      if (next_row == rows.size()) {
        ++next_part;
        next_row = 0;
      }
      const auto [begin, size] = file->rows.at(row);
      return sql::KeyedRows{(number << 32) + row,
                            std::string_view(file->bytes).substr(begin, size)};
    }

    std::shared_ptr<const RowsOfHeldFiles> held;
    size_t next_part = 0;
    size_t next_row = 0;
  };

  std::vector<Part> parts_;
  int64_t count_ = 0;
};

}  // namespace

Result<sql::Relation> ScanHeldFiles(Services services, const iceberg::Schema& schema,
                                    Slices& slices, Positions positions) {
  const int64_t small = std::ranges::count_if(slices, MayBeHeld);
  if (small == 0 || small > kMostHeldFilesPerScan) return sql::Relation();
  HeldFiles known = PODIUM_TRY(HeldFiles::Of(services.engine, schema));
  const auto rows = std::make_shared<RowsOfHeldFiles>();
  for (Slice& slice : std::exchange(slices, {})) {
    std::shared_ptr<const HeldFile> file;
    if (MayBeHeld(slice)) {
      file = known.Find(*slice.file);
      if (file == nullptr) {
        file = known.Add(*slice.file, PODIUM_TRY(NumberedRowsSql(services, schema, slice)));
      }
    }
    if (file == nullptr || file->rows.empty()) {
      slices.push_back(std::move(slice));
    } else {
      rows->Add(std::move(file), slice);
    }
  }
  if (rows->EstimateRows() == 0) return sql::Relation();
  return known.scan().Share(services.engine, rows, positions);
}

Result<void> HoldWrittenFile(sql::Engine& engine, const iceberg::Schema& schema,
                             const iceberg::DataFile& file, const sql::TempTable& rows) {
  // So few rows are one part of a scan, which one thread reads and writes in order.
  if (!IsSmallEnoughToHold(file) || file.record_count != rows.rows()) return {};
  HeldFiles known = PODIUM_TRY(HeldFiles::Of(engine, schema));
  known.Add(file, PODIUM_SQL("SELECT row_number() OVER () - 1, * FROM {rows}", rows));
  return {};
}

}  // namespace podium::lake
