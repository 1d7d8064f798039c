bronze:
  invoice_lines:
    files: ${ONLINE_RETAIL:-../../../shared/data/online_retail}/online_retail.csv.gz
    event_time: InvoiceDate

silver:
  invoice_lines:
    from: bronze.invoice_lines
    key: _row_hash  # A line has no id, so only exact duplicates are dropped.
    time: invoice_date
    # `invoice_no` finds the header `InvoiceNo`: case, spaces and underscores do not matter.
    columns:
      invoice_no: {type: string, required: true, description: "C starts a cancellation, A a bad-debt adjustment"}
      stock_code: {type: string, required: true}
      description: string
      quantity: {type: int, required: true, description: Negative in cancellations and stock corrections}
      invoice_date: timestamp
      unit_price: {type: "decimal(12,3)", required: true, description: Pounds sterling}
      customer_id: {type: long, description: Null for a guest}
      country: string
    expect:
      price_not_negative: unit_price >= 0

gold:
  daily_revenue:
    description: Revenue by day, with guests' purchases, less cancellations
  customers:
    description: One row per known customer
  products:
    description: One row per stock code
