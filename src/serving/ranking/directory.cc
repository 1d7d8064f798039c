#include "serving/ranking/directory.h"

#include "base/bytes.h"
#include "base/text.h"
#include "tables/lake/table.h"

namespace podium::serving {
namespace {

/// All that decides a ranking's answers.
std::string EncodeRanking(const project::RankingSpec& spec) {
  std::string bytes;
  for (const std::string& text :
       {spec.name, spec.user, spec.item, spec.score.text, spec.filter ? spec.filter->text : ""}) {
    AppendSized(bytes, text);
  }
  for (const project::CandidateSpec& candidates : spec.candidates) {
    AppendSized(bytes, candidates.sql.text);
    AppendVarint(bytes, candidates.n);
  }
  return bytes;
}

Result<std::shared_ptr<Group>> GroupOf(const Directory& directory, const std::string& name) {
  const auto found = directory.groups.find(name);
  if (found != directory.groups.end()) return found->second;
  return Fail(Code::kNotFound, Format("there is no feature group `{}`", name));
}

Result<Inputs> InputsOf(const project::RankingSpec& spec, const Directory& directory) {
  Inputs inputs;
  if (!spec.user.empty()) inputs.users = PODIUM_TRY(GroupOf(directory, spec.user));
  inputs.items = PODIUM_TRY(GroupOf(directory, spec.item));
  return inputs;
}

/// Serves `spec` over the directory's groups.
Directory::RankingEntry Bind(const project::RankingSpec& spec, const Directory& directory,
                             const Directory& earlier, Sandbox& sandbox) {
  const Directory::Published& published = directory.published;
  const std::string definition = EncodeRanking(spec) + published.erasures +
                                 lake::ValueOf(published.shapes, spec.user) +
                                 lake::ValueOf(published.shapes, spec.item);
  const auto before = earlier.rankings.find(spec.name);
  if (before != earlier.rankings.end() && before->second.ranker &&
      before->second.definition == definition) {
    return {before->second.ranker, before->second.candidates, definition};
  }
  const auto ranker = InputsOf(spec, directory).and_then([&](Inputs inputs) {
    return Ranker::Make(spec, std::move(inputs), sandbox);
  });
  return {ranker, ranker ? MakeTopItems(*ranker, spec.candidates) : nullptr, definition};
}

/// What may stand in for an edited ranking that does not fit the groups yet. It never shows an item
/// that the edited `filter` would drop, and that means nothing over other groups.
std::optional<project::RankingSpec> StandIn(project::RankingSpec last_good,
                                            const project::RankingSpec& edited) {
  if (!edited.filter) return last_good;
  if (edited.item != last_good.item || edited.user != last_good.user) return std::nullopt;
  last_good.filter = edited.filter;
  return last_good;
}

}  // namespace

Directory Directory::Make(const project::Project& project, Published published,
                          const Directory& earlier, Store& store, Sandbox& sandbox) {
  RankingSpecs last_good = earlier.published.rankings;
  last_good.merge(std::exchange(published.rankings, {}));
  Directory directory{.published = published};
  for (const project::FeatureSpec& spec : project.features) {
    const std::string shape = lake::ValueOf(published.shapes, spec.name);
    const std::shared_ptr<Group> before = GroupOf(earlier, spec.name).value_or(nullptr);
    if (shape.empty()) {
      directory.groups[spec.name] = Fail(
          Code::kNotFound, Format("the feature group `{}` has not been published yet", spec.name));
    } else if (before != nullptr && shape == lake::ValueOf(earlier.published.shapes, spec.name) &&
               earlier.published.erasures == published.erasures) {
      directory.groups[spec.name] = before;
    } else {
      directory.groups[spec.name] = Group::Open(spec.name, shape, store, sandbox, before.get());
    }
  }
  for (const project::RankingSpec& spec : project.rankings) {
    RankingEntry& entry = directory.rankings[spec.name] = Bind(spec, directory, earlier, sandbox);
    if (entry.ranker) last_good[spec.name] = spec;
    const auto good = last_good.find(spec.name);
    if (good == last_good.end()) continue;
    directory.published.rankings.insert(*good);
    const std::optional<project::RankingSpec> stand_in = StandIn(good->second, spec);
    if (entry.ranker || !stand_in) continue;
    RankingEntry unedited = Bind(*stand_in, directory, earlier, sandbox);
    unedited.outdated = entry.ranker.error();
    if (unedited.ranker) entry = std::move(unedited);
  }
  return directory;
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
