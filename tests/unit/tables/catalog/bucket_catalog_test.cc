// A new object store needs only an `ObjectService`: this one keeps its objects in memory.

#include <gtest/gtest.h>

#include "io/storage/object_service.h"
#include "io/storage/open_store.h"
#include "support/expect.h"
#include "tables/catalog/sqlite_catalog.h"

namespace podium::catalog {
namespace {

using testing::Must;
using testing::MustFail;

class MemoryService : public storage::ObjectService {
 public:
  [[nodiscard]] Names names() const override { return {"mem", "memory", "nowhere"}; }

  Result<storage::VersionedBytes> Get(const std::string& location) override {
    if (!objects.contains(location)) return Fail(Code::kNotFound, "there is no " + location);
    return objects[location];
  }
  Result<std::vector<storage::StoredFile>> List(const std::string& prefix) override {
    std::vector<storage::StoredFile> files;
    for (const auto& [location, object] : objects) {
      if (location.starts_with(prefix)) files.push_back({location});
    }
    return files;
  }
  Result<void> Put(const std::string& location, std::string_view bytes) override {
    objects[location] = {std::string(bytes), std::to_string(++puts_)};
    return {};
  }
  Result<bool> PutIf(const std::string& location, std::string_view bytes,
                     const std::string& version) override {
    if (before_next_put) std::exchange(before_next_put, nullptr)();
    const bool holds = version == (objects.contains(location) ? objects[location].version : "");
    if (!holds && (version.empty() || compares_versions)) return false;
    PODIUM_TRY(Put(location, bytes));
    if (std::exchange(loses_next_reply, false)) return Fail(Code::kOutcomeUnknown, "no reply");
    return true;
  }
  Result<void> Remove(const std::string& location) override {
    objects.erase(location);
    return {};
  }
  Result<void> Download(const std::string&, const std::string&) override { return Unused(); }
  Result<void> Upload(const std::string&, const std::string&) override { return Unused(); }
  Result<storage::EngineAccess> AccessForEngine(const std::string&) override { return Unused(); }
  storage::HadoopAccess AccessForHadoop() override { return {}; }

  std::map<std::string, storage::VersionedBytes> objects;
  std::function<void()> before_next_put;
  bool loses_next_reply = false;
  bool compares_versions = true;

 private:
  static std::unexpected<Error> Unused() { return Fail(Code::kUnsupported, "not in memory"); }

  int puts_ = 0;
};

class NewService : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    if (!storage::IsRemote("mem://")) storage::ObjectServices().Add("mem", &service);
  }
  void SetUp() override { service = {}; }

  static Result<std::unique_ptr<SqlCatalog>> OpenInBucket() {
    return OpenBucketCatalog("mem://bucket/lake/catalog.db", "podium", Access::kReadWrite);
  }
  static Result<void> Create(SqlCatalog& catalog, const std::string& table, const char* file) {
    const iceberg::Swap swap{{"db", table}, std::nullopt, file};
    return catalog.Apply({&swap, 1});
  }

  static inline MemoryService service;
};

TEST_F(NewService, HoldsALakeThatChangesOnlyItsOwnFiles) {
  const auto store = storage::OpenStore("mem://bucket/lake");
  Must(service.Put("mem://bucket/lake2/x", "theirs"));
  Must(store->Write("mem://bucket/lake/x", "ours"));
  EXPECT_FALSE(store->Write("mem://bucket/lake/x", "again"));
  EXPECT_FALSE(store->Remove("mem://bucket/lake2/x"));
  EXPECT_EQ(Must(store->List(store->Root())).size(), 1U);
  EXPECT_EQ(Must(store->Read("mem://bucket/lake/x")), "ours");
  EXPECT_EQ(Must(storage::OpenStore("/local")->Read("mem://bucket/lake2/x")), "theirs");
}

TEST_F(NewService, KeepsTheCommitsOfRivalWriters) {
  const auto ours = Must(OpenInBucket());
  const auto theirs = Must(OpenInBucket());
  service.before_next_put = [&] { Must(Create(*theirs, "b", "b0")); };
  Must(Create(*ours, "a", "a0"));
  service.before_next_put = [&] { Must(Create(*theirs, "c", "theirs")); };
  EXPECT_EQ(MustFail(Create(*ours, "c", "ours")).code, Code::kConflict);
  EXPECT_EQ(Must(ours->List()),
            (iceberg::Listing{{{"db", "a"}, "a0"}, {{"db", "b"}, "b0"}, {{"db", "c"}, "theirs"}}));
}

TEST_F(NewService, FindsACommitWhoseReplyWasLost) {
  const auto catalog = Must(OpenInBucket());
  service.loses_next_reply = true;
  Must(Create(*catalog, "a", "a0"));
  EXPECT_EQ(Must(catalog->Find({"db", "a"})), "a0");
}

TEST_F(NewService, CannotHoldACatalogIfItIgnoresVersions) {
  service.compares_versions = false;
  EXPECT_EQ(MustFail(OpenInBucket()).code, Code::kUnsupported);
  EXPECT_TRUE(service.objects.empty());
}

}  // namespace
}  // namespace podium::catalog
