#include "stages/bronze/erased/id_words.h"

#include <gtest/gtest.h>

namespace podium::bronze {
namespace {

using LineTest = bool (*)(const Word&, const std::vector<std::string>&);

bool HasId(std::string_view text, std::string_view id) {
  return HasWord(text, {id.size()}, [&](const Word& word) { return word.text == id; });
}

bool Holds(LineTest test, std::string_view line, const std::string& path = "user") {
  return HasWord(line, {2}, [&](const Word& id) { return id.text == "42" && test(id, {path}); });
}

TEST(IdWords, AreFoundBehindEscapesInTextThatIsCutShort) {
  EXPECT_TRUE(HasId(R"("zo\u00eb\/7", "\u00)", "zoë/7"));
  EXPECT_TRUE(HasId(R"("a\ud83d\ude00b" \)", "a😀b"));
  EXPECT_TRUE(HasId(R"("line\n42")", "42"));
  EXPECT_TRUE(HasId("to=zo%25C3%25AB&", "zoë"));
  EXPECT_FALSE(HasId(R"("4\u00322 \q)", "42"));
}

TEST(IdWords, AShortIdIsTheUserOnlyWhereTheUserBelongs) {
  EXPECT_TRUE(Holds(IsUserOfLine, R"({"user": 42, "ci)"));
  EXPECT_TRUE(Holds(IsUserOfLine, R"({"user": {"id": "42", "ci)", "user.id"));
  for (const char* line : {R"({"user": 42)", R"({"user": 7, "by": {"user": 42,)", "7,42,"}) {
    EXPECT_FALSE(Holds(IsUserOfLine, line)) << line;
    EXPECT_TRUE(Holds(MayBeUserOfLine, line)) << line;
  }
  EXPECT_FALSE(Holds(IsUserOfLine, R"({"id": 42, "user": {"na)", "user.id"));
  EXPECT_FALSE(Holds(MayBeUserOfLine, R"({"qty": 42, "us)"));
  EXPECT_FALSE(Holds(MayBeUserOfLine, R"({"user": 7, "items": [42,)"));
}

}  // namespace
}  // namespace podium::bronze
