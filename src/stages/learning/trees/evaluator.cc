// Scores a block of rows at once. Each value is first replaced by its rank among the thresholds
// that it meets, which fits a byte. A split is then one comparison of bytes for the whole block,
// which the compiler turns into vector instructions with no branch to mispredict.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <ranges>
#include <set>

#include "stages/learning/trees.h"
#include "stages/learning/trees/forest.h"

namespace podium::learning {
namespace {

constexpr size_t kBlockRows = 64;
constexpr size_t kMostThresholds = 255;
/// A leaf's number must fit a byte. Larger trees are walked row by row.
constexpr size_t kMostBlockLeaves = 256;
/// LightGBM takes anything this small for 0.
constexpr double kNearZero = 1e-35F;

using BlockBytes = std::array<uint8_t, kBlockRows>;
using BlockValues = std::array<double, kBlockRows>;

/// Ranks one input's values for the splits that treat missing values alike.
struct Scale {
  size_t slot = 0;  ///< The input's place among those that are read.
  TreeSplit::Missing missing = TreeSplit::Missing::kNone;
  bool defaults_left = false;
  std::vector<double> thresholds;    ///< In order, and padded to one less than a power of two.
  std::vector<uint32_t> categories;  ///< Unless empty, these rank 0 and all else 1.
};

/// A split. Its children are numbered with the tree's leaves first, and then its splits.
struct Branch {
  uint32_t scale = 0;
  uint32_t left = 0;
  uint32_t right = 0;
  uint8_t rank = 0;  ///< A greater one goes right.
};

void RankCategories(const Scale& scale, const BlockValues& values, BlockBytes& ranks) {
  const auto end = static_cast<double>(scale.categories.size() * 32);
  for (size_t row = 0; row < kBlockRows; ++row) {
    const bool is_known = values[row] > -1 && values[row] < end;
    const auto code = static_cast<uint32_t>(is_known ? values[row] : 0);
    ranks[row] = 1 ^ ((scale.categories[code / 32] >> (code % 32)) & uint32_t{is_known});
  }
}

void RankNumbers(const Scale& scale, const BlockValues& values, BlockBytes& ranks) {
  // Searches that run side by side hide each other's waits.
  constexpr size_t kLanes = 8;
  const double* thresholds = scale.thresholds.data();
  for (size_t first = 0; first < kBlockRows; first += kLanes) {
    std::array<size_t, kLanes> below{};
    for (size_t step = (scale.thresholds.size() + 1) / 2; step > 0; step /= 2) {
#pragma GCC unroll 8
      for (size_t lane = 0; lane < kLanes; ++lane)
        below[lane] += step * size_t{thresholds[below[lane] + step - 1] < values[first + lane]};
    }
    for (size_t lane = 0; lane < kLanes; ++lane) ranks[first + lane] = below[lane];
  }
  uint8_t fallback = scale.defaults_left ? 0 : kMostThresholds;
  if (scale.missing == TreeSplit::Missing::kNone)
    fallback = std::ranges::lower_bound(scale.thresholds, 0.0) - scale.thresholds.begin();
  const bool lacks_zero = scale.missing == TreeSplit::Missing::kZeroOrNan;
  for (size_t row = 0; row < kBlockRows; ++row) {
    const uint8_t mask = -uint8_t{std::isnan(values[row]) || (lacks_zero && values[row] == 0)};
    ranks[row] = (fallback & mask) | (ranks[row] & ~mask);
  }
}

void Choose(const uint8_t* __restrict ranks, uint8_t rank, const uint8_t* __restrict left,
            const uint8_t* __restrict right, uint8_t* __restrict chosen) {
#pragma GCC unroll 4
  for (size_t row = 0; row < kBlockRows; ++row) {
    const uint8_t if_left = left[row];
    const uint8_t if_right = right[row];
    chosen[row] = ranks[row] <= rank ? if_left : if_right;
  }
}

double Apply(const Link& link, double sum) {
  switch (link.kind) {
    case Link::Kind::kIdentity:
      break;
    case Link::Kind::kSquare:
      return std::abs(sum) * sum;
    case Link::Kind::kExp:
      return std::exp(sum);
    case Link::Kind::kSigmoid:
      return 1 / (1 + std::exp(-link.slope * sum));
    case Link::Kind::kSoftplus:
      return std::log1p(std::exp(sum));
  }
  return sum;
}

class BlockTrees : public Trees {
 public:
  BlockTrees(std::string text, Forest forest)
      : text_(std::move(text)), forest_(std::move(forest)), slots_(forest_.input_names.size()) {
    ChooseSlots();
    MakeBranches();
  }

