#include "serving/hot/lookups.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/value.h"
#include "stages/step/spans.h"

namespace podium::serving {
namespace {

using sql::Kind;

sql::Type CopiedType(const silver::Plan& plan, const silver::Enrichment& enrichment) {
  sql::Type copied{Kind::kStruct};
  for (const auto& copy : enrichment.spec.columns) {
    copied.children.push_back(
        {Format("value{}", copied.children.size()), sql::FindColumn(plan.columns, copy.as)->type});
  }
  return copied;
}

sql::Type LoginType() {
  return {
      .kind = Kind::kStruct,
      .children = {
          {"id", {Kind::kVarchar}}, {"seen", {Kind::kBigInt}}, {"shared_until", {Kind::kBigInt}}}};
}

void AppendVersion(const sql::Batch& versions, size_t row, std::string& bytes) {
  AppendVarint(bytes, versions[1].Integer(row));
  AppendVarint(bytes, versions[2].Integer(row));
  std::string copied;
  sql::EncodeValue(sql::ReadValue(versions[3], row), versions[3].type(), copied);
  AppendSized(bytes, copied);
}

/// Empty if there is no version at that time.
std::string_view VersionAt(std::string_view versions, Micros time) {
  for (ByteReader in(versions); !in.rest().empty();) {
    const Int128 from = in.Varint();
    const Int128 until = in.Varint();
    const std::string_view copied = in.Sized();
    if (from <= time && time < until) return copied;
  }
  return {};
}

}  // namespace

LatestUser::LatestUser() : RowFunction({{{Kind::kVarchar}}, LoginType()}) {}

void LatestUser::Run(const sql::Batch& arguments, sql::VectorWriter& result) {
  std::vector<std::string_view> devices;
  for (size_t row = 0; row < arguments.rows(); ++row) {
    if (!arguments[0].IsNull(row)) devices.push_back(arguments[0].Text(row));
  }
  std::vector<Record> links(devices.size());
  if (links_ != nullptr && outcome_ && !devices.empty()) {
    outcome_ = links_->Read(devices).transform(
        [&](std::vector<Record> records) { links = std::move(records); });
  }
  auto link = links.begin();
  for (size_t row = 0; row < arguments.rows(); ++row) {
    const Login login = arguments[0].IsNull(row) ? Login() : Layers::Of(*link++).LatestLogin();
    result.child(0).SetTextOrNull(row, login.user);
    result.child(1).SetInteger(row, login.time);
    result.child(2).SetInteger(row, login.shared_until);
  }
}

EnrichLookup::EnrichLookup(const silver::Plan& plan, const silver::Enrichment& enrichment)
    : RowFunction({{{Kind::kVarchar}, {Kind::kBigInt}}, CopiedType(plan, enrichment)}),
      table_(enrichment.spec.from) {
  std::vector<std::string> members;
  while (members.size() < enrichment.spec.columns.size()) {
    const size_t i = members.size();
    members.push_back(PODIUM_SQL("value{i}: _value{i}", i));
  }
  const step::Spans spans = enrichment.SpansOf(sql::Relation::Named("_theirs"));
  const std::string versions = PODIUM_SQL("SELECT {key}, _from, _until, {{{members}}} FROM {rows}",
                                          KeySql(spans.key), Join(members, ", "), spans.rows);
  const auto query = [versions](const sql::Relation& rows) {
    return PODIUM_SQL("WITH _theirs AS (FROM {rows}) {versions}", rows, versions);
  };
  const std::vector<std::string> key = sql::NamesOf(enrichment.their_key);
  projection_ = {key, KeySql(key), query, AppendVersion};
}

std::string EnrichLookup::KeySql(const std::vector<std::string>& columns) {
  std::vector<std::string> parts;
  parts.reserve(columns.size());
  for (const std::string& column : columns) parts.push_back(sql::QuoteName(column) + "::VARCHAR");
  return "(" + Join(parts, " || chr(0) || ") + ")";
}

void EnrichLookup::Apply(Delta delta) {
  if (delta.is_whole) {
    versions_ = std::move(delta.entries);
    return;
  }
  for (auto& [key, versions] : delta.entries) {
    versions_.erase(key);
    if (versions) versions_.emplace(key, std::move(versions));
  }
}

void EnrichLookup::Run(const sql::Batch& arguments, sql::VectorWriter& result) {
  for (size_t row = 0; row < arguments.rows(); ++row) {
    const auto found = arguments[0].IsNull(row)
                           ? versions_.end()
                           : versions_.find(std::string(arguments[0].Text(row)));
    ByteReader copied(
        found == versions_.end() ? "" : VersionAt(*found->second, arguments[1].At<Micros>(row)));
    sql::WriteValue(sql::DecodeValue(copied, result.type()), result, row);
  }
}

}  // namespace podium::serving
