-- Plain arithmetic, as a time zone's calendar is slow.
CREATE MACRO day_of(instant) AS (epoch_us(instant) // 86_400_000_000)::INTEGER;
CREATE MACRO today() AS day_of(clock());
CREATE MACRO minute_start(span) AS date_trunc('minute', clock() - span);
CREATE MACRO hour_start(span) AS date_trunc('hour', clock() - span);
CREATE MACRO day_start(span) AS date_trunc('day', clock() - span);

CREATE TABLE gold.item_features_realtime AS
WITH activity AS (
    SELECT item_id,
           count(*) FILTER (event_type = 'view' AND event_time >= hour_start(INTERVAL 7 DAY))
               AS views_7d,
           count(*) FILTER (event_type = 'purchase' AND event_time >= day_start(INTERVAL 30 DAY))
               AS purchases_30d
    FROM stitched
    WHERE item_id IS NOT NULL AND event_time < clock()
    GROUP BY item_id
)
SELECT item_id, category, price,
       coalesce(views_7d, 0) AS views_7d, coalesce(purchases_30d, 0) AS purchases_30d
FROM activity
FULL JOIN (FROM item_spans WHERE valid_from <= clock() AND clock() < valid_until) USING (item_id);

-- Lists of integers sort much faster than lists of structs. So a touch of an item is one number:
-- the event's rank in time, then 24 bits for the item's place in this list.
SET VARIABLE item_ids = (SELECT list(item_id ORDER BY rowid) FROM gold.item_features_realtime);
CREATE MACRO latest_items(touch_lists) AS coalesce(list_transform(
    list_reverse_sort(flatten(touch_lists))[:5],
    lambda touch: getvariable('item_ids')[1 + (touch & 16_777_215)]), []);
CREATE MACRO counted(name_lists) AS coalesce(list_histogram(flatten(name_lists)), MAP {});

-- As of a time in (owned_after, owned_until], the event belongs to person_id. One that was linked
-- later has a second row, for whoever had it until then.
CREATE VIEW owned AS
WITH spans AS (
    SELECT *, person_id AS person, coalesce(linked_at, event_time) AS owned_after,
           clock() AS owned_until
    FROM stitched
    WHERE person_id IS NOT NULL
    UNION ALL
    SELECT *, coalesce(previous_user, 'anon:' || anonymous_id), event_time, least(linked_at, clock())
    FROM stitched
    WHERE linked_at IS NOT NULL
)
SELECT person AS person_id, event_time, owned_after, owned_until,
       event_type = 'view' AS is_view,
       CASE WHEN event_type = 'purchase' THEN amount END AS spend,
       CASE WHEN is_view THEN spans.category END AS viewed_category,
       (row_number() OVER (ORDER BY event_time, event_id) << 24) + items.rowid AS touch
FROM spans
LEFT JOIN gold.item_features_realtime AS items USING (item_id)
WHERE day_of(owned_after) < day_of(owned_until) OR owned_until = clock();

-- A person's events of one day, summed once for every snapshot and for the realtime table.
-- They count in the snapshots from first_day up to but not including end_day.
CREATE TABLE visits AS
SELECT person_id, day_of(event_time) AS day,
       day_of(owned_after) + 1 AS first_day, day_of(owned_until) + 1 AS end_day,
       owned_after < clock() AND owned_until = clock() AS counts_now,
       sum(is_view::INTEGER)::INTEGER AS views,
       sum((is_view AND epoch_us(event_time) // 3_600_000_000 % 24 = 23)::INTEGER)::INTEGER
           AS last_hour_views,
       sum((is_view AND event_time >= minute_start(INTERVAL 1 HOUR))::INTEGER) AS views_1h_now,
       sum((is_view AND event_time >= hour_start(INTERVAL 7 DAY))::INTEGER) AS views_7d_now,
       sum(spend) AS spend,
       list(viewed_category) AS categories,
       max(touch, 5) AS touches
FROM owned
GROUP BY ALL;

CREATE TABLE gold.user_features_realtime AS
SELECT person_id,
       sum(views_1h_now)::BIGINT AS views_1h,
       sum(views_7d_now)::BIGINT AS views_7d,
       coalesce(sum(spend) FILTER (day >= today() - 30), 0) AS spend_30d,
       counted(list(categories) FILTER (day >= today() - 30)) AS category_views_30d,
       latest_items(list(touches)) AS recent_items
FROM visits
WHERE counts_now
GROUP BY person_id;

-- Values are computed only for the days on which they can change, and repeated until the next.
CREATE VIEW gold.user_features_historical AS
WITH change_days AS (
    SELECT DISTINCT person_id, since
    FROM (
        SELECT person_id,
               unnest([first_day, end_day, if(last_hour_views > 0, day + 2, NULL), day + 8, day + 31])
                   AS since
        FROM visits
    )
    WHERE since <= today()
), stretches AS (
    SELECT *, lead(since, 1, today() + 1) OVER (PARTITION BY person_id ORDER BY since) AS until
    FROM change_days
), computed AS (
    SELECT person_id, since, until,
           sum(if(day = since - 1, last_hour_views, 0))::BIGINT AS views_1h,
           sum(if(day >= since - 7, views, 0))::BIGINT AS views_7d,
           coalesce(sum(spend) FILTER (day >= since - 30), 0) AS spend_30d,
           counted(list(categories) FILTER (day >= since - 30)) AS category_views_30d,
           latest_items(list(touches)) AS recent_items
    FROM stretches
    JOIN visits USING (person_id)
    WHERE first_day <= since AND since < end_day
    GROUP BY ALL
)
SELECT * EXCLUDE (since, until, day), DATE '1970-01-01' + day::INTEGER AS snapshot_date
FROM (SELECT *, unnest(range(greatest(since, today() - 89), until)) AS day FROM computed);
