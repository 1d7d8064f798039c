#include "stages/learning/trees/parse_tree.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "stages/learning/trees/fields.h"

namespace podium::learning {
namespace {

// The bits of `decision_type`. Those above them are a `TreeSplit::Missing`.
constexpr uint8_t kCategoricalBit = 1;
constexpr uint8_t kDefaultLeftBit = 2;
constexpr int kMissingShift = 2;

using CategorySets = std::vector<std::vector<uint32_t>>;

Result<CategorySets> ParseCategorySets(const ModelFields& fields) {
  const size_t count = PODIUM_TRY(fields.Count("num_cat"));
  if (count == 0) return {};
  const auto bounds = PODIUM_TRY(fields.Numbers<uint32_t>("cat_boundaries", count + 1));
  if (!std::ranges::is_sorted(bounds)) return DamagedModel("`cat_boundaries` is out of order");
  const auto words = PODIUM_TRY(fields.Numbers<uint32_t>("cat_threshold", bounds.back()));
  CategorySets sets;
  sets.reserve(count);
  for (size_t i = 0; i < count; ++i)
    sets.emplace_back(words.begin() + bounds[i], words.begin() + bounds[i + 1]);
  return sets;
}

/// Each leaf, and each split but the first, must be the child of one earlier split.
Result<void> CheckBranches(const std::vector<TreeSplit>& splits) {
  const int64_t count = std::ssize(splits);
  std::vector<bool> has_parent((2 * count) + 1);
  for (int64_t parent = 0; parent < count; ++parent) {
    for (const int64_t child : {splits[parent].left, splits[parent].right}) {
      const bool is_known = child < 0 ? ~child <= count : child > parent && child < count;
      if (!is_known || has_parent[child + count + 1])
        return DamagedModel("its branches do not form a tree");
      has_parent[child + count + 1] = true;
    }
  }
  return {};
}

Result<std::vector<TreeSplit>> ParseSplits(const ModelFields& fields, size_t count, size_t inputs) {
  if (count == 0) return {};
  const auto features = PODIUM_TRY(fields.Numbers<size_t>("split_feature", count));
  const auto thresholds = PODIUM_TRY(fields.Numbers<double>("threshold", count));
  const auto decisions = PODIUM_TRY(fields.Numbers<uint8_t>("decision_type", count));
  const auto lefts = PODIUM_TRY(fields.Numbers<int32_t>("left_child", count));
  const auto rights = PODIUM_TRY(fields.Numbers<int32_t>("right_child", count));
  const auto gains = PODIUM_TRY(fields.Numbers<double>("split_gain", count));
  CategorySets sets = PODIUM_TRY(ParseCategorySets(fields));

  std::vector<TreeSplit> splits(count);
  for (size_t i = 0; i < count; ++i) {
    TreeSplit& split = splits[i];
    split = {.input = features[i],
             .threshold = thresholds[i],
             .missing = static_cast<TreeSplit::Missing>(decisions[i] >> kMissingShift),
             .defaults_left = (decisions[i] & kDefaultLeftBit) != 0,
             .left = lefts[i],
             .right = rights[i],
             .gain = std::isfinite(gains[i]) ? std::max(gains[i], 0.0) : 0};
    if (split.input >= inputs) return DamagedModel("a split reads a feature that it lacks");
    if (split.missing > TreeSplit::Missing::kNan || std::isnan(split.threshold))
      return DamagedModel("a split is of no known kind");
    if ((decisions[i] & kCategoricalBit) == 0) continue;
    if (split.threshold >= 0 && split.threshold < static_cast<double>(sets.size()))
      split.categories = std::exchange(sets[static_cast<size_t>(split.threshold)], {});
    if (split.categories.empty()) return DamagedModel("a split lacks its categories");
  }
  PODIUM_TRY(CheckBranches(splits));
  return splits;
}

Result<std::vector<LinearLeaf>> ParseLinearLeaves(const ModelFields& fields, size_t count,
                                                  size_t inputs) {
  if (!fields.Has("is_linear") || PODIUM_TRY(fields.Count("is_linear")) == 0) return {};
  const auto constants = PODIUM_TRY(fields.Numbers<double>("leaf_const", count));
  const auto lengths = PODIUM_TRY(fields.Numbers<uint32_t>("num_features", count));
  const size_t terms = std::accumulate(lengths.begin(), lengths.end(), size_t{0});
  const auto features = PODIUM_TRY(fields.Numbers<size_t>("leaf_features", terms));
  const auto coefficients = PODIUM_TRY(fields.Numbers<double>("leaf_coeff", terms));
  std::vector<LinearLeaf> leaves(count);
  for (size_t leaf = 0, term = 0; leaf < count; ++leaf) {
    leaves[leaf].constant = constants[leaf];
    for (const size_t end = term + lengths[leaf]; term < end; ++term) {
      if (features[term] >= inputs) return DamagedModel("a leaf reads a feature that it lacks");
      leaves[leaf].terms.emplace_back(features[term], coefficients[term]);
    }
  }
  return leaves;
}

}  // namespace

Result<Tree> ParseTree(std::string_view text, size_t inputs) {
  const ModelFields fields(text);
  const size_t leaves = PODIUM_TRY(fields.Count("num_leaves"));
  if (leaves == 0) return DamagedModel("it has no leaves");
  Tree tree;
  tree.leaves = PODIUM_TRY(fields.Numbers<double>("leaf_value", leaves));
  if (!std::ranges::all_of(tree.leaves, [](double value) { return std::isfinite(value); }))
    return DamagedModel("a leaf's value is not finite");
  tree.splits = PODIUM_TRY(ParseSplits(fields, leaves - 1, inputs));
  tree.linear_leaves = PODIUM_TRY(ParseLinearLeaves(fields, leaves, inputs));
  return tree;
}

}  // namespace podium::learning
