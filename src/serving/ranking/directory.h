#pragma once

#include <map>
#include <string>

#include "project/project.h"
#include "serving/ranking/ranker.h"

namespace podium::serving {

using RankingSpecs = std::map<std::string, project::RankingSpec>;  ///< By name.

/// What requests can name, at one moment. It does not change once it is in use.
struct Directory {
  using ByGroup = std::map<std::string, std::string>;

  struct Published {
    ByGroup shapes;                                    ///< As stored, for each group that has one.
    ByGroup versions;                                  ///< Each changes with its group's values.
    RankingSpecs rankings;                             ///< Each as it last fitted the groups.
    std::map<std::string, learning::ModelPtr> models;  ///< By ranking.
    std::string erasures;  ///< When it changes, nothing that is cached of anyone is kept.
  };

  struct RankingEntry {
    Result<std::shared_ptr<Ranker>> ranker;
    std::string definition;  ///< Differs whenever the ranker would.
    /// Why the ranker is not the project's, but the last one that fitted the published groups.
    std::optional<Error> outdated;
  };

  /// Whatever has not changed is taken over from `earlier`, with its caches. `store` and
  /// `sandbox` outlive the directory.
  static Directory Make(const project::Project& project, Published published,
                        const Directory& earlier, Store& store, Sandbox& sandbox);

  /// Starts `Ranker::Refresh` for each ranking.
  void RefreshRankers(Micros at, WorkQueues& queues) const;

  /// An entry that cannot be served holds the reason.
  std::map<std::string, Result<std::shared_ptr<Group>>, std::less<>> groups;
  std::map<std::string, RankingEntry, std::less<>> rankings;
  std::map<std::string, project::ExperimentSpec, std::less<>> experiments;
  Published published;
  std::vector<std::string> blocked_ids;  ///< Those that any table's `identity` counts as null.
};

/// All that decides a ranking's answers, given its groups and its learned model.
std::string EncodeRanking(const project::RankingSpec& spec);

/// `Published::rankings` are saved, so that a server that starts while an edit does not fit the
/// groups yet answers with them. Damaged bytes give none.
std::string EncodeRankings(const RankingSpecs& rankings);
RankingSpecs DecodeRankings(std::string_view bytes);

}  // namespace podium::serving
