#include "stages/learning/item_model.h"

#include "stages/learning/items/tables.h"
#include "stages/learning/sealed.h"

namespace podium::learning {
namespace {

constexpr int64_t kItemModelFormat = 1;

bool IsWellFormed(const Neighbours& table, size_t items) {
  return table.ends.size() <= items && std::ranges::is_sorted(table.ends) &&
         (table.ends.empty() ? 0 : table.ends.back()) == table.all.size() &&
         std::ranges::all_of(table.all, [&](const Neighbour& neighbour) {
           return neighbour.item < items && std::isfinite(neighbour.weight);
         });
}

}  // namespace

ItemModel::ItemModel(std::unique_ptr<const Tables> tables) : tables_(std::move(tables)) {}
ItemModel::~ItemModel() = default;

size_t ItemModel::size() const { return tables_->ids.size(); }

std::optional<ItemIndex> ItemModel::Find(std::string_view id) const {
  const auto found = tables_->places.find(id);
  return found == tables_->places.end() ? std::nullopt : std::optional(found->second);
}

std::string_view ItemModel::IdOf(ItemIndex item) const { return tables_->ids[item]; }

double ItemModel::UsersOf(ItemIndex item) const { return tables_->stats[item].users; }

std::string ItemModel::Encode() const {
  std::string body;
  AppendFixed(body, tables_->scales);
  AppendArray<ItemStats>(body, tables_->stats);
  for (const std::string& id : tables_->ids) AppendSized(body, id);
  for (const Neighbours* table : {&tables_->next, &tables_->together, &tables_->linear}) {
    AppendArray<uint32_t>(body, table->ends);
    AppendArray<Neighbour>(body, table->all);
  }
  AppendArray<Taste>(body, tables_->tastes);
  return Seal(kItemModelFormat, body);
}

Result<std::shared_ptr<const ItemModel>> ItemModel::Decode(std::string_view bytes) {
  ByteReader reader(PODIUM_TRY(Unseal(bytes, kItemModelFormat)));
  auto tables = std::make_unique<Tables>();
  tables->scales = ReadFixed<Scales>(reader);
  tables->stats = ReadArray<ItemStats>(reader);
  const size_t items = tables->stats.size();
  tables->ids.resize(items);
  for (std::string& id : tables->ids) id = reader.Sized();
  for (Neighbours* table : {&tables->next, &tables->together, &tables->linear}) {
    table->ends = ReadArray<uint32_t>(reader);
    table->all = ReadArray<Neighbour>(reader);
    if (!IsWellFormed(*table, items)) return DamagedModel();
  }
  tables->tastes = ReadArray<Taste>(reader);
  if (!reader.ok() || !reader.rest().empty() || tables->tastes.size() > items) {
    return DamagedModel();
  }
  tables->Index();
  return std::make_shared<const ItemModel>(std::move(tables));
}

}  // namespace podium::learning
