# A shop's clickstream, from raw files to revenue. `podium run` brings every table up to date.
lake: lake

# Bronze keeps each record as it came, duplicates and broken lines included.
bronze:
  events:
    files: landing/events/*
    http: {write_keys: ["${SHOP_WRITE_KEY:-dev}"]}  # `podium serve` takes Segment's calls.
    event_id: messageId
    event_time: timestamp
    producer_version: context.library.version
  items:
    files: landing/items/*

# Silver is typed and deduplicated. A row that breaks a rule goes to quarantine.NAME, with a reason.
silver:
  items:
    from: bronze.items
    key: item_id
    order_by: updated_at
    history: true  # Keeps every version, with effective_from, effective_to and is_current.
    columns:
      item_id: string
      category: string
      price: decimal(12,2)
      updated_at: timestamp

  events:
    from: bronze.events
    key: event_id  # A resent event counts once.
    time: event_time
    columns:
      event_id: {type: string, from: messageId}
      event_time: {type: timestamp, from: timestamp}
      event_type: {type: string, from: event, required: true, values: [view, cart, purchase, login]}
      user_id: {type: string, from: userId}
      anonymous_id: {type: string, from: [previousId, anonymousId]}  # `alias` sends previousId.
      item_id: {type: string, from: properties.item_id}
      amount: {type: "decimal(12,2)", from: properties.amount}
      call_type: {type: string, from: type}
    # Segment's other calls are filtered, not quarantined. `identify` and `alias` still link ids.
    where: coalesce(call_type, 'track') = 'track'
    expect:
      amount_not_negative: amount >= 0
    # Gives anonymous events to the user who next logs in on that device, and adds person_id.
    identity: {user: user_id, anonymous: anonymous_id}
    # Copies the category that the item had at the time of the event.
    enrich:
      - {from: silver.items, key: item_id, columns: [category]}

# Each file in models/gold/ is a table, which a run updates from what changed; `podium explain`
# shows how. An entry here is optional.
gold:
  daily_revenue:
    description: Revenue and buyers by day and category
    key: [day, category]  # Checked to be unique, like `checks`, before the table is published.
    checks:
      plausible: revenue < 10000000
  funnel:
    description: People who viewed, carted and purchased, by day
  top_items:
    description: The 100 items with the most revenue
  item_features:
    description: Each item's features, with its rank by views in its category
  user_item_interactions_recent:
    description: What each person did with each item in the last 90 days

# A group gives gold.NAME_features_realtime, with a row per entity, and `podium training-set`
# gives the same values as of any past time.
features:
  user:
    from: silver.events
    entity: person_id
    snapshots: daily  # Also keeps each midnight's rows in gold.user_features_historical.
    values:
      views_1h: {count: "*", where: "event_type = 'view'", window: 1h}
      views_7d: {count: "*", where: "event_type = 'view'", window: 7d}
      spend_30d: {sum: amount, where: "event_type = 'purchase'", window: 30d}
      category_views_30d: {count: "*", by: category, where: "event_type = 'view'", window: 30d}
      recent_items: {last: item_id, n: 5}
  item:
    from: silver.events
    entity: item_id
    attributes: {from: silver.items, columns: [category, price]}
    values:
      views_7d: {count: "*", where: "event_type = 'view'", window: 7d}
      purchases_30d: {count: "*", where: "event_type = 'purchase'", window: 30d}

# `podium serve` answers POST /v1/rank/NAME, fresh to the last event.
ranking:
  # A recommender, which `podium run` trains. `podium evaluate home` shows how good it is.
  home:
    learn:
      from: silver.events
      user: person_id
      item: item_id
      weight: CASE event_type WHEN 'purchase' THEN 5 WHEN 'cart' THEN 3 ELSE 1 END
    user: user  # The values of these two groups are further inputs.
    item: item
  # A formula of your own.
  by_category:
    user: user
    item: item
    score: ln(1 + item.views_7d) + 2 * ln(1 + coalesce(user.category_views_30d[item.category], 0))
