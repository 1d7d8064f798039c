#include "stages/learning/algebra/ease.h"

#include <xmmintrin.h>

#include <Eigen/Cholesky>
#include <algorithm>

namespace podium::learning {
namespace {

constexpr size_t kEaseWeightsKept = 200;
constexpr double kEaseHalfLife = 2;
constexpr double kEaseUserPower = 0.25;
/// The penalty is this many times the mean of the diagonal, and a share of the item's own entry.
constexpr double kRidge = 3;
constexpr double kOwnRidge = 0.1;
constexpr Eigen::Index kBlockColumns = 128;

/// While it lives, this thread takes subnormal numbers for 0. The inverse of a sparse matrix has
/// many, and each is a hundred times slower than another number.
class NoSubnormals {
 public:
  NoSubnormals() { _mm_setcsr(before_ | _MM_FLUSH_ZERO_ON); }
  ~NoSubnormals() { _mm_setcsr(before_); }

 private:
  unsigned before_ = _mm_getcsr();
};

bool Factorise(Eigen::MatrixXf& matrix) {
  const NoSubnormals guard;
  return Eigen::LLT<Eigen::Ref<Eigen::MatrixXf>>(matrix).info() == Eigen::Success;
}

/// The lower triangle of the items' Gram matrix, with the penalty.
Result<Eigen::MatrixXf> PenalisedGram(const Likes& likes, size_t items, const Work& work) {
  // Each user's entries, in order of item.
  std::vector<Neighbour> entries;
  std::vector<std::vector<std::pair<uint32_t, uint32_t>>> tails(items);
  for (size_t user = 0; user < likes.users(); ++user) {
    const size_t start = entries.size();
    const double damping = std::pow(likes.OfUser(user).size(), -kEaseUserPower);
    for (const Like& like : likes.OfUser(user)) {
      if (like.item >= items) continue;
      const double freshness = 0.05 + 1 / (1 + like.age / kEaseHalfLife);
      entries.push_back({like.item, static_cast<float>(like.strength * freshness * damping)});
    }
    std::ranges::sort(std::span(entries).subspan(start), {}, &Neighbour::item);
    for (size_t place = start; place < entries.size(); ++place) {
      tails[entries[place].item].emplace_back(place, entries.size());
    }
  }

  Eigen::MatrixXf gram = Eigen::MatrixXf::Zero(items, items);
  PODIUM_TRY(work.ForEach(items, [&](size_t item, size_t) {
    float* column = gram.col(item).data();
    for (const auto& [first, end] : tails[item]) {
      const float weight = entries[first].weight;
      for (size_t other = first; other < end; ++other) {
        column[entries[other].item] += weight * entries[other].weight;
      }
    }
  }));
  const auto ridge = static_cast<float>(kRidge * gram.diagonal().mean() + 1e-6);
  gram.diagonal() = gram.diagonal().array() * static_cast<float>(1 + kOwnRidge) + ridge;
  return gram;
}

}  // namespace

Result<Neighbours> FitEase(const Likes& likes, size_t items, const Work& work) {
  if (items < 2) return Neighbours{};
  Eigen::MatrixXf factor = PODIUM_TRY(PenalisedGram(likes, items, work.Part(0, 0.2)));
  if (!Factorise(factor)) return Neighbours{};

  // The inverse's lower triangle. Each block of columns needs only the factor's corner below it.
  const auto size = static_cast<Eigen::Index>(items);
  Eigen::MatrixXf inverse = Eigen::MatrixXf::Identity(size, size);
  const size_t blocks = (size + kBlockColumns - 1) / kBlockColumns;
  PODIUM_TRY(work.Part(0.4, 0.9).ForEach(blocks, [&](size_t block, size_t) {
    const NoSubnormals guard;
    const Eigen::Index first = static_cast<Eigen::Index>(block) * kBlockColumns;
    const Eigen::Index rest = size - first;
    const auto corner = factor.bottomRightCorner(rest, rest);
    auto columns = inverse.block(first, first, rest, std::min(kBlockColumns, rest));
    corner.triangularView<Eigen::Lower>().solveInPlace(columns);
    corner.transpose().triangularView<Eigen::Upper>().solveInPlace(columns);
  }));

  const Eigen::VectorXf diagonal = inverse.diagonal();
  std::vector<std::vector<Neighbour>> lists(items);
  PODIUM_TRY(work.Part(0.9, 1).ForEach(items, [&](size_t from, size_t) {
    std::vector<Neighbour>& list = lists[from];
    list.reserve(items);
    for (size_t to = 0; to < items; ++to) {
      const float weight = -inverse(std::max(from, to), std::min(from, to)) / diagonal(to);
      if (to != from && std::abs(weight) > 1e-9F) {
        list.push_back({static_cast<ItemIndex>(to), weight});
      }
    }
    KeepStrongest(list, kEaseWeightsKept);
    list.shrink_to_fit();
  }));
  return Neighbours::From(lists);
}

}  // namespace podium::learning
