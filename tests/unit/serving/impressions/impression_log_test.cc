#include "serving/impressions/impression_log.h"

#include <gtest/gtest.h>

#include "inputs/streams/log_reader.h"
#include "support/expect.h"
#include "support/temp_folder.h"

namespace podium::serving {
namespace {

using testing::Must;
using testing::MustFail;
using Lines = std::vector<std::string>;

Lines ReadSealed(const std::string& folder) {
  const std::vector<streams::LogFile> files = Must(streams::ListSealedLogFiles(folder));
  streams::Reading reading;
  streams::LogReader reader(files, reading);
  Lines records;
  for (streams::Record record; Must(reader.Next(record));) records.emplace_back(record.data);
  EXPECT_TRUE(reading.losses.empty());
  return records;
}

TEST(ImpressionLog, KeepsAllInOrderAcrossSealsAndItsEnd) {
  const testing::TempFolder folder;
  Lines added;
  {
    ImpressionLog log({.folder = folder.path()});
    for (int i = 0; i < 3000; ++i) {
      log.Add(added.emplace_back(std::to_string(i) + std::string(1000, ' ')));
      if (i != 10) continue;
      Must(log.Seal());
      EXPECT_EQ(ReadSealed(folder.path()), added);
    }
  }
  EXPECT_EQ(ReadSealed(folder.path()), added);
}

TEST(ImpressionLog, WhileItCannotWriteItKeepsWhatFitsAndCountsTheRest) {
  const testing::TempFolder parent;
  const std::string folder = parent.Write("log", "a file is in the way");
  ImpressionLog log({.folder = folder, .warn = [](const Error&) {}, .most_waiting_bytes = 6});
  for (const char* record : {"1", "2", "3", "4", "5"}) log.Add(record);
  MustFail(log.Seal());
  EXPECT_EQ(log.dropped(), 2);

  std::filesystem::remove(folder);
  Must(log.Seal());
  log.Add("6");
  Must(log.Seal());
  EXPECT_EQ(ReadSealed(folder), (Lines{"1", "2", "3", "6"}));
  EXPECT_EQ(log.written(), 4);
}

std::string Drain(Store& store) {
  std::string taken;
  Must(DrainQueues(store, [&](std::string_view chunks) -> Result<void> {
    taken += chunks;
    return {};
  }));
  return taken;
}

TEST(SharedQueue, IsBoundedUntilTheWriterComes) {
  const std::unique_ptr<Store> store = MakeMemoryStore();
  QueueSender sender(*store, 40);
  for (int i = 0; i < 20; ++i) Must(sender.Send("a\n"));
  EXPECT_EQ(MustFail(sender.Send("b\n")).code, Code::kBusy);
  EXPECT_EQ(Drain(*store).size(), 40);
  Must(sender.Send("b\n"));
  EXPECT_EQ(Drain(*store), "b\n");
  EXPECT_TRUE(Must(store->Spaces()).empty());
}

TEST(SharedQueue, LosesNothingThatIsSentDuringADrainOrThatTheWriterFailsToKeep) {
  const std::unique_ptr<Store> store = MakeMemoryStore();
  QueueSender sender(*store);
  Must(sender.Send("a\n"));
  MustFail(DrainQueues(*store, [&](std::string_view) -> Result<void> {
    Must(sender.Send("b\n"));
    return Fail(Code::kIo, "the disk is full");
  }));
  std::string taken = Drain(*store);
  std::ranges::sort(taken);
  EXPECT_EQ(taken, "\n\nab");
}

}  // namespace
}  // namespace podium::serving
