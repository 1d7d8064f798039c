// Faiss's inverted file index. The library brings OpenBLAS, which starts threads as it is loaded.
// So the program does not link it: it loads it when first needed, looks up the one factory, and
// reaches all else through virtual functions.

#include <dlfcn.h>
#include <faiss/IndexIVF.h>
#include <faiss/index_factory.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "base/text.h"
#include "serving/ranking/sources/vectors/vector_index.h"

namespace podium::serving {
namespace {

using faiss::idx_t;

constexpr size_t kSamplePerCluster = 32;
constexpr int kTrainingRounds = 8;

/// A search reads this many clusters, and then twice as many in all for as long as the last
/// doubling has replaced more than 1 in `kSettled` of the nearest. It looks for at least
/// `kLeastWatched`, so that it does not stop by luck.
constexpr size_t kFirstClusters = 16;
constexpr size_t kSettled = 10;
constexpr size_t kLeastWatched = 25;

using Factory = decltype(&faiss::index_factory);

Result<Factory> LoadFaiss() {
  void* const library = dlopen("libfaiss.so", RTLD_NOW | RTLD_LOCAL);
  void* const factory = library != nullptr
                            ? dlsym(library, "_ZN5faiss13index_factoryEiPKcNS_10MetricTypeE")
                            : nullptr;
  if (factory == nullptr) {
    return Fail(Code::kIo, Format("cannot load Faiss: {}", dlerror()), "install Podium again");
  }
  if (void* const set_threads = dlsym(library, "openblas_set_num_threads")) {
    reinterpret_cast<void (*)(int)>(set_threads)(
        std::max(1, static_cast<int>(std::thread::hardware_concurrency() / 2)));
  }
  return reinterpret_cast<Factory>(factory);
}

/// While it lasts, Faiss starts no threads for this one. Idle ones would spin beside requests.
class WithoutOpenMp {
 public:
  WithoutOpenMp() { omp_set_num_threads(1); }
  WithoutOpenMp(const WithoutOpenMp&) = delete;
  WithoutOpenMp& operator=(const WithoutOpenMp&) = delete;
  ~WithoutOpenMp() { omp_set_num_threads(before_); }

 private:
  int before_ = omp_get_max_threads();
};

class ClusteredIndex : public VectorIndex {
 public:
  explicit ClusteredIndex(std::unique_ptr<faiss::IndexIVF> index)
      : index_(std::move(index)), lists_(*index_->invlists), length_(index_->d) {}

  [[nodiscard]] std::span<const float> Get(Label label) const override {
    const auto [cluster, offset] = places_[label];
    return {reinterpret_cast<const float*>(lists_.get_single_code(cluster, offset)), length_};
  }

  /// Faiss's own removal would visit every vector.
  void Remove(Label label) override {
    const auto [cluster, offset] = places_[label];
    const size_t last = lists_.list_size(cluster) - 1;
    if (offset != last) {
      const idx_t moved = lists_.get_single_id(cluster, last);
      lists_.update_entry(cluster, offset, moved, lists_.get_single_code(cluster, last));
      places_[moved].offset = offset;
    }
    lists_.resize(cluster, last);
  }

  void Add(std::span<const Label> labels, std::span<const float> vectors) override {
    const WithoutOpenMp alone;
    std::vector<idx_t> clusters(labels.size());
    index_->quantizer->assign(std::ssize(labels), vectors.data(), clusters.data());
    for (size_t i = 0; i < labels.size(); ++i) {
      const auto cluster = static_cast<uint32_t>(std::max<idx_t>(clusters[i], 0));
      const auto* code = reinterpret_cast<const uint8_t*>(&vectors[i * length_]);
      places_.resize(std::max<size_t>(places_.size(), labels[i] + 1));
      places_[labels[i]] = {cluster,
                            static_cast<uint32_t>(lists_.add_entry(cluster, labels[i], code))};
    }
  }

