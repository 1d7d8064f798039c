#include "tables/state/index_run.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <set>

#include "base/hash.h"
#include "support/expect.h"
#include "support/temp_folder.h"
#include "tables/iceberg/bytes.h"

namespace podium::lake {
namespace {

using iceberg::ToLittleEndian;
using testing::Must;
using PlainRun = IndexRun<IndexEntry>;

/// Whether a run opens whose header holds these numbers, with the right checksum, before `bytes`
/// more.
bool Opens(const std::vector<uint64_t>& numbers, size_t bytes) {
  std::string header;
  for (const uint64_t number : numbers) header += ToLittleEndian(number);
  const testing::TempFolder folder;
  const std::string start = ToLittleEndian(header.size()) + ToLittleEndian(Hash64(header, 2));
  return PlainRun::Open(folder.Write("run", start + header + std::string(bytes, 'x'))).has_value();
}

/// A run of one data file, whose rows have these hashes.
PlainRun RunOf(const std::string& path, const std::vector<uint64_t>& hashes, uint64_t parts = 1) {
  const auto source = [&](uint64_t low, uint64_t high) {
    std::vector<IndexEntry> entries;
    for (uint32_t row = 0; row < hashes.size(); ++row) {
      if (hashes[row] >= low && hashes[row] <= high) entries.push_back({hashes[row], row});
    }
    return entries;
  };
  Must(PlainRun::Write(path, {{"data", hashes.size()}}, hashes.size(), parts, source));
  return Must(PlainRun::Open(path));
}

std::vector<uint64_t> RandomHashes(size_t count) {
  std::vector<uint64_t> hashes(count);
  std::ranges::generate(hashes, std::mt19937_64(count));
  return hashes;
}

std::set<uint32_t> RowsOf(const std::vector<IndexEntry>& entries) {
  std::set<uint32_t> rows;
  for (const IndexEntry& entry : entries) EXPECT_TRUE(rows.insert(uint32_t{entry.row}).second);
  return rows;
}

int64_t BytesReadSoFar() {
  std::string label;
  int64_t bytes = 0;
  std::ifstream("/proc/self/io") >> label >> bytes;
  return bytes;
}

TEST(IndexRun, DoesNotTrustAHeaderForItsChecksum) {
  EXPECT_TRUE(Opens({1, 1, 5, 0}, 64 + 12));
  EXPECT_FALSE(Opens({}, 0));
  EXPECT_FALSE(Opens({1, 1, 5, 0}, 64)) << "an entry past the end";
  EXPECT_FALSE(Opens({0, 0, 5, 0}, 0)) << "no bucket";
  EXPECT_FALSE(Opens({0, uint64_t{1} << 58, 5, 0}, 0)) << "buckets whose size overflows";
  EXPECT_FALSE(Opens({0, 1, 5, 100}, 64)) << "a path past the end";
  EXPECT_FALSE(Opens({0, 1, UINT32_MAX, 0, 1, 0}, 64)) << "more rows than an entry can name";
  EXPECT_FALSE(Opens({1, 1}, 64 + 12)) << "an entry of no file";
}

TEST(IndexRun, RefusesAnEntryForARowThatNoFileHas) {
  const testing::TempFolder folder;
  const auto source = [](uint64_t, uint64_t) { return std::vector<IndexEntry>{{7, 2}}; };
  const PlainRun run = Must(PlainRun::Write(folder.path() + "/run", {{"data", 2}}, 1, 1, source));
  EXPECT_FALSE(run.Find(std::vector<uint64_t>{7}));
  EXPECT_FALSE(run.Read(0, UINT64_MAX));
}

TEST(IndexRun, FindsJustTheRowsOfTheHashesHoweverItWasWritten) {
  std::vector<uint64_t> hashes = RandomHashes(5000);
  hashes.insert(hashes.end(), {0, UINT64_MAX});
  hashes.insert(hashes.end(), 30'000, hashes[3]);
  std::set<uint64_t> wanted = {0, 1, UINT64_MAX};
  for (size_t i = 0; i < 5000; i += 3) wanted.insert({hashes[i], hashes[i + 1] + 1});
  std::set<uint32_t> expected;
  for (uint32_t row = 0; row < hashes.size(); ++row) {
    if (wanted.contains(hashes[row])) expected.insert(row);
  }
  for (const uint64_t parts : {1, 7, 100'000}) {
    const testing::TempFolder folder;
    const PlainRun run = RunOf(folder.path() + "/run", hashes, parts);
    EXPECT_EQ(RowsOf(Must(run.Find(std::vector(wanted.begin(), wanted.end())))), expected);
    EXPECT_EQ(RowsOf(Must(run.Read(0, UINT64_MAX))).size(), hashes.size());
  }
}

TEST(IndexRun, NoticesAnyChangedByte) {
  const testing::TempFolder folder;
  const std::string path = folder.path() + "/run";
  RunOf(path, RandomHashes(70));
  std::ifstream file(path, std::ios::binary);
  const std::string sound(std::istreambuf_iterator<char>(file), {});
  for (size_t at = 0; at < sound.size(); ++at) {
    std::string bytes = sound;
    bytes[at] ^= 1;
    const Result<PlainRun> run = PlainRun::Open(folder.Write("run", bytes));
    EXPECT_FALSE(run && run->Read(0, UINT64_MAX)) << at;
  }
}

TEST(IndexRun, AProbeReadsLittleOfALargeRun) {
  const testing::TempFolder folder;
  const std::vector<uint64_t> hashes = RandomHashes(1'000'000);
  const std::string path = RunOf(folder.path() + "/run", hashes).path();
  std::vector<uint64_t> wanted(hashes.begin(), hashes.begin() + 20);
  std::ranges::sort(wanted);

  const int64_t before = BytesReadSoFar();
  EXPECT_EQ(Must(Must(PlainRun::Open(path)).Find(wanted)).size(), 20);
  EXPECT_LT(BytesReadSoFar() - before, 20 * 1024);
}

}  // namespace
}  // namespace podium::lake
