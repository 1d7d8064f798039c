#pragma once

// How a ranking's model gets through a shared store to replicas. The space `model:RANKING` holds:
//   kOnlyKey     the head: the model's version, and the slot, count and checksum of its chunks
//   kFilledKey   the `SyncStamp`
//   a0, a1…      the chunks of one slot, `a` or `b`. A new model is written beside the old one.
//   extent       how many chunks a slot may have, while there may be some that the head disowns

#include <map>

#include "serving/store/layout.h"
#include "stages/learning/model.h"

namespace podium::serving {

inline std::string ModelSpace(const std::string& ranking) { return "model:" + ranking; }

/// Leaves `model`, which may be null, as the ranking's only one, and gives the head. `age` and
/// `overrides` are those of a `Lease`. After a failure, readers get this model or the earlier one.
Result<std::string> SendModel(Store& store, const std::string& ranking,
                              const learning::ModelPtr& model, int64_t age, bool overrides);

/// A replica's models. One thread at a time.
class ModelReceiver {
 public:
  /// Loads the ranking's model if it has a new one. A store that has lost it or gone back leaves
  /// what was loaded, and so does a failure.
  [[nodiscard]] Result<void> Receive(Store& store, const std::string& ranking);

  /// Null if there is none.
  [[nodiscard]] learning::ModelPtr Find(const std::string& ranking) const;

 private:
  struct Received {
    learning::ModelPtr model;
    std::atomic<Micros> newest_sync = 0;
  };

  std::map<std::string, Received> rankings_;
};

}  // namespace podium::serving
