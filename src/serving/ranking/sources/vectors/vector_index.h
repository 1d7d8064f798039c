#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/result.h"

namespace podium::serving {

/// A cosine is the Euclidean distance of vectors that are scaled to length 1.
enum class Distance { kEuclidean, kDotProduct };

/// Vectors of one length, under small numbers. Any number of readers, or one writer.
class VectorIndex {
 public:
  using Label = uint32_t;

  struct Neighbour {
    float distance;  ///< Less is nearer.
    Label label;
  };

  virtual ~VectorIndex() = default;

  /// The label must be in use.
  [[nodiscard]] virtual std::span<const float> Get(Label label) const = 0;
  virtual void Remove(Label label) = 0;

  /// The labels must be free. `vectors` has one for each, end to end.
  virtual void Add(std::span<const Label> labels, std::span<const float> vectors) = 0;

  /// The nearest `count`, in no order, and perhaps more that tie with them.
  [[nodiscard]] virtual std::vector<Neighbour> Search(std::span<const float> query,
                                                      size_t count) const = 0;
};

/// It compares a query with every vector.
std::unique_ptr<VectorIndex> MakeExactIndex(size_t length, Distance distance);

/// How many of `vectors` should be given to `MakeClusteredIndex` as its sample.
size_t SampleSizeFor(size_t vectors);

/// An empty index, whose clusters suit vectors like those of `sample`. It compares a query only
/// with the vectors of the nearest clusters, and so may miss a few.
Result<std::unique_ptr<VectorIndex>> MakeClusteredIndex(size_t length, Distance distance,
                                                        std::span<const float> sample);

}  // namespace podium::serving
