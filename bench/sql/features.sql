-- As of a time T in (known_after, known_until], the event belongs to person_id.
CREATE VIEW owned AS
SELECT * EXCLUDE (person_id), person_id, coalesce(linked_at, event_time) AS known_after,
       'infinity'::TIMESTAMPTZ AS known_until
FROM stitched
WHERE person_id IS NOT NULL
UNION ALL
SELECT * EXCLUDE (person_id), coalesce(previous_user, 'anon:' || anonymous_id), event_time, linked_at
FROM stitched
WHERE linked_at IS NOT NULL;

-- Plain arithmetic, as a time zone's calendar is slow.
CREATE MACRO day_of(instant) AS (epoch_us(instant) // 86_400_000_000)::INTEGER;
CREATE MACRO minute_start(span) AS date_trunc('minute', clock() - span);
CREATE MACRO hour_start(span) AS date_trunc('hour', clock() - span);
CREATE MACRO day_start(span) AS date_trunc('day', clock() - span);

CREATE MACRO counted(names) AS coalesce(list_histogram(names), MAP {});
CREATE MACRO items_of(touches) AS coalesce(list_transform(touches, lambda t: t.item_id), []);

-- A person's events of one day, summed once for every snapshot and for the realtime table.
-- They count in the snapshots from first_day up to but not including end_day.
CREATE TABLE visits AS
SELECT person_id, day_of(event_time) AS day,
       day_of(known_after) + 1 AS first_day,
       coalesce(day_of(known_until) + 1, 1_000_000) AS end_day,
       known_after < clock() AND known_until >= clock() AS counts_now,
       count_if(event_type = 'view')::INTEGER AS views,
       count_if(event_type = 'view' AND epoch_us(event_time) // 3_600_000_000 % 24 = 23)::INTEGER
           AS last_hour_views,
       count_if(event_type = 'view' AND event_time >= minute_start(INTERVAL 1 HOUR))::INTEGER
           AS views_1h_now,
       count_if(event_type = 'view' AND event_time >= hour_start(INTERVAL 7 DAY))::INTEGER
           AS views_7d_now,
       sum(amount) FILTER (event_type = 'purchase') AS spend,
       list(category) FILTER (event_type = 'view' AND category IS NOT NULL) AS categories,
       list({event_time: event_time, event_id: event_id, item_id: item_id})
           FILTER (item_id IS NOT NULL) AS touches
FROM owned
WHERE day_of(known_after) < day_of(known_until) OR known_until >= clock()
GROUP BY ALL;

CREATE TABLE gold.user_features_realtime AS
SELECT person_id,
       sum(views_1h_now)::BIGINT AS views_1h,
       sum(views_7d_now)::BIGINT AS views_7d,
       coalesce(sum(spend) FILTER (day >= day_of(clock()) - 30), 0) AS spend_30d,
       counted(flatten(list(categories) FILTER (day >= day_of(clock()) - 30))) AS category_views_30d,
       items_of(list_reverse_sort(flatten(list(touches)))[:5]) AS recent_items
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
    WHERE since <= day_of(clock())
), stretches AS (
    SELECT *, lead(since, 1, day_of(clock()) + 1) OVER (PARTITION BY person_id ORDER BY since) AS until
    FROM change_days
), computed AS (
    SELECT person_id, since, until,
           sum(if(day = since - 1, last_hour_views, 0))::BIGINT AS views_1h,
           sum(if(day >= since - 7, views, 0))::BIGINT AS views_7d,
           coalesce(sum(spend) FILTER (day >= since - 30), 0) AS spend_30d,
           counted(flatten(list(categories) FILTER (day >= since - 30))) AS category_views_30d,
           items_of(list_reverse_sort(flatten(list(touches)))[:5]) AS recent_items
    FROM stretches
    JOIN visits USING (person_id)
    WHERE first_day <= since AND since < end_day
    GROUP BY ALL
)
SELECT * EXCLUDE (since, until, day), DATE '1970-01-01' + day::INTEGER AS snapshot_date
FROM (SELECT *, unnest(range(greatest(since, day_of(clock()) - 89), until)) AS day FROM computed);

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
