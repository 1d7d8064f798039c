#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"

namespace podium::learning {

/// A LightGBM model with one output. Thread-safe.
class Trees {
 public:
  /// From LightGBM's text format. kBadInput, with the cause, for anything else.
  static Result<std::shared_ptr<const Trees>> Parse(std::string text);

  virtual ~Trees() = default;

  [[nodiscard]] virtual const std::string& text() const = 0;
  [[nodiscard]] virtual const std::vector<std::string>& input_names() const = 0;

  /// By input: its share of all splits' gain.
  [[nodiscard]] virtual std::vector<double> Importance() const = 0;

  /// What `Booster.predict` gives in Python, on the calling thread. `rows` has a number for each
  /// input, row after row. NaN is a missing value.
  virtual void Predict(std::span<const double> rows, std::span<double> scores) const = 0;
};

/// A column of the rows that trees take.
struct Input {
  std::string name;
  bool is_category = false;  ///< Its numbers are codes, and have no order.
};

}  // namespace podium::learning
