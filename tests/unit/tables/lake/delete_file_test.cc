#include "tables/lake/deletes/delete_file.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "io/sql/engine.h"
#include "io/storage/disk.h"
#include "support/expect.h"
#include "support/temp_folder.h"

namespace podium::lake {
namespace {

/// The file `path-N` loses every third of its first N * 30 rows, which fills several pages.
RowsByPath EveryThirdRow(uint32_t files) {
  RowsByPath deleted;
  for (uint32_t file = 1; file <= files; ++file) {
    RowSet& rows = deleted[Format("path-{:03}", file)];
    for (uint32_t row = 0; row < file * 30; row += 3) rows.Add(row);
  }
  return deleted;
}

TEST(DeleteFile, IsParquetInTheOrderOfPathAndPosition) {
  const testing::TempFolder folder;
  const auto engine = testing::Must(sql::Engine::Open());
  for (const char* compression : {"zstd", "snappy"}) {
    for (const uint32_t files : {1, 2, 300}) {
      const std::string path = Format("{}/{}-{}.parquet", folder.path(), compression, files);
      testing::Must(storage::Disk::Real().CreateFile(
          path, EncodeDeleteFile(EveryThirdRow(files), compression)));
      EXPECT_EQ(testing::Must(engine->Integer(Format(R"(
          SELECT ((SELECT list((file_path, pos) ORDER BY file_row_number)
                  FROM read_parquet('{}', file_row_number = true))
               = (SELECT list((printf('path-%03d', n), pos) ORDER BY n, pos)
                  FROM range(1, {}) AS files(n), unnest(range(0, n * 30, 3)) AS rows(pos)))::BIGINT)",
                                                     path, files + 1))),
                1)
          << path;
    }
  }
}

TEST(DeleteFile, GivesItsBitmapsOnlyWhenWhole) {
  const std::string file = EncodeDeleteFile(EveryThirdRow(2), "zstd");
  const RowsByPath deleted = DecodeDeleteBitmaps(file).value();
  ASSERT_EQ(deleted.size(), 2U);
  EXPECT_THAT(deleted.at("path-001").Sorted(),
              ::testing::ElementsAre(0, 3, 6, 9, 12, 15, 18, 21, 24, 27));
  EXPECT_EQ(deleted.at("path-002").size(), 20);
  for (size_t size = 0; size < file.size(); ++size) {
    EXPECT_FALSE(DecodeDeleteBitmaps(file.substr(0, size))) << size;
  }
}

}  // namespace
}  // namespace podium::lake
