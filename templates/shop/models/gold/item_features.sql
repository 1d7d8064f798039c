-- A model reads a feature table like any other.
SELECT item_id, category, price, views_7d, purchases_30d,
       rank() OVER (PARTITION BY category ORDER BY views_7d DESC) AS rank_in_category
FROM gold.item_features_realtime
