#include "tables/lake/read/deletion_vector.h"

#include <gmock/gmock.h>

#include "io/storage/disk.h"
#include "support/expect.h"
#include "support/shared_data.h"
#include "tables/iceberg/puffin.h"

// The files are Iceberg Java's, and the expected positions are from their SOURCE.md.
namespace podium::lake {
namespace {

using ::testing::ElementsAre;
using testing::Must;

class JavaVectors : public ::testing::Test {
 protected:
  void SetUp() override { testing::RequireSharedData("iceberg_puffin"); }

  static std::string Read(const std::string& name) {
    return Must(storage::ReadFile(testing::SharedData("iceberg_puffin/" + name)));
  }
  static std::string Blob(const std::string& name) { return Read(name + "-position-index.bin"); }
};

TEST_F(JavaVectors, AreReadAndWrittenByteForByte) {
  const std::map<std::string, std::vector<uint32_t>> cases = {
      {"empty", {}},
      {"small-alternating-values", {1, 3, 5, 7, 9}},
      {"small-and-large-values", {100, 101, 2147483747, 2147483748}}};
  for (const auto& [name, positions] : cases) {
    EXPECT_EQ(Must(DecodeDeletionVector(Blob(name))).Sorted(), positions) << name;
    RowSet rows;
    for (const uint32_t position : positions) rows.Add(position);
    EXPECT_EQ(EncodeDeletionVector(rows), Blob(name)) << name;
  }
}

TEST_F(JavaVectors, MayUseEveryContainerAndSeveralBuckets) {
  const std::string blob = Blob("all-container-types");
  const WidePositions positions = Must(DecodePositions(blob.substr(4, blob.size() - 8)));
  ASSERT_EQ(positions.size(), 2);
  EXPECT_EQ(positions.at(0).size() + positions.at(1).size(), 132'561);
}

TEST_F(JavaVectors, AreFoundInAPuffinFileWhereOursWouldBe) {
  const std::string theirs = Read("single-blob-dv.puffin");
  const iceberg::PuffinFile ours =
      iceberg::WrapDeletionVector(Blob("small-alternating-values"), 5, {.path = "data.parquet"});
  const std::string_view blob = Must(iceberg::UnwrapDeletionVector(theirs, ours.description));
  EXPECT_THAT(Must(DecodeDeletionVector(blob)).Sorted(), ElementsAre(1, 3, 5, 7, 9));
  const size_t footer = theirs.find('{');
  EXPECT_EQ(ours.bytes.substr(0, footer), theirs.substr(0, footer));
  EXPECT_EQ(ours.bytes.substr(ours.bytes.size() - 8), theirs.substr(theirs.size() - 8));
  EXPECT_FALSE(iceberg::UnwrapDeletionVector(theirs.substr(0, 20), ours.description));
}

TEST_F(JavaVectors, AreRefusedWhenCutOrDamaged) {
  const std::string blob = Blob("all-container-types");
  for (size_t i = 0; i < blob.size(); ++i) {
    std::string damaged = blob;
    damaged[i] ^= 0x10;
    EXPECT_FALSE(DecodeDeletionVector(damaged)) << i;
    EXPECT_FALSE(DecodeDeletionVector(blob.substr(0, i))) << i;
    if (i < blob.size() - 8) {
      EXPECT_FALSE(DecodePositions(blob.substr(4, i))) << i;
    }
  }
}

}  // namespace
}  // namespace podium::lake
