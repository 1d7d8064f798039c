#include "tables/state/index_run.h"

#include <gtest/gtest.h>

#include "base/hash.h"
#include "support/expect.h"
#include "support/temp_folder.h"
#include "tables/iceberg/bytes.h"

namespace podium::lake {
namespace {

using iceberg::ToLittleEndian;
using testing::Must;

/// Whether a run opens whose header holds these numbers, with the right checksum.
bool Opens(const std::vector<uint64_t>& numbers) {
  std::string header;
  for (const uint64_t number : numbers) header += ToLittleEndian(number);
  const testing::TempFolder folder;
  const std::string start = ToLittleEndian(header.size()) + ToLittleEndian(Hash64(header, 1));
  return IndexRun::Open(folder.Write("run", start + header)).has_value();
}

TEST(IndexRun, DoesNotTrustAHeaderForItsChecksum) {
  EXPECT_TRUE(Opens({0, 1, 5, 0}));
  EXPECT_FALSE(Opens({}));
  EXPECT_FALSE(Opens({0, uint64_t{1} << 60})) << "more files than it lists";
  EXPECT_FALSE(Opens({0, 1, 5, 100})) << "a path past the end";
  EXPECT_FALSE(Opens({0, 2, UINT32_MAX, 0, 1, 0})) << "more rows than an entry can name";
  EXPECT_FALSE(Opens({1, 0})) << "an entry in no block";
  EXPECT_FALSE(Opens({0, 0, 1, 1})) << "a block of no entries";
}

TEST(IndexRun, RefusesAnEntryForARowThatNoFileHas) {
  const testing::TempFolder folder;
  const IndexRun run = Must(IndexRun::Write(folder.path() + "/run", {{"data", 2}}, {{7, 2}}));
  EXPECT_FALSE(run.Find(std::vector<uint64_t>{7}));
  EXPECT_FALSE(run.ReadAll());
}

}  // namespace
}  // namespace podium::lake
