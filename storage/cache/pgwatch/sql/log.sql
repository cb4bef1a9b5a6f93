-- The log. It is unlogged, which makes it cheap to write and keeps it out of
-- publications. A crash or a failover empties it, and followers notice that.
IF to_regclass('pgwatch_changes') IS NULL THEN
	CREATE UNLOGGED TABLE pgwatch_changes (
		xid     xid8    NOT NULL DEFAULT pg_current_xact_id(),
		slot    integer NOT NULL,
		watch   text    NOT NULL, -- a trigger function's name, 'swept' or 'epoch'
		changed text[],           -- NULL stands for every row
		lost    xid8[]            -- transactions whose rows are no longer here
	) WITH (vacuum_truncate = false);
	CREATE INDEX ON pgwatch_changes (xid);
	CREATE INDEX ON pgwatch_changes (slot);
	CREATE SEQUENCE pgwatch_slots MINVALUE 0 MAXVALUE 32127 CYCLE OWNED BY pgwatch_changes.slot;
END IF;

-- The slots form a ring of 128 stretches of 251. The writer that draws the
-- first slot of a stretch empties the opposite stretch, so the log stays bounded
-- with no follower, and two sweeps do not meet. What a rollback or an open
-- transaction leaves behind goes on the next lap.
CREATE OR REPLACE FUNCTION pgwatch_sweep(drawn integer) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
DECLARE
	opposite integer := (drawn + 64 * 251) % (128 * 251);
BEGIN
	WITH swept AS (
		DELETE FROM pgwatch_changes WHERE ctid = ANY (ARRAY(
			SELECT ctid FROM pgwatch_changes WHERE slot >= opposite AND slot < opposite + 251 FOR UPDATE SKIP LOCKED))
		RETURNING xid)
	INSERT INTO pgwatch_changes (slot, watch, lost)
	SELECT drawn, 'swept', array_agg(DISTINCT xid) FROM swept HAVING count(*) > 0;
EXCEPTION WHEN serialization_failure THEN
	-- The writer's snapshot is a lap old, and somebody else has swept since.
END $$;

-- pgwatch_log_many logs a long list, or every row if the list is NULL or too long.
CREATE OR REPLACE FUNCTION pgwatch_log_many(watch text, listed text[]) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
	drawn integer;
BEGIN
	IF cardinality(listed) <= 50000 THEN
		listed := ARRAY(SELECT DISTINCT unnest(listed) COLLATE "C");
	END IF;
	IF cardinality(listed) > 5000 THEN
		listed := NULL;
	END IF;
	-- A long list takes more slots, which bounds the log's size and not only its rows.
	FOR i IN 0..coalesce(cardinality(listed), 0) / 50 LOOP
		drawn := nextval('pgwatch_slots');
		IF drawn % 251 = 0 THEN
			PERFORM pgwatch_sweep(drawn);
		END IF;
	END LOOP;
	INSERT INTO pgwatch_changes (slot, watch, changed) VALUES (drawn, watch, listed);
END $$;

-- pgwatch_too_many_rows counts a row trigger's calls in this transaction. At the
-- first one past the limit it logs every row, so the rest need not be listed.
CREATE OR REPLACE FUNCTION pgwatch_too_many_rows(watch text) RETURNS boolean
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
	counter text := 'pgwatch.' || watch;
	fired   integer := coalesce(nullif(current_setting(counter, true), ''), '0')::integer + 1;
BEGIN
	IF fired <= 5001 THEN
		counter := set_config(counter, fired::text, true);
	END IF;
	IF fired = 5001 THEN
		PERFORM pgwatch_log_many(watch, NULL);
	END IF;
	RETURN fired > 5000;
END $$;
