-- The log. It is unlogged, which makes it cheap to write and keeps it out of
-- publications. A crash or a failover empties it, and followers notice that.
-- For the same reason, a log that lacks a part can simply be replaced.
IF to_regclass('pgwatch_last_sweeper') IS NULL THEN
	IF to_regclass('pgwatch_changes') IS NOT NULL THEN
		DROP TABLE pgwatch_changes;
	END IF;
	CREATE UNLOGGED TABLE pgwatch_changes (
		xid     xid8        DEFAULT pg_current_xact_id(), -- 0 for the epoch
		written timestamptz DEFAULT clock_timestamp(),
		watch   text,   -- a watch's name, 'swept' or 'epoch'
		changed text[], -- NULL stands for every row
		lost    xid8[]  -- transactions whose rows are no longer here
	) WITH (vacuum_truncate = false);
	CREATE INDEX ON pgwatch_changes (xid);
	CREATE SEQUENCE pgwatch_last_sweeper OWNED BY pgwatch_changes.xid;
	CREATE SEQUENCE pgwatch_sweeps_owed MINVALUE 0 OWNED BY pgwatch_changes.xid;
END IF;

{{template "sweep.sql"}}
-- pgwatch_log sweeps, and then logs a list, or every row if the list is NULL or too long.
CREATE OR REPLACE FUNCTION pgwatch_log(watch text, listed text[]) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
	IF cardinality(listed) <= 50000 THEN
		listed := ARRAY(SELECT DISTINCT unnest(listed) COLLATE "C");
	END IF;
	IF current_setting('transaction_isolation') IN ('serializable', 'repeatable read') THEN
		PERFORM pgwatch_sweep_in_turn();
	ELSE
		PERFORM pgwatch_sweep_pages();
	END IF;
	INSERT INTO pgwatch_changes (watch, changed) VALUES (watch, CASE WHEN cardinality(listed) <= 5000 THEN listed END);
END $$;

-- pgwatch_is_routine says whether a trigger may log a list as it is, which saves
-- it the call of pgwatch_log. About once for every 16 kB of lists it says no at
-- random, so that the writer sweeps.
CREATE OR REPLACE FUNCTION pgwatch_is_routine(listed text[]) RETURNS boolean
RETURN array_length(listed, 1) <= 5000 AND pg_column_size(listed) <= pgwatch_random() % 16384;

-- pgwatch_too_many_rows counts a row trigger's calls in this transaction. At the
-- first one past the limit it logs every row, so the rest need not be listed.
CREATE OR REPLACE FUNCTION pgwatch_too_many_rows(watch text) RETURNS boolean
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
	counter text := concat('pgwatch.', watch, '_', 'pgwatch_changes'::regclass::oid); -- Other schemas have watches of this name.
	fired   integer := coalesce(nullif(current_setting(counter, true), ''), '0')::integer + 1;
BEGIN
	IF fired <= 5001 THEN
		counter := set_config(counter, fired::text, true);
	END IF;
	IF fired = 5001 THEN
		PERFORM pgwatch_log(watch, NULL);
	END IF;
	RETURN fired > 5000;
END $$;
