#include "serving/sync/links.h"

#include "base/hash.h"
#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "serving/store/layout.h"
#include "stages/silver/keys/state.h"
#include "stages/silver/logins.h"
#include "tables/lake/changes.h"

namespace podium::serving {
namespace {

/// A table whose changes can give a device another latest user.
struct Input {
  lake::TablePtr table;
  /// A query with the column `anonymous_id`, over some of the table's rows.
  std::function<std::string(const std::string&)> logins;
};

/// None while the project describes the table otherwise than the lake has it.
Result<std::vector<Input>> FindLogins(lake::Lake& lake, const project::SilverSpec* spec) {
  std::vector<Input> inputs;
  if (spec == nullptr || !spec->identity) return inputs;
  const lake::TablePtr events = PODIUM_TRY(lake.Find(spec->table.name));
  const lake::TablePtr state = PODIUM_TRY(lake.Find({"state", spec->table.name.name}));
  if (events != nullptr && events->progress() && silver::StateKinds::In(*events->progress()).keys) {
    inputs.push_back({state, [spec](const std::string& rows) {
                        return silver::Logins(*spec,
                                              PODIUM_SQL("(FROM {rows} WHERE _kind = 'key')", rows),
                                              sql::QuoteName(spec->identity->user));
                      }});
  } else {
    inputs.push_back({events, [spec](const std::string& rows) {
                        return silver::Logins(*spec, rows, silver::kSentUser);
                      }});
  }
  if (spec->where) {
    inputs.push_back({state, [spec](const std::string& rows) {
                        return silver::FilteredLogins(
                            *spec, PODIUM_SQL("(FROM {rows} WHERE _kind = 'link')", rows));
                      }});
  }
  std::erase_if(inputs, [](const Input& input) { return input.table == nullptr; });
  for (const auto& [table, logins] : inputs) {
    if (!lake.engine().Describe(logins(sql::EmptyRelation(table->columns()))))
      return std::vector<Input>();
  }
  return inputs;
}

/// A relation of the devices that may have changed; empty if any may have. `held` has the version
/// of the links, then of each input.
Result<std::string> TouchedDevices(const lake::Table& links, const std::vector<Input>& inputs,
                                   const std::vector<std::string>& held) {
  std::vector<std::string> queries;
  for (size_t i = 0; i <= inputs.size(); ++i) {
    const lake::Table& table = i == 0 ? links : *inputs[i - 1].table;
    if (table.version() == held[i]) continue;
    const std::optional<lake::Changes> changes = PODIUM_TRY(lake::ChangesSince(table, held[i]));
    if (!changes) return "";
    queries.push_back(Format("SELECT anonymous_id FROM ({})",
                             i == 0 ? changes->touched : inputs[i - 1].logins(changes->touched)));
  }
  return "(" + Join(queries, " UNION ALL ") + ")";
}

/// Of a query of the device and the members of its `Login`.
std::string EncodeLogin(const sql::Batch& batch, size_t row) {
  Login login{batch[1].Text(row), batch[2].At<Micros>(row)};
  if (!batch[3].IsNull(row)) login.shared_until = batch[3].At<Micros>(row);
  return login.Encode();
}

Result<void> BreakTies(sql::Engine& engine, const std::vector<Input>& inputs,
                       const std::vector<std::string>& devices, Delta& delta) {
  for (const std::string& device : devices) delta.entries[device].reset();
  if (devices.empty() || inputs.empty()) return {};
  std::vector<std::string> logins;
  logins.reserve(inputs.size());
  for (const Input& input : inputs) logins.push_back(input.logins(PODIUM_TRY(input.table->Scan())));
  return engine.ForEachBatch(
      PODIUM_SQL("SELECT anonymous_id, arg_max(user_id, ({kLoginOrder}))::VARCHAR, "
                 "epoch_us(max(seen)) AS _last, "
                 "_last FROM ({logins}) WHERE anonymous_id IN ({devices}) GROUP BY anonymous_id",
                 silver::kLoginOrder, Join(logins, " UNION ALL "), sql::QuoteTexts(devices)),
      [&](const sql::Batch& batch) {
        for (size_t row = 0; row < batch.rows(); ++row)
          delta.entries[std::string(batch[0].Text(row))] = EncodeLogin(batch, row);
      });
}

}  // namespace

Result<Delta> ReadLinks(lake::Lake& lake, const project::Project& project, const lake::Table& links,
                        const std::string& held) {
  const std::vector<Input> inputs =
      PODIUM_TRY(FindLogins(lake, project.FindSilver({"silver", links.name().name})));
  // The tables' versions, then a hash of how logins are read from them.
  std::vector<std::string> versions = {links.version()};
  versions.reserve(inputs.size() + 2);
  std::string queries;
  for (const Input& input : inputs) {
    versions.push_back(input.table->version());
    queries += input.logins("");
  }
  versions.push_back(HashHex(queries));
  const std::vector<std::string> before = Split(held, " ");
  if (before == versions) return Delta{.version = held};
  std::string touched;
  if (before.size() == versions.size() && before.back() == versions.back()) {
    touched = PODIUM_TRY(TouchedDevices(links, inputs, before));
  }

  std::vector<std::string> tied;
  const Projection latest{
      "anonymous_id",
      [](const std::string& rows) {
        return PODIUM_SQL(
            "SELECT anonymous_id, arg_max(user_id, last_seen)::VARCHAR, epoch_us(max(last_seen)), "
            "epoch_us(max(last_seen, 2)[2]) FROM {rows} GROUP BY anonymous_id",
            rows);
      },
      [&](const sql::Batch& batch, size_t row, std::string& bytes) {
        bytes = EncodeLogin(batch, row);
        const Login login = Login::Of(bytes);
        if (login.shared_until == login.time) tied.emplace_back(batch[0].Text(row));
      }};
  Delta delta = PODIUM_TRY(ReadEntries(links, touched, latest));
  PODIUM_TRY(BreakTies(lake.engine(), inputs, tied, delta));
  delta.version = Join(versions, " ");
  return delta;
}

}  // namespace podium::serving