  [[nodiscard]] const std::string& text() const override { return text_; }

  [[nodiscard]] const std::vector<std::string>& input_names() const override {
    return forest_.input_names;
  }

  [[nodiscard]] std::vector<double> Importance() const override {
    std::vector<double> gains(slots_.size());
    for (const Tree& tree : forest_.trees) {
      for (const TreeSplit& split : tree.splits) gains[split.input] += split.gain;
    }
    const double total = std::accumulate(gains.begin(), gains.end(), 0.0);
    for (double& gain : gains) gain = total > 0 ? gain / total : 0;
    return gains;
  }

  void Predict(std::span<const double> rows, std::span<double> scores) const override {
    const size_t width = slots_.size();
    PODIUM_CHECK(rows.size() == scores.size() * width);
    Block block{std::vector<BlockValues>(read_.size()), std::vector<BlockBytes>(scales_.size()),
                std::vector<BlockBytes>(2 * most_leaves_)};
    for (size_t leaf = 0; leaf < most_leaves_; ++leaf) block.reached[leaf].fill(leaf);
    for (size_t first = 0; first < scores.size(); first += kBlockRows) {
      const std::span sums = scores.subspan(first, std::min(kBlockRows, scores.size() - first));
      Load(rows.subspan(first * width, sums.size() * width), block);
      std::ranges::fill(sums, 0);
      for (size_t tree = 0; tree < branches_.size(); ++tree)
        AddTree(forest_.trees[tree], branches_[tree], block, sums);
    }
    const double divisor = forest_.averages ? static_cast<double>(forest_.trees.size()) : 1;
    for (double& score : scores) score = Apply(forest_.link, score / divisor);
  }

 private:
  struct Block {
    std::vector<BlockValues> values;  ///< By slot.
    std::vector<BlockBytes> ranks;    ///< By scale.
    /// The leaf that each row reaches from a leaf, and after `most_leaves_` of those from a split.
    std::vector<BlockBytes> reached;
  };

  void ChooseSlots() {
    std::set<size_t> read;
    for (const Tree& tree : forest_.trees) {
      for (const TreeSplit& split : tree.splits) read.insert(split.input);
      for (const LinearLeaf& leaf : tree.linear_leaves) {
        for (const auto& [input, coefficient] : leaf.terms) read.insert(input);
      }
      if (tree.leaves.size() <= kMostBlockLeaves)
        most_leaves_ = std::max(most_leaves_, tree.leaves.size());
    }
    read_.assign(read.begin(), read.end());
    for (size_t slot = 0; slot < read_.size(); ++slot) slots_[read_[slot]] = slot;
  }

  void MakeBranches() {
    using Alike = std::tuple<size_t, TreeSplit::Missing, bool>;
    std::map<Alike, std::map<double, std::vector<Branch*>>> numeric;
    branches_.reserve(forest_.trees.size());
    for (Tree& tree : forest_.trees) {
      const size_t leaves = std::max(most_leaves_, tree.leaves.size());
      const auto number = [&](int32_t child) -> uint32_t {
        return child < 0 ? ~child : leaves + child;
      };
      std::vector<Branch>& branches = branches_.emplace_back(tree.splits.size());
      for (size_t i = 0; i < branches.size(); ++i) {
        TreeSplit& split = tree.splits[i];
        branches[i] = {static_cast<uint32_t>(scales_.size()), number(split.left),
                       number(split.right)};
        if (split.categories.empty()) {
          const bool goes_left = split.defaults_left && split.missing != TreeSplit::Missing::kNone;
          numeric[{split.input, split.missing, goes_left}][split.threshold].push_back(&branches[i]);
        } else {
          scales_.push_back(
              {.slot = slots_[split.input], .categories = std::move(split.categories)});
        }
      }
    }
    for (const auto& [alike, by_threshold] : numeric) {
      const auto [input, missing, defaults_left] = alike;
      for (size_t count = 0; const auto& [threshold, branches] : by_threshold) {
        const size_t rank = count++ % kMostThresholds;
        if (rank == 0) scales_.push_back({slots_[input], missing, defaults_left});
        scales_.back().thresholds.push_back(threshold);
        for (Branch* branch : branches) {
          branch->scale = scales_.size() - 1;
          branch->rank = rank;
        }
      }
    }
    for (Scale& scale : scales_) {
      scale.thresholds.resize(std::bit_ceil(scale.thresholds.size() + 1) - 1,
                              std::numeric_limits<double>::infinity());
    }
  }

