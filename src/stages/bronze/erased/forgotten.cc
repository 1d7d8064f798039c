#include "stages/bronze/erased/forgotten.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>

#include "base/pack.h"
#include "base/random.h"
#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/function.h"

namespace podium::bronze {
namespace {

using Kind = Forgotten::Kind;

constexpr const char* kSaltProperty = "podium.salt";

/// How long after their last event on a device their visit may have gone on.
constexpr Micros kLongestVisit = kDay;

constexpr auto kKindNames =
    std::to_array<std::pair<Kind, std::string_view>>({{Kind::kAnonymousEvent, "anonymous-event"},
                                                      {Kind::kEvent, "event"},
                                                      {Kind::kRecord, "record"},
                                                      {Kind::kUser, "user"},
                                                      {Kind::kDevice, "device"},
                                                      {Kind::kPassedOn, "passed-on"}});

std::vector<sql::Column> StoredColumns() {
  return {{"kind", {}},
          {"hash", {sql::Kind::kBlob}},
          {"length", {sql::Kind::kInteger}},
          {"last_seen", {sql::Kind::kTimestampTz}}};
}

template <typename Entry>
class EntrySource : public sql::RowSource {
 public:
  explicit EntrySource(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  [[nodiscard]] const std::vector<sql::Column>& columns() const override { return columns_; }

  size_t Fill(std::span<sql::VectorWriter> out) override {
    const std::scoped_lock lock(mutex_);
    size_t row = 0;
    for (; row < sql::kBatchRows && !entries_.empty(); ++row, entries_.pop_back()) {
      const Entry& entry = entries_.back();
      for (const auto& [kind, name] : kKindNames) {
        if (kind == entry.kind) out[0].SetText(row, name);
      }
      out[1].SetText(row, {reinterpret_cast<const char*>(&entry.hash), sizeof entry.hash});
      out[2].SetInteger(row, entry.length);
      entry.last_seen ? out[3].SetInteger(row, *entry.last_seen) : out[3].SetNull(row);
    }
    return row;
  }

 private:
  std::vector<sql::Column> columns_ = StoredColumns();
  std::vector<Entry> entries_;
  std::mutex mutex_;
};

}  // namespace

Forgotten::Forgotten() : salt_(RandomUuid()) {}

Result<std::shared_ptr<Forgotten>> Forgotten::Load(lake::Lake& lake) {
  const sql::EmbeddedScope embedded(lake.engine());
  auto forgotten = std::make_shared<Forgotten>();
  const lake::TablePtr table = PODIUM_TRY(lake.Find(Name()));
  if (table == nullptr) return forgotten;
  forgotten->salt_ = lake::ValueOf(table->metadata().properties, kSaltProperty);
  if (forgotten->salt_.empty()) {
    return Fail(Code::kCorrupt, "meta.forgotten has lost its salt, so erased people could return",
                Format("restore its table property `{}`", kSaltProperty));
  }
  forgotten->hashes_.reserve(PODIUM_TRY(table->CountRows()));
  const auto insert = [&](const sql::Batch& batch, size_t row) {
    const auto known = std::ranges::find(kKindNames, batch[0].Text(row),
                                         &std::pair<Kind, std::string_view>::second);
    if (known == kKindNames.end()) return;
    Entry entry{.kind = known->first, .length = static_cast<size_t>(batch[2].Integer(row))};
    std::memcpy(&entry.hash, batch[1].Text(row).data(), sizeof entry.hash);
    if (!batch[3].IsNull(row)) entry.last_seen = batch[3].At<Micros>(row);
    forgotten->Insert(entry);
  };
  PODIUM_TRY(lake.engine().ForEachBatch(
      Format("SELECT kind, hash, length, last_seen FROM ({} UNION ALL BY NAME FROM {}) "
             "WHERE kind IS NOT NULL AND length IS NOT NULL AND octet_length(hash) = {}",
             sql::EmptyRelation(StoredColumns()), PODIUM_TRY(table->Scan()), sizeof(Digest)),
      [&](const sql::Batch& batch) {
        for (size_t row = 0; row < batch.rows(); ++row) insert(batch, row);
      }));
  return forgotten;
}

std::string Forgotten::ToBytes() const {
  return Pack(salt_, hashes_, searchable_, last_seen_, kinds_, lengths_);
}

std::shared_ptr<Forgotten> Forgotten::FromBytes(std::string_view bytes) {
  auto made = std::make_shared<Forgotten>();
  Unpack(bytes, made->salt_, made->hashes_, made->searchable_, made->last_seen_, made->kinds_,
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

std::optional<Micros> Forgotten::LastSeen(std::string_view device) const {
  const auto found = last_seen_.find(Hash(Kind::kDevice, device));
  return found == last_seen_.end() ? std::nullopt : std::optional(found->second);
}

/// It differs for each erased user of the device, so that it passes on from each in turn.
std::string Forgotten::Tenure(std::string_view device) const {
  return Format("{} {}", LastSeen(device).value_or(0), device);
}

bool Forgotten::HoldsDevice(std::string_view device) const {
  return Has(Kind::kDevice, device) && !Has(Kind::kPassedOn, Tenure(device));
}

Claim Forgotten::ClaimOn(std::string_view device, std::optional<Micros> time) const {
  if (!Has(Kind::kDevice, device)) return Claim::kNone;
  if (const std::optional<Micros> last_seen = LastSeen(device); last_seen && time) {
    if (*time < *last_seen) return Claim::kForGood;
    if (*time > *last_seen + kLongestVisit) return Claim::kNone;
  }
  return HoldsDevice(device) ? Claim::kForNow : Claim::kNone;
}

bool Forgotten::IsMentionedIn(std::string_view text, Kind kind, const WordTest& counts) const {
  return HasAny(kind) && HasWord(text, lengths_, [&](const Word& word) {
           return searchable_.contains(Hash(kind, word.text)) && counts(word);
         });
}

bool Forgotten::IsMentionedIn(std::string_view text) const {
  return IsMentionedIn(text, Kind::kUser,
                       [](const Word& word) { return IsDistinctive(word.text); });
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

bool Forgotten::Insert(const Entry& entry) {
  kinds_.insert(entry.kind);
  bool is_new = hashes_.insert(entry.hash).second;
  if (entry.length > 0) {
    is_new |= searchable_.insert(entry.hash).second;
    lengths_.insert(entry.length);
  }
  if (entry.last_seen) {
    const auto [known, is_first] = last_seen_.emplace(entry.hash, *entry.last_seen);
    is_new |= is_first || known->second < *entry.last_seen;
    known->second = std::max(known->second, *entry.last_seen);
  }
  return is_new;
}

void Forgotten::Add(Kind kind, std::string_view value, bool is_searchable) {
  const Entry entry{kind, Hash(kind, value), is_searchable ? value.size() : 0};
  if (Insert(entry)) added_.push_back(entry);
}

void Forgotten::AddDevice(std::string_view device, Micros last_seen) {
  const Entry entry{Kind::kDevice, Hash(Kind::kDevice, device),
                    IsDistinctive(device) ? device.size() : 0, last_seen};
  if (Insert(entry)) added_.push_back(entry);
}

void Forgotten::PassOn(std::string_view device) {
  if (HoldsDevice(device)) Add(Kind::kPassedOn, Tenure(device));
}

Result<void> Forgotten::Save(lake::Lake& lake, bool begins_erasure) {
  const sql::EmbeddedScope embedded(lake.engine());
  const lake::Layout layout{.columns = StoredColumns(),
                            .description = "Salted hashes that keep erased people out"};
  const auto writer = PODIUM_TRY(lake.Begin(Name(), layout, lake::WriteMode::kAmend));
  const auto entries = std::make_shared<EntrySource<Entry>>(std::exchange(added_, {}));
  PODIUM_TRY(writer->Append("FROM " + PODIUM_TRY(lake.engine().Define(entries))));
  writer->SetProperty(kSaltProperty, salt_);
  if (begins_erasure) writer->SetProperty(kUnfinishedProperty, "true");
  writer->Note("reason", begins_erasure ? "forget" : "a device has a new user");
  return lake.Commit({writer.get()});
}

}  // namespace podium::bronze
