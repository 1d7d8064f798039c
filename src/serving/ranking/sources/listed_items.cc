#include "serving/ranking/sources/id_list.h"
#include "serving/ranking/sources/source_kinds.h"

namespace podium::serving {
namespace {

/// `{from: EXPRESSION}`. It holds nothing, so it has nothing to refresh.
class ListedItems : public CandidateSource {
 public:
  ListedItems(std::shared_ptr<RankingSql> sql, std::unique_ptr<Selector> ids, size_t most)
      : sql_(std::move(sql)), ids_(std::move(ids)), most_(most) {}

  [[nodiscard]] std::string_view name() const override { return "from"; }
  [[nodiscard]] bool is_quick() const override { return ids_->traits().is_quick; }

  void Refresh(const std::string& /*version*/, Micros /*at*/, WorkQueues& /*queues*/) override {}
  void AwaitRefresh(std::chrono::seconds /*patience*/) override {}

  Proposal Propose(const Scope& scope, std::chrono::seconds /*patience*/) override {
    IdList list(most_);
    list.Add(PODIUM_TRY(ids_->ComputeOnce(scope)), ids_->type());
    return std::make_shared<Candidates>(std::move(list).ids());
  }

 private:
  std::shared_ptr<RankingSql> sql_;
  std::unique_ptr<Selector> ids_;
  size_t most_;
};

}  // namespace

Result<std::shared_ptr<CandidateSource>> MakeListedItems(const project::CandidateSpec& from,
                                                         std::shared_ptr<RankingSql> sql) {
  std::unique_ptr<Selector> ids = PODIUM_TRY(sql->MakeSelector(from.sql));
  return std::make_shared<ListedItems>(std::move(sql), std::move(ids), from.n);
}

}  // namespace podium::serving
