#include "inputs/streams/log.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <future>

#include "base/text.h"
#include "inputs/streams/collector.h"
#include "inputs/streams/log_reader.h"
#include "support/expect.h"
#include "support/faulty_disk.h"
#include "support/temp_folder.h"

namespace podium::streams {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using testing::Must;
using Texts = std::vector<std::string>;

Batch BatchOf(const Texts& texts) {
  Batch batch;
  for (const std::string& text : texts) batch.entries.push_back({text});
  return batch;
}

Texts Read(const std::string& folder, Reading& reading) {
  const std::vector<LogFile> files = Must(ListSealedLogFiles(folder));
  LogReader reader(files, reading);
  Texts texts;
  for (Record record; Must(reader.Next(record));) {
    texts.emplace_back(record.problem.empty() ? record.data : "damage");
  }
  return texts;
}

Texts Read(const std::string& folder) {
  Reading reading;
  return Read(folder, reading);
}

/// Writes one file of the batches {a, b}, {c} and {d}, and gives it.
LogFile WriteSample(const std::string& folder) {
  Must(LogWriter(folder, storage::Disk::Real(), 1000)
           .Append(std::vector{BatchOf({"a", "b"}), BatchOf({"c"}), BatchOf({"d"})}));
  return Must(ListLogFiles(folder)).at(0);
}

TEST(Log, KeepsExactlyWhatItAcknowledgedAcrossPowerLoss) {
  bool lost_power = true;
  for (int step = 0; lost_power; ++step) {
    SCOPED_TRACE(step);
    const testing::TempFolder temp;
    const std::string folder = temp.path() + "/wal/t";
    testing::FaultyDisk disk;
    disk.LosePowerAfter(step);
    Texts acknowledged;
    const auto write_some = [&](const Texts& names) {
      LogWriter writer(folder, disk, 100);
      for (const std::string& name : names) {
        const Texts pair = {name + "1", name + "2"};
        if (writer.Append(std::vector{BatchOf(pair)})) acknowledged.append_range(pair);
      }
    };
    write_some({"a", "b", "c", "d", "e"});
    lost_power = disk.lost_power();
    disk.DropUnsynced();
    write_some({"after"});

    Reading reading;
    EXPECT_EQ(Read(folder, reading), acknowledged);
    EXPECT_THAT(reading.losses, IsEmpty());
    EXPECT_THAT(Read(folder, reading), IsEmpty());
  }
}

TEST(Log, ReportsAcknowledgedBatchesThatAreCutOff) {
  const testing::TempFolder temp;
  const LogFile file = WriteSample(temp.path());
  std::string receipt;
  AppendReceipt(receipt, file.name.stream, 0);
  std::vector<Texts> seen;
  for (int64_t size = file.bytes; size >= kReceiptAt + std::ssize(receipt); --size) {
    std::filesystem::resize_file(file.path, size);
    Reading reading;
    const Texts texts = Read(temp.path(), reading);
    EXPECT_EQ(std::ssize(reading.losses), std::ranges::count(texts, "damage"));
    if (seen.empty() || seen.back() != texts) seen.push_back(texts);
  }
  EXPECT_EQ(
      seen,
      (std::vector<Texts>{
          {"a", "b", "c", "d"}, {"a", "b", "c", "damage"}, {"a", "b", "damage"}, {"damage"}}));
}

TEST(Log, GivesWholeBatchesWhereverAWriteIsTorn) {
  const testing::TempFolder temp;
  const LogFile file = WriteSample(temp.path());
  std::string receipt;
  AppendReceipt(receipt, file.name.stream, 0);
  temp.Write(file.name.ToString(),
             Must(storage::ReadFile(file.path)).replace(kReceiptAt, receipt.size(), receipt));
  std::vector<Texts> seen;
  for (int64_t size = file.bytes; size > 0; --size) {
    std::filesystem::resize_file(file.path, size);
    const Texts texts = Read(temp.path());
    if (seen.empty() || seen.back() != texts) seen.push_back(texts);
  }
  EXPECT_EQ(seen, (std::vector<Texts>{{"a", "b", "c", "d"}, {"a", "b", "c"}, {"a", "b"}, {}}));
}

TEST(Log, LosesOnlyTheBatchThatAFlippedBitIsIn) {
  constexpr size_t kVersionAt = 12;
  const testing::TempFolder temp;
  const LogFile file = WriteSample(temp.path());
  const std::string bytes = Must(storage::ReadFile(file.path));
  std::set<Texts> seen;
  for (size_t at = 0; at < bytes.size(); at += at + 1 == kVersionAt ? 5 : 1) {
    std::string damaged = bytes;
    damaged[at] ^= 0x10;
    temp.Write(file.name.ToString(), damaged);
    Reading reading;
    const Texts texts = Read(temp.path(), reading);
    EXPECT_EQ(std::ssize(reading.losses), std::ranges::count(texts, "damage"));
    EXPECT_EQ(reading.next.at(file.name.stream).ToOffset(), 4);
    seen.insert(texts);
  }
  EXPECT_EQ(seen, (std::set<Texts>{{"a", "b", "c", "d"},
                                   {"damage", "c", "d"},
                                   {"a", "b", "damage", "d"},
                                   {"a", "b", "c", "damage"}}));
}

TEST(Log, KeepsALastFrameWithAFlippedBitThoughNoEndFollows) {
  const testing::TempFolder temp;
  const LogFileName name{"http/a", 0};
  std::string bytes;
  AppendFileHeader(bytes);
  AppendFrame(bytes, name.stream, 0, BatchOf({"a"}));
  const size_t last_frame = bytes.size();
  AppendFrame(bytes, name.stream, 1, BatchOf({"b"}));
  for (size_t at = last_frame; at < bytes.size(); ++at) {
    std::string damaged = bytes;
    damaged[at] ^= 0x10;
    temp.Write(name.ToString(), damaged);
    Reading reading;
    EXPECT_THAT(Read(temp.path(), reading), ElementsAre("a", "damage")) << at;
    EXPECT_THAT(Read(temp.path(), reading), IsEmpty()) << at;
    EXPECT_EQ(reading.losses.size(), 1U) << at;
  }
}

TEST(Log, TakesAFrameWhoseOffsetWouldOverflowForDamage) {
  for (const int64_t offset : {INT64_MAX, INT64_MIN}) {
    std::string bytes;
    AppendFrame(bytes, "http/a", offset, BatchOf({"a", "b"}));
    AppendFrame(bytes, "http/a", 7, BatchOf({"c"}));
    std::string_view rest = bytes;
    EXPECT_EQ(TakeFrame(rest, "http/a").value().first_offset, 7);
  }
}

TEST(Log, LeavesAFileOfANewerFormatAlone) {
  const testing::TempFolder temp;
  const std::vector<LogFile> files = {WriteSample(temp.path())};
  temp.Write(files[0].name.ToString(), Must(storage::ReadFile(files[0].path)).replace(12, 1, "\2"));
  Reading reading;
  LogReader reader(files, reading);
  Record record;
  EXPECT_EQ(testing::MustFail(reader.Next(record)).code, Code::kUnsupported);
  EXPECT_TRUE(reader.finished().empty());
}

TEST(Log, HidesAFileUntilItIsSealedAndReportsOneThatIsMissing) {
  const testing::TempFolder temp;
  LogWriter writer(temp.path(), storage::Disk::Real(), 1);
  for (const char* text : {"a", "b", "c", "d"}) Must(writer.Append(std::vector{BatchOf({text})}));
  std::filesystem::remove(Must(ListLogFiles(temp.path())).at(1).path);
  Reading reading;
  EXPECT_THAT(Read(temp.path(), reading), ElementsAre("a", "c"));
  EXPECT_EQ(reading.losses.size(), 1U);
  writer.Seal();
  EXPECT_THAT(Read(temp.path(), reading), ElementsAre("d"));
}

TEST(Log, CommitsWhatWaitsTogetherAndRefusesTooMuch) {
  const testing::TempFolder temp;
  std::promise<void> is_stuck;
  std::promise<void> may_go_on;
  Texts story;
  const auto tell = [&](const Result<void>& outcome) {
    story.emplace_back(outcome ? "done" : outcome.error().code == Code::kBusy ? "busy" : "failed");
  };
  const Listener listener = [&](std::span<const Record> records) {
    story.push_back(Format("{} from {}", records.size(), records[0].offset));
    if (records[0].offset > 0) return;
    is_stuck.set_value();
    may_go_on.get_future().wait();
  };
  Log log(temp.path(), listener, {.waiting_bytes = 1000});
  log.Append(BatchOf({"a"}), tell);
  is_stuck.get_future().wait();
  log.Append(BatchOf({"b"}), tell);
  log.Append(BatchOf({std::string(1000, 'c')}), tell);
  log.Append(BatchOf({"refused"}), tell);
  may_go_on.set_value();
  log.Seal();
  EXPECT_THAT(story, ElementsAre("1 from 0", "busy", "done", "2 from 1", "done", "done"));
  EXPECT_EQ(Read(temp.path()).size(), 3U);
}

http::Response Call(bool is_trusted, const std::string& key, const LogLimits& limits = {}) {
  const testing::TempFolder temp;
  std::promise<http::Response> response;
  Log log(temp.path(), [](std::span<const Record>) {}, limits);
  Collector collector(std::nullopt);
  collector.SetKeys({{"dev", &log}, {"secret", &log}});
  http::Routes routes;
  collector.AddRoutes(routes);
  http::Request request{.body = Format(R"({{"writeKey": "{}"}})", key), .is_trusted = is_trusted};
  routes.Match("POST", "/v1/track", request.parameters)
      ->deferring_handler(request, [&](const http::Response& sent) { response.set_value(sent); });
  return response.get_future().get();
}

TEST(Collector, TakesTheKeyDevFromTrustedRequestsAlone) {
  EXPECT_EQ(Call(true, "dev").status, 200);
  EXPECT_EQ(Call(false, "dev").status, 401);
  EXPECT_EQ(Call(false, "secret").status, 200);
}

TEST(Collector, AsksForARetryWhenTooMuchWaitsForTheDisk) {
  const http::Response refusal = Call(true, "dev", {.waiting_bytes = -1});
  EXPECT_EQ(refusal.status, 429);
  EXPECT_THAT(refusal.headers, ::testing::Contains(::testing::Key("Retry-After")));
}

}  // namespace
}  // namespace podium::streams
