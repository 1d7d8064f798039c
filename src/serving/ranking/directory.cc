#include "serving/ranking/directory.h"

#include "base/text.h"
#include "tables/lake/table.h"

namespace podium::serving {
namespace {

Result<std::shared_ptr<Group>> GroupOf(const Directory& directory, const std::string& name) {
  const auto found = directory.groups.find(name);
  if (found != directory.groups.end()) return found->second;
  return Fail(Code::kNotFound, Format("there is no feature group `{}`", name));
}

Result<std::shared_ptr<Ranker>> MakeRanker(const project::RankingSpec& spec,
                                           const Directory& directory, Sandbox& sandbox) {
  std::shared_ptr<Group> user;
  if (!spec.user.empty()) user = PODIUM_TRY(GroupOf(directory, spec.user));
  return Ranker::Make(spec, user, PODIUM_TRY(GroupOf(directory, spec.item)), sandbox);
}

/// Serves `spec` over the directory's groups.
Directory::RankingEntry Bind(const project::RankingSpec& spec, const Directory& directory,
                             const Directory& earlier, Sandbox& sandbox) {
  const std::string definition = EncodeRanking(spec) + directory.erasures +
                                 lake::ValueOf(directory.shapes, spec.user) +
                                 lake::ValueOf(directory.shapes, spec.item);
  const auto before = earlier.rankings.find(spec.name);
  if (before != earlier.rankings.end() && before->second.ranker &&
      before->second.definition == definition) {
    return {before->second.ranker, before->second.candidates, definition};
  }
  Directory::RankingEntry entry{MakeRanker(spec, directory, sandbox), nullptr, definition};
  if (entry.ranker) entry.candidates = std::make_shared<DefaultCandidates>(*entry.ranker);
  return entry;
}

}  // namespace

Directory Directory::Make(const project::Project& project, const Published& published,
                          const Directory& earlier, Store& store, Sandbox& sandbox) {
  Directory directory{
      .shapes = published.shapes, .versions = published.versions, .erasures = published.erasures};
  for (const project::FeatureSpec& spec : project.features) {
    const std::string shape = lake::ValueOf(published.shapes, spec.name);
    if (shape.empty()) {
      directory.groups[spec.name] = Fail(
          Code::kNotFound, Format("the feature group `{}` has not been published yet", spec.name));
    } else if (shape == lake::ValueOf(earlier.shapes, spec.name) &&
               earlier.erasures == published.erasures && earlier.groups.contains(spec.name)) {
      directory.groups[spec.name] = earlier.groups.at(spec.name);
    } else {
      directory.groups[spec.name] = Group::Open(spec.name, shape, store, sandbox);
    }
  }
  RankingSpecs last_good = earlier.last_good;
  last_good.insert(published.rankings.begin(), published.rankings.end());
  for (const project::RankingSpec& spec : project.rankings) {
    RankingEntry& entry = directory.rankings[spec.name] = Bind(spec, directory, earlier, sandbox);
    if (entry.ranker) last_good[spec.name] = spec;
    const auto good = last_good.find(spec.name);
    if (good == last_good.end()) continue;
    directory.last_good.insert(*good);
    if (entry.ranker) continue;
    RankingEntry unedited = Bind(good->second, directory, earlier, sandbox);
    unedited.outdated = entry.ranker.error();
    if (unedited.ranker) entry = std::move(unedited);
  }
  return directory;
}

}  // namespace podium::serving
