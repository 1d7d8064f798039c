#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "inputs/streams/collector.h"
#include "inputs/streams/source.h"
#include "project/project.h"
#include "serving/impressions/impression_log.h"

namespace podium::server {

/// The records that reach a server before its lake: the collector's, those of topics, and
/// impressions.
/// `AppendMetrics` is thread-safe; the rest is for one thread at a time.
class Intake {
 public:
  using Listener = std::function<void(const project::TableName&, std::span<const streams::Record>)>;

  /// `listener` is called from several threads: once records are durable, or fetched. It hears of
  /// no impressions. `impressions` may be null, and otherwise outlives this.
  Intake(std::optional<Micros> now, Listener listener, serving::ImpressionLog* impressions)
      : collector_(now), listener_(std::move(listener)), impressions_(impressions) {}

  /// Takes the project's write keys and topics. After an error, it goes on as before.
  [[nodiscard]] Result<void> Configure(const project::Project& project);

  void AddRoutes(http::Routes& routes) const { collector_.AddRoutes(routes); }

  /// How many records have come for the table since the server started.
  [[nodiscard]] int64_t Count(const project::TableName& table) const;

  /// Lets bronze read every record that has been acknowledged for the table.
  void Seal(const project::TableName& table);

  /// Bronze has reached these positions. A topic is followed from the first that it hears of.
  [[nodiscard]] Result<void> NoteIngested(const project::TableName& table,
                                          const streams::Positions& positions);

  /// A sync has shown whether the online store is this lake's.
  void NoteStoreOwned(bool is_owned) {
    if (impressions_ != nullptr) impressions_->SetStoreOwned(is_owned);
  }

  /// Why a log could not be written, if one could not since the last call.
  [[nodiscard]] std::optional<Error> TakeFailure();

  void AppendMetrics(std::string& out) const;

 private:
  /// The records that one stream gave within a second, and between two seals.
  struct Mark {
    Micros at;
    int64_t seals;
    int64_t records = 0;
    streams::Cursor last;
  };

  struct Source {
    int64_t count = 0;
    int64_t seals = 0;
    /// By stream, the records that bronze does not have yet.
    std::map<std::string, std::deque<Mark>, std::less<>> pending;
    std::string log_folder;
    std::optional<streams::SourceSettings> stream;
    // These have threads, which use the members above.
    std::unique_ptr<streams::Log> log;
    std::unique_ptr<streams::Subscription> subscription;
  };

  streams::Listener ListenerFor(const project::TableName& table);

  streams::Collector collector_;
  Listener listener_;
  serving::ImpressionLog* impressions_;
  std::optional<project::TableName> impressions_table_;
  mutable std::mutex mutex_;                      ///< For the counts, and for changing the sources.
  std::map<project::TableName, Source> sources_;  ///< None is removed: requests may hold its log.
};

}  // namespace podium::server
