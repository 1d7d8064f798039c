#include "io/storage/local_store.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include "support/expect.h"
#include "support/faulty_disk.h"
#include "support/temp_folder.h"

namespace podium::storage {
namespace {

using testing::FaultyDisk;
using testing::Must;
using testing::MustFail;
using testing::TempFolder;

TEST(LocalStore, ReadsEachSpellingOfALocation) {
  EXPECT_EQ(FileUri("/a b/%20"), "file:///a b/%20");
  for (const char* location : {"file:///a b", "file:/a b", "/a b"}) {
    EXPECT_EQ(LocalPath(location), "/a b");
  }
}

TEST(LocalStore, WritesAFileOnce) {
  const TempFolder folder;
  LocalStore store(folder.path() + "/new/lake");
  const std::string location = store.Root() + "/a/b";
  const std::string bytes = std::string(200'000, '\0') + "end";
  Must(store.Write(location, bytes));
  EXPECT_EQ(MustFail(store.Write(location, "other")).code, Code::kIo);
  EXPECT_EQ(MustFail(store.Adopt(folder.Write("staged", "other"), location)).code, Code::kIo);
  EXPECT_TRUE(Must(store.Read(location)) == bytes);

  Must(store.Remove(location));
  Must(store.Remove(location));
  EXPECT_EQ(MustFail(store.Read(location)).code, Code::kNotFound);
}

TEST(LocalStore, ChangesNothingOutsideItsRoot) {
  const TempFolder folder;
  folder.Write("lake/a/file", "");
  const std::string outside = folder.Write("lake2/file", "kept");
  LocalStore store(folder.path() + "/lake");
  for (const std::string& location : {outside, store.Root() + "/a/../../lake2/file"}) {
    EXPECT_FALSE(store.Remove(location));
    EXPECT_FALSE(store.Write(location + "2", ""));
    EXPECT_FALSE(store.Adopt(folder.Write("staged", ""), location + "2"));
  }
  EXPECT_EQ(Must(store.Read(outside)), "kept");
  EXPECT_FALSE(store.Read(outside + "2"));
}

TEST(LocalStore, AcknowledgedFilesSurvivePowerLoss) {
  for (const bool adopt : {false, true}) {
    bool acknowledged = false;
    for (int step = 0; !acknowledged; ++step) {
      ASSERT_LT(step, 50);
      const TempFolder folder;
      FaultyDisk disk;
      LocalStore store(folder.path() + "/lake", disk);
      const std::string location = store.Root() + "/a/b/file";
      disk.LosePowerAfter(step);
      acknowledged = (adopt ? store.Adopt(folder.Write("staged", "bytes"), location)
                            : store.Write(location, "bytes"))
                         .has_value();
      ASSERT_NE(acknowledged, disk.lost_power());
      disk.DropUnsynced();
      if (acknowledged) {
        EXPECT_EQ(Must(store.Read(location)), "bytes");
      }
    }
  }
}

TEST(LocalStore, SyncsFoldersThatACrashedProcessMade) {
  const TempFolder folder;
  FaultyDisk disk;
  Must(disk.CreateFolder(folder.path() + "/lake"));
  LocalStore store(folder.path() + "/lake", disk);
  Must(store.Write(store.Root() + "/file", "bytes"));
  disk.DropUnsynced();
  EXPECT_EQ(Must(store.Read(store.Root() + "/file")), "bytes");
}

TEST(LocalStore, DoesNotWaitForAPipe) {
  const TempFolder folder;
  const std::string pipe = folder.path() + "/pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_EQ(testing::MustFail(LocalStore(folder.path()).Read(FileUri(pipe))).code, Code::kCorrupt);
}

TEST(LocalStore, ListsFilesAtAnyDepthAndNoLinks) {
  const TempFolder folder;
  LocalStore store(folder.path() + "/lake");
  ASSERT_TRUE(store.Write(store.Root() + "/t/data/b", "22"));
  ASSERT_TRUE(store.Replace(store.Root() + "/t/a", "old"));
  ASSERT_TRUE(store.Replace(store.Root() + "/t/a", "1"));
  std::filesystem::create_directory_symlink(folder.path(), folder.path() + "/lake/t/loop");

  const std::vector<StoredFile> files = Must(store.List(store.Root() + "/t"));
  ASSERT_EQ(files.size(), 2);
  EXPECT_EQ(files[0].location, store.Root() + "/t/a");
  EXPECT_EQ(files[0].size, 1);
  EXPECT_EQ(files[1].location, store.Root() + "/t/data/b");
  EXPECT_TRUE(Must(store.List(store.Root() + "/missing")).empty());
}

}  // namespace
}  // namespace podium::storage
