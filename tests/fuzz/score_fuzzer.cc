// A ranking's score, compiled and computed without DuckDB, whether or not it would bind.

#include "base/text.h"
#include "target.h"
#include "unit/serving/ranking/scores.h"

namespace podium::fuzz {
namespace {

class Scores : public serving::ScoreWorld {
 public:
  Scores() {
    for (serving::Subject& subject : subjects_) subject = MakeSubject();
  }

  void Compute(const std::string& sql) {
    serving::Scorer scorer(sandbox_, sql, inputs_);
    if (scorer.UsesDuckDb()) return;
    for (const serving::Subject& user : std::span(subjects_).first(3)) {
      PODIUM_CHECK(scorer.Compute(user, subjects_).has_value());
    }
  }

 private:
  std::array<serving::Subject, 8> subjects_;
};

}  // namespace

std::vector<std::string> Seeds() {
  serving::Grammar grammar(1);
  std::vector<std::string> seeds(100);
  for (size_t i = 0; i < seeds.size(); ++i) seeds[i] = grammar.Make(i % 4 == 0 ? 'b' : 'n', 1);
  return seeds;
}

void Try(std::string_view input) {
  static Scores scores;
  if (IsUtf8(input)) scores.Compute(std::string(input));
}

}  // namespace podium::fuzz
