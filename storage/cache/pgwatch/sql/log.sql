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
