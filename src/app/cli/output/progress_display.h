#pragma once

// How a run is shown, as it goes and when it has ended.

#include <mutex>
#include <thread>
#include <vector>

#include "operations/run/run.h"
#include "serving/training/ranking_report.h"

namespace podium::cli {

/// Prints a run's notices and, on a terminal, a progress bar for a table that is being built:
/// of several, the one that began first.
class ProgressDisplay : public operations::Observer {
 public:
  ProgressDisplay() = default;
  explicit ProgressDisplay(sql::Engine& engine);

  void Notice(const std::string& text) override;
  void Started(const lake::TableName& table, const std::function<double()>& progress) override;
  void Finished(const operations::TableReport& report) override;

 private:
  struct Running {
    lake::TableName table;
    std::function<double()> progress;
  };

  void DrawFirst();

  std::mutex mutex_;
  std::vector<Running> running_;
  std::jthread bar_;
};

/// A run's summary, its notes and any trouble, on stderr.
void PrintOutcome(const operations::RunReport& report,
                  std::span<const serving::RankingReport> rankings = {});

/// Likewise each ranking that is not up to date.
void PrintRankings(std::span<const serving::RankingReport> rankings);

}  // namespace podium::cli
