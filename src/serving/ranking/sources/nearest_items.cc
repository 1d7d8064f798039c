#include "base/text.h"
#include "serving/ranking/sources/embeddings.h"

namespace podium::serving {
namespace {

class NearestItems : public CandidateSource {
 public:
  NearestItems(project::CandidateSpec spec, std::shared_ptr<RankingSql> sql,
               std::unique_ptr<Selector> to, std::shared_ptr<Embeddings> embeddings)
      : spec_(std::move(spec)),
        sql_(std::move(sql)),
        to_(std::move(to)),
        embeddings_(std::move(embeddings)) {}

  [[nodiscard]] std::string_view name() const override { return "nearest"; }

  [[nodiscard]] bool is_quick() const override {
    const auto served = embeddings_->Latest({});
    return to_->traits().is_quick && std::cmp_less_equal(spec_.n, kMostQuickIds) && served &&
           std::ranges::all_of(**served | std::views::values, &ItemVectors::is_quick);
  }

  void Refresh(const std::string& version, Micros at, WorkQueues& queues) override {
    embeddings_->Refresh(version, at, queues);
  }

  void AwaitRefresh(std::chrono::seconds patience) override { embeddings_->AwaitRefresh(patience); }

  Proposal Propose(const Scope& scope, std::chrono::seconds patience) override {
    auto candidates = std::make_shared<Candidates>();
    const sql::Value list = PODIUM_TRY(to_->ComputeOnce(scope));
    if (list.parts.empty()) return candidates;
    const std::optional<std::vector<float>> query = embeddings_->ToVector(list);
    if (!query) return BadVector("holds a null, or a number that is too large");
    const auto served = PODIUM_TRY(embeddings_->Latest(patience));
    if (served->empty()) return candidates;
    const auto vectors = served->find(list.parts.size());
    if (vectors == served->end()) {
      return BadVector(Format("has {} numbers, but `item.{}` has {}", list.parts.size(),
                              spec_.vector.name, served->begin()->first));
    }
    if (query->empty()) return candidates;
    candidates->ids = vectors->second->Nearest(*query, spec_.n);
    if (!vectors->second->is_quick()) PODIUM_TRY(embeddings_->DropRemoved(candidates->ids));
    return candidates;
  }

 private:
  [[nodiscard]] std::unexpected<Error> BadVector(std::string_view fault) const {
    return Fail(Code::kBadInput, Format("`{}` {}", Abbreviate(spec_.sql.text, 80), fault));
  }

  project::CandidateSpec spec_;
  std::shared_ptr<RankingSql> sql_;
  std::unique_ptr<Selector> to_;
  std::shared_ptr<Embeddings> embeddings_;
};

}  // namespace

Result<std::shared_ptr<CandidateSource>> MakeNearestItems(const project::RankingSpec& spec,
                                                          const project::CandidateSpec& nearest,
                                                          std::shared_ptr<RankingSql> sql) {
  std::unique_ptr<Selector> to = PODIUM_TRY(sql->MakeSelector(nearest.sql));
  std::shared_ptr<Embeddings> embeddings = PODIUM_TRY(Embeddings::Share(spec, nearest, sql));
  return std::make_shared<NearestItems>(nearest, std::move(sql), std::move(to),
                                        std::move(embeddings));
}

}  // namespace podium::serving
