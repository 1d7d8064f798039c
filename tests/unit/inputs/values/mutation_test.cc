#include <gtest/gtest.h>

#include <array>
#include <nlohmann/json.hpp>
#include <random>

#include "cells.h"

namespace podium::values {
namespace {

using nlohmann::json;

constexpr uint32_t kSeed = 7;
constexpr int kRounds = 20'000;

constexpr auto kRecords = std::to_array<std::string_view>({
    R"({"s":"né","n":-12.50,"t":"2024-12-25T08:26:00Z","p":{"l":[1,0,3e2],"x":[{},[],null]}})",
    R"( { "s" : "a\n\"\u00e9\\" , "p" : { "l" : "1|2" } , "u" : [ true , { "k" : false } ] } )",
    R"j({"n":"($1,234.50)","t":"Wed, 25 Dec 24 8:26 PM +0100","p":"{\"l\":[\"1\"]}","s":""})j",
    R"({"n":"EtaH","t":1735115160.5,"s":"a","s":"b"})",
});

constexpr auto kFragments =
    std::to_array<std::string_view>({"{",   "}",      "[",           "]",   ",",
                                     ":",   "\"",     "\\",          " ",   "\n",
                                     "\f",  "\x1A",   "0",           "9",   "-",
                                     "+",   ".",      "e",           "/",   "null",
                                     "tru", "\"k\":", "\"k\"",       "\\u", "\\ud83d\\ude00",
                                     "é",   "\xFF",   "\xED\xA0\x80"});

std::string Mutant(std::mt19937& random) {
  std::string text(kRecords[random() % kRecords.size()]);
  for (size_t edits = 1 + (random() % 3); edits > 0; --edits) {
    const size_t at = random() % (text.size() + 1);
    const size_t removed = random() % 20 == 0 ? text.size() : random() % 3;
    text.replace(at, removed, random() % 3 == 0 ? "" : kFragments[random() % kFragments.size()]);
  }
  return text;
}

/// Nothing if nlohmann stopped at a huge number or a lone surrogate, which are well-formed here.
std::optional<json> Reference(const std::string& text) {
  try {
    return json::parse(text);
  } catch (const json::out_of_range&) {
    return std::nullopt;
  } catch (const json::parse_error& error) {
    if (std::string_view(error.what()).contains("surrogate")) return std::nullopt;
    return json();
  }
}

TEST(Decoder, AgreesWithAnotherParserOnMutatedRecords) {
  Decoder decoder({{"s", {"s"}, {Type("string")}},
                   {"p", {"p"}, {Type("json")}},
                   {"n", {"n"}, {Type("decimal(12,2)")}},
                   {"t", {"t"}, {Type("timestamp")}},
                   {"l", {"p.l"}, {.type = Type("list<double>"), .split = "|"}}},
                  true);
  std::mt19937 random(kSeed);
  int well_formed = 0;
  for (int round = 0; round < kRounds; ++round) {
    const std::string text = Mutant(random);
    SCOPED_TRACE(Format("seed {}, round {}: {}", kSeed, round, text));
    const bool tabular = round % 4 == 0;
    const DecodedRecord& record = decoder.Decode(text, {.tabular = tabular});
    ASSERT_NO_THROW(json(record.reason).dump()) << "the reason is not UTF-8";
    std::optional<json> expected = Reference(text);
    if (!expected) continue;
    ASSERT_EQ(record.rule != "parse", expected->is_object()) << record.reason;
    if (!expected->is_object() || tabular) continue;
    ++well_formed;
    if (const json& s = (*expected)["s"]; s.is_string()) {
      ASSERT_EQ(record.cells[0].text, s.get<std::string>());
    }
    if (const json& p = (*expected)["p"]; p.is_structured()) {
      ASSERT_TRUE(json::parse(record.cells[1].text) == p);
    }
  }
  EXPECT_GT(well_formed, kRounds / 20);
  EXPECT_LT(well_formed, kRounds / 2);
}

}  // namespace
}  // namespace podium::values
