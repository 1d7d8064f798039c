#include "backends/kafka/backend.h"

#include "backends/kafka/reader.h"
#include "backends/kafka/settings.h"
#include "backends/kafka/subscription.h"
#include "inputs/streams/source.h"
#include "project/specs/settings.h"

namespace podium::kafka {
namespace {

class Source : public streams::Source {
 public:
  [[nodiscard]] Result<void> Check(const streams::SourceSettings& settings) const override {
    PODIUM_TRY(Consumer::Open(settings));
    return {};
  }

  [[nodiscard]] std::unique_ptr<streams::Reader> Read(const streams::SourceSettings& settings,
                                                      streams::Reading& reading) const override {
    return std::make_unique<Reader>(settings, reading);
  }

  [[nodiscard]] Result<std::unique_ptr<streams::Subscription>> Subscribe(
      const streams::SourceSettings& settings, const streams::Positions& from,
      streams::Listener listener) const override {
    auto consumer = PODIUM_TRY(Consumer::Open(settings, Consumer::OutOfRange::kGoToBeginning));
    return std::make_unique<Subscription>(std::move(consumer), settings.topics, OffsetsIn(from),
                                          std::move(listener));
  }
};

}  // namespace

void Register() {
  streams::Sources().Add("kafka", std::make_unique<Source>());
  project::StreamParsers().Add("kafka", ParseSettings);
}

}  // namespace podium::kafka
