#include "stages/bronze/erased/forgotten.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/encoding.h"
#include "base/pack.h"
#include "base/random.h"
#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/vector.h"

namespace podium::bronze {
namespace {

using Kind = Forgotten::Kind;

constexpr const char* kSaltProperty = "podium.salt";

using KindName = std::pair<Kind, std::string_view>;
constexpr auto kKindNames = std::to_array<KindName>({{Kind::kAnonymousEvent, "anonymous-event"},
                                                     {Kind::kEvent, "event"},
                                                     {Kind::kRecord, "record"},
                                                     {Kind::kUnclear, "unclear"},
                                                     {Kind::kKept, "kept"},
                                                     {Kind::kKeptUser, "kept-user"},
                                                     {Kind::kUser, "user"},
                                                     {Kind::kDevice, "device"},
                                                     {Kind::kPassedOn, "passed-on"}});

std::vector<sql::Column> StoredColumns() {
  return {{"kind", {}},
          {"hash", {sql::Kind::kBlob}},
          {"length", {sql::Kind::kInteger}},
          {"last_seen", {sql::Kind::kTimestampTz}},
          {"visit_end", {sql::Kind::kTimestampTz}},
          {"user_hash", {sql::Kind::kBlob}}};
}

Forgotten::Digest DigestIn(std::string_view bytes) {
  Forgotten::Digest digest = 0;
  bytes.copy(reinterpret_cast<char*>(&digest), sizeof digest);
  return digest;
}

std::string HexOf(Forgotten::Digest digest) {
  return ToHex({reinterpret_cast<const char*>(&digest), sizeof digest});
}

}  // namespace

Result<std::shared_ptr<Forgotten>> Forgotten::Load(lake::Lake& lake) {
  const sql::EmbeddedScope embedded(lake.engine());
  auto set = std::make_shared<Forgotten>();
  const lake::TablePtr table = PODIUM_TRY(lake.Find(Name()));
  set->salt_ = table ? lake::ValueOf(table->metadata().properties, kSaltProperty) : RandomUuid();
  if (table == nullptr) return set;
  if (set->salt_.empty()) {
    return Fail(Code::kCorrupt, "meta.forgotten has lost its salt, so erased people could return",
                Format("restore its table property `{}`", kSaltProperty));
  }
  set->hashes_.reserve(PODIUM_TRY(table->CountRows()));
  const sql::Relation all_columns = sql::EmptyRelation(StoredColumns());
  const sql::Relation stored = PODIUM_TRY(table->Scan());
  const std::string query = PODIUM_SQL(R"(
      SELECT kind, hash, length, last_seen, coalesce(visit_end, last_seen), coalesce(user_hash, '')
      FROM (FROM {all_columns} UNION ALL BY NAME FROM {stored})
      WHERE kind IS NOT NULL AND length IS NOT NULL AND octet_length(hash) = {Digest})",
                                       all_columns, stored, sizeof(Digest));
  PODIUM_TRY(lake.engine().ForEachBatch(query, [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      const auto known = std::ranges::find(kKindNames, batch[0].Text(row), &KindName::second);
      if (known == kKindNames.end()) continue;
      const Digest hash = DigestIn(batch[1].Text(row));
      std::optional<DeviceUse> use;
      if (!batch[3].IsNull(row))
        use = {batch[3].At<Micros>(row), batch[4].At<Micros>(row), DigestIn(batch[5].Text(row))};
      set->Insert(known->first, hash, static_cast<size_t>(batch[2].Integer(row)), use);
    }
  }));
  return set;
}

std::string Forgotten::ToBytes() const {
  return Pack(salt_, hashes_, searchable_, device_uses_, kinds_, lengths_);
}

std::shared_ptr<Forgotten> Forgotten::FromBytes(std::string_view bytes) {
  auto made = std::make_shared<Forgotten>();
  Unpack(bytes, made->salt_, made->hashes_, made->searchable_, made->device_uses_, made->kinds_,
         made->lengths_);
  return made;
}

Forgotten::Digest Forgotten::Hash(Kind kind, std::string_view value) const {
  // Looking the algorithm up takes longer than hashing an id.
  static const std::unique_ptr<EVP_MD, void (*)(EVP_MD*)> sha256(
      EVP_MD_fetch(nullptr, "SHA256", nullptr), EVP_MD_free);
  thread_local const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> state(EVP_MD_CTX_new(),
                                                                              EVP_MD_CTX_free);
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  PODIUM_CHECK(EVP_DigestInit_ex(state.get(), sha256.get(), nullptr) == 1 &&
               EVP_DigestUpdate(state.get(), salt_.data(), salt_.size()) == 1 &&
               EVP_DigestUpdate(state.get(), &kind, 1) == 1 &&
               EVP_DigestUpdate(state.get(), value.data(), value.size()) == 1 &&
               EVP_DigestFinal_ex(state.get(), bytes.data(), nullptr) == 1);
  Digest digest = 0;
  std::memcpy(&digest, bytes.data(), sizeof digest);
  return digest;
}

bool Forgotten::Has(Kind kind, std::string_view value) const {
  return HasAny(kind) && hashes_.contains(Hash(kind, value));
}

bool Forgotten::HasUser(std::string_view id) const {
  const std::string_view whole = WithoutZeroFraction(id);
  return Has(Kind::kUser, id) || (whole != id && Has(Kind::kUser, whole));
}

