#include "base/random.h"
#include "base/text.h"
#include "io/storage/object_service.h"
#include "tables/catalog/sqlite_catalog.h"
#include "tables/catalog/sqlite_connection.h"

namespace podium::catalog {
namespace {

constexpr int kMaxAttempts = 20;

/// Whether two writes to the object `probe` are refused, as their conditions demand.
Result<bool> HonoursConditions(storage::ObjectService& service, const std::string& probe) {
  PODIUM_TRY(service.Put(probe, "first"));
  const std::string stale = PODIUM_TRY(service.Get(probe)).version;
  PODIUM_TRY(service.Put(probe, "second"));
  return !PODIUM_TRY(service.PutIf(probe, "third", "")) &&
         !PODIUM_TRY(service.PutIf(probe, "third", stale));
}

/// A server that ignored the conditions would let one writer undo another's commit.
Result<void> CheckConditionalPuts(storage::ObjectService& service, const std::string& beside) {
  const std::string probe = Format("{}.probe-{}", beside, RandomUuid());
  const Result<bool> honours = HonoursConditions(service, probe);
  std::ignore = service.Remove(probe);
  if (honours == true) return {};
  if (!honours && honours.error().code != Code::kUnsupported)
    return std::unexpected(honours.error());
  return Fail(Code::kUnsupported,
              Format("this {} server lacks conditional writes, which a catalog in the bucket needs",
                     service.names().title),
              "set `catalog` to a PostgreSQL or Iceberg REST URL");
}

/// The table `podium_commits` numbers the last 100 commits, so that a writer whose reply was lost
/// can tell whether its own is among them.
class BucketFile : public Database {
 public:
  explicit BucketFile(std::string location)
      : location_(std::move(location)), service_(*storage::ServiceOf(location_)) {}

  Result<void> Read(const Work& work) override {
    Copy copy = PODIUM_TRY(Fetch());
    return work(copy.sql);
  }

  Result<void> Write(const Work& work) override {
    const std::string id = RandomUuid();
    for (int attempt = 1; attempt <= kMaxAttempts; ++attempt) {
      Copy copy = PODIUM_TRY(Fetch());
      PODIUM_TRY(work(copy.sql));
      const std::string number = PODIUM_TRY(RecordCommit(copy.sql, id));
      const Result<bool> written =
          service_.PutIf(location_, PODIUM_TRY(copy.sql.Image()), copy.version);
      if (written && *written) return {};
      // Even a refusal may come from a proxy that passed the request on.
      const Result<std::optional<std::string>> winner = CommitAt(number);
      if (winner && *winner == id) return {};
      if (!winner) {
        const Error& cause = written ? winner.error() : written.error();
        return Fail(Code::kOutcomeUnknown, cause.message, cause.hint);
      }
      if (!written) return std::unexpected(written.error());
      if (!*winner)
        return Fail(Code::kOutcomeUnknown, location_ + " was replaced during a commit",
                    "run again");
      PauseBeforeRetry((attempt + 3) / 4);
    }
    return Fail(Code::kBusy, Format("other writers keep changing {}", location_), "run again");
  }

 private:
  struct Copy {
    SqliteConnection sql;
    std::string version;  ///< Empty if there is no object.
  };

  [[nodiscard]] Result<Copy> Fetch() const {
    Result<storage::VersionedBytes> object = service_.Get(location_);
    if (!object && object.error().code == Code::kNotFound) object = storage::VersionedBytes();
    if (!object) return std::unexpected(object.error());
    return Copy{PODIUM_TRY(SqliteConnection::OpenImage(location_, object->bytes)), object->version};
  }

  /// Gives the commit's number.
  Result<std::string> RecordCommit(SqliteConnection& sql, const std::string& id) const {
    if (PODIUM_TRY(sql.ColumnsOf("podium_commits")).empty()) {
      PODIUM_TRY(CheckConditionalPuts(service_, location_));
      PODIUM_TRY(sql.Run("CREATE TABLE podium_commits (number INTEGER PRIMARY KEY, id TEXT)"));
    }
    std::string number = PODIUM_TRY(
        sql.Run("INSERT INTO podium_commits (id) VALUES (?1) RETURNING number", {id}))[0][0];
    PODIUM_TRY(sql.Run("DELETE FROM podium_commits WHERE number <= ?1 - 100", {number}));
    return number;
  }

  /// The id of the commit with that number, if there is one.
  [[nodiscard]] Result<std::optional<std::string>> CommitAt(const std::string& number) const {
    Copy copy = PODIUM_TRY(Fetch());
    const Statements::Rows rows =
        PODIUM_TRY(copy.sql.Run("SELECT id FROM podium_commits WHERE number = ?1", {number}));
    if (rows.empty()) return std::nullopt;
    return rows[0][0];
  }

  std::string location_;
  storage::ObjectService& service_;
};

}  // namespace

Result<std::unique_ptr<SqlCatalog>> OpenBucketCatalog(const std::string& location,
                                                      const std::string& catalog_name,
                                                      Access access) {
  return SqlCatalog::Open(std::make_unique<BucketFile>(location), catalog_name, access);
}

}  // namespace podium::catalog
