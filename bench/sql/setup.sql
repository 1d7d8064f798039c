SET TimeZone = 'UTC';
SET enable_progress_bar = false;
SET preserve_insertion_order = false;
-- Each join is written with its smaller side on the right, which the planner misjudges after unnest.
SET disabled_optimizers = 'join_order,build_side_probe_side';

CREATE SCHEMA bronze;
CREATE SCHEMA silver;
CREATE SCHEMA quarantine;
CREATE SCHEMA gold;

-- Null for a junk id.
CREATE MACRO real_id(id) AS
    CASE WHEN NOT regexp_full_match(id, '(?i)["'']?(|null|undefined|none|nan|anonymous|-1|'
                  || '\[object object\]|0{8}-0{4}-0{4}-0{4}-0{12})["'']?') THEN id END;
