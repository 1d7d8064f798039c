#pragma once

// What a LightGBM model's text says, as plain values. Podium reads it itself, since LightGBM's
// reader trusts the file: a damaged one can crash it.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/result.h"

namespace podium::learning {

struct TreeSplit {
  /// Which values go the default way. With `kNone`, NaN counts as 0.
  enum class Missing { kNone, kZeroOrNan, kNan };

  size_t input = 0;
  double threshold = 0;  ///< A value up to this goes left.
  Missing missing = Missing::kNone;
  bool defaults_left = false;
  std::vector<uint32_t> categories;  ///< Unless empty, a bit for each category that goes left.
  /// A later split of the tree, or else the complement of a leaf.
  int32_t left = 0;
  int32_t right = 0;
  double gain = 0;
};

/// What a linear tree's leaf gives, unless one of its inputs is missing.
struct LinearLeaf {
  double constant = 0;
  std::vector<std::pair<size_t, double>> terms;  ///< Each an input and its coefficient.
};

struct Tree {
  std::vector<TreeSplit> splits;  ///< One fewer than the leaves. The first is the root.
  std::vector<double> leaves;
  std::vector<LinearLeaf> linear_leaves;  ///< One for each leaf, or none.
};

/// How an objective turns the sum of the trees into a prediction.
struct Link {
  enum class Kind { kIdentity, kSquare, kExp, kSigmoid, kSoftplus };

  Kind kind = Kind::kIdentity;
  double slope = 1;  ///< Of the sigmoid.
};

/// Every index in it is within bounds.
struct Forest {
  std::vector<std::string> input_names;
  std::vector<Tree> trees;
  bool averages = false;  ///< As a random forest does.
  Link link;
  /// By input that pandas held as a `category`: the number that the trees know each value by.
  std::map<size_t, std::map<double, double>> pandas_codes;
};

/// kBadInput, with the cause, unless `text` is a whole model with one output.
Result<Forest> ParseForest(std::string_view text);

}  // namespace podium::learning
