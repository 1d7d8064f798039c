#pragma once

#include "stages/learning/item_model.h"
#include "stages/learning/trees.h"

namespace podium::learning {

/// How a model did on the last stretch of time, which it had not seen.
struct HeldOut {
  int64_t users = 0;
  double ndcg = 0;  ///< At 10, as are the next two.
  double popular_ndcg = 0;
  std::optional<double> in_service_ndcg;
};

/// One version of what a ranking has learned.
struct Model {
  std::string version;     ///< These two are set by whoever publishes it.
  std::string definition;  ///< Differs whenever the project would train it otherwise.
  Micros trained_at = 0;
  Micros horizon = 0;
  int64_t events = 0;
  std::shared_ptr<const ItemModel> items;
  /// Null if popularity is served, or the ranking has a file of its own.
  std::shared_ptr<const Trees> trees;
  std::string why_popular;  ///< For users to read; empty unless popularity is served.
  std::optional<HeldOut> held_out;
};

using ModelPtr = std::shared_ptr<const Model>;

/// Lakes and online stores keep these bytes.
std::string EncodeModel(const Model& model);

/// kCorrupt unless `EncodeModel` gave them.
Result<ModelPtr> DecodeModel(std::string_view bytes);

}  // namespace podium::learning