/// It differs for each erased user of the device, so that it passes on from each in turn.
std::string Forgotten::TenureKey(std::string_view device) const {
  const auto use = device_uses_.find(Hash(Kind::kDevice, device));
  return Format("{} {}", use == device_uses_.end() ? 0 : use->second.last_seen, device);
}

bool Forgotten::HoldsDevice(std::string_view device) const {
  return Has(Kind::kDevice, device) && !Has(Kind::kPassedOn, TenureKey(device));
}

Claim Forgotten::ClaimOn(std::string_view device, std::optional<Micros> time) const {
  if (!Has(Kind::kDevice, device)) return Claim::kNone;
  const auto use = device_uses_.find(Hash(Kind::kDevice, device));
  if (time && use != device_uses_.end()) {
    const auto& [last_seen, visit_end, user] = use->second;
    if (*time < last_seen) return Claim::kFinal;
    if (*time > (hashes_.contains(user) ? last_seen : visit_end)) return Claim::kNone;
  }
  return HoldsDevice(device) ? Claim::kProvisional : Claim::kNone;
}

/// It changes each time that the record is kept.
std::string Forgotten::DoubtKey(std::string_view record) const {
  std::string key(record);
  while (Has(Kind::kKept, key)) key += '\0';
  return key;
}

bool Forgotten::IsInDoubt(std::string_view record) const {
  return HasAny(Kind::kUnclear) && Has(Kind::kUnclear, DoubtKey(record));
}

bool Forgotten::IsKept(std::string_view record) const {
  return Has(Kind::kKept, record) && !IsInDoubt(record);
}

void Forgotten::Doubt(std::string_view record) { Add(Kind::kUnclear, DoubtKey(record)); }

void Forgotten::Keep(std::string_view record) {
  if (!IsKept(record)) Add(Kind::kKept, DoubtKey(record));
}

bool Forgotten::IsMentionedIn(std::string_view text, Kind kind, const WordTest& counts) const {
  return HasAny(kind) && HasWord(text, lengths_, [&](const Word& word) {
           return searchable_.contains(Hash(kind, word.text)) && counts(word);
         });
}

bool Forgotten::IsEmbeddedIn(std::string_view bytes) const {
  for (const size_t length : lengths_) {
    size_t printable = 0;
    for (size_t end = 1; end <= bytes.size(); ++end) {
      printable = static_cast<unsigned char>(bytes[end - 1]) < ' ' ? 0 : printable + 1;
      if (printable < length) continue;
      const std::string_view part = bytes.substr(end - length, length);
      if (IsDistinctive(part) && searchable_.contains(Hash(Kind::kUser, part))) return true;
    }
  }
  return false;
}

bool Forgotten::Insert(Kind kind, Digest hash, size_t length, std::optional<DeviceUse> use) {
  kinds_.insert(kind);
  bool is_new = hashes_.insert(hash).second;
  if (length > 0) {
    is_new |= searchable_.insert(hash).second;
    lengths_.insert(length);
  }
  if (!use) return is_new;
  const auto [known, is_first] = device_uses_.emplace(hash, *use);
  if (known->second.last_seen >= use->last_seen) return is_new || is_first;
  known->second = *use;
  return true;
}

void Forgotten::Stage(Kind kind, Digest hash, size_t length, std::optional<DeviceUse> use) {
  if (!Insert(kind, hash, length, use)) return;
  unsaved_ += Format(
      "{} {} {}{}\n", std::ranges::find(kKindNames, kind, &KindName::first)->second, HexOf(hash),
      length, use ? Format(" {} {} {}", use->last_seen, use->visit_end, HexOf(use->user)) : "");
}

void Forgotten::Add(Kind kind, std::string_view value, bool is_searchable) {
  Stage(kind, Hash(kind, value), is_searchable ? value.size() : 0, std::nullopt);
}

void Forgotten::AddDevice(std::string_view device, std::string_view user, DeviceUse use) {
  use.user = Hash(Kind::kKeptUser, user);
  Stage(Kind::kDevice, Hash(Kind::kDevice, device), IsDistinctive(device) ? device.size() : 0, use);
}

void Forgotten::PassOn(std::string_view device) {
  if (HoldsDevice(device)) Add(Kind::kPassedOn, TenureKey(device));
}

Result<void> Forgotten::Save(lake::Lake& lake, bool begins_erasure) {
  const sql::EmbeddedScope embedded(lake.engine());
  const lake::Layout layout{.columns = StoredColumns(),
                            .description = "Salted hashes that keep erased people out"};
  const auto writer = PODIUM_TRY(lake.Begin(Name(), layout, lake::WriteMode::kAmend));
  const std::string lines = sql::QuoteText(std::exchange(unsaved_, {}));
  PODIUM_TRY(writer->Append(PODIUM_SQL(R"(
      SELECT part[1] AS kind, unhex(part[2]) AS hash, part[3]::INTEGER AS length,
        make_timestamp(part[4]::BIGINT)::TIMESTAMPTZ AS last_seen,
        make_timestamp(part[5]::BIGINT)::TIMESTAMPTZ AS visit_end, unhex(part[6]) AS user_hash
      FROM (SELECT string_split(line, ' ') AS part
            FROM unnest(string_split({lines}, chr(10))) AS lines(line) WHERE line <> ''))",
                                       lines)));
  writer->SetProperty(kSaltProperty, salt_);
  if (begins_erasure) writer->SetProperty(kUnfinishedProperty, "true");
  writer->Note("reason", begins_erasure ? "forget" : "a later record bears on an erasure");
  return lake.Commit({writer.get()});
}

}  // namespace podium::bronze
