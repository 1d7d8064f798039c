#include "stages/features/owners.h"

#include "base/pack.h"
#include "base/text.h"
#include "io/sql/executor.h"

namespace podium::features {
namespace {

using identity::Timeline;
using sql::Kind;

sql::RowFunction::Signature OwnersSignature() {
  const sql::Type time{Kind::kBigInt};
  return {{{}, time, time},
          sql::Type::ListOf({.kind = Kind::kStruct,
                             .children = {{"owner", {}}, {"since", time}, {"until", time}}})};
}

}  // namespace

Owners::Owners(std::vector<Micros> asked, bool also_earlier, bool last_user_wins)
    : RowFunction(OwnersSignature()),
      asked_(std::move(asked)),
      also_earlier_(also_earlier),
      last_user_wins_(last_user_wins) {}

Result<sql::Made> Owners::Make(sql::Engine& engine, std::string_view recipe) {
  auto owners = std::make_shared<Owners>(std::vector<Micros>(), false, false);
  std::vector<std::string> queries;
  Unpack(recipe, owners->asked_, owners->also_earlier_, owners->last_user_wins_, queries);
  for (const std::string& query : queries) PODIUM_TRY(owners->Load(engine, query));
  return owners;
}

std::vector<std::string> Owners::Recipes(int64_t /*bytes_per_task*/) const {
  return {Pack(asked_, also_earlier_, last_user_wins_, queries_for_tasks_)};
}

std::string Owners::Reads() const { return Join(queries_for_tasks_, "; "); }

Result<void> Owners::Load(sql::Engine& engine, const std::string& query) {
  if (!engine.executor().capabilities().shares_memory) {
    queries_for_tasks_.push_back(query);
    return {};
  }
  std::string device;
  std::vector<Timeline::Login> logins;
  const auto finish_device = [&] {
    if (!logins.empty()) devices_.try_emplace(device, logins, last_user_wins_);
    logins.clear();
  };
  PODIUM_TRY(engine.ForEachBatch(query, [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      if (batch[0].Text(row) != device) {
        finish_device();
        device = batch[0].Text(row);
      }
      if (users_.empty() || users_.back() != batch[1].Text(row))
        users_.emplace_back(batch[1].Text(row));
      logins.push_back({batch[2].At<Micros>(row), batch[3].At<Micros>(row), std::ssize(users_) - 1,
                        batch[4].At<Micros>(row)});
    }
  }));
  finish_device();
  return {};
}

void Owners::Clear() {
  asked_ = std::vector<Micros>();
  users_ = std::vector<std::string>();
  devices_ = decltype(devices_)();
}

void Owners::Run(const sql::Batch& arguments, sql::VectorWriter& result) {
  std::vector<Timeline::Ownership> owners;
  for (size_t row = 0; row < arguments.rows(); ++row) {
    const auto from = arguments[2].At<Micros>(row);
    const auto device =
        arguments[0].IsNull(row) ? devices_.end() : devices_.find(arguments[0].Text(row));
    owners.clear();
    if (device == devices_.end()) {
      owners.push_back({Timeline::kNobody, from, Timeline::kForever});
    } else {
      device->second.Attribute(arguments[1].At<Micros>(row), from, asked_, owners, also_earlier_);
    }
    size_t item = result.AddItems(row, owners.size());
    sql::VectorWriter& out = result.child(0);
    for (const auto& [user, since, until] : owners) {
      if (user == Timeline::kNobody) {
        out.child(0).SetNull(item);
      } else {
        out.child(0).SetText(item, users_[user]);
      }
      out.child(1).SetInteger(item, since);
      out.child(2).SetInteger(item++, until);
    }
  }
}

}  // namespace podium::features
