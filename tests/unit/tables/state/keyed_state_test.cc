#include "tables/state/keyed_state.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <random>

#include "base/text.h"
#include "io/storage/disk.h"
#include "support/expect.h"
#include "support/temp_folder.h"

namespace podium::lake {
namespace {

namespace fs = std::filesystem;
using sql::Relation;
using testing::Must;
using testing::MustFail;

class KeyedStateTest : public ::testing::Test {
 protected:
  void Reopen() {
    state_.reset();
    state_ = Must(KeyedState::Open(*engine_, path_));
  }

  static Relation Hashes(const std::string& ids) {
    return Relation::Query(Format("SELECT hash(id::BIGINT) FROM unnest({}) AS ids(id)", ids));
  }

  /// `copies` rows for each id.
  static Relation Rows(const std::string& ids, int version, int copies = 1, int width = 9) {
    return Relation::Query(Format(
        "SELECT hash(id::BIGINT) AS hash, id::BIGINT AS id, {} AS version, repeat('x', {}) AS pad "
        "FROM unnest({}) AS ids(id), range({})",
        version, width, ids, copies));
  }

  Result<std::string> Digest(const Relation& rows) {
    const sql::TextRows texts = PODIUM_TRY(engine_->Texts(
        "SELECT count(*) || ' ' || coalesce(sum(hash(hash, id, version, pad)), 0) FROM " +
        rows.text()));
    return *texts[0][0];
  }

  Result<std::string> DigestOfAll() { return Digest(PODIUM_TRY(state_->Scan(space_))); }

  [[nodiscard]] std::vector<fs::path> Files() const {
    return {fs::directory_iterator(path_), fs::directory_iterator()};
  }

