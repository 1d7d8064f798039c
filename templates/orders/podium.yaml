# Customers and orders, from CSV to lifetime value. `podium run` brings every table up to date.
lake: lake

# Bronze keeps each row as it came. Drop new exports into these folders.
bronze:
  customers:
    files: landing/customers/*
  orders:
    files: landing/orders/*

# Silver is typed and deduplicated. A row that breaks a rule goes to quarantine.NAME, with a reason.
silver:
  customers:
    from: bronze.customers
    key: customer_id
    person: customer_id  # Whose a row is, for `podium forget`.
    order_by: updated_at
    history: true  # Keeps every version, with effective_from, effective_to and is_current.
    columns:
      customer_id: long
      email: string
      country: string
      tier: {type: string, values: [standard, premium]}
      signed_up_on: date
      updated_at: timestamp

  orders:
    from: bronze.orders
    key: order_id
    order_by: updated_at  # An order is exported at each change of status, and the latest wins.
    time: ordered_at
    person: customer_id
    columns:
      order_id: long
      customer_id: {type: long, required: true}
      status: {type: string, required: true, values: [placed, shipped, delivered, cancelled, returned]}
      amount: {type: "decimal(12,2)", required: true}
      ordered_at: timestamp
      updated_at: timestamp
    expect:
      amount_not_negative: amount >= 0
    # Copies the tier that the customer had when they ordered.
    enrich:
      - {from: silver.customers, key: customer_id, columns: {tier_at_order: tier}}

# Each file in models/gold/ is a table. An entry here is optional.
gold:
  daily_revenue:
    description: Revenue by day, without cancelled and returned orders
    key: day  # Checked to be unique before the table is published.
  customer_360:
    description: One row per customer, with their profile and orders
  customer_lifetime_value:
    description: What each buyer has spent, and their quintile among buyers

  # A star schema.
  dim_customer:
    key: customer_key
  dim_date:
    key: day
  fact_orders:
    key: order_id
    checks:
      has_customer: {sql: customer_key IS NOT NULL, severity: warn}
