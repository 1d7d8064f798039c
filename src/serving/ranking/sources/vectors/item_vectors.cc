#include "serving/ranking/sources/vectors/item_vectors.h"

#include <algorithm>
#include <random>

#include "base/memory_budget.h"

namespace podium::serving {
namespace {

constexpr size_t kVectorsAtOnce = 4096;

}  // namespace

std::unique_lock<std::shared_mutex> ItemVectors::LockToWrite() {
  const std::scoped_lock gate(gate_);
  return std::unique_lock(mutex_);
}

void ItemVectors::Apply(std::span<const Update> updates) {
  const auto differs = [&](const Update& update) {
    const auto held = labels_.find(update.id);
    if (held == labels_.end()) return !update.vector.empty();
    return !std::ranges::equal(index_->Get(held->second), update.vector);
  };
  const std::vector<Update> changed(std::from_range, updates | std::views::filter(differs));
  if (changed.empty()) return;
  changes_ += changed.size();

  std::vector<Label> added;
  std::vector<float> vectors;
  const auto lock = LockToWrite();
  for (const auto& [id, vector] : changed) {
    if (const auto held = labels_.find(id); held != labels_.end()) {
      index_->Remove(held->second);
      ids_[held->second] = nullptr;
      free_labels_.push_back(held->second);
      labels_.erase(held);
    }
    if (vector.empty()) continue;
    if (free_labels_.empty()) {
      free_labels_.push_back(static_cast<Label>(ids_.size()));
      ids_.emplace_back();
    }
    const Label label = added.emplace_back(free_labels_.back());
    free_labels_.pop_back();
    ids_[label] = &labels_.emplace(id, label).first->first;
    vectors.append_range(vector);
  }
  if (!added.empty()) index_->Add(added, vectors);
  is_quick_ = !NeedsRebuild();
}

bool ItemVectors::NeedsRebuild() const {
  return clustered_ == 0 ? size() > most_exact_ : changes_ > clustered_ / 2;
}

std::vector<float> ItemVectors::Gather(std::span<const Label> labels) const {
  std::vector<float> vectors;
  vectors.reserve(labels.size() * length_);
  for (const Label label : labels) vectors.append_range(index_->Get(label));
  return vectors;
}

Result<void> ItemVectors::Rebuild(const std::function<Result<void>()>& check_wanted) {
  const MemoryReservation copy(static_cast<int64_t>(size() * length_ * sizeof(float)));
  std::vector<Label> labels;
  for (Label label = 0; label < ids_.size(); ++label) {
    if (ids_[label] != nullptr) labels.push_back(label);
  }
  const bool needs_clusters = size() > most_exact_;
  std::unique_ptr<VectorIndex> index = MakeExactIndex(length_, distance_);
  if (needs_clusters) {
    std::vector<Label> sample(SampleSizeFor(size()));
    std::ranges::sample(labels, sample.begin(), std::ssize(sample), std::mt19937(size()));
    index = PODIUM_TRY(MakeClusteredIndex(length_, distance_, Gather(sample)));
  }
  for (const auto some : labels | std::views::chunk(kVectorsAtOnce)) {
    PODIUM_TRY(check_wanted());
    index->Add(some, Gather(some));
  }
  clustered_ = needs_clusters ? size() : 0;
  changes_ = 0;
  const auto lock = LockToWrite();
  index_.swap(index);
  is_quick_ = true;
  return {};
}

std::vector<std::string> ItemVectors::Nearest(std::span<const float> query, size_t count) const {
  std::unique_lock gate(gate_);
  const std::shared_lock lock(mutex_);
  gate.unlock();
  std::vector<VectorIndex::Neighbour> found = index_->Search(query, count);
  std::ranges::sort(found, {}, [&](const VectorIndex::Neighbour& each) {
    return std::tie(each.distance, *ids_[each.label]);
  });
  // Clusters that tie for a query may be read twice.
  found.erase(std::ranges::unique(found, {}, &VectorIndex::Neighbour::label).begin(), found.end());
  const auto id_of = [&](const VectorIndex::Neighbour& each) { return *ids_[each.label]; };
  return {std::from_range, found | std::views::take(count) | std::views::transform(id_of)};
}

}  // namespace podium::serving
