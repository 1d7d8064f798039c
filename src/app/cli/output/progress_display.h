#pragma once

// How a run is shown, as it goes and when it has ended.

#include <thread>

#include "operations/run/run.h"

namespace podium::cli {

/// Prints a run's notices and, on a terminal, a progress bar for the table being built.
class ProgressDisplay : public operations::Observer {
 public:
  explicit ProgressDisplay(sql::Engine& engine);

  void Notice(const std::string& text) override;
  void Started(const lake::TableName& table, const std::function<double()>& progress) override;
  void Finished(const operations::TableReport& report) override;

 private:
  std::jthread bar_;
};

/// A run's summary, its notes and any trouble, on stderr.
void PrintOutcome(const operations::RunReport& report);

}  // namespace podium::cli
