#include <Eigen/Core>
#include <algorithm>
#include <queue>

#include "serving/ranking/sources/vectors/vector_index.h"

namespace podium::serving {
namespace {

class ExactIndex : public VectorIndex {
 public:
  ExactIndex(size_t length, Distance distance) : length_(length), distance_(distance) {}

  [[nodiscard]] std::span<const float> Get(Label label) const override {
    return std::span(vectors_).subspan(label * length_, length_);
  }

  void Remove(Label label) override { is_used_[label] = false; }

  void Add(std::span<const Label> labels, std::span<const float> vectors) override {
    for (size_t i = 0; i < labels.size(); ++i) {
      is_used_.resize(std::max<size_t>(is_used_.size(), labels[i] + 1));
      vectors_.resize(is_used_.size() * length_);
      is_used_[labels[i]] = true;
      std::ranges::copy(vectors.subspan(i * length_, length_), &vectors_[labels[i] * length_]);
    }
  }

  [[nodiscard]] std::vector<Neighbour> Search(std::span<const float> query,
                                              size_t count) const override {
    using Vector = Eigen::Map<const Eigen::VectorXf>;
    const Vector from(query.data(), std::ssize(query));
    std::priority_queue<float> least;
    std::vector<Neighbour> found;
    for (Label label = 0; label < is_used_.size(); ++label) {
      if (!is_used_[label]) continue;
      const Vector to(Get(label).data(), from.size());
      const float distance =
          distance_ == Distance::kDotProduct ? -from.dot(to) : (from - to).squaredNorm();
      if (least.size() == count && distance > least.top()) continue;
      found.push_back({distance, label});
      least.push(distance);
      if (least.size() > count) least.pop();
    }
    std::erase_if(found, [&](const Neighbour& each) { return each.distance > least.top(); });
    return found;
  }

 private:
  size_t length_;
  Distance distance_;
  std::vector<float> vectors_;  ///< By label.
  std::vector<bool> is_used_;
};

}  // namespace

std::unique_ptr<VectorIndex> MakeExactIndex(size_t length, Distance distance) {
  return std::make_unique<ExactIndex>(length, distance);
}

}  // namespace podium::serving
