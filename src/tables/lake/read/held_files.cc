#include "tables/lake/read/held_files.h"

#include <algorithm>

#include "base/bounded_cache.h"
#include "base/hash.h"
#include "base/memory_budget.h"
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

/// A file that needs a name mapping reads differently when that changes.
bool MayBeHeld(const Slice& slice) {
  return !slice.rows.empty() && slice.mapping == nullptr && slice.file->record_count < kLeastCachedRows &&
         slice.file->size_bytes <= BytesForHeldFiles() / 16;
}

/// `query` is the file's `NumberedRowsSql`. What goes wrong is left for an ordinary scan to report.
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
  using Files = std::unique_ptr<BoundedCache<HeldFile>>;
  const auto make = [] -> Result<Files> {
    return std::make_unique<BoundedCache<HeldFile>>(BytesForHeldFiles());
  };
  BoundedCache<HeldFile>& known = **PODIUM_TRY(services.engine.Memo<Files>("held-files", make));

  const EncodedScan scan(schema);
  const std::string columns = HashHex(iceberg::SchemaJson(schema));
  const auto rows = std::make_shared<RowsOfHeldFiles>();
  for (Slice& slice : std::exchange(slices, {})) {
    std::shared_ptr<const HeldFile> file;
    if (MayBeHeld(slice)) {
      std::string key = FileIdentity(*slice.file) + columns;
      file = known.Find(key);
      if (file == nullptr) {
        const std::string query = PODIUM_TRY(NumberedRowsSql(services, schema, slice));
        file = std::make_shared<const HeldFile>(
            ReadHeldFile(services.engine, scan.codec(), query, slice.file->record_count));
        const size_t bytes = file->bytes.size() + (file->rows.size() * sizeof(HeldFile::Span));
        known.Add(std::move(key), file, static_cast<int64_t>(bytes));
      }
    }
    if (file == nullptr || file->rows.empty()) {
      slices.push_back(std::move(slice));
    } else {
      rows->Add(std::move(file), slice);
    }
  }
  return rows->EstimateRows() == 0 ? sql::Relation() : scan.Share(services.engine, rows, positions);
}

}  // namespace podium::lake
