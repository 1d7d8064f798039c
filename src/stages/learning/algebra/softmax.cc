#include "stages/learning/algebra/softmax.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <numeric>

namespace podium::learning {
namespace {

constexpr size_t kNewtonSteps = 8;
constexpr double kSoftmaxRidge = 0.002;  ///< For each list.
constexpr double kLeastSoftmaxRidge = 2;
/// It stops when a step gains less than this for each list.
constexpr double kLeastImprovement = 1e-3;

/// The penalised loss at some weights, and its derivatives.
struct Slope {
  double loss = 0;
  Eigen::VectorXd gradient;
  Eigen::MatrixXd hessian;  ///< Its lower triangle.
};

Slope SlopeAt(const Eigen::VectorXd& weights, std::span<const LabelledList* const> lists,
              size_t width) {
  const Eigen::Index terms = weights.size();
  const double ridge = kLeastSoftmaxRidge + kSoftmaxRidge * static_cast<double>(lists.size());
  Slope slope{ridge / 2 * weights.squaredNorm(), ridge * weights,
              ridge * Eigen::MatrixXd::Identity(terms, terms)};
  const Eigen::VectorXf rounded = weights.cast<float>();
  Eigen::MatrixXf inputs;  // A column for each of the list's rows.
  Eigen::MatrixXf spread(terms, terms);
  for (const LabelledList* list : lists) {
    const Eigen::Map<const Eigen::VectorXf> labels(list->labels.data(), std::ssize(list->labels));
    inputs = Eigen::Map<const Eigen::MatrixXd>(list->examples.inputs.data(), width, labels.size())
                 .topRows(terms)
                 .unaryExpr([](double value) { return std::isnan(value) ? 0.0F : float(value); });
    Eigen::VectorXf scores = inputs.transpose().lazyProduct(rounded);
    scores.array() -= scores.maxCoeff();
    Eigen::VectorXf chances = scores.cwiseMax(-30.0F).array().exp();
    const float total = chances.sum();
    chances /= total;

    // A list with many hits counts more than one with few, but not in proportion.
    const float hits = labels.sum();
    const float weight = std::sqrt(hits);
    const Eigen::VectorXf expected = inputs.lazyProduct(chances);
    inputs.colwise() -= expected;
    slope.loss += weight * (std::log(total) - scores.dot(labels) / hits);
    slope.gradient -= (inputs.lazyProduct(labels) * (weight / hits)).cast<double>();
    inputs.array().rowwise() *= (chances * weight).array().sqrt().transpose();
    spread.setZero().selfadjointView<Eigen::Lower>().rankUpdate(inputs);
    slope.hessian += spread.cast<double>();
  }
  return slope;
}

}  // namespace

Result<std::vector<LinearTerm>> FitSoftmax(std::span<const LabelledList* const> lists, size_t width,
                                           size_t terms, const Work& work) {
  Eigen::VectorXd weights = Eigen::VectorXd::Zero(static_cast<Eigen::Index>(terms));
  Slope slope = SlopeAt(weights, lists, width);
  const Slope start = slope;
  double stride = 0.5;  // Whole steps overshoot at first.
  for (size_t step = 0; step < kNewtonSteps; ++step) {
    PODIUM_TRY(work.Report(static_cast<double>(step) / kNewtonSteps));
    const Eigen::VectorXd tried = weights - stride * slope.hessian.llt().solve(slope.gradient);
    Slope next = SlopeAt(tried, lists, width);
    const double improvement = slope.loss - next.loss;
    if (!(improvement >= 0)) {
      stride /= 4;
      continue;
    }
    weights = tried;
    slope = std::move(next);
    if (improvement <= kLeastImprovement * static_cast<double>(lists.size())) break;
    stride = std::min(stride * 2, 1.0);
  }

  // Pratt's measure divides the whole gain among the inputs.
  const Eigen::VectorXd parts = (-weights.cwiseProduct(start.gradient)).cwiseMax(0.0);
  const double scale = parts.sum() > 0 ? (start.loss - slope.loss) / parts.sum() : 0;
  std::vector<LinearTerm> fitted(terms);
  for (size_t term = 0; term < terms; ++term) fitted[term] = {weights(term), parts(term) * scale};
  return fitted;
}

}  // namespace podium::learning
