#include <algorithm>
#include <array>

#include "app/init/sample.h"
#include "base/decimal.h"
#include "base/text.h"

namespace podium::init {
namespace {

constexpr const char* kCustomersFile = "landing/customers/customers.csv";
constexpr const char* kOrdersFile = "landing/orders/orders.csv";
constexpr int kRowsPerCustomer = 20;
constexpr auto kCountries =
    std::to_array<std::string_view>({"US", "US", "US", "GB", "DE", "FR", "BR", "IN", "JP"});

// Per 1,000 customers, orders or rows.
constexpr int kUpgraded = 150;
constexpr int kCancelled = 50;
constexpr int kReturned = 40;
constexpr int kExportedTwice = 20;
constexpr int kBadOrders = 5;

/// A whole second up to `span` after `time`.
Micros After(Micros time, Micros span, Dice& dice) {
  return time + (kSecond * dice.Below(span / kSecond));
}

std::string CustomersCsv(int64_t customers, const Period& period, Dice& dice) {
  std::string rows = "customer_id,email,country,tier,signed_up_on,updated_at\n";
  std::string upgrades;
  for (int64_t id = 1; id <= customers; ++id) {
    const Micros signed_up = After(period.start - (365 * kDay), 365 * kDay, dice);
    const std::string_view country = dice.Pick(kCountries);
    const auto row = [&](std::string_view tier, Micros updated) {
      return Format("{},customer{}@example.com,{},{},{},{}\n", id, id, country, tier,
                    FormatDate(FloorDiv(signed_up, kDay)), FormatInstant(updated));
    };
    rows += row("standard", signed_up);
    if (dice.Chance(kUpgraded)) {
      upgrades += row("premium", After(period.start, period.end - period.start, dice));
    }
  }
  return rows + upgrades;
}

/// An order as it was exported after one change of status.
struct OrderRow {
  int64_t id;
  int64_t customer;
  int64_t cents;
  Micros ordered;
  Micros updated;
  std::string_view status;
};

std::vector<std::string_view> DrawStatuses(Dice& dice) {
  if (dice.Chance(kCancelled)) return {"placed", "cancelled"};
  if (dice.Chance(kReturned)) return {"placed", "shipped", "delivered", "returned"};
  return {"placed", "shipped", "delivered"};
}

std::vector<OrderRow> DrawOrders(int64_t count, int64_t customers, const Period& period,
                                 Dice& dice) {
  std::vector<OrderRow> rows;
  for (int64_t id = 100'001; std::ssize(rows) < count; ++id) {
    OrderRow row{.id = id, .customer = 1 + dice.Below(dice.Below(customers) + 1)};
    row.cents = 500 + dice.Skewed(60'000);
    row.ordered = row.updated = After(period.start, period.end - period.start, dice);
    for (const std::string_view status : DrawStatuses(dice)) {
      if (row.updated > period.end) break;
      row.status = status;
      rows.insert(rows.end(), dice.Chance(kExportedTwice) ? 2 : 1, row);
      row.updated = After(row.updated + kHour, 2 * kDay, dice);
    }
  }
  rows.resize(count);
  std::ranges::stable_sort(rows, {}, &OrderRow::updated);
  return rows;
}

std::string OrdersCsv(const std::vector<OrderRow>& rows, Dice& dice) {
  std::string text = "order_id,customer_id,status,amount,ordered_at,updated_at\n";
  for (const OrderRow& row : rows) {
    std::string customer = std::to_string(row.customer);
    std::string amount = FormatDecimal(row.cents, 2);
    std::string ordered = FormatInstant(row.ordered);
    const int64_t flaw = dice.Chance(kBadOrders) ? dice.Below(3) : -1;
    if (flaw == 0) customer.clear();
    if (flaw == 1) amount.insert(0, "-");
    if (flaw == 2) ordered = "0000-00-00 00:00:00";
    text += Format("{},{},{},{},{},{}\n", row.id, customer, row.status, amount, ordered,
                   FormatInstant(row.updated));
  }
  return text;
}

}  // namespace

Sample OrdersSample(const SampleSize& size, Micros now) {
  const auto write = [size, now](const FileSink& sink) -> Result<void> {
    const Period period = Period::Until(now, size.days);
    const int64_t customers = std::max<int64_t>(1, size.events / kRowsPerCustomer);
    Dice dice(Dice(size.seed).Bits());
    PODIUM_TRY(sink(kCustomersFile, CustomersCsv(customers, period, dice)));
    const std::vector<OrderRow> rows = DrawOrders(size.events, customers, period, dice);
    return sink(kOrdersFile, OrdersCsv(rows, dice));
  };
  return {{kCustomersFile, kOrdersFile}, write};
}

}  // namespace podium::init
