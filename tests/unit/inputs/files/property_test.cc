#include <gmock/gmock.h>

#include <random>

#include "base/text.h"
#include "files.h"
#include "support/expect.h"

namespace podium::files {
namespace {

using testing::Must;

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  size_t Below(size_t limit) { return engine_() % limit; }
  bool OneIn(size_t count) { return Below(count) == 0; }
  std::string Pick(const Texts& texts) { return texts[Below(texts.size())]; }

 private:
  std::mt19937 engine_;
};

struct Table {
  std::string file;
  Texts records;
};

/// A cell's text, and its spelling inside a JSON string.
std::pair<std::string, std::string> RandomCell(Dice& dice) {
  const std::vector<std::pair<std::string, std::string>> pieces = {
      {"abc", "abc"}, {"007", "007"},     {"Zoë ", "Zoë "}, {"5€ ", "5€ "}, {",", ","},
      {";", ";"},     {"|", "|"},         {" ", " "},       {"\t", "\\t"},  {"\"", "\\\""},
      {"\n", "\\n"},  {"\r\n", "\\r\\n"}, {"\\", "\\\\"}};
  std::pair<std::string, std::string> cell;
  for (size_t count = dice.Below(5); count > 0; --count) {
    const auto& [text, json] = pieces[dice.Below(pieces.size())];
    cell.first += text;
    cell.second += json;
  }
  return cell;
}

Table RandomTable(Dice& dice) {
  const std::string delimiter = dice.Pick({",", ";", "\t", "|"});
  const std::string line_break = dice.Pick({"\n", "\r\n", "\r"});
  const std::string row_end = (dice.OneIn(4) ? delimiter : "") + line_break;
  const bool quote_all = dice.OneIn(3);
  const size_t width = 2 + dice.Below(5);
  Table table{.file = dice.OneIn(4) ? "Report" + line_break + line_break + "id" : "id"};
  for (size_t column = 1; column < width; ++column)
    table.file += Format("{}c{}", delimiter, column);
  table.file += row_end;
  for (size_t row = dice.Below(20); row > 0; --row) {
    std::string record = Format(R"({{"id":"{}")", row);
    table.file += std::to_string(row);
    for (size_t column = 1; column < width; ++column) {
      const auto [text, json] = RandomCell(dice);
      const bool quoted = quote_all || text.find_first_of(delimiter + "\"\n") != std::string::npos;
      table.file += delimiter + (quoted ? '"' + ReplaceAll(text, "\"", "\"\"") + '"' : text);
      record += Format(",\"c{}\":{}", column, text.empty() ? "null" : '"' + json + '"');
    }
    table.file += row_end + (dice.OneIn(10) ? line_break : "");
    table.records.push_back(record + "}");
  }
  return table;
}

std::string SaveSomehow(const std::string& text, Dice& dice) {
  const std::string encoding = dice.Pick({"UTF-8", "UTF-8", "UTF-16LE", "UTF-16BE"});
  const bool bom = encoding != "UTF-8" || dice.OneIn(2);
  const std::string bytes = Encode(bom ? "\ufeff" + text : text, encoding.c_str());
  return dice.Pick({bytes, bytes, Gzip(bytes), Zstd(bytes)});
}

TEST(Property, RandomTablesReadBackEqual) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    Dice dice(seed);
    const Table table = RandomTable(dice);
    const std::string lines = Join(table.records, dice.Pick({"\n", "\r\n"}));
    const std::string array = "[" + Join(table.records, dice.Pick({",", ",\n", "\n,"})) + "]";
    for (const std::string& text : {table.file, lines, array}) {
      const std::string file = SaveSomehow(text, dice);
      const Contents contents = Must(TryRead(file, {.buffer_bytes = 1 + dice.Below(100)}));
      ASSERT_EQ(contents.Data(), table.records) << "seed " << seed << "\n" << text;
      ASSERT_EQ(contents.records, Read(file).records) << "seed " << seed;
    }
  }
}

