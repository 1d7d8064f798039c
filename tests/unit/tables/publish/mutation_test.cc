// Damaged metadata gives rows or an error, and never a crash or a hang.

#include <gtest/gtest.h>

#include <random>

#include "io/storage/local_store.h"
#include "support/expect.h"
#include "support/shared_data.h"
#include "tables/formats/outside.h"
#include "tables/lake/stores/moved_store.h"

namespace podium::formats {
namespace {

using testing::Must;

std::string Mutate(std::string bytes, std::mt19937& random) {
  for (size_t edits = 1 + (random() % 3); edits > 0 && !bytes.empty(); --edits) {
    // Records follow a long schema, so half of the edits go near the end.
    const size_t span = random() % 2 == 0 ? bytes.size() : std::min<size_t>(bytes.size(), 300);
    const size_t at = bytes.size() - 1 - (random() % span);
    switch (random() % 8) {
      case 0:
        bytes.resize(at);
        break;
      case 1:
        bytes.erase(at, 1 + (random() % 8));
        break;
      case 2:
        bytes[at] = '\xff';
        break;
      default:
        bytes[at] = static_cast<char>(bytes[at] ^ (1 << (random() % 7)));
    }
  }
  return bytes;
}

/// Damages the file that is read `victim`-th.
class DamagingStore : public lake::MovedStore {
 public:
  DamagingStore(storage::ObjectStore& store, unsigned seed, int victim)
      : MovedStore(store), random_(seed), victim_(victim) {}

  Result<std::string> Read(const std::string& location) override {
    std::string bytes = PODIUM_TRY(MovedStore::Read(location));
    return reads++ == victim_ ? Mutate(std::move(bytes), random_) : bytes;
  }

  int reads = 0;

 private:
  std::mt19937 random_;
  int victim_;
};

class DamagedTable : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { testing::RequireSharedData(GetParam()); }

  Result<int64_t> CountRows(storage::ObjectStore& store) {
    const lake::Services services{*engine_, store};
    const OutsideRows rows =
        PODIUM_TRY(ReadOutside(services, Outside::At(testing::SharedData(GetParam()), "", "/")));
    return engine_->Integer("SELECT count(hash(t)) FROM " + PODIUM_TRY(rows.Scan(services)).text() +
                            " t");
  }

 private:
  std::unique_ptr<sql::Engine> engine_ = Must(sql::Engine::Open());
};

INSTANTIATE_TEST_SUITE_P(
    Public, DamagedTable,
    ::testing::Values("delta/dv-with-columnmapping/delta",
                      "delta/table-with-columnmapping-mode-id/delta", "hudi/mor/v8_trips_8i3u1d",
                      "hudi/mor/v6_trips_8i3d", "hudi/mor/v6_simplekeygen_nonhivestyle",
                      "iceberg/data/persistent/equality_deletes/warehouse/mydb/mytable",
                      "iceberg/data/persistent/name_mapping/warehouse_1/mydb/t1"));

TEST_P(DamagedTable, GivesRowsOrAnError) {
  storage::LocalStore files("/nothing-is-written");
  DamagingStore whole(files, 0, -1);
  ASSERT_GT(Must(CountRows(whole)), 0);

  const char* asked = std::getenv("PODIUM_SEEDS");
  const int seeds = asked != nullptr ? std::stoi(asked) : 60;
  int errors = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(seed);
    DamagingStore damaged(files, seed, whole.reads - 1 - (seed % whole.reads));
    errors += CountRows(damaged) ? 0 : 1;
  }
  EXPECT_GT(errors, seeds / 4);
}

}  // namespace
}  // namespace podium::formats