  [[nodiscard]] std::vector<Neighbour> Search(std::span<const float> query,
                                              size_t count) const override {
    const WithoutOpenMp alone;
    const size_t watched = std::max(count, kLeastWatched);
    Clusters clusters;
    std::vector<Neighbour> nearest;
    for (size_t done = 0; done < index_->nlist;) {
      const size_t next = std::min(std::max(2 * done, kFirstClusters), index_->nlist);
      if (next > clusters.numbers.size()) clusters = NearestClusters(query, 8 * next);
      const size_t replaced = Merge(Scan(query, watched, clusters, done, next), watched, nearest);
      done = next;
      if (nearest.size() == watched && replaced <= watched / kSettled) break;
    }
    return nearest;
  }

 private:
  struct Place {
    uint32_t cluster = 0;
    uint32_t offset = 0;
  };

  /// Nearest first.
  struct Clusters {
    std::vector<idx_t> numbers;
    std::vector<float> distances;
  };

  [[nodiscard]] Clusters NearestClusters(std::span<const float> query, size_t count) const {
    count = std::min(count, index_->nlist);
    Clusters clusters{std::vector<idx_t>(count), std::vector<float>(count)};
    index_->quantizer->search(1, query.data(), static_cast<idx_t>(count), clusters.distances.data(),
                              clusters.numbers.data());
    return clusters;
  }

  /// The nearest `count` in the clusters from `first` up to but not including `last`.
  [[nodiscard]] std::vector<Neighbour> Scan(std::span<const float> query, size_t count,
                                            const Clusters& clusters, size_t first,
                                            size_t last) const {
    std::vector<float> distances(count);
    std::vector<idx_t> labels(count);
    faiss::SearchParametersIVF parameters;
    parameters.nprobe = last - first;
    index_->search_preassigned(1, query.data(), static_cast<idx_t>(count), &clusters.numbers[first],
                               &clusters.distances[first], distances.data(), labels.data(), false,
                               &parameters);
    const float sign = index_->metric_type == faiss::METRIC_INNER_PRODUCT ? -1 : 1;
    std::vector<Neighbour> found;
    found.reserve(count);
    for (size_t i = 0; i < count && labels[i] >= 0; ++i) {
      found.push_back({sign * distances[i], static_cast<Label>(labels[i])});
    }
    return found;
  }

  /// Keeps the first `count` of both, which are in order, and says how many of `found` are there.
  static size_t Merge(const std::vector<Neighbour>& found, size_t count,
                      std::vector<Neighbour>& nearest) {
    const auto middle = nearest.insert(nearest.end(), found.begin(), found.end());
    std::ranges::inplace_merge(nearest, middle, {}, &Neighbour::distance);
    if (nearest.size() <= count) return found.size();
    const float cut = nearest[count].distance;
    nearest.resize(count);
    return std::ranges::lower_bound(found, cut, {}, &Neighbour::distance) - found.begin();
  }

  std::unique_ptr<faiss::IndexIVF> index_;
  faiss::InvertedLists& lists_;
  size_t length_;
  std::vector<Place> places_;  ///< By label.
};

}  // namespace

size_t SampleSizeFor(size_t vectors) {
  const auto clusters = static_cast<size_t>(2 * std::sqrt(static_cast<double>(vectors)));
  return std::min(vectors, clusters * kSamplePerCluster);
}

Result<std::unique_ptr<VectorIndex>> MakeClusteredIndex(size_t length, Distance distance,
                                                        std::span<const float> sample) {
  static const Result<Factory> factory = LoadFaiss();
  const size_t rows = sample.size() / length;
  const std::string layout = Format("IVF{},Flat", std::max<size_t>(rows / kSamplePerCluster, 1));
  const faiss::MetricType metric =
      distance == Distance::kDotProduct ? faiss::METRIC_INNER_PRODUCT : faiss::METRIC_L2;
  std::unique_ptr<faiss::IndexIVF> index(static_cast<faiss::IndexIVF*>(
      PODIUM_TRY(factory)(static_cast<int>(length), layout.c_str(), metric)));
  index->cp.niter = kTrainingRounds;
  index->cp.min_points_per_centroid = 1;
  const WithoutOpenMp alone;
  index->train(static_cast<idx_t>(rows), sample.data());
  return std::make_unique<ClusteredIndex>(std::move(index));
}

}  // namespace podium::serving
