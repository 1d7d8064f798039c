#include "io/storage/checksum.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "io/storage/local_store.h"
#include "support/expect.h"
#include "support/temp_folder.h"

namespace podium::storage {
namespace {

using testing::Must;

TEST(Checksum, IsTheStartOfXxh3InAVersion8Uuid) {
  // `printf abc | xxhsum -H3` gives 78af5f94892f3950.
  EXPECT_THAT(UuidForBytes("abc"),
              ::testing::MatchesRegex("[0-9a-f]{8}-[0-9a-f]{4}-8[0-9a-f]{3}-8c5d-78af5f94892f"));
  EXPECT_NE(UuidForBytes("abc"), UuidForBytes("abc"));
}

TEST(Checksum, IsNotSeenInOtherNames) {
  EXPECT_TRUE(HasChecksum("/t/00001-01234567-89ab-8def-8c5d-0123456789ab.metadata.json"));
  EXPECT_FALSE(HasChecksum("/t/01234567-89ab-4def-8c5d-0123456789ab.parquet"));
  EXPECT_FALSE(HasChecksum("/01234567-89ab-8def-8c5d-0123456789ab/a.parquet"));
  EXPECT_FALSE(HasChecksum("/t/01234567-89ab-8def-8c5d-0123"));
  EXPECT_FALSE(HasChecksum("-8c5d-0123456789ab"));
}

TEST(Checksum, CoversEveryBlockOfAFile) {
  const testing::TempFolder folder;
  LocalStore store(folder.path());
  for (const size_t size : {1, 65'535, 65'536, 65'537, 131'072, 200'000}) {
    const std::string bytes(size, 'a');
    const std::string path = folder.path() + "/" + UuidForBytes(bytes);
    Must(store.Write(path, bytes));
    Must(CheckFile(path));
    EXPECT_EQ(Must(ReadChecked(store, path)), bytes);
    for (const size_t at : {size_t{0}, size / 2, size - 1}) {
      std::string changed = bytes;
      changed[at] = 'b';
      Must(store.Replace(path, changed));
      EXPECT_FALSE(CheckFile(path)) << size << " " << at;
      EXPECT_FALSE(ReadChecked(store, path)) << size << " " << at;
    }
  }
}

}  // namespace
}  // namespace podium::storage
