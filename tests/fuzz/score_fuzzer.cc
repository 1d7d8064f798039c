// A ranking's score, compiled and computed without DuckDB, whether or not it would bind.

#include "base/text.h"
#include "target.h"
#include "unit/serving/ranking/scores.h"

namespace podium::fuzz {
namespace {

class Scores : public serving::ScoreWorld {
 public:
  Scores() {
    for (serving::Entity& entity : entities_) entity = MakeEntity();
  }

  void Compute(const std::string& sql) {
    const auto scorer = serving::MakeSqlScorer(sandbox_, sql, inputs_);
    if (!scorer->traits().is_quick) return;
    for (const serving::Entity& user : std::span(entities_).first(3)) {
      PODIUM_CHECK(scorer->Compute({user}, entities_).has_value());
    }
  }

 private:
  std::array<serving::Entity, 8> entities_;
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