TEST(Growth, EveryPrefixGivesAPrefixOfTheRecords) {
  const std::string table = "id,név,n\r\n1,\"Zoë \"\"Z\"\"\",2\r\n\r\n2,\"a\nb\",3\r\n3,5 €,€\r\n";
  const Texts files = {table, "\ufeff" + table, Encode("\ufeff" + table + "4,😀,😀\n", "UTF-16LE"),
                       "{\"a\":\"Zoë\"}\r\n{\"a\":\n{\"a\":[\"😀\"]}\n",
                       "{\n \"a\": \"é\"\n}\n{\n \"a\": [\n  2\n ]\n}\n"};
  for (const std::string& file : files) {
    const std::vector<KeptRecord> whole = Read(file).records;
    for (size_t size = 0; size < file.size(); ++size) {
      SCOPED_TRACE(file.substr(0, size));
      const std::vector<KeptRecord> part = Read(file.substr(0, size)).records;
      for (size_t i = 0; i < part.size(); ++i) {
        if (!part[i].open) {
          ASSERT_EQ(part[i], whole.at(i));
          continue;
        }
        ASSERT_EQ(i + 1, part.size());
        // Half of a UTF-16 unit may turn out to be a line break, and so no record.
        if (part[i].written.empty() && part[i].cut_short) continue;
        ASSERT_THAT(whole.at(i).written, ::testing::StartsWith(part[i].written));
      }
    }
  }
}

TEST(Growth, SaysWhetherTheLastRecordIsOpenOrCutShort) {
  const std::vector<std::tuple<std::string, bool, bool>> cases = {
      {"{\"a\":1}\n", false, false}, {"{\"a\":1}\r", false, false},   {"{\"a\":1}", true, false},
      {"{\"a\":\n", false, false},   {"{\"a\":\"}", true, true},      {"{\n \"a\": 1", true, true},
      {"[{\"a\":1}]", false, false}, {"a,b\n1,2", true, false},       {"a,b\n1", true, true},
      {"a,b\n1\n", false, false},    {"a,b\n1,\"x", true, true},      {"a,b\n1,\"x\ny", true, true},
      {"a,b\n1,Zo\xc3", true, true}, {"a,b\n1,\xe2\x82", true, true},
  };
  for (const auto& [file, open, cut_short] : cases) {
    const Contents contents = Read(file);
    ASSERT_EQ(contents.records.size(), 1) << file;
    EXPECT_EQ(contents.records[0].open, open) << file;
    EXPECT_EQ(contents.records[0].cut_short, cut_short) << file;
  }
  EXPECT_EQ(Read("id,na").records.size(), 0);
  EXPECT_EQ(Read("id,\"na\nme").records.size(), 0);
}

std::string Damage(std::string bytes, Dice& dice) {
  for (size_t count = 1 + dice.Below(4); count > 0 && !bytes.empty(); --count) {
    const std::string noise(1, static_cast<char>(dice.Below(256)));
    bytes.replace(dice.Below(bytes.size()), dice.Below(3),
                  dice.Pick({noise, noise, "", "\"", "\n", "\r", ",", "{", "]", "9"}));
  }
  return dice.OneIn(5) ? bytes.substr(0, dice.Below(bytes.size() + 1)) : bytes;
}

std::string DamagedFile(Dice& dice) {
  if (dice.OneIn(5)) {
    Parts parts = WorkbookParts(R"(<row r="1"><c r="A1" t="s"><v>0</v></c></row>
        <row><c s="2"><v>45292.5</v></c><c r="C2"><v>1.5E3</v></c></row>)",
                                "<si><t>a</t></si>");
    if (dice.OneIn(2)) return Damage(Zip(parts), dice);
    std::string& part = parts[dice.OneIn(2) ? 0 : dice.Below(parts.size())].second;
    part = Damage(part, dice);
    return Zip(parts);
  }
  const Table table = RandomTable(dice);
  const std::string array = "[" + Join(table.records, ",\n") + "]";
  const Texts texts = {table.file, table.file, Join(table.records, "\n"), array,
                       "{\"a\":" + array + "}"};
  return Damage(SaveSomehow(dice.Pick(texts), dice), dice);
}

TEST(Property, DamagedFilesAreReadOrRefused) {
  for (unsigned seed = 0; seed < 3000; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const std::string file = DamagedFile(dice);
    const ReadOptions options{.records_at = dice.OneIn(4) ? "a" : ""};
    const Result<Contents> contents = TryRead(file, {.options = options});
    if (!contents) {
      ASSERT_EQ(contents.error().code, Code::kBadInput);
      continue;
    }
    const Reading in_pieces{.options = options, .buffer_bytes = 1 + dice.Below(50)};
    ASSERT_EQ(Must(TryRead(file, in_pieces)).records, contents->records);
    int64_t position = 0;
    for (const KeptRecord& record : contents->records) {
      ASSERT_GT(record.position, std::exchange(position, record.position));
      ASSERT_NE(Encode(record.data, "UTF-16LE"), "");  // Aborts unless it is UTF-8.
    }
  }
}

}  // namespace
}  // namespace podium::files