  void Load(std::span<const double> rows, Block& block) const {
    const size_t width = slots_.size();
    const size_t count = rows.size() / width;
    for (size_t slot = 0; slot < read_.size(); ++slot) {
      BlockValues& values = block.values[slot];
      for (size_t row = 0; row < count; ++row) values[row] = rows[(row * width) + read_[slot]];
      const auto codes = forest_.pandas_codes.find(read_[slot]);
      if (codes == forest_.pandas_codes.end()) {
        for (double& value : values) value = std::abs(value) <= kNearZero ? 0 : value;
        continue;
      }
      for (double& value : values) {
        const auto code = std::isnan(value) ? codes->second.end() : codes->second.find(value);
        value = code != codes->second.end() ? code->second : NAN;
      }
    }
    for (size_t i = 0; i < scales_.size(); ++i) {
      const auto rank = scales_[i].categories.empty() ? RankNumbers : RankCategories;
      rank(scales_[i], block.values[scales_[i].slot], block.ranks[i]);
    }
  }

  void AddTree(const Tree& tree, const std::vector<Branch>& branches, Block& block,
               std::span<double> sums) const {
    if (tree.leaves.size() > kMostBlockLeaves) {
      for (size_t row = 0; row < sums.size(); ++row) {
        size_t at = tree.leaves.size();
        while (at >= tree.leaves.size()) {
          const Branch& branch = branches[at - tree.leaves.size()];
          at = block.ranks[branch.scale][row] <= branch.rank ? branch.left : branch.right;
        }
        sums[row] += LeafValue(tree, at, block, row);
      }
      return;
    }
    const BlockBytes* ranks = block.ranks.data();
    BlockBytes* reached = block.reached.data();
    BlockBytes* chosen = reached + most_leaves_ + branches.size();
    for (const Branch branch : branches | std::views::reverse) {
      Choose(ranks[branch.scale].data(), branch.rank, reached[branch.left].data(),
             reached[branch.right].data(), (--chosen)->data());
    }
    const BlockBytes& leaves = reached[branches.empty() ? 0 : most_leaves_];
    if (tree.linear_leaves.empty()) {
#pragma GCC unroll 4
      for (size_t row = 0; row < sums.size(); ++row) sums[row] += tree.leaves[leaves[row]];
    } else {
      for (size_t row = 0; row < sums.size(); ++row)
        sums[row] += LeafValue(tree, leaves[row], block, row);
    }
  }

  [[nodiscard]] double LeafValue(const Tree& tree, size_t leaf, const Block& block,
                                 size_t row) const {
    if (tree.linear_leaves.empty()) return tree.leaves[leaf];
    double sum = tree.linear_leaves[leaf].constant;
    for (const auto& [input, coefficient] : tree.linear_leaves[leaf].terms) {
      const double value = block.values[slots_[input]][row];
      if (std::isnan(value)) return tree.leaves[leaf];
      sum += coefficient * value;
    }
    return sum;
  }

  std::string text_;
  Forest forest_;              ///< Its splits' categories have moved to the scales.
  std::vector<size_t> read_;   ///< By slot: the input.
  std::vector<size_t> slots_;  ///< By input.
  std::vector<Scale> scales_;
  std::vector<std::vector<Branch>> branches_;  ///< By tree.
  size_t most_leaves_ = 0;                     ///< Of the trees that are not walked.
};

}  // namespace

Result<std::shared_ptr<const Trees>> Trees::Parse(std::string text) {
  Forest forest = PODIUM_TRY(ParseForest(text));
  return std::make_shared<BlockTrees>(std::move(text), std::move(forest));
}

}  // namespace podium::learning
