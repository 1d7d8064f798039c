#include "operations/run/alerts/outages.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "stages/bronze/files/vanished.h"
#include "stages/silver/judge/refusal.h"

namespace podium::operations {
namespace {

Outage OutageOf(const lake::TableName& name, const silver::Refusal& refusal) {
  const std::string quarantine = lake::TableName::Of(TableRole::kQuarantine, name.name).ToString();
  return {"delivery",
          {Code::kCheckFailed,
           Format("its latest delivery, of {}, went wholly to quarantine",
                  Counted(refusal.rows, "row")),
           "have it sent again, mend the table's columns, or `exclude` it"},
          PODIUM_SQL(R"(podium sql "FROM {quarantine} WHERE _batch_id >= {first_batch}")",
                     quarantine, refusal.first_batch)};
}

}  // namespace

Result<std::vector<Outage>> FindOutages(const step::Context& context, const lake::TableName& name) {
  std::vector<Outage> outages;
  const project::BronzeSpec* source = context.project.FindBronze(name);
  if (source != nullptr && context.lake.address().environment.empty()) {
    const std::vector<Error> vanished =
        PODIUM_TRY(bronze::FindVanishedFolders(context.lake, context.project.settings, *source));
    outages.reserve(vanished.size());
    for (const Error& cause : vanished) outages.push_back({"source", cause, "podium run"});
  } else if (context.project.FindSilver(name) != nullptr) {
    const lake::TablePtr table = PODIUM_TRY(context.lake.Find(name));
    const auto refusal = table != nullptr ? silver::RefusalOf(*table) : std::nullopt;
    if (refusal) outages.push_back(OutageOf(name, *refusal));
  }
  return outages;
}

}  // namespace podium::operations
