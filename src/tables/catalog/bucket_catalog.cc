#include "tables/catalog/bucket_catalog.h"

#include <tuple>

#include "backends/s3/s3.h"
#include "base/backoff.h"
#include "base/random.h"
#include "base/text.h"
#include "tables/catalog/sqlite_connection.h"

namespace podium::catalog {
namespace {

namespace s3 = storage::s3;

constexpr int kMostAttempts = 20;

/// A server that ignored the conditions would let one writer undo another's commit.
Result<void> CheckServerKeepsConditions(const std::string& beside) {
  const std::string probe = Format("{}.probe-{}", beside, RandomUuid());
  PODIUM_TRY(s3::Put(probe, "probe"));
  const Result<void> checked = [&]() -> Result<void> {
    for (const char* tag : {"", "\"0123456789abcdef0123456789abcdef\""}) {
      const Result<bool> written = s3::PutIf(probe, "probe", tag);
      if (written ? *written : written.error().code == Code::kUnsupported) {
        return Fail(Code::kUnsupported,
                    "this S3 server lacks conditional writes, which a catalog in the bucket needs",
                    "set `catalog` to a PostgreSQL or Iceberg REST URL");
      }
      PODIUM_TRY(written);
    }
    return {};
  }();
  std::ignore = s3::Remove(probe);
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
  explicit BucketFile(std::string location) : location_(std::move(location)) {}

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
      const Result<bool> written = s3::PutIf(location_, PODIUM_TRY(copy.sql.Image()), copy.tag);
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
    std::string tag;  ///< Empty if there is no object.
  };

  [[nodiscard]] Result<Copy> Fetch() const {
    Result<s3::Object> object = s3::Get(location_);
    if (!object && object.error().code == Code::kNotFound) object = s3::Object();
    if (!object) return std::unexpected(object.error());
    return Copy{PODIUM_TRY(SqliteConnection::OpenImage(location_, object->bytes)), object->tag};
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
};

}  // namespace

Result<std::unique_ptr<SqlCatalog>> OpenBucketCatalog(const std::string& location,
                                                      const std::string& catalog_name,
                                                      Access access) {
  return SqlCatalog::Open(std::make_unique<BucketFile>(location), catalog_name, access);
}

}  // namespace podium::catalog
