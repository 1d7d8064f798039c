#include "app/cli/output/progress_display.h"

#include <condition_variable>
#include <indicators/progress_bar.hpp>
#include <iostream>
#include <thread>

#include "app/cli/output/terminal.h"
#include "base/text.h"

namespace podium::cli {

/// Redraws itself from a thread of its own, and erases itself when it goes.
class ProgressDisplay::Bar {
 public:
  Bar(const std::string& label, std::function<double()> progress)
      : progress_(std::move(progress)),
        bar_(indicators::option::BarWidth{24}, indicators::option::Start{""},
             indicators::option::Fill{"━"}, indicators::option::Lead{"━"},
             indicators::option::Remainder{"·"}, indicators::option::End{""},
             indicators::option::PrefixText{Format("{:<32} ", Abbreviate(label, 31))},
             indicators::option::ShowPercentage{true}, indicators::option::ShowElapsedTime{true},
             indicators::option::Stream{std::cerr}),
        thread_([this](const std::stop_token& stop) { Redraw(stop); }) {}

 private:
  void Redraw(const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any stopped;
    std::unique_lock lock(mutex);
    size_t percent = 0;
    while (!stop.stop_requested()) {
      // At 100 the library would end the line.
      percent = std::clamp<size_t>(static_cast<size_t>(progress_() * 100), percent, 99);
      bar_.set_progress(percent);
      stopped.wait_for(lock, stop, std::chrono::milliseconds(80), [] { return false; });
    }
    std::cerr << "\r\x1b[K" << std::flush;
  }

  std::function<double()> progress_;
  indicators::ProgressBar bar_;
  std::jthread thread_;
};

ProgressDisplay::ProgressDisplay(sql::Engine& engine) {
  // Measuring costs the engine time. Without it a bar only moves in larger steps.
  if (StderrIsTerminal()) std::ignore = engine.Execute("SET enable_progress_bar = true");
}

ProgressDisplay::~ProgressDisplay() = default;

void ProgressDisplay::Notice(const std::string& text) { Say(Printable(text)); }

void ProgressDisplay::Started(const lake::TableName& table,
                              const std::function<double()>& progress) {
  if (StderrIsTerminal()) bar_ = std::make_unique<Bar>(table.ToString(), progress);
}

void ProgressDisplay::Finished(const operations::TableReport& /*report*/) { bar_.reset(); }

}  // namespace podium::cli
