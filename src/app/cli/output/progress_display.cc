#include "app/cli/output/progress_display.h"

#include <condition_variable>
#include <indicators/progress_bar.hpp>
#include <iostream>

#include "app/cli/output/terminal.h"
#include "base/text.h"

namespace podium::cli {
namespace {

/// Redraws the bar until it is asked to stop, and then erases it.
void DrawBar(const std::stop_token& stop, const std::string& label,
             const std::function<double()>& progress) {
  namespace option = indicators::option;
  indicators::ProgressBar bar(option::BarWidth{24}, option::Start{""}, option::Fill{"━"},
                              option::Lead{"━"}, option::Remainder{"·"}, option::End{""},
                              option::PrefixText{Format("{:<32} ", Abbreviate(label, 31))},
                              option::ShowPercentage{true}, option::ShowElapsedTime{true},
                              option::Stream{std::cerr});
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  size_t percent = 0;
  while (!stop.stop_requested()) {
    // At 100 the library would end the line.
    percent = std::clamp<size_t>(static_cast<size_t>(progress() * 100), percent, 99);
    bar.set_progress(percent);
    stopped.wait_for(lock, stop, std::chrono::milliseconds(80), [] { return false; });
  }
  std::cerr << "\r\x1b[K" << std::flush;
}

}  // namespace

ProgressDisplay::ProgressDisplay(sql::Engine& engine) {
  // Measuring costs the engine time. Without it a bar only moves in larger steps.
  if (StderrIsTerminal()) std::ignore = engine.Execute("SET enable_progress_bar = true");
}

void ProgressDisplay::Notice(const std::string& text) { Say(Printable(text)); }

void ProgressDisplay::Started(const lake::TableName& table,
                              const std::function<double()>& progress) {
  if (!StderrIsTerminal()) return;
  const std::scoped_lock lock(mutex_);
  running_.push_back({table, progress});
  if (running_.size() == 1) DrawFirst();
}

void ProgressDisplay::Finished(const operations::TableReport& report) {
  const std::scoped_lock lock(mutex_);
  const bool is_drawn = !running_.empty() && running_.front().table == report.name;
  std::erase_if(running_, [&](const Running& other) { return other.table == report.name; });
  if (!is_drawn) return;
  bar_ = {};
  if (!running_.empty()) DrawFirst();
}

void ProgressDisplay::DrawFirst() {
  bar_ = std::jthread(DrawBar, running_.front().table.ToString(), running_.front().progress);
}

}  // namespace podium::cli
