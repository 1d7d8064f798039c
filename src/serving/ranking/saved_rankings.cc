#include "serving/ranking/saved_rankings.h"

#include "base/bytes.h"

namespace podium::serving {

std::string EncodeRanking(const project::RankingSpec& spec) {
  std::string bytes;
  for (const std::string& text :
       {spec.name, spec.user, spec.item, spec.score.text, spec.filter ? spec.filter->text : ""}) {
    AppendSized(bytes, text);
  }
  for (const project::CandidateSpec& candidates : spec.candidates) {
    AppendSized(bytes, candidates.top.text);
    AppendVarint(bytes, candidates.n);
  }
  return bytes;
}

std::string EncodeRankings(const RankingSpecs& rankings) {
  std::string bytes;
  for (const auto& [name, spec] : rankings) AppendSized(bytes, EncodeRanking(spec));
  return bytes;
}

RankingSpecs DecodeRankings(std::string_view bytes) {
  RankingSpecs rankings;
  for (ByteReader all(bytes); !all.rest().empty();) {
    ByteReader in(all.Sized());
    project::RankingSpec spec{.name{in.Sized()}};
    spec.user = in.Sized();
    spec.item = in.Sized();
    spec.score.text = in.Sized();
    if (const std::string_view filter = in.Sized(); !filter.empty())
      spec.filter.emplace().text = filter;
    while (!in.rest().empty()) {
      spec.candidates.push_back({{std::string(in.Sized())}, static_cast<int64_t>(in.Varint())});
    }
    if (!all.ok() || !in.ok()) return {};
    rankings[spec.name] = spec;
  }
  return rankings;
}

}  // namespace podium::serving
