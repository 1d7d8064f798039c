// A LightGBM model's text, read and then scored.

#include <array>
#include <cmath>

#include "base/text.h"
#include "stages/learning/trees.h"
#include "target.h"
#include "unit/stages/learning/trees/small_model.h"

namespace podium::fuzz {

std::vector<std::string> Seeds() {
  const std::string model = learning::kSmallModel;
  return {model, ReplaceAll(model, "lambdarank", "binary sigmoid:0.7\naverage_output"),
          ReplaceAll(ReplaceAll(model, ":null", ":[[5, 7.5]]"), ":33", "")};
}

void Try(std::string_view input) {
  const auto trees = learning::Trees::Parse(std::string(input));
  if (!trees) return PODIUM_CHECK(IsUtf8(trees.error().message));
  constexpr auto kValues = std::to_array<double>({0, 1, -1, 7.5, 33, 1e300, NAN, INFINITY});
  const size_t width = (*trees)->input_names().size();
  std::vector<double> scores(70);
  std::vector<double> rows(scores.size() * width);
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = kValues[(i + (i / width)) % kValues.size()];
  (*trees)->Predict(rows, scores);
  PODIUM_CHECK((*trees)->Importance().size() == width);
}

}  // namespace podium::fuzz
