#include "tables/catalog/bucket_catalog.h"

#include "base/backoff.h"
#include "base/random.h"
#include "base/text.h"
#include "io/storage/object_service.h"
#include "io/storage/open_store.h"
#include "tables/catalog/sqlite_connection.h"

namespace podium::catalog {
namespace {

constexpr int kMostAttempts = 20;

/// A server that ignored the conditions would let one writer undo another's commit.
Result<void> CheckServerKeepsConditions(const std::string& beside) {
  storage::ObjectService* service = storage::ServiceOf(beside);
  if (service == nullptr) return {};
  Result<void> checked = service->CheckConditionalPuts(Format("{}.probe-{}", beside, RandomUuid()));
  if (!checked && checked.error().code == Code::kUnsupported) {
    checked.error().message += ", which a catalog in the bucket needs";
    checked.error().hint = "set `catalog` to a PostgreSQL or Iceberg REST URL";
  }
  return checked;
}

std::unexpected<Error> Unknown(Error cause) {
  cause.code = Code::kOutcomeUnknown;
  return std::unexpected(std::move(cause));
}

/// The table `podium_commits` numbers the last 100 commits, so that a writer whose reply was lost
/// can tell whether its own is among them.
class BucketFile : public Database {
 public:
  explicit BucketFile(std::string location)
      : location_(std::move(location)),
        store_(storage::OpenStore(location_.substr(0, location_.rfind('/')))) {}

  Result<void> Read(const Work& work) override {
    Copy copy = PODIUM_TRY(Fetch());
    return work(copy.sql);
  }

  Result<void> Write(const Work& work) override {
    const std::string id = RandomUuid();
    for (int attempt = 1; attempt <= kMostAttempts; ++attempt) {
      Copy copy = PODIUM_TRY(Fetch());
      PODIUM_TRY(work(copy.sql));
      const std::string number = PODIUM_TRY(RecordCommit(copy.sql, id));
      const Result<bool> written =
          store_->WriteIf(location_, PODIUM_TRY(copy.sql.Image()), copy.version);
      if (written && *written) return {};
      // Even a refusal may come from a proxy that passed the request on.
      const Result<std::optional<std::string>> winner = CommitAt(number);
      if (winner && *winner == id) return {};
      if (!winner) return Unknown(written ? winner.error() : written.error());
      if (!written) return std::unexpected(written.error());
      if (!*winner) {
        return Unknown({Code::kIo, location_ + " was replaced during a commit", "run again"});
      }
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
    Result<storage::VersionedBytes> object = store_->ReadVersioned(location_);
    if (!object && object.error().code == Code::kNotFound) object = storage::VersionedBytes();
    if (!object) return std::unexpected(object.error());
    return Copy{PODIUM_TRY(SqliteConnection::OpenImage(location_, object->bytes)), object->version};
  }

  /// Gives the commit's number.
  Result<std::string> RecordCommit(SqliteConnection& sql, const std::string& id) const {
    if (PODIUM_TRY(sql.ColumnsOf("podium_commits")).empty()) {
      PODIUM_TRY(CheckServerKeepsConditions(location_));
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
  std::unique_ptr<storage::ObjectStore> store_;
};

}  // namespace

Result<std::unique_ptr<SqlCatalog>> OpenBucketCatalog(const std::string& location,
                                                      const std::string& catalog_name,
                                                      Access access) {
  return SqlCatalog::Open(std::make_unique<BucketFile>(location), catalog_name, access);
}

}  // namespace podium::catalog