  testing::TempFolder folder_;
  std::string path_ = folder_.path() + "/state";
  std::unique_ptr<sql::Engine> engine_ = Must(sql::Engine::Open());
  std::unique_ptr<KeyedState> state_ = Must(KeyedState::Open(*engine_, path_));
  KeyedState::Space space_{"groups", Rows("[1]", 0).SelectAll()};
};

TEST_F(KeyedStateTest, AgreesWithATableThroughRandomChanges) {
  Must(engine_->Execute("CREATE TEMP TABLE expected AS " + Rows("range(3000)", 0).SelectAll() +
                        " UNION ALL " + Rows("[7, 8]", 0, 40'000).SelectAll()));
  const KeyedState::Space other{"other", space_.shape};
  Must(state_->Load(space_, Relation::Named("expected")));
  Must(state_->Load(other, Rows("range(10)", -1)));
  std::mt19937 dice(5);
  for (int round = 1; round <= 16; ++round) {
    SCOPED_TRACE(round);
    const std::string kept = Format("[{}, {}]", dice() % 12, dice() % 4000);
    const Relation hashes = Hashes(Format("{} || [{}, {}]", kept, dice() % 12, dice() % 4000));
    const Relation rows = Rows(kept, round, round % 3 == 0 ? 30'000 : round % 3);
    const std::string old = "expected WHERE hash IN " + hashes.text();
    const Relation before = Must(state_->Get(space_, hashes));
    const std::string digest_before = Must(Digest(Relation::Query("FROM " + old)));

    Must(state_->Replace(space_, hashes, rows));
    Must(engine_->Execute(Format("DELETE FROM {}; INSERT INTO expected {}", old, rows.text())));
    EXPECT_EQ(Must(Digest(before)), digest_before);
    EXPECT_EQ(Must(Digest(Must(state_->Get(space_, hashes)))), Must(Digest(rows)));
    Must(state_->Commit(std::to_string(round)));
    if (round % 2 == 0) Reopen();
    EXPECT_EQ(state_->stamp(), std::to_string(round));
    EXPECT_EQ(Must(DigestOfAll()), Must(Digest(Relation::Named("expected"))));
  }
  EXPECT_EQ(Must(Digest(Must(state_->Scan(other)))), Must(Digest(Rows("range(10)", -1))));
}

TEST_F(KeyedStateTest, ChangesThatAreNotCommittedAreLost) {
  Must(state_->Load(space_, Rows("range(100)", 0)));
  Reopen();
  EXPECT_EQ(Must(DigestOfAll()), "0 0");

  Must(state_->Load(space_, Rows("range(100)", 1)));
  Must(state_->Commit("one"));
  Must(state_->Replace(space_, Hashes("range(50)"), Rows("range(20)", 2)));
  Reopen();
  EXPECT_EQ(state_->stamp(), "one");
  EXPECT_EQ(Must(DigestOfAll()), Must(Digest(Rows("range(100)", 1))));

  Must(state_->Clear());
  EXPECT_FALSE(fs::exists(path_));
  EXPECT_EQ(state_->stamp(), "");
}

TEST_F(KeyedStateTest, RowsBeyondItsMemoryAreStillReadAsTheyWereAndNeverHalfStored) {
  const Relation many = Rows("[1]", 1, 70'000, 1000);
  Must(state_->Load(space_, many));
  Must(state_->Commit("one"));
  const Relation before = Must(state_->Get(space_, Hashes("[1]")));
  Must(state_->Replace(space_, Hashes("[1]"), Rows("[1]", 2, 70'000, 1000)));
  EXPECT_EQ(Must(Digest(before)), Must(Digest(many)));
  Reopen();
  EXPECT_EQ(Must(DigestOfAll()), state_->stamp().empty() ? "0 0" : Must(Digest(many)));
}

TEST_F(KeyedStateTest, AFailedChangeCannotBeCommitted) {
  Must(state_->Commit("one"));
  EXPECT_FALSE(state_->Replace(space_, Hashes("[1]"), Rows("[1, 2]", 1)));
  EXPECT_FALSE(state_->Commit("two"));
}

TEST_F(KeyedStateTest, RowsAreNotReadAsOtherTypes) {
  Must(state_->Load(space_, Rows("[1]", 1)));
  Must(state_->Commit("one"));
  Reopen();
  const KeyedState::Space changed{space_.name, "SELECT 1::UBIGINT, 1::DOUBLE, 1, 'x'"};
  EXPECT_EQ(MustFail(state_->Scan(changed)).code, Code::kCorrupt);
}

TEST_F(KeyedStateTest, FilesDoNotPileUp) {
  size_t most = 0;
  for (int round = 0; round < 100; ++round) {
    const std::string ids = Format("[{}]", round);
    Must(state_->Replace(space_, Hashes(ids), Rows(ids, 0)));
    Must(state_->Commit("any"));
    Reopen();
    most = std::max(most, Files().size());
  }
  EXPECT_LE(most, 15);
  EXPECT_EQ(Must(DigestOfAll()), Must(Digest(Rows("range(100)", 0))));
}

TEST_F(KeyedStateTest, DamageNeverGivesRowsThatTheStampWasNotCommittedWith) {
  std::map<std::string, std::string> digests = {{"", "0 0"}};
  Must(state_->Load(space_, Rows("range(400)", 0)));
  for (int round = 0; round < 4; ++round) {
    const std::string ids = Format("range({}, 400, 7)", round);
    Must(state_->Replace(space_, Hashes(ids), Rows(ids, round + 1)));
    Must(state_->Commit(std::to_string(round)));
    digests[state_->stamp()] = Must(DigestOfAll());
  }
  state_.reset();
  const std::string sound = folder_.path() + "/sound";
  fs::copy(path_, sound);

  std::set<std::string> outcomes;
  const auto try_with = [&](const std::string& name, const std::optional<std::string>& bytes) {
    state_.reset();
    fs::remove_all(path_);
    fs::copy(sound, path_);
    fs::remove(path_ + "/" + name);
    if (bytes) folder_.Write("state/" + name, *bytes);
    Reopen();
    const Result<std::string> digest = DigestOfAll();
    outcomes.insert(digest ? state_->stamp() : "corrupt");
    if (digest) {
      EXPECT_EQ(*digest, digests.at(state_->stamp()));
      return;
    }
    EXPECT_EQ(digest.error().code, Code::kCorrupt);
    Reopen();
    EXPECT_EQ(state_->stamp(), "");
  };
  for (const fs::path& file : Files()) {
    const std::string name = file.filename();
    const std::string bytes = Must(storage::ReadFile(fs::path(sound) / name));
    SCOPED_TRACE(name);
    try_with(name, std::nullopt);
    for (size_t at = 0; at < bytes.size(); at += 1 + (bytes.size() / 7)) {
      std::string flipped = bytes;
      flipped[at] ^= 4;
      try_with(name, flipped);
      try_with(name, bytes.substr(0, at));
      try_with(name, bytes.substr(0, at) + std::string(bytes.size() - at, '\0'));
    }
  }
  EXPECT_THAT(outcomes, ::testing::IsSupersetOf({"", "1", "3", "corrupt"}));
}

}  // namespace
}  // namespace podium::lake
